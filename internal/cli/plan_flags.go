package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/executor"
)

// conversationFlags adds the flags that say how the users of a plan talk.
func conversationFlags(cmd *cobra.Command, plan *engine.Plan) {
	plan.OnInterrupt = engine.Leave
	flags := cmd.Flags()
	flags.Var(thinkValue{plan}, "think", "a user's pause after each turn: 3s, or a range such as 2s..8s")
	flags.Var(countValue(&plan.Turns, 10_000), "turns",
		"turns in a conversation (default: as the prompts have it, else 1)")
	flags.Var(choiceValue(&plan.OnInterrupt, engine.Leave, engine.Approve, engine.Reject), "on-interrupt",
		"how users answer an interrupt; approve may book real things")
	flags.Var(countValue(&plan.MaxOpen, engine.MostUsers), "max-open",
		"cap on open conversations at a rate; further arrivals are dropped (default: far above need)")
}

// shapeFlags adds the flags that say how much load there is.
func shapeFlags(cmd *cobra.Command, plan *engine.Plan) {
	flags := cmd.Flags()
	flags.VarP(countValue(&plan.VUs, engine.MostUsers), "vus", "u",
		"users, each starting a conversation when its last has ended (default 1)")
	flags.Var(rateValue(&plan.Rate), "rate", "conversations that start each second, however slow the agent is")
	flags.Var(arrivalsValue{plan}, "arrivals", "how the arrivals of --rate are spaced")
	flags.VarP(durationValue(&plan.Duration, time.Nanosecond), "duration", "d", "how long to measure")
	flags.VarP(countValue(&plan.Iterations, math.MaxInt64/4), "iterations", "i",
		"conversations in all (default: one a user, unless --duration is given)")
	flags.Var(durationValue(&plan.RampUp, 0), "ramp-up", "raise the load in a straight line over this long")
	flags.VarP(stagesValue{plan}, "stage", "s", "move to this many users over this long, such as 30s:10; repeatable")
	plan.GracefulStop = engine.DefaultGracefulStop
	flags.Var(durationValue(&plan.GracefulStop, time.Nanosecond), "graceful-stop",
		"how long open turns may go on after the plan's end")
}

type stagesValue struct{ plan *engine.Plan }

func (stagesValue) Type() string { return "duration:users" }

func (v stagesValue) String() string {
	var stages []string
	for _, stage := range v.plan.Stages {
		stages = append(stages, fmt.Sprintf("%v:%.0f", stage.Duration, stage.Target))
	}
	return strings.Join(stages, ",")
}

func (v stagesValue) Set(text string) error {
	for stage := range strings.SplitSeq(text, ",") {
		length, target, _ := strings.Cut(strings.TrimSpace(stage), ":")
		duration, err := parseDuration(length, 0)
		users, usersErr := strconv.Atoi(target)
		if err != nil || usersErr != nil || users < 0 || users > engine.MostUsers {
			return fmt.Errorf("give a duration and from 0 to %d users, such as 30s:10", engine.MostUsers)
		}
		v.plan.Stages = append(v.plan.Stages, executor.Stage{Duration: duration, Target: float64(users)})
		if (executor.Curve{Stages: v.plan.Stages}).Duration() > maxDuration {
			return errors.New("give stages that last up to a year in all")
		}
	}
	return nil
}

type thinkValue struct{ plan *engine.Plan }

func (thinkValue) Type() string { return "duration" }

func (v thinkValue) String() string {
	switch {
	case v.plan.ThinkMax > v.plan.Think:
		return fmt.Sprintf("%v..%v", v.plan.Think, v.plan.ThinkMax)
	case v.plan.Think > 0:
		return v.plan.Think.String()
	}
	return "0"
}

func (v thinkValue) Set(text string) error {
	from, to, isRange := strings.Cut(text, "..")
	if !isRange {
		to = from
	}
	least, err := parseDuration(from, 0)
	most, rangeErr := parseDuration(to, least)
	if err != nil || rangeErr != nil {
		return errors.New("give a duration such as 3s, or a rising range such as 2s..8s")
	}
	v.plan.Think = least
	v.plan.ThinkMax = most
	return nil
}

type arrivalsValue struct{ plan *engine.Plan }

func (arrivalsValue) Type() string { return "even|poisson" }

func (v arrivalsValue) String() string {
	if v.plan.Poisson {
		return "poisson"
	}
	return "even"
}

func (v arrivalsValue) Set(text string) error {
	var word string
	err := choiceValue(&word, "even", "poisson").Set(text)
	v.plan.Poisson = word == "poisson"
	return err
}
