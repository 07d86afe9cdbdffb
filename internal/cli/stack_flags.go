package cli

import (
	"errors"
	"fmt"
	"slices"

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
}

func (f *stackFlags) add(cmd *cobra.Command) {
	images := &f.options.Images
	flags := cmd.Flags()
	flags.BoolVar(&f.containers, "containers", f.containers,
		"run the agent, consoles, PostgreSQL, Redis and the fault proxy in Docker")
	flags.StringVar(&f.bug, "bug", "", "plant the mistake of this `name` in the fake consoles, to see it caught")
	flags.StringVar(&images.Postgres, "postgres-image", "",
		"an `image` of PostgreSQL (default: the stand-in of make images, else the official one)")
	flags.StringVar(&images.Redis, "redis-image", "", "an `image` of Redis (default: as for PostgreSQL)")
	flags.StringVar(&images.Nginx, "nginx-image", "", "an `image` of nginx (default: as for PostgreSQL)")
}

// apply fills in the agent, its model and the stack.
func (f *stackFlags) apply(cmd *cobra.Command, agentFlags *agentFlags, opts *injection.Options) error {
	spec, err := agentFlags.target(cmd)
	if err != nil {
		return err
	}
	if err := f.validate(cmd, spec); err != nil {
		return usage(err)
	}
	f.options.Images.Agent = spec.Stack.Images.Agent
	f.options.Images.Own = spec.Stack.Images.Own
	spec.Stack = f.options
	spec.Containers = f.containers && spec.Kind() != target.Cmd || spec.Image != ""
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
	case spec.Image != "" && given("containers") && !f.containers:
		return errors.New("--agent-image needs containers")
	case spec.Kind() == target.Cmd && given("containers") && f.containers:
		return errors.New("--agent-cmd runs on this machine, and --containers in Docker; give one of them")
	case spec.Model.Start && spec.Kind() == target.Fake:
		return errors.New("the --model-… flags need --agent-cmd, or --agent-image with --fake-model")
	}
	return nil
}
