package experiment

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"fptload/chaos/fault"
	"fptload/internal/base/input"
	"fptload/internal/base/spec"
	"fptload/internal/target/stack"
	"fptload/internal/wire/contract"
)

const (
	// Format is the version of the file.
	Format    = 1
	maxFaults = 50
	maxTurns  = 100_000 // each is kept until it is judged
)

type file struct {
	Format value `yaml:"format"`
	Name   value `yaml:"name"`
	About  value `yaml:"about"`
	Target value `yaml:"target"`
	Load   struct {
		Rate  value `yaml:"rate"`
		VUs   value `yaml:"vus"`
		Think value `yaml:"think"`
		Input value `yaml:"input"`
	} `yaml:"load"`
	Agent struct {
		Behaviors []value `yaml:"behaviors"`
		TokenRate value   `yaml:"token_rate"`
	} `yaml:"agent"`
	Console fileConsole `yaml:"console"`
	Model   fileModel   `yaml:"model"`
	Limits  struct {
		Connect value `yaml:"connect"`
		TTFB    value `yaml:"ttfb"`
		Idle    value `yaml:"idle"`
		Turn    value `yaml:"turn"`
	} `yaml:"limits"`
	Profile value `yaml:"profile"`
	Breaker struct {
		Enforce value   `yaml:"enforce"`
		Checks  []value `yaml:"checks"`
	} `yaml:"breaker"`
	Baseline value       `yaml:"baseline"`
	Faults   []fileFault `yaml:"faults"`
	Recovery value       `yaml:"recovery"`
	Expect   struct {
		Recovery value   `yaml:"recovery"`
		Breaker  value   `yaml:"breaker"`
		Refused  value   `yaml:"refused"`
		Held     []value `yaml:"held"`
		Broken   []value `yaml:"broken"`
		Survives []value `yaml:"survives"`
	} `yaml:"expect"`
}

type fileFault struct {
	Inject   value `yaml:"inject"`
	At       value `yaml:"at"`
	For      value `yaml:"for"`
	Expect   value `yaml:"expect"`
	TTFBOver value `yaml:"ttfb_over"`
	Between  value `yaml:"between"`
	Within   value `yaml:"within"`
}

// Parse reads the text of the file source. Every error starts with "source:line:".
func Parse(source, text string) (Experiment, error) {
	var f file
	if err := input.YAML(source, text, Format, &f); err != nil {
		return Experiment{}, err
	}
	r := &reader{source: source}
	r.word("format", f.Format, strconv.Itoa(Format))
	console := f.console(r)
	var e Experiment
	if strings.EqualFold(f.Target.text, "model") || strings.EqualFold(f.Target.text, "dependency") {
		e = f.modelExperiment(r)
	} else {
		e = f.timedExperiment(r, console)
	}
	e.Source = source
	e.Name = cmp.Or(r.text("name", f.Name), strings.TrimSuffix(filepath.Base(source), filepath.Ext(source)))
	e.About = r.text("about", f.About)
	e.Limits = f.limits(r)
	e.Profile = contract.Profile(r.word("profile", f.Profile, string(contract.EOS), string(contract.Portal)))
	for _, v := range f.Agent.Behaviors {
		e.Behaviors = append(e.Behaviors, Behavior{r.text("behaviors", v), v.line})
	}
	if r.err == nil && e.Turns() > maxTurns {
		at := value{line: max(f.Load.Rate.line, f.Load.VUs.line)}
		r.fail(at, fmt.Sprintf("this load may start %d turns, and the limit is %d", e.Turns(), maxTurns))
	}
	return e, r.err
}

// timedExperiment reads a file whose faults are on a timeline. console is nil if its target is the agent.
func (f *file) timedExperiment(r *reader, console *Console) Experiment {
	if given := cmp.Or(f.Model.Test, f.Model.Fallback); given.given() {
		r.fail(given, `this is for an experiment with "target: model"`)
	}
	e := Experiment{
		Load:      f.load(r),
		Console:   console,
		TokenRate: Behavior{r.text("token_rate", f.Agent.TokenRate), f.Agent.TokenRate.line},
		Baseline:  r.duration("baseline", f.Baseline, 10*time.Second, time.Millisecond),
		Faults:    f.faults(r, console != nil),
		Recovery:  r.duration("recovery", f.Recovery, 15*time.Second, time.Millisecond),
	}
	e.Breaker = f.breaker(r, &e)
	e.Expect = f.expect(r, &e)
	return e
}

func (f *file) load(r *reader) Load {
	given := f.Load
	rate := r.number("rate", given.Rate, 0.001, 10_000)
	vus := r.number("vus", given.VUs, 1, 10_000)
	load := Load{Rate: rate, VUs: int(vus), Input: r.text("input", given.Input)}
	switch {
	case vus != math.Trunc(vus):
		r.fail(given.VUs, "vus: give a whole number")
	case given.Rate.given() && given.VUs.given():
		r.fail(given.VUs, "give rate or vus, not both")
	case given.VUs.given():
		load.Think = r.duration("think", given.Think, time.Second, 10*time.Millisecond)
	case given.Think.given():
		r.fail(given.Think, "think is the wait between one user's turns, so it needs vus")
	case !given.Rate.given():
		load.Rate = 1
	}
	return load
}

func (f *file) limits(r *reader) contract.Limits {
	clock := func(key string, v value) time.Duration { return r.duration(key, v, 0, time.Millisecond) }
	return contract.Limits{
		Connect: clock("connect", f.Limits.Connect), TTFB: clock("ttfb", f.Limits.TTFB),
		Idle: clock("idle", f.Limits.Idle), Turn: clock("turn", f.Limits.Turn),
	}
}

