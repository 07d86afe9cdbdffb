package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// NoSuchRoute are the statuses with which a console says that it lacks a route.
var NoSuchRoute = []int{404, 405, 501}

// A verdict is a checker's result for one turn. The zero value proves nothing.
type verdict struct {
	exercised bool   // the turn really tested the guarantee
	what      string // the violation, if there is one
	ops       []*Op  // the fewest operations that show the violation
	weak      bool   // a short stall of the console's machine looks the same, so the violation counts half
	doubt     string // what looks wrong, though nothing proves it the console's doing
}

// doubtful is the verdict for a turn that keeps the guarantee from passing, and cannot fail it.
func doubtful(what string) verdict { return verdict{doubt: what} }

// toleratedShare of the requests may fail, and of the turns be doubtful, in a pass.
const toleratedShare = 0.01

// held is the verdict for a turn that did not break the guarantee.
func held(exercised bool) verdict { return verdict{exercised: exercised} }

// broken is the verdict for a violation. Nil and repeated evidence is dropped.
func broken(what string, evidence ...*Op) verdict {
	v := verdict{what: what}
	for _, op := range evidence {
		if op != nil && !slices.Contains(v.ops, op) {
			v.ops = append(v.ops, op)
		}
	}
	slices.SortStableFunc(v.ops, byStart)
	return v
}

func (v verdict) size() int {
	size := len(v.ops)
	for _, op := range v.ops {
		size += len(op.seqs())
	}
	return size
}

// Judge gives one check for each guarantee, and for each that failed, the
// shortest slice of the history that shows it. A guarantee that no turn
// exercised is unknown, or skipped if the run lacked what it needs.
func (h History) Judge() ([]record.Check, []record.Violation) {
	return h.judge(newRun(h), observedTurns(h.Ops))
}

// CheckAdapter is the one check of a run whose adapter met something that it could not map.
const CheckAdapter = "adapter"

func (h History) judge(run *run, turns []*observed) (checks []record.Check, violations []record.Violation) {
	if h.Setup.Mistake != "" {
		return []record.Check{{
			ID:     CheckAdapter,
			Detail: plain.Line(h.Setup.Mistake),
			Fix:    "make the adapter map this, and run again; nothing is proven about the console",
		}}, nil
	}
	checks = append(checks, readBack(h, turns), requestsSucceed(run, h.Ops, turns))
	for _, g := range guarantees {
		check, violation := g.judge(run, turns)
		checks = append(checks, check)
		if violation != nil {
			violations = append(violations, *violation)
		}
	}
	return checks, violations
}

// CheckIDs lists the ids of the checks that Judge gives.
func CheckIDs() []string {
	ids := []string{readBackID, requestsID}
	for _, g := range guarantees {
		ids = append(ids, g.id)
	}
	return ids
}

// findings are a checker's verdicts on all turns.
type findings struct {
	held, breaches, doubts int
	weight                 float64 // of the breaches
	shortest               verdict // of the breaches
	breach, doubt          string  // an example of each, with its turn
}

func (f *findings) add(r *observed, v verdict) {
	inTurn := func(what string) string { return "in turn " + plain.Excerpt(r.id, 60) + ", " + what }
	switch {
	case v.what != "":
		f.breaches++
		f.weight++
		if v.weak {
			f.weight -= 0.5
		}
		if f.breaches == 1 || v.size() < f.shortest.size() {
			f.shortest = v
			f.breach = inTurn(v.what)
		}
	case v.doubt != "":
		f.doubts++
		if f.doubts == 1 {
			f.doubt = inTurn(v.doubt)
		}
	case v.exercised:
		f.held++
	}
}

