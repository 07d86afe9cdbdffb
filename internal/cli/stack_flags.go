package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"fptload/fakes/console"
	"fptload/internal/base/input"
	"fptload/internal/job/resilience/injection"
	"fptload/internal/target"
	"fptload/internal/target/stack"
)

// stackFlags say where the services of an experiment run.
type stackFlags struct {
	containers bool
	bug        string
	options    stack.Options
	fakeModel  bool
}

func (f *stackFlags) add(cmd *cobra.Command) {
	images := &f.options.Images
	images.Agent.Port = 8080
	flags := cmd.Flags()
	flags.BoolVar(&f.containers, "containers", f.containers,
		"run the agent, consoles, PostgreSQL, Redis and the fault proxy in Docker")
	flags.StringVar(&f.bug, "bug", "", "plant the mistake of this `name` in the fake consoles, to see it caught")
	flags.StringVar(&images.Agent.Image, "agent-image", "",
		"an `image` of your own agent, to run in the fake's place; implies --containers")
	flags.Var(countValue(&images.Agent.Port, math.MaxUint16), "agent-port", "the port that --agent-image listens on")
	flags.BoolVar(&f.fakeModel, "fake-model", false, "start a fake model for --agent-image, and point the agent at it")
	flags.StringVar(&images.Own, "image", "", "an `image` of fptload (default: made from this binary)")
	flags.StringVar(&images.Postgres, "postgres-image", "",
		"an `image` of PostgreSQL (default: the stand-in of make images, else the official one)")
	flags.StringVar(&images.Redis, "redis-image", "", "an `image` of Redis (default: as for PostgreSQL)")
	flags.StringVar(&images.Nginx, "nginx-image", "", "an `image` of nginx (default: as for PostgreSQL)")
}

// apply fills in the agent, its model and the stack.
func (f *stackFlags) apply(cmd *cobra.Command, agentFlags *agentFlags, opts *injection.Options) error {
	agent := &f.options.Images.Agent
	spec := target.Spec{Image: agent.Image, Model: target.Model{Start: f.fakeModel}}
	spec, err := agentFlags.completeTarget(cmd, spec)
	if err != nil {
		return err
	}
	if err := f.validate(cmd, spec); err != nil {
		return usage(err)
	}
	spec.Stack = f.options
	spec.Containers = f.containers && spec.Kind() != target.Cmd || agent.Image != ""
	opts.Agent = spec
	opts.Bug = f.bug
	return nil
}

func (f *stackFlags) validate(cmd *cobra.Command, spec target.Spec) error {
	given := cmd.Flags().Changed
	var bugs []string
	for _, bug := range console.Bugs() {
		bugs = append(bugs, bug.Name)
	}
	switch {
	case f.bug != "" && !slices.Contains(bugs, f.bug):
		return fmt.Errorf("--bug: %w", input.Unknown("bug", f.bug, bugs))
	case given("agent-image") && strings.TrimSpace(spec.Image) == "":
		// A missing CI variable must not turn into a green run on the fake agent.
		return errors.New("--agent-image is empty (is a variable not set?); name an image, such as my-agent:latest")
	case spec.Image != "" && spec.Client.URL != "":
		return errors.New("give --agent-image or --url (or " + urlVariable + "), not both")
	case spec.Image != "" && given("containers") && !f.containers:
		return errors.New("--agent-image needs containers")
	case spec.Image == "" && given("agent-port"):
		return errors.New("--agent-port is the port of an --agent-image; give that too")
	case spec.Kind() == target.Cmd && given("containers") && f.containers:
		return errors.New("--agent-cmd runs on this machine, and --containers in Docker; give one of them")
	case f.fakeModel && spec.Kind() != target.Image && spec.Kind() != target.Cmd:
		return errors.New("--fake-model is for an --agent-image; " +
			"with --url, start `fptload fake model` and give --model")
	case spec.Model.Start && !f.fakeModel && spec.Kind() != target.Cmd:
		return errors.New("the --model-… flags need --agent-cmd, or --agent-image with --fake-model")
	}
	return nil
}
