package run

import (
	"fmt"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/wire/contract"
)

// chatTurn is a good turn that took so many milliseconds, half of them before its first text.
func chatTurn(number int, input string, answer uint64, millis int) *record.Turn {
	took := contract.Span(time.Duration(millis) * time.Millisecond)
	return &record.Turn{Number: number, Input: input, Verdict: &contract.Verdict{
		Outcome: contract.Success, Time: time.Now(),
		AnswerKey: answer, AnswerExcerpt: fmt.Sprint("answer ", answer), AnswerChars: 10,
		Timings: contract.Timings{FirstText: took / 2, Stream: took, Total: took},
	}}
}

// throughSummary is the run as a later merge reads it.
func throughSummary(t *testing.T, run *result.Run) *result.Run {
	t.Helper()
	text, err := run.Summary()
	if err == nil {
		run, err = result.Parse("summary", string(text))
	}
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestGroupsStayBoundedAndFindWhatMatters(t *testing.T) {
	const apology = 1 << 63
	whole := result.New("run", "")
	for shard := range 2 {
		run := result.New("run", "")
		c := record.NewCollector(&run.Facts)
		for i := range 3000 {
			turn := chatTurn(1+i%30, fmt.Sprint("prompt ", shard, i), uint64(1+i+5000*shard), 100+i%50)
			switch {
			case i%100 == 0:
				turn = chatTurn(1, "a long\nreport", turn.Verdict.AnswerKey, 8000)
			case i%100 == 1:
				turn = chatTurn(1, "refused", 0, 1)
				turn.Verdict.Outcome = contract.AgentError
			case i >= 2000 && i%10 == 5: // the apologies begin when the table has long been full
				turn.Verdict.AnswerKey = apology
			}
			c.Turn(turn)
		}
		if len(run.Answers) > record.MostAnswers || len(run.ByPrompt) > record.MostPrompts {
			t.Errorf("%d answers and %d prompts are kept", len(run.Answers), len(run.ByPrompt))
		}
		whole.Add(&throughSummary(t, run).Facts)
	}
	top := whole.Answers.Commonest(5)
	if len(top) != 1 || top[0].Key != apology || top[0].Turns > 200 || top[0].Turns < 190 {
		t.Errorf("the commonest answers are %+v, want one of about 200 turns", top)
	}
	prompts := whole.ByPrompt.Heaviest(8)
	if first := prompts[0]; first.Excerpt != "a long report" || first.Turns != 60 || first.MeanMillis() != 8000 {
		t.Errorf("the heaviest prompt is %+v", first)
	}
	if wait := prompts[0].Wait.Percentile(95); wait < 3900 || wait > 4100 {
		t.Errorf("its wait is %v", wait)
	}
	if last := prompts[7]; last.Excerpt != "refused" || last.Turns != 60 || last.Good != 0 {
		t.Errorf("the prompt that always fails is not listed: %+v", last)
	}
	var turns int64
	for _, g := range whole.ByTurn {
		turns += g.Turns
	}
	if len(whole.ByTurn) != record.LastTurnGroup || turns != 6000 {
		t.Errorf("%d groups by number hold %d turns", len(whole.ByTurn), turns)
	}
}
