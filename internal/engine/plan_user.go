package engine

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"fptload/internal/contract"
	"fptload/internal/load"
	"fptload/internal/result"
)

// planUser plays a Plan's conversations. It has no state, so all users share one.
type planUser struct {
	engine *Engine
	plan   *Plan
	tags   result.Tags
}

func (u *planUser) Iterate(ctx context.Context, it load.Iteration) {
	p := u.plan
	if p.TalkOn {
		it.Stopping = ctx.Done()
	}
	chat, script := u.engine.Conversation(nil), p.Prompts.Pick(it.Number, p.Turns)
	random := rand.New(rand.NewPCG(u.engine.config.Seed, uint64(it.Number)))
	think := func() time.Duration {
		return p.Think + time.Duration(random.Float64()*float64(max(p.ThinkMax-p.Think, 0)))
	}
	for i, prompt := range script {
		planned := it.Planned
		if i > 0 {
			pause := think()
			if p.replays() {
				pause = max(time.Until(it.Planned.Add(prompt.At-script[0].At)), 0)
			}
			if planned = time.Now().Add(pause); !load.Sleep(it.Stopping, pause) {
				return
			}
		}
		if !u.converse(ctx, chat, chat.Turn(prompt.Input), planned) {
			return
		}
	}
	// In the closed model the think time also parts one conversation from the next, if there is one.
	if total := p.iterations(); p.Rate == 0 && !p.replays() && (total == 0 || it.Number+int64(max(p.VUs, 1)) < total) {
		load.Sleep(it.Stopping, think())
	}
}

// converse plays a turn and the answers to its interrupts, and reports whether the run goes on.
func (u *planUser) converse(ctx context.Context, chat *Conversation, turn *Turn, planned time.Time) bool {
	for resumes := 0; ; resumes++ {
		turn.Planned, turn.Tags, turn.Options.DropAnswer = planned, u.tags, true
		if _, err := chat.Play(ctx, turn); err != nil {
			return false
		}
		if chat.Pending == nil || !u.plan.answers() || resumes == maxResumes {
			return true
		}
		answer := chat.Pending.Agree()
		if u.plan.OnInterrupt == Reject {
			// A question that has no Reject button stays unanswered.
			if answer = (contract.Resume{Decision: "reject"}); !slices.Contains(chat.Pending.Decisions(), answer.Decision) {
				return true
			}
		}
		turn, _ = chat.Resume(answer) // Pending allows this answer
		planned = time.Now()
	}
}
