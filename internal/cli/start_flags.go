package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fptload/chaos/dependency"
	"fptload/fakes/model"
	"fptload/internal/base/input"
	"fptload/internal/target"
	"fptload/internal/target/link"
	"fptload/internal/target/rules"
	"fptload/internal/target/stack"
)

// startFlags say how to start the user's agent, and which fake model is behind it.
type startFlags struct {
	command              target.Command
	env                  []string
	modelURL             string
	model                modelFlags
	fallback             *regexp.Regexp
	images               stack.Images
	fakeModel            bool
	dependencies, writes []string
}

func (f *startFlags) add(cmd *cobra.Command) {
	f.command.ReadyTimeout = target.DefaultReadyTimeout
	flags := cmd.Flags()
	flags.StringVar(&f.command.Path, "agent-path", "",
		"the `path` of the base URL of an agent that we start, such as /fpt")
	flags.Var(durationValue(&f.command.ReadyTimeout, time.Millisecond), "ready-timeout",
		"how long an agent or a container that we start may take to answer")
	flags.StringVar(&f.modelURL, "model", "", "the `URL` of a fake model that the agent at --url already calls")
	f.model.add(flags, "model-")
	flags.Var(patternValue{&f.fallback}, "fallback-answer",
		"when the fake model fails, accept a success that matches this regular expression")
	flags.StringVar(&f.command.Line, "agent-cmd", "",
		"a shell `command` that starts your agent on $PORT; it gets a fake model, so it needs no key")
	flags.StringArrayVar(&f.env, "agent-env", nil,
		"`NAME=VALUE` for the environment of an agent that we start, or NAME to pass ours on; repeatable")
	flags.StringArrayVar(&f.dependencies, "dependency", nil,
		"the `NAME` of the agent's variable for one of its services, or NAME=VALUE; we stand before it; repeatable")
	flags.StringSliceVar(&f.writes, "write", nil,
		"the `PATH` of a dependency's route that changes data, or PATH:KEY with its idempotency key; repeatable")
}

// addImage adds the flags of an agent in a container.
func (f *startFlags) addImage(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.images.Agent.Port = 8080
	flags.StringVar(&f.images.Agent.Image, "agent-image", "", "an `image` of your agent, to run in Docker")
	flags.Var(countValue(&f.images.Agent.Port, math.MaxUint16), "agent-port", "the port that --agent-image listens on")
	flags.BoolVar(&f.fakeModel, "fake-model", false, "start a fake model for --agent-image, and point the agent at it")
	if flags.Lookup("image") == nil { // kube has its own
		flags.StringVar(&f.images.Own, "image", "", "an `image` of fptload (default: made from this binary)")
	}
}

// applyImage adds the image to spec, whose URL is already set.
func (f *startFlags) applyImage(cmd *cobra.Command, spec *target.Spec) error {
	given := cmd.Flags().Changed
	spec.Image = f.images.Agent.Image
	spec.Stack.Images = f.images
	spec.Containers = spec.Image != ""
	spec.Model.Start = f.fakeModel
	switch {
	case given("agent-image") && strings.TrimSpace(spec.Image) == "":
		// A missing CI variable must not turn into a green run on the fake agent.
		return errors.New("--agent-image is empty (is a variable not set?); name an image, such as my-agent:latest")
	case spec.Image != "" && spec.Client.URL != "":
		return errors.New("give --agent-image or --url (or " + urlVariable + "), not both")
	case spec.Image == "" && given("agent-port"):
		return errors.New("--agent-port is the port of an --agent-image; give that too")
	case f.fakeModel && spec.Image == "" && !given("agent-cmd"):
		return errors.New("--fake-model is for an --agent-image; " +
			"with --url, start `fptload fake model` and give --model")
	case spec.Image != "" && !f.fakeModel && f.model.changed(cmd.Flags()) != "":
		return errors.New("the --model-… flags need --agent-cmd, or --agent-image with --fake-model")
	}
	return nil
}