func (f *file) faults(r *reader, onConsole bool) (faults []Fault) {
	if len(f.Faults) == 0 && !onConsole || len(f.Faults) > maxFaults {
		const example = `"- {inject: latency=2s, for: 20s, expect: good}"`
		r.fail(value{},
			fmt.Sprintf(`an experiment has 1 to %d faults, each like %s under "faults:"`, maxFaults, example))
		return nil
	}
	for _, given := range f.Faults {
		next := given.read(r, onConsole)
		if r.err != nil {
			return nil
		}
		for _, other := range faults {
			if next.At > other.At+other.For || other.At > next.At+next.For {
				continue // they do not overlap
			}
			shared := func(host string) bool { return slices.Contains(other.Host.Hosts, host) }
			switch {
			case next.OnConnections() && other.OnConnections():
				r.fail(given.Inject, "two faults on new connections need some time between them")
			case slices.ContainsFunc(next.Host.Hosts, shared):
				r.fail(given.Inject, "two faults on one host need some time between them")
			}
		}
		faults = append(faults, next)
	}
	return faults
}

func (f fileFault) read(r *reader, onConsole bool) Fault {
	if !f.Inject.given() {
		at := value{line: max(f.At.line, f.For.line, f.Expect.line, f.TTFBOver.line)}
		r.fail(at, `this fault has no "inject", such as "inject: latency=2s"`)
	}
	timed := Fault{
		Host:     read(r, "inject", f.Inject, stack.HostFault{}, stack.ParseHostFault),
		At:       r.duration("at", f.At, 0, 0),
		For:      r.duration("for", f.For, 20*time.Second, time.Millisecond),
		Expect:   read(r, "expect", f.Expect, nil, ParseVerdicts),
		TTFBOver: r.duration("ttfb_over", f.TTFBOver, 0, 0),
		Browser:  r.word("between", f.Between, "browser-console", "console-agent") == "browser-console",
		Within:   r.duration("within", f.Within, 0, time.Millisecond),
	}
	if !timed.OnHosts() {
		timed.Spec = read(r, "inject", f.Inject, fault.Spec{}, parseSpec)
	} else if timed.Host.Instant() {
		timed.For = 0
	}
	switch {
	case r.err != nil:
	case timed.OnHosts() && !onConsole && !slices.Equal(timed.Host.Hosts, []string{stack.Agent}):
		r.fail(f.Inject, timed.Name()+": "+needsConsole)
	case timed.OnHosts() && f.Between.given():
		r.fail(f.Between, timed.Name()+` happens to a host, and takes no "between"`)
	case timed.Host.Instant() && f.For.given():
		r.fail(f.For, timed.Name()+` is over at once, and takes no "for"`)
	case onConsole && f.TTFBOver.given():
		r.fail(f.TTFBOver, "a browser cannot see an agent's first frame, so ttfb_over is not for a console")
	case timed.OnHealth() && f.Expect.given():
		r.fail(f.Expect, `health hits no turn; `+
			`say what the breaker does then, in "refused" under the experiment's "expect"`)
	case !timed.OnHealth() && !f.Expect.given():
		r.fail(f.Inject, `this fault has no "expect": `+
			`the verdict of the turns that it hits, such as good or TTFB_TIMEOUT`)
	}
	return timed
}

// parseSpec parses a proxy fault. For a misspelt name it also suggests host faults.
func parseSpec(text string) (fault.Spec, error) {
	parsed, err := fault.Parse(text)
	if err == nil {
		return parsed, nil
	}
	name, _ := spec.Split(text)
	names := append(fault.Names(), stack.HostFaults()...)
	if slices.Contains(stack.HostFaults(), input.Nearest(name, names)) {
		err = input.Unknown("fault", name, names)
	}
	return parsed, err
}

func (f *file) breaker(r *reader, e *Experiment) Breaker {
	// A console always enforces its breaker.
	b := Breaker{Enforce: r.yes("enforce", f.Breaker.Enforce) || e.Console != nil}
	for _, v := range f.Breaker.Checks {
		at := r.duration("checks", v, 0, 0)
		if !b.Enforce {
			r.fail(v, `the operator's checks need "enforce: true"`)
		} else if e.Baseline+at >= e.Length() {
			r.fail(v,
				fmt.Sprintf("checks: %v is past the end, which is %v after the baseline", at, e.Length()-e.Baseline))
		}
		b.Checks = append(b.Checks, at)
	}
	return b
}

func (f *file) expect(r *reader, e *Experiment) Expect {
	given := f.Expect
	expect := Expect{
		Recovery: r.duration("recovery", given.Recovery, 0, 0),
		Breaker:  r.word("breaker", given.Breaker, Trips, Holds),
		Refused: contract.Code(r.word("refused", given.Refused,
			string(contract.EndpointUnavailable), string(contract.ProtocolMismatch))),
	}
	if expect.Refused != "" && !e.Breaker.Enforce {
		r.fail(given.Refused, `no turn is refused unless "breaker" has "enforce: true"`)
	}
	if expect.Recovery >= e.Recovery {
		r.fail(given.Recovery, fmt.Sprintf(
			`recovery within %v cannot be seen in the %v for which the load goes on; give a longer "recovery"`,
			expect.Recovery, e.Recovery))
	}
	f.expectOfConsole(r, &expect)
	return expect
}
