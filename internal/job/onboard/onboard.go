// Package onboard is the job of `fptload init --agent-cmd`. It plays an agent's first turns, finds the answers
// of the model that lead past a guardrail or a router, and words the project file.
package onboard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"fptload/fakes/model"
	"fptload/internal/base/clock"
	"fptload/internal/base/input"
	"fptload/internal/base/plain"
	"fptload/internal/job"
	"fptload/internal/record"
	"fptload/internal/target"
	"fptload/internal/target/link"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
)

const (
	// mostTurns bounds the search, since nothing has yet shown that turns are free.
	mostTurns = 20
	// mostCalls ends a turn whose router never says that it has finished.
	mostCalls = 50
)

// Config is the agent, and what to ask it.
type Config struct {
	Agent  target.Spec
	Prompt string
	// Tell gets a line for the user who waits.
	Tell func(string)
}

// Learned is what the first turns showed.
type Learned struct {
	// Answered says that a user got the model's words, with Rules before those that the user gave.
	Answered bool
	Rules    []model.Rule
	// Steps are the model calls of the turn that got furthest.
	Steps []string
	// Tools are those that the agent offered, and that were never called.
	Tools []string
	// Why says where a turn that was not answered went astray. Suggested is the rule to write for that.
	Why       string
	Suggested *model.Rule
}

// An attempt is a turn that was played with some values set.
type attempt struct {
	settings  []setting
	turn      *record.Turn
	exchanges []model.Exchange
}

func (a *attempt) answered() bool { return a.turn.Good() && a.turn.Model.HasWords() }

// depth is how many different steps the turn reached.
func (a *attempt) depth() int {
	steps := map[string]bool{}
	for _, call := range a.turn.Model.Calls {
		steps[call.Step] = true
	}
	return len(steps)
}

type session struct {
	Config
	engine *engine.Engine
	model  *link.Model
}

// Learn starts the agent, and sends it at most mostTurns turns.
func Learn(ctx context.Context, config Config) (_ *Learned, err error) {
	if config.Agent.Model.Config.Upstream != "" {
		return nil, input.Bad(errors.New("init steers the fake model; leave out --model-upstream"))
	}
	config.Agent.Model.Config.Speed = model.MaxSpeed
	var turns engine.Config
	agent, err := job.StartAgent(ctx, config.Agent, &turns)
	defer func() { err = errors.Join(err, agent.Close()) }()
	if err == nil {
		err = agent.Launch(ctx)
	}
	if err == nil {
		_, err = agent.Model.SuspendFaults(ctx)
	}
	if err != nil {
		return nil, err
	}

	turns.Proof = nil // the search has a limit of its own
	s := &session{Config: config, engine: engine.New(turns), model: agent.Model}
	defer s.engine.Close(ctx)
	best, err := s.search(ctx)
	if err != nil {
		return nil, err
	}
	return s.sumUp(ctx, best)
}

// search gives the attempt that was answered, or else the first that got furthest.
// It follows a value that led to a new step before it tries the others.
func (s *session) search(ctx context.Context) (best *attempt, _ error) {
	queue := [][]setting{nil}
	tried := map[string]bool{}
	for len(queue) > 0 && len(tried) < mostTurns {
		settings := queue[0]
		queue = queue[1:]
		name := wordsOf(settings)
		if tried[name] {
			continue
		}
		tried[name] = true
		if len(tried) == 2 {
			s.Tell("trying other values of the model's booleans and enums; your agent acts on each:")
		}
		if len(settings) > 0 {
			s.Tell("  " + name)
		}

		a, err := s.play(ctx, settings)
		switch {
		case err != nil:
			return nil, err
		case best != nil && best.answered():
			if a.answered() && a.depth() > best.depth() {
				return a, nil
			}
			return best, nil
		case a.answered():
			// The words may be those of a guardrail's own refusal, which is worth one more turn.
			best = a
			queue = [][]setting{a.withLikely(a.turn.Model.Spoken().ID)}
		case best == nil || a.depth() > best.depth():
			best = a
			queue = append(a.neighbours(), queue...)
		default:
			queue = append(queue, a.neighbours()...)
		}
	}
	return best, nil
}

func (s *session) play(ctx context.Context, settings []setting) (*attempt, error) {
	given := s.Agent.Model.Rules.ForModel()
	if err := s.model.SetRules(ctx, slices.Concat(rulesOf(settings, s.Prompt), given)); err != nil {
		return nil, err
	}
	period, err := s.model.StartPeriod(ctx)
	if err != nil {
		return nil, err
	}
	playing, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for clock.Sleep(playing.Done(), 50*time.Millisecond) {
			if totals, _ := period.Totals(playing); totals.Calls > mostCalls {
				stop()
			}
		}
	}()

	request := s.engine.Config().Client.NewRequest(client.NewThreadID(), s.Prompt)
	turn, err := s.engine.Play(playing, &engine.Turn{Request: request})
	switch {
	case err != nil || ctx.Err() != nil:
		return nil, errors.Join(err, ctx.Err())
	case turn.Model == nil:
		return nil, errors.New("the calls of a turn could not be read from the fake model")
	}
	exchanges, err := s.model.Exchanges(ctx, turn.Model)
	return &attempt{settings, turn, exchanges}, err
}

func (s *session) sumUp(ctx context.Context, best *attempt) (*Learned, error) {
	linked := best.turn.Model
	l := &Learned{Answered: best.answered(), Rules: rulesOf(best.settings, s.Prompt), Steps: linked.StepNames()}
	tools, err := s.model.Tools(ctx)
	maps.DeleteFunc(tools, func(_ string, calls int64) bool { return calls > 0 })
	l.Tools = slices.Sorted(maps.Keys(tools))

	ending := "the user was told " + plain.Quote(best.turn.AnswerExcerpt, 100)
	if best.turn.Bad() {
		ending = best.turn.String()
	}
	switch {
	case l.Answered:
	case linked.Undecided() != "":
		l.Why = linked.Undecided() + "; give --model-tool NAME"
	case len(linked.Calls) == 0 && best.turn.Bad():
		l.Why = ending + "; check the headers (-H), and what the agent needs to run"
	case len(linked.Calls) == 0:
		l.Why = fmt.Sprintf("%s, and %s; %s, or give another --prompt", link.NeverCalled, ending, link.NeverCalledFix)
	case len(best.exchanges) == 0:
		l.Why = ending + "; " + s.model.LastCall(ctx, linked)
	default:
		last := best.exchanges[len(best.exchanges)-1]
		l.Why = ending + "; " + link.Describe(last)
		l.Suggested = new(ruleFor(last, s.Prompt, json.RawMessage(`{"FIELD":"VALUE"}`)))
	}
	return l, err
}
