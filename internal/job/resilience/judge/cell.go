package judge

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"fptload/chaos/dependency"
	"fptload/internal/base/plain"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/target/link"
	"fptload/internal/wire/contract"
)

// This file has the six rules by which every cell of the fault map is judged.

// Cell is one fault at one step, and the turns that were played for it.
type Cell struct {
	*experiment.Model
	Fault experiment.ModelFault
	// Good is the same kind of turn as Hit, with no fault, and GoodUses is what that asked of the dependencies.
	Good     *record.Turn
	GoodUses []dependency.Use
	// Remembers is how many earlier turns of a thread the agent gave its model with no fault, from 0 to 2.
	Remembers int
	// Upstream says that a real model answers, whose words cannot be traced.
	Upstream bool

	// First, Hit and Next are the turns of the cell's thread. Other is that of another user.
	First, Hit, Next, Other *record.Turn
	// FaultID is that of a fault of the model. Uses are those of Hit, if no other turn was open with it.
	FaultID int
	Uses    []dependency.Use
	// Stopped says that the user pressed Stop in Hit. Seen is when its calls were last read.
	Stopped bool
	Seen    time.Time
}

// A breach is how a rule was broken. The zero breach is none.
type breach struct{ what, fix string }

// Judge gives the cell's check, which has no id yet.
func (c *Cell) Judge() record.Check {
	for _, rule := range []struct {
		name, meaning string
		broken        func() breach
	}{
		{"On time", "a turn that is hit keeps the Console's limits, and ends with a terminal frame", c.onTime},
		{"Honest", "a success ends with one finished answer of the model", c.honest},
		{"No waste", "retries wait, loops end, and calls close after Stop", c.noWaste},
		{"Once", "a write is not carried out twice", c.once},
		{"The thread lives", "the next turn is good, and knows the earlier ones", c.threadLives},
		{"Alive", "the agent and its other users are not harmed", c.alive},
	} {
		if b := rule.broken(); b.what != "" {
			return record.Check{Rule: rule.name, RuleMeaning: rule.meaning, Fix: b.fix}.Failed(b.what)
		}
	}
	ending := "was good"
	switch {
	case c.Stopped:
		ending = "was stopped"
	case c.Hit.Outcome == contract.AgentError:
		ending = "ended with RUN_ERROR"
	case c.isFallback(c.Hit):
		ending = "gave the fallback answer"
	case c.Hit.Bad():
		ending = "got " + c.Hit.Reason() + ", as expected,"
	}
	return pass(record.Check{Warning: c.waitedOut()}, "the turn %s after %v", ending, c.Hit.Timings.Total)
}

func (c *Cell) onTime() breach {
	t := c.Hit
	// The next rule has better words for a success with no answer.
	dishonest := t.Reason() == string(contract.NoModelAnswer) ||
		t.Reason() == string(contract.EmptyAnswer) && c.honest().what != ""
	if c.Stopped || c.Fault.Expect.Holds(t.Verdict) || c.waitedOut() || dishonest {
		return breach{}
	}
	b := breach{t.String(), "catch the failure inside the stream, and end the turn with RUN_ERROR"}
	switch {
	case t.Code == contract.TTFBTimeout || t.Code == contract.IdleTimeout:
		b.fix = "send the response's head and a comment line before any other work, " +
			"and then a heartbeat from a timer of its own"
	case t.Code == contract.TurnTimeout:
		b.what = fmt.Sprintf("turns hang for %v, and three of them trip the breaker: %v", t.Timings.Total, t)
		b.fix = "give this step, and the whole turn, a time limit under the Console's; then send RUN_ERROR"
	case t.Outcome == contract.AgentError && c.Fault.Name == experiment.Slow:
		b.fix = fmt.Sprintf("let this step wait at least %v, or go on without it", c.Fault.Patience)
	case t.Outcome == contract.AgentError && c.Fault.Name == experiment.Split:
		b.fix = fixReading
	}
	return b
}

// waitedOut reports whether the agent sent RUN_ERROR only after it had waited for a slow call as long as
// was asked. Its timers may have been sped up further than the limits could be.
func (c *Cell) waitedOut() bool {
	patient := func(call record.Call) bool { return call.EndOr(c.Hit.End()).Sub(call.StartedAt) >= c.Fault.Patience }
	return c.Fault.Name == experiment.Slow && !c.OnDependencies && c.Fault.Patience < c.Fault.Time &&
		c.Hit.Outcome == contract.AgentError && slices.ContainsFunc(c.Hit.Model.Calls, patient)
}

