package cli

import (
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fptload/fakes/agent"
	"fptload/internal/engine"
	"fptload/internal/report"
	"fptload/internal/result"
	"fptload/internal/script"
)

type runFlags struct {
	agent      agentFlags
	load       loadFlags
	shard      shardFlags
	script     scriptFlags
	output     outputFlags
	plan       engine.Plan
	warmup     time.Duration
	thresholds []string
	noRecord   bool
	list       bool
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [SCRIPT|NAME]",
		Short: "Put load on an agent, and judge every stream as the Console would",
		Long: `Put load on an agent, and judge every stream as the Console would. With no --url
it uses the built-in fake agent.

The load comes from flags, from a JavaScript or TypeScript SCRIPT in k6's dialect
(see fptload init), or from a shipped scenario by NAME (see --list). --vus, --rate,
--duration and --iterations outrank a script's options.

'agent_good: rate>=0.99' applies unless a threshold names agent_good.`,
		Example: `  fptload run --vus 50 --duration 1m --think 2s..8s
  fptload run --url https://agent.example.com/fpt --rate 5 --duration 5m --max-turns 1500 \
    --threshold 'agent_wait: p(95)<3000'
  fptload run --prompts chats.csv --vus 10 --iterations 100
  fptload run spike -e RATE=2 -e PEAK=40
  fptload run script.js`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.addPlan(cmd)
	cmd.Flags().BoolVar(&f.noRecord, "no-record", false, "keep no recordings of failed turns, and so never listen on past a timeout")
	cmd.Flags().BoolVar(&f.list, "list", false, "list the shipped scenarios and their sizes")
	f.shard.add(cmd)
	f.output.add(cmd)
	cmd.Flags().BoolVar(&f.output.exitZero, "exit-zero", false, "exit 0 on a fail or an unknown too, for a shard whose verdict comes from merge")
	return cmd
}

// addPlan adds the flags that say what the whole load is, wherever it runs.
func (f *runFlags) addPlan(cmd *cobra.Command) {
	shapeFlags(cmd, &f.plan)
	conversationFlags(cmd, &f.plan)
	cmd.Flags().Var(durationValue(&f.warmup, 0), "warmup", "run this long first, outside the statistics")
	f.script.add(cmd)
	thresholdFlag(cmd, &f.thresholds)
	f.agent.add(cmd)
	f.load.add(cmd)
	f.shard.addStart(cmd)
}

// readPlan reads the script, if there is one, and the prompts. fromFlags says that f.plan is the load.
func (f *runFlags) readPlan(cmd *cobra.Command, args []string) (s *script.Script, fromFlags bool, err error) {
	if s, err = f.script.load(cmd, args); err != nil {
		return nil, false, err
	}
	if f.plan.Prompts, err = f.script.readPrompts(cmd); err != nil {
		return nil, false, err
	}
	if fromFlags = s == nil; s != nil {
		if fromFlags, err = f.loadFromFlags(cmd, s); err != nil {
			return nil, false, err
		}
	}
	return s, fromFlags, checkPlan(&f.plan, f.warmup)
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	if f.list {
		listScenarios(cmd.OutOrStdout())
		return nil
	}
	s, fromFlags, err := f.readPlan(cmd, args)
	if err != nil {
		return err
	}
	target, err := f.agent.target(cmd, agent.Config{})
	if err != nil {
		return err
	}
	defer target.close()
	config, err := f.load.engineConfig(cmd, target.Client, &f.agent)
	if err != nil {
		return err
	}
	config.Warmup, config.Record = f.warmup, !f.noRecord
	if s != nil {
		return f.runScript(cmd, s, fromFlags, target, config)
	}
	return f.runPlan(cmd, target, config)
}

// planGarbage is the garbage that a run without a script may hold, as a percentage of its live memory.
// Frames make none, so collecting sooner than Go's 100 costs little.
const planGarbage = 30

func (f *runFlags) runPlan(cmd *cobra.Command, target *target, config engine.Config) error {
	if err := f.load.guard(&config, f.plan.MostTurns(config, freeTurns)); err != nil {
		return err
	}
	if err := f.shard.apply(cmd, &config); err != nil {
		return err
	}
	e := engine.New(config)
	if err := watchThresholds(e.Collector, f.thresholds); err != nil {
		return err
	}
	if err := f.output.open(cmd); err != nil {
		return err
	}
	announcePlan(cmd, target.name(), f.plan.String(), &config)
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(planGarbage)
	}
	stop := showProgress(cmd, e.Progress)
	run := e.RunPlan(cmd.Context(), f.plan)
	stop()
	describe(cmd, run, target)
	return f.output.finish(cmd, run, func(t *report.Terminal) { t.Summary(run) })
}

// comparableFlags are the flags, besides the plan and the limits, that bear on a run's numbers and hold no secret.
var comparableFlags = map[string]bool{"http2": true, "no-reuse": true, "warmup": true, "max-open": true, "graceful-stop": true, "prompts": true, "step-duration": true}

// describe adds what only the command line knows about a run.
func describe(cmd *cobra.Command, run *result.Run, t *target) {
	run.Target = t.name()
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !comparableFlags[flag.Name] {
			return
		}
		if run.Settings.Options == nil {
			run.Settings.Options = map[string]string{}
		}
		run.Settings.Options[flag.Name] = flag.Value.String()
	})
}
