package faultmap

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"fptload/fakes/model"
	"fptload/internal/base/clock"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// thinkTime lets an agent store a turn just after its end. No user answers sooner.
const thinkTime = 250 * time.Millisecond

// A message is what a user sends in one turn.
type message struct {
	input string
	// tool, if set, takes the place of chance: the model calls that tool, or none if it is empty.
	tool *string
	// decision, if set, answers the thread's interrupt in place of an input.
	decision string
}

// A user has one thread. Each has a userId of their own, because an agent may rightly share
// memory between the threads of one user.
type user struct {
	*session
	engine           *engine.Engine
	threadID, userID string
	// last is the thread's latest turn.
	last *record.Turn
}

func (s *session) newUser(c *column) *user {
	u := &user{session: s, engine: c.engine, threadID: client.NewThreadID(), userID: s.agent.Client.Config().UserID}
	if u.userID == client.DefaultUserID {
		u.userID = client.NewThreadID()
	}
	return u
}

// prepare makes a turn whose marker is known, so that a fault can be aimed at it.
func (u *user) prepare(ctx context.Context, m message) *engine.Turn {
	t := &engine.Turn{Request: u.agent.Client.NewRequest(u.threadID, m.input), Marker: model.NewTurnMarker()}
	t.Request.UserID = u.userID
	if m.decision != "" {
		question := u.last.Interrupt
		answer := contract.Resume{Decision: m.decision}
		if m.decision == approve {
			answer = question.Agree()
		}
		t.Request.Resume, t.Request.Input, _ = question.Answer(answer) // canAnswer has checked the decision
		t.Marker = u.last.Model.Marker
	}
	if m.tool != nil {
		u.note(u.model.PinTool(ctx, t.Marker, *m.tool))
	}
	return t
}

const approve, reject = "approve", "reject"

// canAnswer reports whether the thread waits for an answer that this decision gives.
func (u *user) canAnswer(decision string) bool {
	return u.last != nil && u.last.Outcome == contract.Interrupted &&
		(decision == approve || slices.Contains(u.last.Interrupt.Decisions(), decision))
}

// play gives nil if the turn was not sent, or its calls are not known.
func (u *user) play(ctx context.Context, t *engine.Turn) *record.Turn {
	ended, err := u.engine.Play(ctx, t)
	if err != nil {
		return nil
	}
	if ended.Model == nil {
		u.note(errors.New("the calls of a turn could not be read from the fake model at " + u.model.URL()))
		return nil
	}
	u.last = new(*ended)
	u.last.Verdict = new(u.agent.Client.Masked(*ended.Verdict)) // before a quote can cut a secret in two
	return u.last
}

func (u *user) send(ctx context.Context, m message) *record.Turn {
	return u.play(ctx, u.prepare(ctx, m))
}

// rest is what a user does between turns. They turn down a question of the agent, which is always safe.
func (u *user) rest(ctx context.Context) {
	clock.Sleep(ctx.Done(), thinkTime)
	if u.canAnswer(reject) {
		u.send(ctx, message{decision: reject})
	}
}

// together sends the first turns of n new users at once, and waits for their end.
func (s *session) together(ctx context.Context, c *column, n int, options client.Options) record.Turns {
	return parallel(n, func() record.Turns {
		u := s.newUser(c)
		t := u.prepare(ctx, s.usual)
		t.Options = options
		return sent(u.play(ctx, t))
	})
}

// sent leaves out the turns that were not.
func sent(turns ...*record.Turn) record.Turns {
	return slices.DeleteFunc(turns, func(t *record.Turn) bool { return t == nil })
}

func (s *session) answered(t *record.Turn) bool { return t != nil && judge.Answered(t, s.upstream) }

// inject starts a fault of the model, until heal is called.
func (s *session) inject(ctx context.Context, fault model.Fault) (id int, heal func()) {
	id, err := s.model.Inject(ctx, fault)
	s.note(err)
	return id, sync.OnceFunc(func() { s.note(s.model.Heal(ctx, id)) })
}
