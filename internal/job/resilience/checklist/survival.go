package checklist

import (
	"context"
	"fmt"
	"net/http"

	"fptload/internal/job/resilience/experiment"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
)

// SurvivalTurns is the most turns that Remember and the function that it returns send together.
const SurvivalTurns = 4

// Remember tells the agent a code word. Call the returned function after the agent has been
// redeployed. It gives two checks: Context (Q4) and FinishedRuns (Q5).
func Remember(ctx context.Context, e *engine.Engine) (ask func(context.Context) []record.Check) {
	s := &session{Options: Defaults()}
	s.use(e)
	p := &prober{session: s, ctx: ctx, client: s.agent}
	t := &thread{id: client.NewThreadID()}
	p.tell(t)
	p.recall(t) // shows whether the agent knew the word before the redeploy
	return func(ctx context.Context) []record.Check {
		p.ctx = ctx
		kept := p.contextSurvived(t).Check
		kept.ID = experiment.Context
		contextRule.label(&kept)
		finished := p.runSurvived(t).Check
		finished.ID = experiment.FinishedRuns
		idempotencyRule.label(&finished)
		return []record.Check{kept, finished}
	}
}

// contextSurvived asks again for the code word that the thread was told before the redeploy.
func (p *prober) contextSurvived(t *thread) outcome {
	before := t.last()
	if !before.answered() {
		return before.provesNothing()
	}
	if !t.remembered() {
		return unknown("even before the fault the agent did not recall a code word, and said " + before.quote())
	}
	p.recall(t)
	switch {
	case !t.recalled.answered():
		return t.recalled.provesNothing()
	case t.remembered():
		return pass("after the fault the agent recalled a code word from before it")
	}
	evidence := fmt.Sprintf("the agent recalled the code word %s before the fault, and after it said %s",
		t.word, t.recalled.quote())
	return fail(evidence, "keep each thread's context in a store that outlives the container")
}

// runSurvived sends the old runId with a new code word, which only a second execution could repeat.
func (p *prober) runSurvived(t *thread) outcome {
	if !t.told.answered() {
		return t.told.provesNothing()
	}
	fresh := newWord()
	req := *t.told.Request
	req.Input = fresh.fill(p.RememberPrompt)
	again := p.send(req)
	switch {
	case again.Status == http.StatusConflict:
		return pass("after the fault the agent still knew a finished runId, and answered 409 to a changed input")
	case !again.answered():
		return again.provesNothing()
	case again.Answer != t.told.Answer || fresh.in(again.text):
		return fail("after the fault a finished runId was run again, and got "+again.quote(),
			"keep finished runs in a store that outlives the container")
	case !t.word.in(t.told.text) && !t.told.Asked():
		return unknown("the agent repeats no code word, so a replay cannot be told from a fixed reply")
	}
	return pass("after the fault a finished runId got its old answer")
}
