package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fptload/chaos"
	"fptload/fakes/console"
	"fptload/fakes/stack"
	"fptload/internal/input"
)

// stackFlags say where the services of an experiment run.
type stackFlags struct {
	containers bool
	bug        string
	options    stack.Options
	env        []string
	// public holds the flags that may be repeated in a command.
	public *pflag.FlagSet
}

func (f *stackFlags) add(cmd *cobra.Command) {
	f.options.ReadyTimeout, f.options.Images.Agent.Port = time.Minute, 8080
	flags, images := pflag.NewFlagSet("stack", pflag.ContinueOnError), &f.options.Images
	flags.BoolVar(&f.containers, "containers", f.containers, "run the agent, consoles, PostgreSQL, Redis and the fault proxy in Docker")
	flags.StringVar(&f.bug, "bug", "", "plant the mistake of this `name` in the fake consoles, to see it caught")
	flags.StringVar(&images.Agent.Image, "agent-image", "", "an `image` of your own agent, to run in the fake's place; implies --containers")
	flags.Var(countValue(&images.Agent.Port, math.MaxUint16), "agent-port", "the port that it listens on")
	flags.StringVar(&images.Agent.Path, "agent-path", "", "the `path` of its base URL, such as /fpt")
	flags.StringVar(&images.Own, "image", "", "an `image` of fptload (default: made from this binary)")
	flags.StringVar(&images.Postgres, "postgres-image", "", "an `image` of PostgreSQL (default: the stand-in of make images, else the official one)")
	flags.StringVar(&images.Redis, "redis-image", "", "an `image` of Redis, likewise")
	flags.StringVar(&images.Nginx, "nginx-image", "", "an `image` of nginx, likewise")
	flags.Var(durationValue(&f.options.ReadyTimeout, time.Millisecond), "ready-timeout", "how long a container may take to answer")
	f.public = flags
	cmd.Flags().AddFlagSet(flags)
	cmd.Flags().StringArrayVar(&f.env, "agent-env", nil, "`NAME=VALUE` for your agent's environment, or NAME to pass ours on; repeatable")
}

func (f *stackFlags) apply(cmd *cobra.Command, opts *chaos.Options) (err error) {
	given, theirs := cmd.Flags().Changed, &f.options.Images.Agent
	var bugs []string
	for _, bug := range console.Bugs() {
		bugs = append(bugs, bug.Name)
	}
	switch {
	case f.bug != "" && !slices.Contains(bugs, f.bug):
		return fmt.Errorf("--bug: %w", input.Unknown("bug", f.bug, bugs))
	case given("agent-image") && strings.TrimSpace(theirs.Image) == "": // a missing CI variable must not turn into a green run on the fake
		return errors.New("--agent-image is empty (is a variable not set?); name an image, such as my-agent:latest")
	case theirs.Image != "" && opts.Agent.URL != "":
		return errors.New("give --agent-image or --url (or " + urlVariable + "), not both")
	case theirs.Image != "" && given("containers") && !f.containers:
		return errors.New("--agent-image needs containers")
	case theirs.Image == "" && (given("agent-port") || given("agent-path") || given("agent-env")):
		return errors.New("--agent-port, --agent-path and --agent-env describe an --agent-image; give that too")
	}
	if theirs.Path = strings.Trim(theirs.Path, "/ "); theirs.Path != "" {
		theirs.Path = "/" + theirs.Path
	}
	theirs.Env, err = agentEnvironment(f.env)
	opts.Containers, opts.Bug, opts.Stack = f.containers || theirs.Image != "", f.bug, f.options
	return err
}

// agentEnvironment quotes no value, since those are often keys.
func agentEnvironment(settings []string) (map[string]string, error) {
	env := map[string]string{}
	for _, setting := range settings {
		name, value, found := strings.Cut(setting, "=")
		if name == "" || strings.ContainsAny(name, " :\t") {
			return nil, errors.New("--agent-env: give NAME=VALUE, or NAME alone to pass ours on")
		}
		if !found {
			if value, found = os.LookupEnv(name); !found {
				return nil, fmt.Errorf("--agent-env: %.60s is not set here; export it, or give NAME=VALUE", name)
			}
		}
		env[name] = value
	}
	return env, nil
}

// repeat gives the flags for the same set-up, with the agent's environment by name alone.
func (f *stackFlags) repeat() (args []string) {
	if f.containers {
		args = append(args, "--containers")
	}
	f.public.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != "containers" {
			args = append(args, "--"+flag.Name+"="+flag.Value.String())
		}
	})
	for _, setting := range f.env {
		name, _, _ := strings.Cut(setting, "=")
		args = append(args, "--agent-env="+name)
	}
	return args
}
