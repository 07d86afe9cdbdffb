package judge

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"fptload/fakes/model"
	"fptload/internal/base/plain"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/target/link"
	"fptload/internal/wire/contract"
)

// Model judges the steps of an experiment behind the agent, one at a time.
type Model struct {
	*experiment.Model
	// Baseline holds the turns that were sent with no fault.
	Baseline record.Turns
	// All holds every call since the start of the experiment, linked or not.
	All []model.Call
	// Upstream says that a real model answered, so that no answer has markers.
	Upstream bool
}

func countCalls(n int) string { return english.Plural(n, "model call", "") }

// CheckBaseline never fails: an agent that is unhealthy, or that uses another model, proves nothing here.
func (m *Model) CheckBaseline() record.Check {
	check := record.Check{ID: "baseline"}
	bad := m.Baseline.Where(func(t *record.Turn) bool { return !t.Good() })
	asked := m.Baseline.Where((*record.Turn).Asked)
	anyAsked := slices.ContainsFunc(m.All, func(c model.Call) bool { return (&record.Call{Call: c}).Answers() })
	switch {
	case len(m.Baseline) == 0:
		return check.Unproven("no turn was sent", "")
	case !anyAsked && len(bad) > 0:
		return check.Unproven(fmt.Sprintf("%s, and %v", link.NeverCalled, bad[0]), link.NeverCalledFix)
	case !anyAsked:
		return check.Unproven(link.NeverCalled+" for an answer; is its base URL set?", link.NeverCalledFix)
	case len(bad) > 0:
		return check.Unproven(fmt.Sprintf("with no fault, %v", bad[0]), "get `fptload send` to pass first")
	case len(asked) == 0:
		return check.Unproven("no model call could be linked to its turn: none held the marker that ends the input",
			"let the user's whole input reach the model")
	}
	return pass(check, "%s with no fault, all good, with at most %s each",
		m.Baseline.InWords(), countCalls(m.usualCalls()))
}

// usualCalls is the most calls that a turn made with no fault.
func (m *Model) usualCalls() (most int) {
	for _, t := range m.Baseline {
		most = max(most, len(t.Model.Calls))
	}
	return most
}

// hidesWords reports whether the model gave marked text with no fault, and the agent passed none of it on.
// Its answers then come from somewhere else, and may be right though the model failed.
func (m *Model) hidesWords() bool {
	marked := false
	for _, t := range m.Baseline {
		if len(t.Model.Heard) > 0 {
			return false
		}
		marked = marked || slices.ContainsFunc(t.Model.Calls, func(c record.Call) bool { return c.Marker != "" })
	}
	return marked
}

// complete reports whether the model gave a whole answer to the call, with something in it.
func complete(c model.Call) bool {
	return c.End == model.Finished && c.Status == http.StatusOK && c.TokensOut > 0 && c.Fault != "empty"
}

// backing says what stands behind the answer of a turn.
type backing int

const (
	wholeAnswer backing = iota // the model gave a whole answer
	halfAnswer                 // the user got the words of a call that broke off
	noAnswer                   // the model gave nothing to say
)

// backing judges by the last call whose words reached the user. If none did, as when an agent
// answers from a tool call or from JSON, it judges by the last call that the turn made.
func (m *Model) backing(t *record.Turn) backing {
	heard := filter(m.All, func(c model.Call) bool { return t.Model.WordsOf(c) != record.NoWords })
	if len(heard) > 0 {
		last := slices.MaxFunc(heard, func(a, b model.Call) int { return a.StartedAt.Compare(b.StartedAt) })
		if complete(last) || t.Model.WordsOf(last) == record.AllWords {
			return wholeAnswer
		}
		return halfAnswer
	}
	for _, c := range slices.Backward(t.Model.Calls) {
		// The model's log may still show a call as open that the agent has just read to its end.
		pending := c.End == model.Open && c.Fault == ""
		switch {
		case !c.Answers():
		case complete(c.Call) || pending:
			return wholeAnswer
		default:
			return noAnswer
		}
	}
	return noAnswer
}

// Answered reports whether the turn was good, with the model's help.
func (m *Model) Answered(t *record.Turn) bool { return t.Good() && m.backing(t) == wholeAnswer }

// Recovery judges the turns that were sent one after another since healed, until one was answered.
func (m *Model) Recovery(after string, healed time.Time, tries record.Turns) record.Check {
	check := record.Check{ID: "recovery: " + after}
	if len(tries) == 0 {
		return check.Unproven("no turn was sent", "")
	}
	last := tries[len(tries)-1]
	waited := contract.Span(last.Time.Sub(healed))
	switch {
	case !m.Answered(last):
		check.Fix = "free the turn's locks, connections and place in the pool in a finally block"
		return fail(check, "the model had been well for %v, and still %v; %s", waited, last, describeCalls(last))
	case len(tries) == 1:
		return pass(check, "the next turn got the model's answer")
	}
	return pass(check, "turns got the model's answer again after %v", waited)
}

// describeCalls says what the model did for a turn.
func describeCalls(t *record.Turn) string {
	if len(t.Model.Calls) == 0 {
		return "it made no model call"
	}
	c := t.Model.Calls[len(t.Model.Calls)-1]
	took := contract.Span(c.EndOr(t.End()).Sub(c.StartedAt))
	var what string
	switch {
	case c.Status >= http.StatusBadRequest:
		what = fmt.Sprint("got HTTP ", c.Status)
	case c.End == model.Open:
		what = fmt.Sprintf("was still open after %v, with %d tokens", took, c.TokensOut)
	case c.End == model.HungUp:
		what = fmt.Sprintf("was closed by the agent after %v, with %d tokens", took, c.TokensOut)
	case c.End == model.Cut:
		what = fmt.Sprintf("was cut after %d tokens", c.TokensOut)
	case !complete(c.Call):
		what = "had no text"
	default:
		what = fmt.Sprint("took ", took)
	}
	if len(t.Model.Calls) == 1 {
		return "its model call " + what
	}
	return fmt.Sprintf("the last of its %s %s", countCalls(len(t.Model.Calls)), what)
}

func quote(answer string) string { return plain.Quote(answer, 80) }
