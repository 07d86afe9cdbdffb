package cli

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fptload/internal/record"
	"fptload/internal/target"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
)

// loadFlags are the flags of every command that puts load on an agent.
type loadFlags struct {
	seed     uint64
	maxTurns int64
	metrics  metricsFlag
}

var maxTurnsRefusalUsage = fmt.Sprintf(
	"refuse a plan of more turns than this; needed off loopback for one that may pass %d", budget.FreeTurns)

func (f *loadFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Uint64Var(&f.seed, "seed", 0,
		"fixes arrivals, prompts and faults, but never ids (default: a new one, printed)")
	flags.Var(countValue(&f.maxTurns, math.MaxInt64/4), "max-turns", fmt.Sprintf(
		"stop after this many turns; needed off loopback for a plan that may pass %d", budget.FreeTurns))
	f.metrics.add(cmd)
}

// engineConfig is a load's configuration, except its client. It also starts the metrics server,
// so call it once, before any traffic.
func (f *loadFlags) engineConfig(cmd *cobra.Command, agent target.Spec, output *outputFlags) (engine.Config, error) {
	err := f.metrics.start(cmd)
	config := output.engineConfig(cmd, agent, f.maxTurns)
	config.Seed = seedOrNew(cmd, f.seed)
	config.Options = comparableOptions(cmd)
	config.Observers = append(config.Observers, f.metrics.observers()...)
	config.OnRun = output.progress.Follow
	return config, err
}

// seedOrNew is the value of --seed, or a random one that is short enough to type.
func seedOrNew(cmd *cobra.Command, seed uint64) uint64 {
	if cmd.Flags().Changed("seed") {
		return seed
	}
	return rand.Uint64N(1_000_000)
}

// comparableFlags are the flags, besides the plan and the limits, that affect a run's numbers and hold no secret.
var comparableFlags = []string{
	"http2", "no-reuse", "warmup", "max-open", "graceful-stop", "prompts", "step-duration", "bad-answer",
}

func comparableOptions(cmd *cobra.Command) map[string]string {
	options := map[string]string{}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if slices.Contains(comparableFlags, flag.Name) {
			options[flag.Name] = flag.Value.String()
		}
	})
	return options
}

// thresholdFlag adds --threshold.
func thresholdFlag(cmd *cobra.Command, to *[]string) {
	cmd.Flags().StringArrayVar(to, "threshold", nil,
		"a `goal` such as 'agent_ttfb: p(95)<500', with times in ms; repeatable")
}

func parseThresholds(texts []string) (thresholds []record.Threshold, err error) {
	for _, text := range texts {
		threshold, err := record.ParseThreshold(text)
		if err != nil {
			return nil, usage(fmt.Errorf("--threshold %w", err))
		}
		thresholds = append(thresholds, threshold)
	}
	return thresholds, nil
}
