package faultmap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"fptload/chaos/dependency"
	"fptload/internal/base/clock"
	"fptload/internal/base/plain"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/judge"
	"fptload/internal/record"
	"fptload/internal/target/link"
	"fptload/internal/wire/contract"
)

// learned is what turns with no fault have shown.
type learned struct {
	usual message
	// paths start with that of the usual turn.
	paths []*path
	steps []*step
	// remembers is how many earlier turns of a thread reach the call that answers, from 0 to 2.
	remembers int
}

// A path is one kind of turn. It is always the second of its thread, as the turn that a fault hits is.
type path struct {
	name          string
	first, second message
	// good is the second turn with no fault, and uses are what it asked of the dependencies.
	good *record.Turn
	uses []dependency.Use
}

// A step is a call to the model, or the uses of a dependency or of one of its routes.
type step struct {
	record.Step
	path *path
	// call is set for the model, and proxy for a dependency.
	call  *record.Call
	proxy *dependency.Proxy
	// last is when the step was last begun.
	last time.Time
}

// learn plays each kind of turn once. It gives a check for the usual turn, and one for each other that went wrong.
func (s *session) learn(ctx context.Context, c *column) (checks []record.Check) {
	checks = []record.Check{s.learnUsual(ctx, c)}
	if test := c.Model.Test; checks[0].Status != record.Pass || test == experiment.LongThread ||
		test == experiment.Leak {
		return checks
	}
	try := func(p *path) {
		if why := s.walk(ctx, s.newUser(c), p); why != "" {
			checks = append(checks, record.Check{ID: "baseline: " + p.name}.Unproven("with no fault, "+why,
				"give a prompt and rules that take the agent through that turn"))
			return
		}
		s.add(p)
	}

	if s.InterruptPrompt != "" {
		asking := &path{name: "asking", first: s.usual, second: message{input: s.InterruptPrompt}}
		try(asking)
		answering := &path{name: s.OnInterrupt, first: asking.second, second: message{decision: s.OnInterrupt}}
		switch {
		case asking.good == nil:
		case asking.good.Outcome != contract.Interrupted:
			checks = append(checks, record.Check{ID: "baseline: asking"}.Unproven(
				"the agent did not pause, and said "+plain.Quote(asking.good.Answer, 80), "reword --interrupt-prompt"))
		case s.OnInterrupt == approve || slices.Contains(asking.good.Interrupt.Decisions(), s.OnInterrupt):
			try(answering)
		}
	}
	for _, tool := range s.namedTools(ctx) {
		if !slices.ContainsFunc(s.steps, func(st *step) bool { return st.call != nil && st.call.Tool == tool }) {
			try(&path{name: "with " + tool, first: s.usual, second: message{input: s.Prompt, tool: &tool}})
		}
	}
	return checks
}

// namedTools are those that the user lets the model call, and that the agent has offered.
func (s *session) namedTools(ctx context.Context) []string {
	tools := slices.Clone(s.agent.Spec.Model.Config.Tools)
	rules, err := s.model.Rules(ctx)
	s.note(err)
	for _, rule := range rules.List {
		tools = append(tools, rule.Tool)
	}
	offered, err := s.model.Tools(ctx)
	s.note(err)
	slices.Sort(tools)
	return slices.DeleteFunc(slices.Compact(tools), func(tool string) bool {
		_, isOffered := offered[tool]
		return !isOffered
	})
}

// learnUsual never fails: an agent that is unhealthy, or that uses another model, proves nothing here.
func (s *session) learnUsual(ctx context.Context, c *column) record.Check {
	check := record.Check{ID: "baseline"}
	s.usual = message{input: s.Prompt}
	p := &path{name: "usual", first: s.usual, second: s.usual}
	u := s.newUser(c)
	first, why := s.start(ctx, u, p)
	if why == "" {
		why = s.finish(ctx, u, p)
	}
	switch {
	case u.last != nil && !u.last.Asked() && s.model.Counts() == link.Counts{}:
		return check.Unproven(fmt.Sprintf("%s, and %v", link.NeverCalled, u.last), link.NeverCalledFix)
	case why != "":
		return check.Unproven("with no fault, "+why, "get `fptload send` to pass first")
	case !p.good.Asked():
		return check.Unproven("no model call could be linked to its turn", "let the user's whole input reach the model")
	}

	// A third turn shows what the agent remembers, and which uses of a dependency were no part of a turn.
	s.usual = p.second
	p.first = s.usual
	u.rest(ctx)
	began := time.Now()
	third := u.send(ctx, s.usual)
	if !s.answered(third) {
		return check.Unproven("with no fault, "+whyNot(third), "get `fptload check` to pass first")
	}
	clock.Sleep(ctx.Done(), thinkTime)
	again := s.agent.Uses(began)
	p.uses = slices.DeleteFunc(p.uses, func(use dependency.Use) bool {
		return !slices.ContainsFunc(again, func(other dependency.Use) bool { return other.Step == use.Step })
	})
	for _, earlier := range []*record.Turn{p.good, first} {
		if !judge.Recalls(third, earlier) {
			break
		}
		s.remembers++
	}
	s.add(p)
	return check.Passed("3 turns with no fault were good: " + plain.Line(strings.Join(p.good.Model.StepNames(), " → ")))
}

