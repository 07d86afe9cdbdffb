package stack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"fptload/internal/base/input"
	"fptload/internal/base/spec"
)

// stopGrace is how long our fakes let turns finish after SIGTERM. Like Kubernetes, we kill at 30 s.
const (
	stopGrace = 25 * time.Second
	killAfter = 30 * time.Second
)

// HostFault is something that happens to whole hosts, written like "kill=console-1,redis".
type HostFault struct {
	Name  string
	Hosts []string // in the order of Hosts
}

type step func(*Containers, context.Context, *host) error

// hostFaults maps a name to its steps. An instant fault has no heal step.
var hostFaults = map[string]struct{ inject, heal step }{
	"kill":      {(*Containers).kill, (*Containers).boot},
	"stop":      {(*Containers).stop, (*Containers).boot},
	"redeploy":  {(*Containers).replace, (*Containers).boot},
	"pause":     {(*Containers).pause, (*Containers).unpause},
	"partition": {(*Containers).disconnect, (*Containers).connect},
	"restart":   {inject: (*Containers).restart},
	"flush":     {inject: (*Containers).flush},
}

// HostFaults lists the names of the host faults.
func HostFaults() []string { return slices.Sorted(maps.Keys(hostFaults)) }

// ParseHostFault parses text such as "kill=redis". If the text does not start with
// the name of a host fault, it returns the zero value and no error.
func ParseHostFault(text string) (f HostFault, err error) {
	name, fields := spec.Split(strings.ToLower(text))
	if hostFaults[name].inject == nil {
		return f, nil
	}
	f.Name = name
	// A host is a bare value, so a colon or an equals sign can only stand between two.
	named := strings.FieldsFunc(strings.Join(fields, "="), func(r rune) bool { return r == '=' || r == ':' })
	for _, host := range named {
		if !slices.Contains(Hosts(), host) {
			return f, fmt.Errorf("%s: %w", f.Name, input.Unknown("host", host, Hosts()))
		}
	}
	f.Hosts = slices.DeleteFunc(Hosts(), func(host string) bool { return !slices.Contains(named, host) })
	switch {
	case len(f.Hosts) == 0:
		return f, fmt.Errorf("name the hosts, as in %s=redis", f.Name)
	case f.Name == "flush" && !slices.Equal(f.Hosts, []string{Redis}):
		return f, errors.New("only redis can be flushed")
	}
	return f, nil
}

func (f HostFault) String() string { return f.Name + "=" + strings.Join(f.Hosts, ",") }

// Instant reports whether the fault is over as soon as it has happened.
func (f HostFault) Instant() bool { return f.Name != "" && hostFaults[f.Name].heal == nil }

// Inject applies f. The heal function undoes it, and returns once the hosts are ready again.
func (s *Containers) Inject(ctx context.Context, f HostFault) (heal func(context.Context) error, err error) {
	each := func(ctx context.Context, hosts []string, do step) error {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(len(hosts))*(callTimeout+s.options.ReadyTimeout))
		defer cancel()
		for _, name := range hosts {
			if err := do(s, ctx, s.hosts[name]); err != nil {
				return fmt.Errorf("%v: %w", f, err)
			}
		}
		return nil
	}
	kind := hostFaults[f.Name]
	heal = func(ctx context.Context) error {
		if kind.heal == nil {
			return nil
		}
		return each(ctx, f.Hosts, kind.heal)
	}
	// Hosts go down in the reverse of their starting order.
	lastFirst := slices.Clone(f.Hosts)
	slices.Reverse(lastFirst)
	return heal, each(ctx, lastFirst, kind.inject)
}

func (s *Containers) kill(ctx context.Context, h *host) error {
	if _, err := s.docker.api.ContainerKill(ctx, h.container.ID, client.ContainerKillOptions{}); err != nil {
		return err
	}
	return s.stop(ctx, h) // which returns once Docker has seen it die
}

func (s *Containers) stop(ctx context.Context, h *host) error {
	return h.container.Stop(ctx, new(killAfter))
}

func (s *Containers) restart(ctx context.Context, h *host) error {
	if err := s.stop(ctx, h); err != nil {
		return err
	}
	return s.boot(ctx, h)
}

// replace removes a host's container with its files, and creates a new one without starting it.
func (s *Containers) replace(ctx context.Context, h *host) error {
	if err := s.stop(ctx, h); err != nil {
		return err
	}
	h.pastLogs = s.log(ctx, h)
	if err := h.container.Terminate(ctx); err != nil {
		return err
	}
	return s.create(ctx, h)
}

func (s *Containers) pause(ctx context.Context, h *host) error {
	_, err := s.docker.api.ContainerPause(ctx, h.container.ID, client.ContainerPauseOptions{})
	return err
}

func (s *Containers) unpause(ctx context.Context, h *host) error {
	_, err := s.docker.api.ContainerUnpause(ctx, h.container.ID, client.ContainerUnpauseOptions{})
	return err
}

func (s *Containers) disconnect(ctx context.Context, h *host) error {
	_, err := s.docker.api.NetworkDisconnect(ctx, s.network, client.NetworkDisconnectOptions{Container: h.container.ID})
	return err
}

func (s *Containers) connect(ctx context.Context, h *host) error {
	_, err := s.docker.api.NetworkConnect(ctx, s.network, client.NetworkConnectOptions{
		Container:      h.container.ID,
		EndpointConfig: &network.EndpointSettings{Aliases: []string{h.name}},
	})
	return err
}

func (s *Containers) flush(ctx context.Context, h *host) error {
	status, _, err := h.container.Exec(ctx, []string{"redis-cli", "-e", "flushall"})
	if err == nil && status != 0 {
		err = fmt.Errorf("redis-cli exited with status %d", status)
	}
	return err
}
