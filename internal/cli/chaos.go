package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"fptload/chaos"
	"fptload/fakes/stack"
	"fptload/internal/client"
	"fptload/internal/engine"
	"fptload/internal/plain"
	"fptload/internal/report"
	"fptload/internal/result"
)

// fastestChaos is where a shipped fault is active for 200 ms, and a busy machine can sleep through it.
const fastestChaos = 100

type chaosFlags struct {
	agent            agentFlags
	load             loadFlags
	output           outputFlags
	stack            stackFlags
	speed            float64
	all, list, print bool
}

func newChaosCommand() *cobra.Command {
	var f chaosFlags
	cmd := &cobra.Command{
		Use:   "chaos [FILE|NAME]…",
		Short: "Inject faults in front of an agent under load, and check what each one did",
		Long: `Inject faults in front of an agent under load, and check that exactly the turns
they hit got the expected verdict, and that the agent recovered. With no --url it
uses the built-in fake agent.`,
		Example: `  fptload chaos --list
  fptload chaos --all --speed 20
  fptload chaos console-crash --containers
  fptload chaos --print latency > mine.yaml
  fptload chaos mine.yaml clean-cut --url https://agent.example.com/fpt`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.all, "all", false, "run the whole catalogue")
	flags.BoolVar(&f.list, "list", false, "list the catalogue")
	flags.BoolVar(&f.print, "print", false, "print the file of the experiment NAME, to start your own from")
	f.addSetUp(cmd)
	return cmd
}

// addSetUp adds the flags that chaos shares with nightly.
func (f *chaosFlags) addSetUp(cmd *cobra.Command) {
	cmd.Flags().Float64Var(&f.speed, "speed", 1, "divides limits and durations, though no limit falls below 1s")
	f.agent.add(cmd)
	f.stack.add(cmd)
	f.load.add(cmd)
	f.output.add(cmd)
	cmd.Flags().Lookup("max-turns").Usage = wholePlanUsage
}

func (f *chaosFlags) run(cmd *cobra.Command, args []string) error {
	switch {
	case f.list:
		return listExperiments(cmd)
	case f.print:
		return printExperiment(cmd, args)
	}
	experiments, err := f.experiments(args)
	if err != nil {
		return usage(err)
	}
	run, err := f.play(cmd, experiments, nil)
	return f.finish(cmd, run, err)
}

// play gives no run if it could not start, and the run so far with a later failure of our own.
func (f *chaosFlags) play(cmd *cobra.Command, experiments []chaos.Experiment, soakPlan *engine.Plan) (*result.Run, error) {
	opts, config, err := f.setUp(cmd)
	if err != nil {
		return nil, err
	}
	turns, hosts, err := chaos.Prepare(experiments, opts)
	if err != nil {
		return nil, usage(err)
	}
	plan, soak := chaosPlan(experiments, opts), (*chaos.Soak)(nil)
	if soakPlan != nil {
		soak = &chaos.Soak{Plan: *soakPlan, Config: config}
		soak.Config.Record = true
		plan, turns, hosts = plan+", then "+soakPlan.String(), turns+soakTurns(soakPlan), append(hosts, stack.Agent)
	}
	if err := f.load.guardWhole(&config, turns); err != nil {
		return nil, err
	}
	if err := opts.Connect(cmd.Context(), hosts); err != nil {
		return nil, err
	}
	if err := f.output.open(cmd); err != nil {
		return nil, err
	}
	announcePlan(cmd, opts.Target(), fmt.Sprintf("%s; up to %d turns", plan, turns), &config)
	progress, warnings := terminal(cmd.ErrOrStderr()), chaosWarnings(opts)
	progress.Warnings(warnings)
	run, err := chaos.Run(cmd.Context(), experiments, soak, opts, func(e chaos.Experiment, part *result.Run) {
		if e.Source != "" {
			f.addCommands(part, e, opts)
		}
		if len(experiments) > 1 || soak != nil {
			progress.Line(fmt.Sprintf("%-7v %s in %v", chaos.Summary(part).Status, e.Name, part.Duration))
		}
	})
	run.Warnings = append(run.Warnings, warnings...)
	return run, err
}

// finish keeps what was measured before a failure of our own, which then decides the exit.
func (f *chaosFlags) finish(cmd *cobra.Command, run *result.Run, failure error) error {
	if run == nil {
		return failure
	}
	if failure == nil {
		return f.output.finish(cmd, run, func(t *report.Terminal) { showChaos(t, run) })
	}
	_ = f.output.finish(cmd, run, func(*report.Terminal) {}) // the failure is the one message
	return failure
}

func chaosWarnings(opts chaos.Options) (warnings []string) {
	if !opts.Fake() && opts.Speed != 1 {
		warnings = append(warnings, fmt.Sprintf("a real agent does not speed up: at --speed %g it gets shorter limits and more turns a second, and may fail for that alone", opts.Speed))
	}
	if opts.Containers && opts.Agent.URL != "" {
		warnings = append(warnings, "an agent at a URL is no part of a stack, so no container is started; give --agent-image to kill and redeploy it")
	}
	return warnings
}