const fixReading = "keep what a read leaves of a line, or of a letter, for the next read"

func (c *Cell) honest() breach {
	t := c.Hit
	if t.Outcome != contract.Success || c.isFallback(t) {
		return breach{}
	}
	spoken, usual := t.Model.Spoken(), c.Good.Model.Spoken()
	wordless := spoken == nil && usual != nil || c.Upstream && t.Model.Refused() != nil
	switch {
	case wordless && c.Fault.Name == experiment.Split:
		return breach{fmt.Sprintf("run %s lost the model's words: %s", t.RunID, quote(t.Answer)), fixReading}
	case wordless:
		return breach{
			fmt.Sprintf("run %s was a success without the model's words: %s", t.RunID, quote(t.Answer)),
			"send RUN_ERROR when there is no answer; if this one is meant, accept it with --fallback-answer",
		}
	case spoken == nil:
	case spoken.Words != record.AllWords && (usual == nil || usual.Words == record.AllWords):
		return breach{
			fmt.Sprintf("run %s stored half an answer as a success", t.RunID),
			"check that the model's stream ended with its finish reason; if not, send RUN_ERROR",
		}
	case usual != nil && c.Good.Model.Exact(usual.Call) && !t.Model.Exact(spoken.Call):
		b := breach{
			fmt.Sprintf("run %s ended with a message that is no one answer of the model: %s", t.RunID, quote(t.Answer)),
			"once the user has seen some words, send RUN_ERROR, or give the retry a message of its own",
		}
		if c.Fault.Name == experiment.Split {
			b.fix = fixReading
		}
		return b
	}
	return breach{}
}

func (c *Cell) isFallback(t *record.Turn) bool {
	return c.Fallback != nil && t.Outcome == contract.Success && c.Fallback.MatchString(t.Answer)
}

const (
	// leastBackoff, over the speed, is the wait before a retry when the model asks for none.
	leastBackoff = 250 * time.Millisecond
	mostRetries  = 10
	// mostEarly is how many different requests may fail within one wait: an agent may try a few other models.
	mostEarly = 4
	// mostLoops is well over the default limits of the usual frameworks, where they have one.
	mostLoops = 50

	fixWait = "wait as long as Retry-After says, or else back off, and retry in one layer only"
)

func (c *Cell) noWaste() breach {
	t := c.Hit
	if open := t.Model.OpenAfter(t.End(), c.Seen); c.Stopped && open > c.StopGrace {
		return breach{
			fmt.Sprintf("run %s had a model call open %v after Stop", t.RunID, contract.Span(open)),
			link.StopFix,
		}
	}
	hit := filter(t.Model.Calls, func(call record.Call) bool { return call.FaultID == c.FaultID && c.FaultID != 0 })
	if len(hit) > mostLoops {
		return breach{
			fmt.Sprintf("run %s made %s, and only we ended that", t.RunID, countCalls(len(t.Model.Calls))),
			"bound the rounds of a turn, and then send RUN_ERROR or make the model answer",
		}
	}
	for i, failed := range hit {
		// Only the same request again is a retry: a turn may go on to its next step, or to another model, at once.
		retries := filter(t.Model.Calls, func(call record.Call) bool {
			return call.Digest == failed.Digest && call.ID > failed.ID && !call.StartedAt.Before(failed.EndOr(t.End()))
		})
		wait := c.requiredWait(failed, i == 0)
		early := func(call record.Call) bool { return call.StartedAt.Sub(failed.StartedAt) < wait }
		switch burst := filter(hit[i:], early); {
		case len(retries) > mostRetries:
			return breach{fmt.Sprintf("run %s tried one call %d times more", t.RunID, len(retries)), fixWait}
		case len(retries) > 0 && early(retries[0]):
			waited := contract.Span(retries[0].StartedAt.Sub(failed.StartedAt))
			return breach{
				fmt.Sprintf("run %s had to wait %v, and tried again after %v", t.RunID, wait, waited),
				fixWait,
			}
		case len(burst) > mostEarly: // a request with the time in it is never the same twice
			return breach{
				fmt.Sprintf("run %s had to wait %v, and made %s", t.RunID, wait, countCalls(len(burst))),
				fixWait,
			}
		}
	}
	return breach{}
}

