package judge

import (
	"cmp"
	"slices"
	"time"

	"fptload/internal/console/history"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/target/stack"
	"fptload/internal/wire/contract"
)

// This file judges an experiment on a console, from its browsers' history.

// consoleTurn is a turn with what browsers saw of it.
// Its RunID is that of its first run, or the turn's id if it had none.
type consoleTurn struct {
	*record.Turn
	runs   []string
	driver string // the one console that ran it, if that is known
	reads  []read
	found  time.Time // when a browser learnt that it exists, if its start got no answer
}

// neverEnded is our code for a turn that was still running at its last read.
const neverEnded = "NEVER_ENDED"

type read struct {
	from, to time.Time
	status   string
}

func consoleTurns(h history.History) (turns []*consoleTurn) {
	at := func(m history.Millis) time.Time { return h.Setup.Began.Add(m.Duration()) }
	byID := map[string]*consoleTurn{}
	var last history.Millis
	for _, op := range h.Ops {
		last = max(last, op.End)
	}
	for _, seen := range h.Turns() {
		t := &consoleTurn{Turn: &record.Turn{Verdict: &contract.Verdict{
			RunID:   seen.ID,
			Time:    at(seen.Started),
			Outcome: contract.Failed,
			Code:    contract.Code(seen.Code),
			Cause:   "turn " + seen.ID + " is " + seen.Status,
		}}}
		if seen.Found > 0 {
			t.found = at(seen.Found)
		}
		ended := cmp.Or(seen.Ended, last)
		t.Timings.Total = contract.Took((ended - seen.Started).Duration())
		switch {
		case seen.Status == history.Succeeded:
			t.Outcome = contract.Success
		case seen.Status == history.Running:
			t.Code = neverEnded
		case seen.Code == "AGENT_ERROR":
			t.Outcome = contract.AgentError
			t.Code = ""
		case seen.Status == history.TurnFailed || seen.Status == history.TimedOut:
			t.Code = cmp.Or(t.Code, contract.Code(seen.Status)) // an adapter need not give codes
		default: // stopped, left paused or never read: nothing that a fault did
			t.Outcome = contract.Cancelled
		}
		turns = append(turns, t)
		byID[seen.ID] = t
	}
	for _, op := range h.Ops {
		t := byID[op.Turn]
		switch {
		case t == nil:
		case op.Kind == history.OpStart:
			t.driver = []string{stack.Console1, stack.Console2}[op.Console%2]
		case op.Kind == history.OpAnswer:
			t.driver = "" // whichever console took the answer drives the next run
		case op.Stored != nil:
			t.reads = append(t.reads, read{at(op.Start), at(op.End), op.Stored.Status})
			t.runs = op.Stored.RunIDs
			if len(t.runs) > 0 {
				t.RunID = t.runs[0]
			}
		}
	}
	return turns
}

// turnsHit returns the runIds of the turns that f hit.
//
// A fault that sees runIds knows them exactly. Any other fault may have hit each turn that was open
// while it was active. Such a turn counts as hit if it went wrong, or if good is what f expects.
// If no turn counts but the proxy did count hits, all of them count, so that the wrong verdict shows.
func (f *Fault) turnsHit(turns []*consoleTurn) (runIDs []string) {
	var stayedGood []string
	for _, t := range turns {
		switch {
		case !f.mayHaveHit(t):
		case f.seesRunIDs() || !t.Good() || f.Expect.Holds(t.Verdict):
			runIDs = append(runIDs, t.RunID)
		default:
			stayedGood = append(stayedGood, t.RunID)
		}
	}
	if runIDs == nil && f.Hits > 0 {
		return stayedGood
	}
	return runIDs
}

func (f *Fault) seesRunIDs() bool { return !f.OnHosts() && !f.OnConnections() && !f.Browser }

