package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"fptload/internal/job/resilience"
	"fptload/internal/job/resilience/checklist"
	"fptload/internal/job/workload"
	"fptload/internal/run/folder"
	"fptload/internal/traffic/engine"
)

type nightlyFlags struct {
	chaosFlags
	soak                      engine.Plan
	baseline                  string
	scripts, thresholds, skip []string
	prompts                   scriptFlags // only its --prompts
	check                     checklist.Options
}

func newNightlyCommand() *cobra.Command {
	f := nightlyFlags{soak: resilience.DefaultSoak()}
	cmd := &cobra.Command{
		Use:   "nightly [FILE|NAME]…",
		Short: "Test an agent with the checklist, faults behind it, restarts and a soak, into one run folder",
		Long: `Go through the checklist, play the fault map and the other experiments that test
the agent, run your own scripts, and end with a short soak: one run folder, one
junit.xml and one exit status. With names, it runs those experiments and the soak.
--seed repeats a night.

With no agent it runs every experiment on the fake agent, most of them in
containers; --speed then defaults to 10, and --soak-vus to 100.`,
		Example: `  fptload nightly --agent-cmd 'uvicorn app:app --port $PORT'
  fptload nightly --agent-image my-agent:latest --agent-port 3000 --fake-model
  fptload nightly --url https://agent.example.com/fpt --max-turns 5000 --baseline results/last-night
  fptload nightly`,
		RunE: f.run,
	}
	f.check = checklist.Defaults()
	addChecklistFlags(cmd, &f.check)
	f.stack.containers = true
	f.addSharedFlags(cmd)
	flags := cmd.Flags()
	flags.Var(durationValue(&f.soak.Duration, time.Second), "soak", "how long the soak lasts")
	flags.Var(countValue(&f.soak.VUs, engine.MostUsers), "soak-vus", "virtual users in the soak")
	flags.StringVar(&f.baseline, "baseline", "", "the run `folder` of an earlier night, to compare with")
	f.prompts.addPrompts(cmd, "what users say in the soak")
	thresholdFlag(cmd, &f.thresholds)
	flags.Lookup("threshold").Usage += "; it judges the soak"
	flags.StringArrayVar(&f.scripts, "script", nil, "a `file` with a test of your own, as for fptload run; repeatable")
	flags.StringSliceVar(&f.skip, "skip", nil, "the `name` of a part to leave out, such as leak or soak; repeatable")
	return cmd
}

func (f *nightlyFlags) run(cmd *cobra.Command, args []string) (err error) {
	given := cmd.Flags().Changed
	_, urlInEnv := os.LookupEnv(urlVariable)
	usesFake := !urlInEnv && !given("url") && !given("agent-image") && !given("agent-cmd")
	if usesFake {
		if !given("speed") {
			f.speed = resilience.FakeNightSpeed
		}
		if !given("soak-vus") {
			f.soak.VUs = resilience.FakeSoakUsers
		}
	}
	config := resilience.Config{Skip: f.skip}
	if given("baseline") {
		config.Baseline, err = folder.Load(f.baseline)
		if err != nil {
			return usage(fmt.Errorf("--baseline: %w", err))
		}
	}
	f.all = len(args) == 0
	config.WholeNight = f.all
	if f.all {
		f.checklist = &f.check
	}
	f.turns.InterruptPrompt = f.check.InterruptPrompt
	f.turns.OnInterrupt = f.check.OnInterrupt
	if given("prompt") {
		f.turns.Prompt = f.check.Prompt
	}
	return f.execute(cmd, args, config, func(config *resilience.Config) error { return f.addLoads(cmd, config) })
}

// addLoads reads the soak and the scripts.
func (f *nightlyFlags) addLoads(cmd *cobra.Command, config *resilience.Config) (err error) {
	config.Soak = &workload.Workload{Plan: f.soak}
	if config.Soak.Plan.Prompts, err = f.prompts.readPrompts(cmd); err != nil {
		return err
	}
	if config.Soak.Thresholds, err = parseThresholds(f.thresholds); err != nil {
		return err
	}
	loader := scriptFlags{env: f.console.adapter.env, masker: config.Agent.Client.Masker}
	for _, path := range f.scripts {
		w := workload.Workload{Plan: engine.Plan{GracefulStop: engine.DefaultGracefulStop}}
		w.Plan.Prompts = config.Soak.Plan.Prompts
		if w.Script, err = loader.load(cmd, []string{path}); err != nil {
			return err
		}
		config.Scripts = append(config.Scripts, w)
	}
	return nil
}
