package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"fptload/fakes/agent"
	"fptload/internal/capacity"
	"fptload/internal/engine"
	"fptload/internal/plain"
	"fptload/internal/report"
	"fptload/internal/result"
	"fptload/internal/script"
)

const (
	// loopbackTurns is the default of --max-turns for a search on loopback.
	loopbackTurns = 100_000
	// demoWorkers give the built-in fake agent a limit to find: 20 turns a second.
	demoWorkers = 16
)

type capacityFlags struct {
	agent      agentFlags
	load       loadFlags
	script     scriptFlags
	output     outputFlags
	search     capacity.Config
	thresholds []string
}

func newCapacityCommand() *cobra.Command {
	f := capacityFlags{search: capacity.Config{MaxRate: 500, Plan: engine.Plan{Think: 10 * time.Second}}}
	cmd := &cobra.Command{
		Use:   "capacity [SCRIPT|NAME]",
		Short: "Find how many users an agent can take, and what breaks first",
		Long: `Raise the arrival rate until a step misses the goal, narrow the answer to 10%, and
confirm it with a longer step. With no --url it uses the built-in fake agent.

The goal is '` + result.DefaultThreshold + `' and '` + capacity.DefaultWait + `', with no queue
still growing. --threshold replaces the second, and the first only by naming agent_good.`,
		Example: `  fptload capacity --url https://agent.example.com/fpt --max-turns 5000 --think 20s
  fptload capacity script.js --threshold 'agent_first_text: p(95)<2000' --max-rate 30`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.Var(durationValue(&f.search.Step, time.Millisecond), "step-duration", "how long each rate is held (default: five median turns, and at least 10s)")
	flags.Var(rateValue(&f.search.StartRate), "start-rate", "conversations a second in the first step (default: about two open at once)")
	flags.Var(rateValue(&f.search.MaxRate), "max-rate", "the most conversations a second to try")
	flags.Var(arrivalsValue{&f.search.Plan}, "arrivals", "how arrivals are spaced")
	conversationFlags(cmd, &f.search.Plan)
	f.script.add(cmd)
	thresholdFlag(cmd, &f.thresholds)
	f.agent.add(cmd)
	f.load.add(cmd)
	f.output.add(cmd)
	flags.Lookup("think").Usage += "; it turns the rate into users"
	flags.Lookup("max-turns").Usage = fmt.Sprintf("the most turns of the whole search (default: %d, or %d on loopback)", freeTurns, loopbackTurns)
	return cmd
}

func (f *capacityFlags) run(cmd *cobra.Command, args []string) error {
	s, err := f.script.load(cmd, args)
	if err != nil {
		return err
	}
	search := &f.search
	if search.Plan.Prompts, err = f.script.readPrompts(cmd); err != nil {
		return err
	}
	if search.StartRate > search.MaxRate {
		return usage(fmt.Errorf("--start-rate is above --max-rate %g; raise that too", search.MaxRate))
	}
	target, err := f.agent.target(cmd, agent.Config{Workers: demoWorkers})
	if err != nil {
		return err
	}
	defer target.close()
	if search.Engine, err = f.load.engineConfig(cmd, target.Client, &f.agent); err != nil {
		return err
	}
	if search.Engine.MaxTurns = cmp.Or(f.load.maxTurns, freeTurns); f.load.maxTurns == 0 && target.Loopback() {
		search.Engine.MaxTurns = loopbackTurns
	}
	search.Think = (search.Plan.Think + max(search.Plan.Think, search.Plan.ThinkMax)) / 2
	search.OnStep = func(st result.Step) {
		fmt.Fprintf(cmd.ErrOrStderr(), "step    %g arrivals a second for %v: %s\n", st.Rate, st.Duration, plain.Line(st.Verdict()))
	}
	if s != nil {
		return f.searchScript(cmd, s, target)
	}
	if len(f.thresholds) == 0 {
		f.thresholds = []string{capacity.DefaultWait}
	}
	goals := func(e *engine.Engine) error { return watchThresholds(e.Collector, f.thresholds) }
	play := func(ctx context.Context, e *engine.Engine, plan engine.Plan) { e.PlayPlan(ctx, plan) }
	return f.find(cmd, target, target.name(), "", goals, play)
}

func (f *capacityFlags) searchScript(cmd *cobra.Command, s *script.Script, target *target) error {
	if slices.ContainsFunc([]string{"turns", "on-interrupt"}, cmd.Flags().Changed) {
		return usage(errors.New("--turns and --on-interrupt are for a search with no script; a script's own code says how its users talk"))
	}
	if _, err := drive(s, f.search.Plan, &f.search.Engine); err != nil {
		return err
	}
	session, err := startScript(s, target, &f.load, &f.search.Engine, f.search.Plan.Prompts, 0)
	if err != nil {
		return err
	}
	defer session.Close()
	if len(f.thresholds) == 0 && !slices.ContainsFunc(s.Thresholds, func(t result.Threshold) bool { return t.Metric() == result.Wait }) {
		f.thresholds = []string{capacity.DefaultWait}
	}
	// find has tried all that can fail here, and the script's own failures are among an engine's checks.
	goals := func(e *engine.Engine) error { return declareScript(e, s, f.thresholds) }
	f.search.Before = func(ctx context.Context, e *engine.Engine) { _, _ = goals(e), session.Setup(ctx, e) }
	f.search.After = func(ctx context.Context, e *engine.Engine) { _, _ = goals(e), session.Teardown(ctx, e) }
	return f.find(cmd, target, scriptTarget(session, target), filepath.Base(s.Name)+": ", goals, func(ctx context.Context, e *engine.Engine, plan engine.Plan) {
		scenario, _ := drive(s, plan, &f.search.Engine)
		scenario.GracefulStop = plan.GracefulStop
		session.Play(ctx, e, scenario)
	})
}

// find runs the search, once it has seen that goals can be given to an engine.
func (f *capacityFlags) find(cmd *cobra.Command, target *target, name, title string,
	goals func(*engine.Engine) error, play func(context.Context, *engine.Engine, engine.Plan),
) error {
	if err := goals(engine.New(f.search.Engine)); err != nil {
		return err
	}
	if err := f.output.open(cmd); err != nil {
		return err
	}
	f.search.Play = func(ctx context.Context, e *engine.Engine, plan engine.Plan) {
		_ = goals(e)
		defer showProgress(cmd, e.Progress)()
		play(ctx, e, plan)
	}
	plan := fmt.Sprintf("%sa search up to %g arrivals a second", title, f.search.MaxRate)
	announcePlan(cmd, name, plan, &f.search.Engine)
	run := capacity.Search(cmd.Context(), f.search)
	describe(cmd, run, target)
	run.Target, run.Settings.Plan = name, plan
	return f.output.finish(cmd, run, func(t *report.Terminal) { t.Any(run) })
}