func (f *Fault) mayHaveHit(t *consoleTurn) bool {
	if f.seesRunIDs() {
		return slices.ContainsFunc(t.runs, func(run string) bool { return slices.Contains(f.RunIDs, run) })
	}
	if f.Browser && !f.OnConnections() && f.Hits == 0 {
		return false
	}
	if !f.overlaps(t.Turn) {
		return false
	}
	// Consoles come last in a fault's hosts. If the first host is one, the fault is on consoles alone.
	onlyConsoles := f.OnHosts() && (f.Host.Hosts[0] == stack.Console1 || f.Host.Hosts[0] == stack.Console2)
	return !onlyConsoles || t.driver == "" || slices.Contains(f.Host.Hosts, t.driver)
}

// OfConsole judges what the faults in r did to the turns of h. Leave r.Turns empty.
func OfConsole(r Record, h history.History) []record.Check {
	turns := consoleTurns(h)
	r.ThroughConsole = true
	r.Faults = slices.Clone(r.Faults)
	for i := range r.Faults {
		r.Faults[i].RunIDs = r.Faults[i].turnsHit(turns)
	}
	if r.OwnRoutes {
		acceptOwnCodes(turns, r.Faults)
	}
	r.found = map[*record.Turn]time.Time{}
	for _, t := range turns {
		r.Turns = append(r.Turns, t.Turn)
		r.found[t.Turn] = t.found
		if t.Code == contract.EndpointUnavailable && (!r.Breaker.Tripped || t.Time.Before(r.Breaker.At)) {
			r.Breaker = record.Breaker{Tripped: true, At: t.Time}
		}
	}
	checks := Checks(r)
	if len(r.Faults) > 0 && slices.Contains(r.Expect.Survives, experiment.Pause) {
		checks = append(checks, pausesSurvived(r.Faults, turns))
	}
	return checks
}

// pausesSurvived looks at the turns that waited for an answer from before the first fault until after the last.
func pausesSurvived(faults []Fault, turns []*consoleTurn) record.Check {
	began := slices.MinFunc(faults, func(a, b Fault) int { return a.Injecting.Compare(b.Injecting) }).Injecting
	ended := slices.MaxFunc(faults, func(a, b Fault) int { return a.Healing.Compare(b.Healing) }).Healing
	pausedBefore := func(r read) bool { return r.status == history.Awaiting && r.to.Before(began) }
	pausedAfter := func(r read) bool { return r.status == history.Awaiting && r.from.After(ended) }
	check := record.Check{ID: "survives: " + experiment.Pause, Rule: "T13"}
	check.RuleMeaning = "a paused turn goes on when it is answered"
	survived := 0
	for _, t := range turns {
		if !t.Counts() || !slices.ContainsFunc(t.reads, pausedBefore) {
			continue
		}
		stillPaused := slices.ContainsFunc(t.reads, pausedAfter)
		if !t.Good() && (stillPaused || len(t.runs) == 1) {
			return fail(check, "a turn that was paused before the fault did not go on after it: %v", t)
		}
		if stillPaused {
			survived++
		}
	}
	if survived == 0 {
		return check.Unproven("no turn stayed paused from before the faults until after them",
			`give the action hold, and a longer "hold"`)
	}
	return pass(check, "%s paused before the fault, answered after it, and finished", countTurns(survived))
}

// Guarantees adapts the checks of a history to what an experiment expects. It leaves out a check
// that is unknown or skipped, or one of timing, unless the experiment names it.
func Guarantees(expect experiment.Expect, all []record.Check) (checks []record.Check) {
	for i, c := range all {
		shouldBreak := slices.Contains(expect.Broken, c.ID)
		// The first check, that every turn was read back, is always required.
		required := i == 0 || shouldBreak || slices.Contains(expect.Held, c.ID)
		switch {
		case shouldBreak && c.Status == record.Fail:
			c = pass(c, "as expected, %s", c.Detail)
			c.Headline = true
		case shouldBreak && c.Status == record.Pass:
			c = fail(c, "expected it to break, but it %s", c.Detail)
		case !required && (c.ID == history.CheckLive || c.ID == history.CheckLag):
			continue
		case !required && (c.Status == record.Unknown || c.Status == record.Skipped):
			continue
		}
		checks = append(checks, c)
	}
	return checks
}
