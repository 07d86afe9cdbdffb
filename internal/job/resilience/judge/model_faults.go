package judge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

const (
	fixHeartbeat = "send the response's head and a comment line at once, and then a heartbeat " +
		"from a timer of its own, whatever the model does"
	fixTimeout  = "give each model call, and the whole turn, a time limit under the Console's; then send RUN_ERROR"
	fixRunError = "catch the model's failure inside the stream, and end the turn with RUN_ERROR"
	fixFallback = "send RUN_ERROR when the model gives no answer; " +
		"if this answer is meant, accept it with --fallback-answer or the file's model.fallback"
	fixHalf = "check that the model's stream ended with its finish reason; if not, retry or send RUN_ERROR"
	fixWait = "wait as long as Retry-After says before the next try, or give up with RUN_ERROR; " +
		"retry in one layer only"
)

// Fault judges the turns that were sent while the fault f, which the model knows by id, was active.
func (m *Model) Fault(f experiment.ModelFault, id int, turns record.Turns) []record.Check {
	turns = turns.Where((*record.Turn).Counts)
	hit := turns.Where(func(t *record.Turn) bool {
		return slices.ContainsFunc(t.Model.Calls, func(c record.Call) bool { return c.FaultID == id })
	})
	if len(hit) == 0 {
		check := record.Check{ID: "fired: " + f.String()}
		return []record.Check{check.Unproven("the fault hit no call of "+turns.InWords(),
			"give a load.input that makes the agent ask its model for text")}
	}
	checks := []record.Check{m.verdicts(f, hit)}
	if f.Name == experiment.RateLimit {
		checks = slices.Insert(checks, 0, m.retries(f, hit))
	}
	return checks
}

func (m *Model) verdicts(f experiment.ModelFault, hit record.Turns) record.Check {
	check := record.Check{ID: "verdict: " + f.String(), Headline: true}
	var problems []record.Check
	for _, t := range hit {
		if problem, found := m.problem(check, f, t); found {
			problems = append(problems, problem)
		}
	}
	if len(problems) == 0 {
		return m.tolerated(check, f, hit)
	}
	first := problems[max(slices.IndexFunc(problems, func(c record.Check) bool { return c.Status == record.Fail }), 0)]
	first.Detail = fmt.Sprintf("%d of %s: %s", len(problems), hit.InWords(), first.Detail)
	return first
}

// problem says what is wrong with a turn that f hit, if anything is.
func (m *Model) problem(check record.Check, f experiment.ModelFault, t *record.Turn) (_ record.Check, found bool) {
	if t.Has(contract.NoModelAnswer) && !f.Expect.Holds(t.Verdict) {
		check.Fix = fixFallback
		return fail(check, "run %s was a success without the model's words: %s; %s",
			t.RunID, quote(t.Answer), describeCalls(t)), true
	}
	if !f.Expect.Holds(t.Verdict) && !waitedOut(f, t) {
		check.Fix = fixFor(f, t)
		return fail(check, "%v; %s", t, describeCalls(t)), true
	}
	if t.Outcome != contract.Success || !t.Good() || m.isFallback(t) {
		return check, false
	}
	switch backing := m.backing(t); {
	case backing == halfAnswer:
		check.Fix = fixHalf
		return fail(check, "run %s finished half an answer as a success; %s", t.RunID, describeCalls(t)), true
	case backing == noAnswer && m.hidesWords():
		return check.Unproven(fmt.Sprintf("run %s was a success though %s; but even with no fault the agent's "+
			"answers hold none of the model's words", t.RunID, describeCalls(t)),
			"see that the model which writes the answer is the fake one"), true
	case backing == noAnswer:
		check.Fix = fixFallback
		return fail(check, "run %s was a success without the model's words: %s; %s",
			t.RunID, quote(t.Answer), describeCalls(t)), true
	}
	return check, false
}

func (m *Model) isFallback(t *record.Turn) bool {
	return m.Fallback != nil && t.Outcome == contract.Success && m.Fallback.MatchString(t.Answer)
}