func (f *startFlags) applyDependencies(spec *target.Spec) error {
	if len(f.dependencies) > 0 && spec.Kind() != target.Cmd && spec.Kind() != target.Image {
		return errors.New("--dependency changes a variable of an agent that we start; " +
			"give --agent-cmd or --agent-image")
	}
	for _, text := range f.dependencies {
		d, err := spec.Command.ParseDependency(text)
		if err != nil {
			return fmt.Errorf("--dependency: %w", err)
		}
		again := func(other target.Dependency) bool { return other.Name == d.Name }
		spec.Dependencies = append(slices.DeleteFunc(spec.Dependencies, again), d)
	}
	if len(f.writes) > 0 && len(f.dependencies) == 0 {
		return errors.New("--write names a route of a --dependency; give that too")
	}
	for _, text := range f.writes {
		write, err := dependency.ParseWrite(text)
		if err != nil {
			return fmt.Errorf("--write: %w", err)
		}
		spec.Writes = append(spec.Writes, write)
	}
	return nil
}

// apply adds the command and the model to spec, whose URL is already set.
func (f *startFlags) apply(cmd *cobra.Command, spec *target.Spec) (err error) {
	if err := f.applyImage(cmd, spec); err != nil {
		return err
	}
	f.command.Path = strings.Trim(f.command.Path, "/ ")
	if f.command.Path != "" {
		f.command.Path = "/" + f.command.Path
	}
	f.command.Env, err = parseEnvironment("--agent-env", f.env)
	if err != nil {
		return err
	}
	if fromFile, _ := projectOf(cmd).Gave("agent-cmd"); fromFile {
		f.command.Dir = projectOf(cmd).Dir()
	}
	f.command.DotEnv, err = input.DotEnv(filepath.Join(f.command.Dir, ".env"))
	if err != nil && f.command.Line != "" { // an agent that we do not start may have nothing to do with that file
		return err
	}
	spec.Command = f.command
	spec.Model.Fallback = f.fallback

	given := cmd.Flags().Changed
	switch {
	case given("agent-cmd") && strings.TrimSpace(f.command.Line) == "":
		// A missing CI variable must not turn into a green run on the fake agent.
		return errors.New("--agent-cmd is empty (is a variable not set?); " +
			"give a command in single quotes, such as 'uvicorn app:app --port $PORT'")
	case given("agent-cmd") && spec.Client.URL != "":
		return errors.New("give --agent-cmd or --url, not both")
	case given("agent-cmd") && spec.Image != "":
		return errors.New("give --agent-cmd or --agent-image, not both")
	case !given("agent-cmd") && spec.Image == "" && (given("agent-path") || given("agent-env")):
		return errors.New("--agent-path and --agent-env describe an --agent-cmd or an --agent-image; give that too")
	}
	return cmp.Or(f.applyDependencies(spec), f.applyModel(cmd, spec))
}

func (f *startFlags) applyModel(cmd *cobra.Command, spec *target.Spec) (err error) {
	setting := f.model.changed(cmd.Flags())
	spec.Model.Rules = f.model.rules.list
	if setting == rules.Key && cmd.Flags().Changed("model") {
		setting = "" // rules can be given to a model that is running
	}
	switch {
	case cmd.Flags().Changed("model") && spec.Kind() != target.URL:
		return errors.New("--model names the fake model that the agent at --url calls, so give --url; " +
			"--agent-cmd starts a fake model by itself")
	case setting != "" && spec.Kind() == target.URL:
		return fmt.Errorf("--%s sets up the fake model of an agent that we start; "+
			"with --url, give that setting to `fptload fake model`, and name it with --model",
			setting)
	case cmd.Flags().Changed("model"):
		spec.Model.Token = os.Getenv(modelTokenVariable)
		spec.Model.URL, err = link.ParseURL(f.modelURL)
		if err != nil {
			return fmt.Errorf("--model: %w", err)
		}
		return nil
	}
	spec.Model.Start = spec.Model.Start || setting != ""
	spec.Model.Config = f.model.config
	trial, err := model.New(spec.Model.Config)
	if err != nil {
		return fmt.Errorf("the fake model: %w", err)
	}
	trial.Close()
	return nil
}

// parseEnvironment parses a flag such as --agent-env. Its errors quote no value, because values are often secret.
func parseEnvironment(flag string, settings []string) (map[string]string, error) {
	env := map[string]string{}
	for _, setting := range settings {
		name, value, found := strings.Cut(setting, "=")
		if name == "" || strings.ContainsAny(name, " :\t") {
			return nil, errors.New(flag + ": give NAME=VALUE, or NAME alone to pass ours on")
		}
		if !found {
			value, found = os.LookupEnv(name)
			if !found {
				return nil, fmt.Errorf("%s: %.60s is not set here; export it, or give NAME=VALUE", flag, name)
			}
		}
		env[name] = value
	}
	return env, nil
}