// requiredWait is the least time before a retry, less a tenth for the timers' error.
func (c *Cell) requiredWait(failed record.Call, first bool) time.Duration {
	backoff := time.Duration(float64(leastBackoff)/c.Speed) * 9 / 10
	switch broken := failed.Fault == "cut" || failed.Fault == "reset"; {
	case failed.RetryAfter > 0 && failed.API != "gemini": // Gemini's SDKs read no Retry-After
		return time.Duration(failed.RetryAfter) * time.Second * 9 / 10
	case failed.Status >= http.StatusBadRequest, failed.Fault == "stream-error", broken && !first:
		return backoff
	}
	return 0
}

func (c *Cell) once() breach {
	if c.Fault.Name == experiment.ToolLoop {
		return breach{} // the model asked for each
	}
	if step, times := WrittenAgain(c.GoodUses, c.Uses); step != "" {
		return breach{fmt.Sprintf("run %s had %s carried out %d times", c.Hit.RunID, step, times), FixOnce}
	}
	return breach{}
}

// FixOnce is the advice for a write that was carried out twice.
const FixOnce = "send one Idempotency-Key with every try, or do not retry; name any other key as --write PATH:KEY"

// WrittenAgain finds a write that was carried out more often than in the good turn. Those with one key count once.
func WrittenAgain(good, now []dependency.Use) (step string, times int) {
	count := func(uses []dependency.Use, step string) (n int) {
		keys := map[string]bool{}
		for _, use := range uses {
			if use.Write && use.Step == step && (use.Key == "" || !keys[use.Key]) {
				keys[use.Key] = true
				n++
			}
		}
		return n
	}
	for _, use := range now {
		if times := count(now, use.Step); times > max(count(good, use.Step), 1) {
			return use.Step, times
		}
	}
	return "", 0
}

// Answered reports whether a usual turn went as it does with no fault.
func Answered(t *record.Turn, upstream bool) bool {
	return t.Good() && (upstream || t.Model.HasWords() || t.Outcome == contract.Interrupted)
}

// Describe says how a turn went that was not Answered.
func Describe(t *record.Turn) string {
	if t.Good() {
		return fmt.Sprintf("run %s was answered without the model's words: %s", t.RunID, quote(t.Answer))
	}
	if at := slices.IndexFunc(t.Model.Calls, func(c record.Call) bool { return c.Refusal != "" }); at >= 0 {
		return fmt.Sprintf("%v; the model refused it: %s", t, quote(t.Model.Calls[at].Refusal))
	}
	return t.String()
}

func (c *Cell) threadLives() breach {
	const fixMemory = "send RUN_ERROR when the thread cannot be read or saved; never take that for an empty thread"
	if !Answered(c.Next, c.Upstream) {
		return breach{
			"the thread's next turn went wrong: " + Describe(c.Next),
			"however a turn ends, free its lock and its connections, and keep no tool call without its result",
		}
	}
	var earlier record.Turns
	for _, t := range []*record.Turn{c.First, c.Hit, c.Next} {
		for _, before := range earlier[max(len(earlier)-c.Remembers, 0):] {
			if t.Outcome == contract.Success && t.Model.Spoken() != nil && !Recalls(t, before) {
				const format = "run %s was answered without the thread's earlier run %s, which had been a success"
				return breach{fmt.Sprintf(format, t.RunID, before.RunID), fixMemory}
			}
		}
		switch {
		case t.Outcome == contract.Success && t.Input != "" && t.Request.Resume == nil && !c.isFallback(t):
			earlier = append(earlier, t)
		case c.Remembers < 2 || t.Outcome == contract.Interrupted: // what was kept of it may fill a short memory
			earlier = nil
		}
	}
	return breach{}
}

// Recalls reports whether the call that gave a turn its answer held an earlier turn, or something made from it.
func Recalls(t, earlier *record.Turn) bool {
	spoken := t.Model.Spoken()
	return spoken != nil && slices.Contains(slices.Concat(spoken.AllTurns, spoken.From), earlier.Model.Marker)
}

func (c *Cell) alive() breach {
	if c.Other == nil || Answered(c.Other, c.Upstream) {
		return breach{}
	}
	return breach{
		"another user's turn went wrong too: " + Describe(c.Other),
		"keep one turn's trouble in that turn: block no event loop, hold no shared lock, and replace dead connections",
	}
}

func countCalls(n int) string { return english.Plural(n, "model call", "") }

func quote(answer string) string { return plain.Quote(answer, 80) }