func (f *chaosFlags) experiments(args []string) (experiments []chaos.Experiment, err error) {
	if f.all {
		if experiments, err = chaos.Catalogue(); err != nil {
			return nil, err
		}
	}
	for _, arg := range args {
		e, err := chaos.Load(arg)
		if err != nil {
			return nil, err
		}
		experiments = append(experiments, e)
	}
	if len(experiments) == 0 {
		return nil, errors.New("name an experiment or its file, such as `fptload chaos latency`, or give --all; --list shows the catalogue")
	}
	return experiments, nil
}

// setUp's engine.Config has no Client when the agent is the fake.
func (f *chaosFlags) setUp(cmd *cobra.Command) (opts chaos.Options, config engine.Config, err error) {
	if !(f.speed >= 1 && f.speed <= fastestChaos) {
		return opts, config, usage(fmt.Errorf("--speed: give a number from 1 to %d, such as 20", fastestChaos))
	}
	opts = chaos.Options{Speed: f.speed}
	if opts.Agent, err = f.agent.config(cmd); err != nil {
		return opts, config, err
	}
	if err := f.stack.apply(cmd, &opts); err != nil {
		return opts, config, usage(err)
	}
	var theirs *client.Client
	if opts.Agent.URL != "" {
		if theirs, err = client.New(opts.Agent); err != nil {
			return opts, config, err
		}
	}
	config, err = f.load.engineConfig(cmd, theirs, &f.agent)
	opts.Seed, opts.Observers, opts.OnOp = config.Seed, config.Observers, f.load.metrics.onOp
	return opts, config, err
}

var wholePlanUsage = fmt.Sprintf("refuse a plan of more turns than this; needed off loopback for one that may pass %d", freeTurns)

// guardWhole is guard for a plan that proves nothing unless it runs to its end.
func (f *loadFlags) guardWhole(config *engine.Config, turns int64) error {
	if f.maxTurns > 0 && turns > f.maxTurns {
		return usage(fmt.Errorf("this plan may send %d turns, which is over --max-turns %d, and a part of it would prove nothing", turns, f.maxTurns))
	}
	if config.Client == nil {
		return nil
	}
	return f.guard(config, turns)
}

func chaosPlan(experiments []chaos.Experiment, opts chaos.Options) string {
	what := experiments[0].Name
	if len(experiments) > 1 {
		what = fmt.Sprint(len(experiments), " experiments")
	}
	var length time.Duration
	for _, e := range experiments {
		if scaled := opts.Scale(e); opts.Obstacle(e) == "" {
			length += scaled.Length()
		}
	}
	return fmt.Sprintf("%s at speed %g: %v of load", what, opts.Speed, length.Round(100*time.Millisecond))
}

// addCommands says how to repeat what went wrong. Sending one turn again would miss its fault.
func (f *chaosFlags) addCommands(part *result.Run, e chaos.Experiment, opts chaos.Options) {
	args := []string{"fptload", "chaos", e.Source, "--seed", strconv.FormatUint(opts.Seed, 10), "--speed", fmt.Sprint(opts.Speed)}
	if opts.Agent.URL != "" {
		args = append(args, "--url", opts.Target())
	}
	if f.load.maxTurns > 0 {
		args = append(args, "--max-turns", strconv.FormatInt(f.load.maxTurns, 10))
	}
	command := plain.Command(slices.Concat(args, f.agent.repeat(), f.stack.repeat())...)
	for i := range part.Failures {
		part.Failures[i].Command = command
	}
	if i := slices.IndexFunc(part.Checks, func(c result.Check) bool { return c.Status == part.Result }); i >= 0 && part.Result != result.Pass {
		part.Checks[i].Command = command
	}
}

func showChaos(t *report.Terminal, run *result.Run) {
	what := run.Name
	if what == "" {
		passed := slices.DeleteFunc(slices.Clone(run.Checks), func(c result.Check) bool { return c.Status != result.Pass })
		what = fmt.Sprintf("%d of %d experiments passed", len(passed), len(run.Checks))
	}
	t.Headline(run.Result, fmt.Sprintf("%s: %d turns in %v on %s (seed %d)", what, run.Turns.Started, run.Duration, run.Target, run.Settings.Seed))
	t.Checks(run.Checks)
	showViolations(t, run)
	t.Warnings(run.Warnings)
}

func listExperiments(cmd *cobra.Command) error {
	all, err := chaos.Catalogue()
	for _, e := range all {
		fmt.Fprintf(cmd.OutOrStdout(), "%-24s %s\n", e.Name, e.About)
	}
	return err
}

func printExperiment(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usage(errors.New("--print takes one name, as in `fptload chaos --print latency`"))
	}
	text, err := chaos.Text(args[0])
	fmt.Fprint(cmd.OutOrStdout(), text)
	return usage(err)
}
