package cli

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/spf13/cobra"

	"fptload/internal/client"
	"fptload/internal/engine"
	"fptload/internal/plain"
	"fptload/internal/result"
)

// freeTurns is how many turns a plan may send off loopback without --max-turns.
const freeTurns = 500

// loadFlags are the flags of every command that puts load on an agent.
type loadFlags struct {
	seed     uint64
	maxTurns int64
	metrics  metricsFlag
}

func (f *loadFlags) add(cmd *cobra.Command) {
	cmd.Flags().Uint64Var(&f.seed, "seed", 0, "fixes arrivals, prompts and faults, but never ids (default: a new one, printed)")
	cmd.Flags().Var(countValue(&f.maxTurns, math.MaxInt64/4), "max-turns", fmt.Sprintf("stop after this many turns; needed off loopback for a plan that may pass %d", freeTurns))
	f.metrics.add(cmd)
}

// engineConfig is the start of a run's configuration. Call it once, before any traffic.
func (f *loadFlags) engineConfig(cmd *cobra.Command, agent *client.Client, flags *agentFlags) (engine.Config, error) {
	if !cmd.Flags().Changed("seed") {
		f.seed = rand.Uint64N(1_000_000)
	}
	err := f.metrics.start(cmd)
	return engine.Config{
		Client: agent, Command: cmd.Name(), Seed: f.seed, MaxTurns: f.maxTurns, SendFlags: flags.repeat(), Observers: f.metrics.observers(),
	}, err
}

// guard refuses a plan of up to mostTurns that could run up a bill unasked: real turns cost
// tokens and book real tickets. It also holds the run to that, should the estimate be too low.
func (f *loadFlags) guard(config *engine.Config, mostTurns int64) error {
	if f.maxTurns > 0 || config.Client.Loopback() {
		return nil
	}
	if mostTurns > freeTurns {
		return tooCostly(config.Client.Target())
	}
	config.MaxTurns = freeTurns
	return nil
}

func tooCostly(target string) error {
	return usage(fmt.Errorf("this plan may send over %d turns to %s, and real turns cost tokens and can book real tickets; "+
		"say how many you allow, such as --max-turns 2000", freeTurns, target))
}

// announcePlan says where the load will go and what it is, before any of it.
func announcePlan(cmd *cobra.Command, target, plan string, config *engine.Config) {
	if config.Warmup > 0 {
		plan += fmt.Sprintf(", after a warm-up of %v", config.Warmup)
	}
	if shard := config.Shard; shard.Count > 0 {
		plan += fmt.Sprintf(", shard %d of %d", shard.Index, shard.Count)
	}
	if config.MaxTurns > 0 {
		plan += fmt.Sprintf(", at most %d turns", config.MaxTurns)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "target  %s\nplan    %s (seed %d)\n", plain.Line(target), plain.Line(plan), config.Seed)
}

// thresholdFlag adds --threshold.
func thresholdFlag(cmd *cobra.Command, to *[]string) {
	cmd.Flags().StringArrayVar(to, "threshold", nil, "a `goal` such as 'agent_ttfb: p(95)<500', with times in ms; repeatable")
}

// watchThresholds gives --threshold flags to a run whose metrics are all declared.
func watchThresholds(collector *result.Collector, texts []string) error {
	for _, text := range texts {
		threshold, err := result.ParseThreshold(text)
		if err == nil {
			err = collector.Watch(threshold)
		}
		if err != nil {
			return usage(fmt.Errorf("--threshold %w", err))
		}
	}
	return nil
}
