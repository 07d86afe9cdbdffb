package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"fptload/internal/job/resilience"
	"fptload/internal/job/resilience/checklist"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/faultmap"
	"fptload/internal/job/resilience/injection"
	"fptload/internal/job/resilience/trial"
	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
)

// maxChaosSpeed is the highest --speed. At this speed a fault of the catalogue is active for
// only 200 ms, and a busy machine could miss a shorter one.
const maxChaosSpeed = 100

type chaosFlags struct {
	agent     agentFlags
	load      loadFlags
	output    outputFlags
	stack     stackFlags
	console   consoleFlags
	speed     float64
	turns     faultmap.Options
	checklist *checklist.Options // of a whole night
	all       bool
	list      bool
	print     bool
}

func newChaosCommand() *cobra.Command {
	var f chaosFlags
	cmd := &cobra.Command{
		Use:   "chaos [FILE|NAME]…",
		Short: "Inject faults in front of an agent or behind it, and check what each one did",
		Long: `Behind the agent, learn the steps of a good turn, apply a fault at each one, and
judge every turn by six rules: that is the fault map. Experiments on the model need
--agent-cmd or --model, and those on a service need --dependency. In front of the
agent, inject faults under load, and check that exactly the turns they hit got the
expected verdict. With no agent it uses the built-in fake agent.`,
		Example: `  fptload chaos --list
  fptload chaos --all --speed 20
  fptload chaos model-cut stop --agent-cmd 'uvicorn app:app --port $PORT'
  fptload chaos console-crash --containers
  fptload chaos console-replay --console http://127.0.0.1:8081 --adapter console.js
  fptload chaos --print latency > mine.yaml
  fptload chaos mine.yaml clean-cut --url https://agent.example.com/fpt`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.all, "all", false, "run the whole catalogue")
	flags.BoolVar(&f.list, "list", false, "list the catalogue")
	flags.BoolVar(&f.print, "print", false, "print the file of the experiment NAME, to start your own from")
	flags.StringVar(&f.turns.Step, "step", "", "map only the step of this `name`, such as answer")
	flags.StringVar(&f.turns.Prompt, "prompt", "",
		"an everyday `request` that needs the model (default: a general one)")
	f.turns.OnInterrupt = "reject"
	interruptFlags(cmd, &f.turns.InterruptPrompt, &f.turns.OnInterrupt)
	f.addSharedFlags(cmd)
	return cmd
}

// addSharedFlags adds the flags that chaos shares with nightly.
func (f *chaosFlags) addSharedFlags(cmd *cobra.Command) {
	cmd.Flags().Float64Var(&f.speed, "speed", 1, "divides limits and durations, though no limit falls below 1s")
	f.agent.add(cmd)
	f.stack.add(cmd)
	f.console.add(cmd)
	f.load.add(cmd)
	f.output.add(cmd)
	cmd.Flags().Lookup("max-turns").Usage = maxTurnsRefusalUsage
}

func (f *chaosFlags) run(cmd *cobra.Command, args []string) error {
	switch {
	case f.list:
		return listExperiments(cmd)
	case f.print:
		return printExperiment(cmd, args)
	}
	return f.execute(cmd, args, resilience.Config{}, func(*resilience.Config) error { return nil })
}

// execute runs the experiments that args name, and any baseline that config holds.
// loads adds those of a night, once the agent's secrets are known.
func (f *chaosFlags) execute(
	cmd *cobra.Command,
	args []string,
	config resilience.Config,
	loads func(*resilience.Config) error,
) (err error) {
	if len(args) == 0 && !f.all {
		return usage(errors.New("name an experiment or its file, such as `fptload chaos latency`, or give --all; " +
			"--list shows the catalogue"))
	}
	if err := refuseEmptyPrompts(cmd); err != nil {
		return err
	}
	config.Experiments, err = resilience.Choose(args, f.all)
	if err != nil {
		return usage(err)
	}
	config.Command = cmd.Name()
	config.Checklist = f.checklist
	config.Options, err = f.options(cmd)
	if err != nil {
		return err
	}
	if err := loads(&config); err != nil {
		return err
	}
	config.Engine, err = f.load.engineConfig(cmd, config.Agent, &f.output)
	if err != nil {
		return err
	}

	config.OnPart = func(summary record.Check, part *result.Run) {
		f.output.folder.Journal.AddPart(summary, part)
		line := fmt.Sprintf("%-7v %s", summary.Status, part.Name)
		if summary.Status != record.Skipped {
			line += fmt.Sprint(" in ", part.Duration)
		}
		terminal(cmd.ErrOrStderr()).Line(line)
	}
	j, err := resilience.Prepare(cmd.Context(), config)
	if err != nil {
		return err
	}
	return f.output.execute(cmd, j)
}

func (f *chaosFlags) options(cmd *cobra.Command) (opts injection.Options, err error) {
	if !(f.speed >= 1 && f.speed <= maxChaosSpeed) {
		return opts, usage(fmt.Errorf("--speed: give a number from 1 to %d, such as 20", maxChaosSpeed))
	}
	opts.Setup = &trial.Setup{Speed: f.speed}
	opts.Map = f.turns
	opts.OnOp = f.load.metrics.onOp
	if len(f.console.urls) > 0 && !cmd.Flags().Changed("containers") {
		f.stack.containers = false // the default of nightly
	}
	if err := f.stack.apply(cmd, &f.agent, &opts); err != nil {
		return opts, err
	}
	err = f.console.apply(cmd, &opts)
	return opts, err
}

func listExperiments(cmd *cobra.Command) error {
	all, err := experiment.Catalogue()
	var list report.Pairs
	for _, e := range all {
		list.Add(e.Name, e.About)
	}
	terminal(cmd.OutOrStdout()).Print(list)
	return err
}

func printExperiment(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usage(errors.New("--print takes one name, as in `fptload chaos --print latency`"))
	}
	text, err := experiment.Text(args[0])
	fmt.Fprint(cmd.OutOrStdout(), text)
	return usage(err)
}