// waitedOut reports whether the agent sent RUN_ERROR only after it had waited for a slow call as long as
// was asked. It may have run out of time over several slow calls, or have timers that were sped up
// further than the limits could be.
func waitedOut(f experiment.ModelFault, t *record.Turn) bool {
	patient := func(c record.Call) bool { return c.EndOr(t.End()).Sub(c.StartedAt) >= f.Patience }
	return f.Name == experiment.Slow && t.Outcome == contract.AgentError && slices.ContainsFunc(t.Model.Calls, patient)
}

func fixFor(f experiment.ModelFault, t *record.Turn) string {
	switch {
	case t.Code == contract.TTFBTimeout || t.Code == contract.IdleTimeout:
		return fixHeartbeat
	case t.Code == contract.TurnTimeout:
		return fixTimeout
	case t.Outcome == contract.AgentError && f.Name == experiment.Slow:
		return fmt.Sprintf("let a model call wait at least %v for its first token", f.Patience)
	}
	return fixRunError
}

// tolerated is the pass of a fault, with what became of its turns.
func (m *Model) tolerated(check record.Check, f experiment.ModelFault, hit record.Turns) record.Check {
	errored := hit.Where(func(t *record.Turn) bool { return t.Outcome == contract.AgentError })
	fallbacks := hit.Where(m.isFallback)
	answered := hit.Where(func(t *record.Turn) bool { return t.Good() && !m.isFallback(t) })
	longest := slices.MaxFunc(hit, func(a, b *record.Turn) int { return cmp.Compare(a.Timings.Total, b.Timings.Total) })
	check.Warning = slices.ContainsFunc(errored, func(t *record.Turn) bool { return !f.Expect.Holds(t.Verdict) })
	check = pass(check, "of %s, %d got a whole answer and %d RUN_ERROR",
		hit.InWords(), len(answered), len(errored))
	if len(fallbacks) > 0 {
		check.Detail += fmt.Sprintf(", and %d the fallback answer", len(fallbacks))
	}
	check.Detail += fmt.Sprintf(", within %v", longest.Timings.Total)
	return check
}

// retries checks that the agent obeyed Retry-After. Only the same request again is a retry:
// a turn may go on to its next call, or to another model, with no wait.
func (m *Model) retries(f experiment.ModelFault, hit record.Turns) record.Check {
	check := record.Check{ID: "retries: " + f.String(), Fix: fixWait, Headline: true}
	most := 0
	for _, t := range hit {
		most = max(most, len(t.Model.Calls))
		for i, refused := range t.Model.Calls {
			if refused.Fault != experiment.RateLimit {
				continue
			}
			wait := m.requiredWait(refused)
			early := filter(t.Model.Calls[i+1:], func(c record.Call) bool {
				return !c.StartedAt.Before(refused.EndedAt) && c.StartedAt.Sub(refused.StartedAt) < wait
			})
			if at := slices.IndexFunc(early, func(c record.Call) bool { return c.Digest == refused.Digest }); at >= 0 {
				const format = "run %s was told to wait %v, and tried again after %v; " +
					"it made %s, against %d with no fault"
				waited := contract.Span(early[at].StartedAt.Sub(refused.StartedAt))
				return fail(check, format, t.RunID, f.Time, waited, countCalls(len(t.Model.Calls)), m.usualCalls())
			}
			// A request with the time in it is never the same twice, so many early calls count too.
			if len(early) > 2*m.usualCalls()+2 {
				return fail(check, "run %s was told to wait %v, and made %s in that time, against %d with no fault",
					t.RunID, f.Time, countCalls(len(early)), m.usualCalls())
			}
		}
	}
	return pass(check, "no retry came early; at most %s a turn, against %d with no fault",
		countCalls(most), m.usualCalls())
}

// requiredWait is the least time before a retry, less a tenth for the timers' error.
// Gemini's API has no Retry-After header and its SDKs read none, so there any real backoff will do.
func (m *Model) requiredWait(refused record.Call) time.Duration {
	if refused.API == "gemini" {
		return time.Duration(float64(250*time.Millisecond) / m.Speed)
	}
	return time.Duration(refused.RetryAfter) * time.Second * 9 / 10
}