// walk plays a path with no fault, and says what went wrong if anything did.
func (s *session) walk(ctx context.Context, u *user, p *path) (why string) {
	if _, why := s.start(ctx, u, p); why != "" {
		return why
	}
	return s.finish(ctx, u, p)
}

// start plays the first turn of a path, and leaves the thread ready for the second.
func (s *session) start(ctx context.Context, u *user, p *path) (first *record.Turn, why string) {
	first = u.send(ctx, p.first)
	switch {
	case !s.answered(first):
		return first, whyNot(first)
	case p.second.decision == "":
		u.rest(ctx)
	case !u.canAnswer(p.second.decision):
		return first, "the agent did not pause"
	default:
		clock.Sleep(ctx.Done(), thinkTime)
	}
	return first, ""
}

// finish plays the second turn of a path, and keeps it. Every later turn of the path then calls the same tool.
func (s *session) finish(ctx context.Context, u *user, p *path) (why string) {
	began := time.Now()
	second := u.send(ctx, p.second)
	if second == nil || second.Bad() || p.name == "usual" && !s.answered(second) {
		return whyNot(second)
	}
	clock.Sleep(ctx.Done(), thinkTime)
	p.good = second
	p.uses = s.agent.Uses(began)
	p.second.tool = new("")
	if at := slices.IndexFunc(second.Model.Calls, func(c record.Call) bool { return c.Tool != "" }); at >= 0 {
		p.second.tool = &second.Model.Calls[at].Tool
	}
	return ""
}

func whyNot(t *record.Turn) string {
	if t == nil {
		return "no more turns could be sent"
	}
	return judge.Describe(t)
}

// add keeps a path, and those of its steps that are new, in the order in which they began.
func (s *session) add(p *path) {
	s.paths = append(s.paths, p)
	steps := slices.Concat(s.modelSteps(p), s.dependencySteps(p))
	slices.SortStableFunc(steps, func(a, b *step) int { return cmp.Compare(a.Spans[0].From, b.Spans[0].From) })
	for _, st := range steps {
		if !slices.ContainsFunc(s.steps, func(known *step) bool { return known.Name == st.Name }) {
			s.steps = append(s.steps, st)
		}
	}
}

func (p *path) span(from, to time.Time) record.Span {
	return record.Span{From: contract.Span(from.Sub(p.good.Time)), To: contract.Span(to.Sub(p.good.Time))}
}

// writesBy reports whether the good turn had changed data by a moment.
func (p *path) writesBy(moment time.Time) bool {
	return slices.ContainsFunc(p.uses, func(use dependency.Use) bool { return use.Write && !use.Start.After(moment) })
}

func (s *session) modelSteps(p *path) (steps []*step) {
	seen := map[string]int{}
	for i, name := range p.good.Model.StepNames() {
		call := &p.good.Model.Calls[i]
		seen[call.Step]++
		// A real model chooses its own tools, so only the first call of a name is sure to come again.
		if s.upstream && seen[call.Step] > 1 {
			continue
		}
		// A failure after a write can make the agent write again, so that is another step.
		if p.writesBy(call.StartedAt) && len(s.paths) > 1 {
			name += " after a write"
		}
		spans := []record.Span{p.span(call.StartedAt, call.EndOr(p.good.End()))}
		steps = append(steps, &step{
			Step: record.Step{Name: name, Kind: record.ModelStep, Turn: p.name, Spans: spans},
			path: p, call: call, last: call.StartedAt,
		})
	}
	return steps
}

func (s *session) dependencySteps(p *path) (steps []*step) {
	for _, proxy := range s.agent.Dependencies {
		for _, use := range p.uses {
			if name, _, _ := strings.Cut(use.Step, " "); name != proxy.Name {
				continue
			}
			at := slices.IndexFunc(steps, func(st *step) bool { return st.Name == use.Step })
			if at < 0 {
				at = len(steps)
				named := record.Step{Name: use.Step, Kind: record.DependencyStep, Turn: p.name}
				steps = append(steps, &step{Step: named, path: p, proxy: proxy})
			}
			steps[at].Spans = append(steps[at].Spans, p.span(use.Start, cmp.Or(use.End, use.Start)))
			steps[at].last = use.Start
		}
	}
	return steps
}

func (s *session) drawnSteps() (steps []record.Step) {
	for _, st := range s.steps {
		steps = append(steps, st.Step)
	}
	return steps
}
