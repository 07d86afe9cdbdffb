package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"fptload/internal/record"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// Conversation is one thread, for one goroutine.
type Conversation struct {
	ThreadID string
	// Pending is the interrupt that the last turn ended with, if it did.
	Pending *contract.Interrupt

	engine  *Engine
	agent   *client.Client
	history []contract.Message
	played  int
	ended   time.Time // when the last turn did; we may have learned of it later
	forked  bool      // the next turn carries the history (Q3)
}

// Conversation starts a new thread with an agent; nil is the engine's own.
func (e *Engine) Conversation(agent *client.Client) *Conversation {
	return &Conversation{ThreadID: client.NewThreadID(), engine: e, agent: cmp.Or(agent, e.config.Client)}
}

// Turn prepares the next turn, for the caller to adjust and then Play.
func (c *Conversation) Turn(input string) *Turn {
	t := &Turn{Client: c.agent, Request: c.agent.NewRequest(c.ThreadID, input), Number: c.played + 1}
	if c.forked {
		t.Request.History = c.history
	}
	return t
}

// Resume prepares the turn that answers Pending (I3).
func (c *Conversation) Resume(answer contract.Resume) (*Turn, error) {
	if c.Pending == nil {
		return nil, errors.New("there is no interrupt to answer: the last turn did not end with one")
	}
	resume, input, err := c.Pending.Answer(answer)
	if err != nil {
		return nil, err
	}
	t := c.Turn(input)
	t.Request.Resume = resume
	return t, nil
}

// maxHistory bounds the messages that a fork carries, and so the memory of an endless conversation.
const maxHistory = 200

// Play plays a prepared turn. Unless its answer is dropped, it joins the history.
func (c *Conversation) Play(ctx context.Context, t *Turn) (*record.Turn, error) {
	verdict, err := c.engine.Play(ctx, t)
	if err != nil {
		return verdict, err
	}
	c.Pending = verdict.Interrupt
	c.forked = false
	c.played++
	c.ended = verdict.End()
	if !t.Options.DropAnswer {
		asked := contract.Message{Role: "user", Content: t.Request.Input}
		answered := contract.Message{Role: "assistant", Content: verdict.Answer}
		for _, m := range []contract.Message{asked, answered} {
			if m.Content != "" {
				c.history = append(c.history, m)
			}
		}
		c.history = c.history[max(len(c.history)-maxHistory, 0):]
	}
	return verdict, nil
}

// Fork gives a branch that starts from the history so far (Q3).
func (c *Conversation) Fork() *Conversation {
	trunk, _, _ := strings.Cut(c.ThreadID, ":")
	return &Conversation{
		ThreadID: fmt.Sprintf("%s:%s", trunk, client.NewThreadID()),
		engine:   c.engine, agent: c.agent, history: slices.Clone(c.history), forked: true, played: c.played,
	}
}
