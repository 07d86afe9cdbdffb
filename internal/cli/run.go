package cli

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fptload/internal/base/plain"
	"fptload/internal/job/workload"
	"fptload/internal/traffic/engine"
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

	samplesFile string
	summaryFile string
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
--duration, --iterations and --stage outrank a script's options.

'agent_good: rate>=0.99' applies unless a threshold names agent_good. A script that
makes HTTP requests and no turn is judged by its own thresholds.`,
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
	cmd.Flags().BoolVar(&f.noRecord, "no-record", false,
		"keep no recordings of failed turns, and so never listen on past a timeout")
	cmd.Flags().BoolVar(&f.list, "list", false, "list the shipped scenarios and their sizes")
	f.shard.add(cmd)
	f.output.add(cmd)
	out := cmd.Flags().Lookup("out")
	out.Value = outValue{&f}
	out.Usage += "; json=FILE also writes every sample, as k6 does"
	cmd.Flags().StringVar(&f.summaryFile, "summary-export", "", "also write the totals to this `file`, as k6 does")
	cmd.Flags().BoolVar(&f.output.exitZero, "exit-zero", false,
		"exit 0 on a fail or an unknown too, for a shard whose verdict comes from merge")
	return cmd
}

// addPlan adds the flags that say what the whole load is, wherever it runs.
func (f *runFlags) addPlan(cmd *cobra.Command) {
	shapeFlags(cmd, &f.plan)
	conversationFlags(cmd, &f.plan)
	cmd.Flags().Var(durationValue(&f.warmup, 0), "warmup", "run this long first, outside the statistics")
	f.script.add(cmd)
	addK6Flags(cmd, &f.script.options)
	thresholdFlag(cmd, &f.thresholds)
	f.agent.add(cmd)
	f.load.add(cmd)
	f.shard.addStart(cmd)
}

// config is the run that the flags and the script describe.
func (f *runFlags) config(cmd *cobra.Command, args []string) (config workload.Config, err error) {
	if err := refuseWithScript(cmd, args, "think", "turns", "on-interrupt"); err != nil {
		return config, err
	}
	config.Target, err = f.agent.target(cmd)
	if err != nil {
		return config, err
	}
	f.script.masker = config.Target.Client.Masker
	config.Workload, err = f.script.workload(cmd, args, f.plan, f.thresholds)
	if err != nil {
		return config, err
	}
	config.Engine, err = f.load.engineConfig(cmd, config.Target, &f.output)
	config.Engine.Warmup = f.warmup
	config.Engine.Record = !f.noRecord
	f.shard.apply(cmd, &config.Engine)
	return config, err
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	if f.list {
		workload.ListScenarios(cmd.OutOrStdout())
		return nil
	}
	config, err := f.config(cmd, args)
	if err != nil {
		return err
	}
	config.SamplesFile = f.samplesFile
	config.SummaryFile = f.summaryFile
	config.Print = func(stream, text string) {
		to := cmd.ErrOrStderr()
		if stream == workload.Stdout && !f.output.json { // with --json, stdout is summary.json alone
			to = cmd.OutOrStdout()
			f.output.quiet = true // the script's handleSummary replaces our summary
		}
		fmt.Fprint(to, keepColours(text))
	}
	j, err := workload.Prepare(cmd.Context(), config)
	if err != nil {
		return err
	}
	return f.output.execute(cmd, j)
}

// outValue is --out on run. It names the run folder, unless it is written as one of k6's outputs.
type outValue struct{ flags *runFlags }

// lackedOutputs are k6's other outputs. Without this list they would become the names of folders.
var lackedOutputs = []string{
	"cloud", "csv", "dashboard", "experimental-opentelemetry", "experimental-prometheus-rw", "influxdb", "kafka",
	"opentelemetry", "statsd", "timescaledb", "web-dashboard", "xk6-influxdb",
}

func (outValue) Type() string     { return "string" }
func (v outValue) String() string { return v.flags.output.folder.Dir }

func (v outValue) Set(text string) error {
	kind, file, isOutput := strings.Cut(text, "=")
	switch {
	case isOutput && kind == "json" && (file == "" || file == "-"):
		return errors.New("name a file, as in --out json=samples.json")
	case isOutput && kind == "json":
		v.flags.samplesFile = file
	case isOutput && slices.Contains(lackedOutputs, kind):
		return errors.New("of k6's outputs there is only json=FILE; for a folder of that name, start it with ./")
	default:
		v.flags.output.folder.Dir = text
	}
	return nil
}

var escapedColour = regexp.MustCompile(`\\x1b(\[[0-9;]*m)`)

// keepColours lets a script's colours through to the terminal, and no other control sequence.
func keepColours(text string) string {
	return escapedColour.ReplaceAllString(plain.Text(text), "\x1b$1")
}
