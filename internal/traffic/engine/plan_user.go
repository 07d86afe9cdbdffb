package engine

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/record"
	"fptload/internal/traffic/executor"
	"fptload/internal/wire/contract"
)

// planUser plays a Plan's conversations. It has no state, so all users share one.
type planUser struct {
	engine *Engine
	plan   *Plan
	tags   record.Tags
	slow   bool // most streams are read slowly
}

func (u *planUser) Iterate(ctx context.Context, it executor.Iteration) {
	p := u.plan
	random := rand.New(rand.NewPCG(u.engine.config.Seed, uint64(it.Number)))
	think := func() time.Duration {
		return p.Think + time.Duration(random.Float64()*float64(max(p.ThinkMax-p.Think, 0)))
	}
	chat := u.engine.Conversation(nil)
	if p.Threads != nil {
		u.continueThread(ctx, it, chat)
	} else if !u.playConversation(ctx, it, chat, think) {
		return
	}
	// In the closed model a user also thinks before the next iteration, if there is one.
	total := p.iterations()
	hasNext := total == 0 || it.Number+int64(max(p.VUs, 1)) < total
	if p.Rate == 0 && !p.replays() && hasNext {
		clock.Sleep(it.Stopping, time.Until(chat.ended.Add(think())))
	}
}

// playConversation reports whether the run goes on.
func (u *planUser) playConversation(
	ctx context.Context, it executor.Iteration, chat *Conversation, think func() time.Duration,
) bool {
	script := u.plan.Prompts.Pick(it.Number, u.plan.Turns)
	for i, prompt := range script {
		planned := it.Planned
		if i > 0 {
			pause := max(time.Until(chat.ended.Add(think())), 0)
			if u.plan.replays() {
				pause = max(time.Until(it.Planned.Add(prompt.At-script[0].At)), 0)
			}
			planned = time.Now().Add(pause)
			if !clock.Sleep(it.Stopping, pause) {
				return false
			}
		}
		if !u.converse(ctx, chat, chat.Turn(prompt.Input), planned) {
			return false
		}
	}
	return true
}

// converse plays a turn and the answers to its interrupts, and reports whether the run goes on.
func (u *planUser) converse(ctx context.Context, chat *Conversation, turn *Turn, planned time.Time) bool {
	for resumes := 0; ; resumes++ {
		turn.Planned = planned
		turn.Tags = u.tags
		turn.Options.DropAnswer = true
		turn.Options.ReadSlowly = u.slow && rand.IntN(promptShare) != 0
		if _, err := chat.Play(ctx, turn); err != nil {
			return false
		}
		if chat.Pending == nil || !u.plan.answers() || resumes == maxResumes {
			return true
		}
		answer := chat.Pending.Agree()
		if u.plan.OnInterrupt == Reject {
			// A question that has no Reject button stays unanswered.
			answer = contract.Resume{Decision: "reject"}
			if !slices.Contains(chat.Pending.Decisions(), answer.Decision) {
				return true
			}
		}
		turn, _ = chat.Resume(answer) // Pending allows this answer
		planned = time.Now()
	}
}