func (g guarantee) judge(run *run, turns []*observed) (record.Check, *record.Violation) {
	check := record.Check{ID: g.id, Rule: g.rule, Detail: "no turn exercised it; " + g.advice(run, turns)}
	if lacks := unmet(run, g.requires); lacks != "" {
		check.Status = record.Skipped
		check.Detail = "needs " + lacks
		return check, nil
	}
	var f findings
	for _, r := range turns {
		f.add(r, g.check(run, r))
	}
	judged := float64(f.held + f.breaches + f.doubts)
	lacks := unmet(run, g.needs)
	switch {
	case f.weight > g.tolerated*judged:
		check.Status = record.Fail
		check.Detail = fmt.Sprintf("broken in %s; %s", count(f.breaches), f.breach)
		return check, f.shortest.violation(check)
	case float64(f.doubts) > max(2*g.tolerated, toleratedShare)*judged: // a doubt counts half, too
		check.Detail = fmt.Sprintf("in doubt in %s; %s", count(f.doubts), f.doubt)
	case f.held > 0:
		check.Status = record.Pass
		check.Detail = "held in " + count(f.held)
		if missed := f.breaches + f.doubts; missed > 0 {
			check.Warning = true
			check.Detail += fmt.Sprintf(", but not in %d; %s", missed, cmp.Or(f.breach, f.doubt))
		}
	case lacks != "":
		check.Status = record.Skipped
		check.Detail = "needs " + lacks
	}
	return check, nil
}

// advice says what to change so that some turn exercises the guarantee.
func (g guarantee) advice(run *run, turns []*observed) string {
	if len(turns) == 0 {
		return "see " + readBackID + " for why none was started"
	}
	// The fake agent's answers have several blocks, so one block from it is the console's doing.
	if g.betweenBlocks && run.mostBlocks == 1 && !run.Agent {
		return "each answer was one block, so use the fake agent, or one that also calls a tool"
	}
	return "try a longer --duration, or a longer baseline in an experiment"
}

// unmet says what a run lacks of needs.
func unmet(run *run, needs []need) string {
	var all []string
	for _, need := range needs {
		if what := need(run); what != "" {
			all = append(all, what)
		}
	}
	return strings.Join(all, ", and ")
}

func (v verdict) violation(check record.Check) *record.Violation {
	slice := &record.Violation{Check: check.ID, Detail: check.Detail}
	for _, op := range v.ops {
		slice.Events = append(slice.Events, record.Event{
			At:   contract.Span(op.Start.Duration()),
			Who:  "browser " + itoa(op.Browser),
			What: op.Summary(),
		})
	}
	return slice
}

const readBackID = "turns-read-back"

// readBack keeps a run from passing on the turns that could be read, while others went missing.
func readBack(h History, turns []*observed) record.Check {
	check := record.Check{ID: readBackID, Rule: "every turn that was started is read back in an end state"}
	unread := 0
	for _, r := range turns {
		if r.ended() == nil {
			unread++
		}
	}
	switch {
	case h.Setup.Cut != "":
		check.Detail = "the run was stopped early: " + plain.Excerpt(h.Setup.Cut, 200)
	case len(turns) == 0:
		check.Detail = "no turn was started"
		if i := slices.IndexFunc(h.Ops, func(op Op) bool { return op.Outcome != OK }); i >= 0 {
			check.Detail += "; " + h.Ops[i].Summary()
		}
	case unread > 0:
		check.Detail = fmt.Sprintf("%d of %s had not ended, or could not be read, when the time was up",
			unread, count(len(turns)))
	default:
		check.Status = record.Pass
		check.Detail = count(len(turns)) + ": " + tally(turns)
	}
	return check
}

func tally(turns []*observed) string {
	ends := map[string]int{}
	for _, r := range turns {
		ends[r.ended().Stored.state()]++
	}
	mostFrequentFirst := func(a, b string) int { return cmp.Or(ends[b]-ends[a], cmp.Compare(a, b)) }
	parts := slices.SortedFunc(maps.Keys(ends), mostFrequentFirst)
	for i, state := range parts {
		parts[i] = itoa(ends[state]) + " " + state
	}
	return strings.Join(parts[:min(len(parts), 8)], ", ")
}

func count(turns int) string {
	if turns == 1 {
		return "1 turn"
	}
	return itoa(turns) + " turns"
}
