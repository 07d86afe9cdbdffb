package capacity

import (
	"maps"
	"strings"
	"testing"
	"time"

	"fptload/chaos/dependency"
	"fptload/fakes/model"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/target/link"
	"fptload/internal/wire/contract"
)

// guardedTurn waits before any step, asks a guardrail for 1 s, looks something up, and asks for its answer.
// The model's first token takes 1 s, and the agent holds it back for 0.5 s.
func guardedTurn(queued, lookup time.Duration) *record.Turn {
	began := time.Unix(1000, 0)
	guard := began.Add(queued)
	answer := guard.Add(time.Second + lookup)
	wait := contract.Span(answer.Sub(began) + 1500*time.Millisecond)
	return &record.Turn{
		Verdict: &contract.Verdict{
			Time: began, Outcome: contract.Success,
			Timings: contract.Timings{TTFB: 1, FirstText: wait, Stream: 2 * wait, Total: 2 * wait},
		},
		Model: &record.Linked{Calls: []record.Call{
			{
				Call: model.Call{
					ID:        1,
					Step:      "guard",
					StartedAt: guard,
					EndedAt:   guard.Add(time.Second),
					End:       model.Finished,
				},
			},
			{Words: record.AllWords, Call: model.Call{
				ID: 2, StartedAt: answer, FirstTokenAt: answer.Add(time.Second), EndedAt: answer.Add(time.Minute),
				End: model.Finished,
			}},
		}},
	}
}

func (s *search) stepOf(queued, lookup time.Duration) *step {
	st := &step{judged: record.Turns{guardedTurn(queued, lookup)}}
	st.played = played{turns: st.judged, run: result.New(command, ""), model: &link.Totals{PeakOpen: 4}}
	st.run.Generator.PeakOpen = 40
	st.services.Steps = map[string]dependency.Load{"STOCK_URL /items": {Uses: 1, Busy: lookup}}
	st.Wait = s.waitParts(st.judged, st.services)
	return st
}

func TestTheWaitIsSplitByStepAndTheSlowOneIsBlamed(t *testing.T) {
	const quickLookup = 100 * time.Millisecond
	s := &search{whole: result.New(command, "")}
	alone := guardedTurn(0, quickLookup)
	s.unloaded.add(record.Turns{alone})
	s.unloaded.learnUses(s.unloaded.turns, []dependency.Use{
		{Step: "STOCK_URL /items", Start: alone.Time.Add(time.Second)},
		{Step: "LOG_URL /turns", Start: alone.End()},
	})
	s.steps = []*step{s.stepOf(0, quickLookup)}

	slow := s.stepOf(0, 4*time.Second)
	second := contract.Span(time.Second)
	want := map[string]contract.Span{"guard": second, "STOCK_URL /items": 4 * second, record.AnswerStep: second}
	if !maps.Equal(slow.Wait.Steps, want) || slow.Wait.Agent != second/2 {
		t.Errorf("the wait is split as %+v", slow.Wait)
	}
	if kind, words := s.cause(slow); kind != slowService || !strings.Contains(words, "STOCK_URL /items") {
		t.Errorf("a slow service: %s: %s", kind, words)
	}
	if kind, words := s.cause(s.stepOf(4*time.Second, quickLookup)); kind != agentQueue {
		t.Errorf("a queue: %s: %s", kind, words)
	}
}

func TestTurnsOfAFakeModelAreJudgedAfterABadMinute(t *testing.T) {
	s := &search{Config: Config{RelativeGoal: true}, whole: result.New(command, "")}
	s.unloaded.add(record.Turns{guardedTurn(0, 0)})
	if !s.meetsGoal(1, record.Turns{guardedTurn(0, 0)}) || s.meetsGoal(1, record.Turns{guardedTurn(time.Minute, 0)}) {
		t.Error("only the turn that did not queue meets the goal")
	}
}
