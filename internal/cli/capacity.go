package cli

import (
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"fptload/internal/base/plain"
	"fptload/internal/job/capacity"
	"fptload/internal/traffic/budget"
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
	var f capacityFlags
	f.search.MaxRate = capacity.DefaultMaxRate
	f.search.Plan.Poisson = true
	f.search.Plan.Think = 10 * time.Second
	cmd := &cobra.Command{
		Use:   "capacity [SCRIPT|NAME]",
		Short: "Find how many users an agent can take, and what breaks first",
		Long: `Measure the agent with no load, raise the rate until it struggles, narrow the limit
down, and confirm the answer for --hold. Then find the rate that survives a bad minute.
With no --url it uses the built-in fake agent.

The goal: 99% of turns are good, 95% wait for text at most 1.5 times as long as with
no load, and no queue grows. --threshold replaces the goal for the wait, and that for
good turns only by naming agent_good.`,
		Example: `  fptload capacity --agent-cmd 'uvicorn app:app --port $PORT' --users 300
  fptload capacity --url https://agent.example.com/fpt --max-turns 5000 --think 20s
  fptload capacity script.js --threshold 'agent_first_text: p(95)<2000' --max-rate 30`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.Var(durationValue(&f.search.Step, time.Millisecond), "step-duration",
		"how long each rate is tried (default: until it is clear, and at most eight turns' time)")
	flags.Var(durationValue(&f.search.Hold, time.Millisecond), "hold",
		"how long the answer is confirmed for (default: 2m, or twice --step-duration)")
	flags.Var(countValue(&f.search.Users, math.MaxInt32), "users",
		"answer yes (exit 0) or no (99): does it hold this many people, who pause for --think?")
	flags.Var(rateValue(&f.search.StartRate), "start-rate",
		"conversations a second in the first step (default: about nine turns open at once)")
	flags.Var(rateValue(&f.search.MaxRate), "max-rate", "the most conversations a second to try")
	flags.Var(arrivalsValue{&f.search.Plan}, "arrivals",
		"how arrivals are spaced; poisson is at random, as people come")
	flags.BoolVar(&f.search.NoShock, "no-shock", false, "leave out the bad minute after the hold")
	conversationFlags(cmd, &f.search.Plan)
	f.script.add(cmd)
	thresholdFlag(cmd, &f.thresholds)
	f.agent.add(cmd)
	f.load.add(cmd)
	f.output.add(cmd)
	flags.Lookup("think").Usage += "; it turns the rate into users"
	flags.Lookup("max-turns").Usage = fmt.Sprintf(
		"the most turns of the whole search (default: %d, or %d if they are proven free)",
		budget.FreeTurns, capacity.FreeTurns)
	return cmd
}

func (f *capacityFlags) run(cmd *cobra.Command, args []string) error {
	if err := refuseWithScript(cmd, args, "turns", "on-interrupt"); err != nil {
		return err
	}
	agent, err := f.agent.target(cmd)
	if err != nil {
		return err
	}
	f.script.masker = agent.Client.Masker
	users, err := f.script.workload(cmd, args, f.search.Plan, f.thresholds)
	if err != nil {
		return err
	}
	f.search.Engine, err = f.load.engineConfig(cmd, agent, &f.output)
	if err != nil {
		return err
	}
	f.search.Tell = func(label, text string) { fmt.Fprintf(cmd.ErrOrStderr(), "%-8s%s\n", label, plain.Line(text)) }
	j, err := capacity.Prepare(cmd.Context(), agent, users, f.search)
	if err != nil {
		return err
	}
	return f.output.execute(cmd, j)
}
