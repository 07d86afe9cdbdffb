// Package driver runs turns: it calls the agent, stores each chunk before it
// reads the next, and puts the events into the replay buffer. A run belongs to
// no request, so it goes on when its browser leaves (T9).
package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"fptload/fakes/console/internal/buffer"
	"fptload/fakes/console/internal/metrics"
	"fptload/fakes/console/internal/org"
	"fptload/fakes/console/internal/store"
	"fptload/fakes/console/internal/turn"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// ErrDraining means that this instance is shutting down, and takes no new runs.
var ErrDraining = errors.New("this console instance is shutting down; try another")

// Send plays one run against the agent.
type Send func(context.Context, contract.Request, client.Options) contract.Verdict

// Config is what a Runner works with.
type Config struct {
	DB      *store.DB
	Ledger  turn.Ledger
	Buffer  *buffer.Buffer
	Client  *client.Client
	Send    Send
	Org     *org.Settings
	Metrics *metrics.Metrics
	Log     *slog.Logger
	Window  time.Duration // the reader's; the heartbeat comes three times in each (T10)
}

// Runner drives the runs of one instance.
type Runner struct {
	Config
	alive context.Context // ends when a shutdown can wait no longer
	abort context.CancelCauseFunc

	mu       sync.Mutex
	draining bool
	work     sync.WaitGroup
}

// New returns a Runner with no runs.
func New(c Config) *Runner {
	r := &Runner{Config: c}
	r.alive, r.abort = context.WithCancelCause(context.Background())
	return r
}

// Draining reports whether Drain has been called.
func (r *Runner) Draining() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.draining
}

// Drain refuses new runs and waits for the others. When ctx ends it cuts them, keeping their text.
func (r *Runner) Drain(ctx context.Context) {
	r.mu.Lock()
	r.draining = true
	r.mu.Unlock()
	stop := context.AfterFunc(ctx, func() { r.abort(errShutdown) })
	defer stop()
	r.work.Wait()
}

// Request is the agent's request for a turn's latest run.
func (r *Runner) Request(t turn.Turn) contract.Request {
	req := r.Client.NewRequest(t.Thread, t.Input)
	req.RunID = t.Fence().Run
	req.UserID = t.User
	if id := r.Org.Agent(t.Agent).ID; id != "" {
		req.AgentID = id
	}
	return req
}

// Start stores a new turn, and only then calls the agent (T2).
func (r *Runner) Start(ctx context.Context, t turn.Turn, req contract.Request) error {
	return r.launch(ctx, t, req, func() error {
		titled, err := r.DB.StartTurn(ctx, t, firstTitle(t.Input))
		if err != nil {
			r.Buffer.Finish(ctx, t.ID)
			return err
		}
		r.Metrics.Started.Inc()
		if titled {
			r.work.Go(func() { r.title(t) })
		}
		return nil
	})
}

// Answer continues a paused turn under a new run (T13). It returns
// turn.ErrFenced if the turn is not waiting, or if another answer was first.
func (r *Runner) Answer(ctx context.Context, t turn.Turn, requestID string, answer contract.Resume) error {
	if t.Status != turn.Awaiting {
		return turn.ErrFenced
	}
	last, err := r.Ledger.Blocks(ctx, t.ID, t.LastSeq-1, t.LastSeq)
	if err != nil {
		return err
	}
	var question contract.Interrupt
	if len(last) == 0 || json.Unmarshal(last[0].Interrupt, &question) != nil {
		return fmt.Errorf("turn %s is awaiting, and its last block is not a pause", t.ID)
	}
	if requestID != "" && requestID != last[0].RequestID {
		return turn.ErrFenced
	}
	resume, input, err := question.Answer(answer)
	if err != nil {
		return &org.Refusal{Status: http.StatusBadRequest, Code: "BAD_DECISION", Reason: err.Error()}
	}
	paused := t.Fence()
	t.Status = turn.Running
	t.Runs = append(t.Runs, client.NewRunID())
	req := r.Request(t)
	req.Input = input
	req.Resume = resume
	return r.launch(ctx, t, req, func() error {
		return r.Ledger.Resume(ctx, paused, t.LastSeq, resume.Decision, req.RunID)
	})
}

// launch creates the replay buffer, calls record to store the run, and starts the run.
// The buffer may have expired during a pause (T9). If Redis is down, nothing is stored.
func (r *Runner) launch(ctx context.Context, t turn.Turn, req contract.Request, record func() error) error {
	r.mu.Lock()
	if r.draining {
		r.mu.Unlock()
		return ErrDraining
	}
	r.work.Add(1)
	r.mu.Unlock()
	defer r.work.Done()

	if err := r.Buffer.Create(ctx, t.ID, buffer.Entry{After: t.LastSeq}); err != nil {
		return err
	}
	signals := r.Buffer.Watch(t.ID) // before the run is stored, or a quick Stop would go unheard
	if err := record(); err != nil {
		signals.Close(ctx)
		return err
	}
	r.work.Go(func() {
		defer signals.Close(r.alive)
		r.Metrics.Runs.Inc()
		defer r.Metrics.Runs.Dec()
		r.newRun(t).drive(req, signals)
	})
	return nil
}

// Spent gives a department's tokens so far, for the budget check.
func (r *Runner) Spent(ctx context.Context) func(string) (int64, error) {
	return func(department string) (int64, error) { return r.DB.Spent(ctx, department) }
}
