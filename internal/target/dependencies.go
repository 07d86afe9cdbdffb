package target

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"fptload/chaos/dependency"
	"fptload/internal/base/input"
	"fptload/internal/record"
)

// Dependency is a variable of the agent that says where one of its services is.
type Dependency struct {
	Name, Value string
	Address     dependency.Address
}

// ParseDependency reads NAME or NAME=VALUE. With no value, it takes the one that the agent would have.
func (c Command) ParseDependency(text string) (d Dependency, err error) {
	name, value, given := strings.Cut(text, "=")
	d = Dependency{Name: strings.TrimSpace(name), Value: value}
	if !variableName.MatchString(d.Name) {
		return d, errors.New("give the name of a variable of the agent, such as REDIS_URL, or NAME=VALUE")
	}
	if !given {
		d.Value = c.variables()[d.Name]
	}
	if d.Value == "" {
		return d, fmt.Errorf("%s is not set, here or in .env; export it, or give %[1]s=VALUE", d.Name)
	}
	if d.Address, err = dependency.ParseAddress(d.Value); err != nil {
		return d, fmt.Errorf("%s: %w", d.Name, err)
	}
	return d, nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_][\w.]*$`)

// startDependencies puts a proxy before each service, and gives the variables that lead to them.
func (t *Target) startDependencies(ctx context.Context) (env map[string]string, err error) {
	env = map[string]string{}
	if t.Spec.DryRun || len(t.Spec.Dependencies) == 0 {
		return env, nil
	}
	config := dependency.Config{Writes: t.Spec.Writes}
	if t.Containers != nil {
		if config.Listen, config.Host, err = t.Containers.WayToHost(ctx); err != nil {
			return nil, err
		}
	}
	for _, d := range t.Spec.Dependencies {
		config.Name = d.Name
		config.Address = d.Address
		proxy, err := dependency.Start(ctx, config)
		if err != nil {
			return nil, input.Bad(fmt.Errorf("--dependency %s: %w", d.Name, err))
		}
		t.OnClose(proxy.Close)
		t.Dependencies = append(t.Dependencies, proxy)
		env[d.Name] = proxy.Value()
	}
	return env, nil
}

// Uses lists the latest uses of all dependencies that started since a moment, the earliest first.
func (t *Target) Uses(since time.Time) []dependency.Use {
	return dependency.Uses(t.Dependencies, since)
}

// UnusedDependencies has an unknown check for each dependency that the agent has not used.
func (t *Target) UnusedDependencies() (checks []record.Check) {
	for _, proxy := range t.Dependencies {
		if len(proxy.Totals()) == 0 {
			checks = append(checks, Unused(proxy.Name))
		}
	}
	return checks
}

// Unused is the check of a dependency that proved nothing.
func Unused(name string) record.Check {
	return record.Check{ID: "dependency " + name}.Unproven("the agent never used it",
		"see that the agent reads that variable, and name the tool or the prompt that needs the service")
}

// unnamedServices are the variables that look like dependencies, and that the user did not name.
func (s Spec) unnamedServices() []string {
	return slices.DeleteFunc(s.Command.LikelyDependencies(), func(name string) bool {
		return s.Kind() != Cmd || slices.ContainsFunc(s.Dependencies, func(d Dependency) bool { return d.Name == name })
	})
}

// LikelyDependencies lists the agent's variables that look like the address of a service, other than a model.
func (c Command) LikelyDependencies() (names []string) {
	for name, value := range c.variables() {
		isAddress := serviceName.MatchString(name) && serviceValue.MatchString(value)
		if isAddress && !modelURL.MatchString(name) && !toolchain.MatchString(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// variables are those that the agent would have without us.
func (c Command) variables() map[string]string {
	all := map[string]string{}
	maps.Copy(all, c.DotEnv)
	for _, setting := range os.Environ() {
		name, value, _ := strings.Cut(setting, "=")
		all[name] = value
	}
	maps.Copy(all, c.Env)
	return all
}

var (
	serviceName  = regexp.MustCompile(`^[A-Z][A-Z0-9_]*_(URL|URI|DSN|ADDR|ADDRESS|HOST|ENDPOINT)$`)
	serviceValue = regexp.MustCompile(`^([a-z][\w+:]*://[^/]|[\w.-]+:\d+$)`)
	// toolchain matches the variables of a developer's own tools, which no agent calls.
	toolchain = regexp.MustCompile(`^(FPTLOAD|CI|GITHUB|ACTIONS|DOCKER|PIP|UV|NPM|OTEL|SENTRY|LANG[A-Z]+)_|PROXY`)
)
