package injection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"fptload/chaos/proxy"
	"fptload/fakes/console"
	"fptload/fakes/model"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/job/resilience/trial"
	"fptload/internal/record"
	"fptload/internal/target/stack"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// services are what runs during one experiment. Those in brackets are optional:
//
//	[browsers → [proxies] → consoles → [nginx]] → proxy → agent
type services struct {
	Options
	stage *trial.Stage

	direct         client.Config // reaches the agent itself
	agent          client.Config // reaches it through the proxy
	proxy          proxy.Controller
	consoles       []string
	browserURLs    []string           // where browsers go: the consoles, or the proxies in front of them
	browserProxies []proxy.Controller // only if a fault needs them
	localProxies   []*proxy.Proxy
}

// trouble says what went wrong on our side that can explain a failure, or is empty.
func (s *services) trouble(facts *record.Facts) string {
	for _, local := range s.localProxies {
		if err := local.Trouble(); err != nil {
			return "the fault proxy had trouble of its own: " + err.Error()
		}
	}

	// The proxy, and often the agent, run in our process. A stall of half the first frame's limit can time a turn out.
	lag := facts.Generator.Lag
	if facts.Turns.TimedOut > 0 && !lag.Empty() && lag.Max > contract.Span(facts.Settings.Limits.TTFB).Millis()/2 {
		return fmt.Sprintf("this machine stalled for %.0f ms; try a lower --speed", lag.Max)
	}
	return ""
}

func (s *services) setUp(ctx context.Context, e experiment.Experiment) error {
	s.direct = s.stage.Agent.Client.Config()
	if err := s.startProxy(ctx, e); err != nil {
		return err
	}
	if e.Console == nil {
		return nil
	}
	if err := s.startConsoles(ctx, e); err != nil {
		return err
	}
	s.browserURLs = slices.Clone(s.consoles)
	if !slices.ContainsFunc(e.Faults, func(f experiment.Fault) bool { return f.Browser }) {
		return nil
	}
	for i, base := range s.consoles {
		front, err := s.localProxy(client.Config{URL: base}, anyLoopbackPort)
		if err != nil {
			return err
		}
		s.browserURLs[i] = front.URL()
		s.browserProxies = append(s.browserProxies, front)
	}
	return nil
}

func (s *services) startProxy(ctx context.Context, e experiment.Experiment) error {
	s.agent = s.direct
	// The proxy takes over the connection to the agent, so the client needs none of these.
	s.agent.TLS = nil
	s.agent.Proxy = nil
	s.agent.Sources = nil
	// Docker accepts every connection to a published port, so from outside none could be refused.
	containers := s.stage.Agent.Containers
	if containers != nil && (e.Console != nil || !slices.ContainsFunc(e.Faults, experiment.Fault.OnConnections)) {
		base, control, err := containers.StartProxy(ctx, s.direct.URL, s.Engine.Seed)
		s.agent.URL = base
		s.proxy = proxy.Remote(control)
		return err
	}
	address := anyLoopbackPort
	if e.Console != nil {
		address = cmp.Or(s.Console.Calls, address)
	}
	local, err := s.localProxy(s.direct, address)
	if err != nil {
		return err
	}
	// The URL's password and query stay with the client, which knows to hide them.
	base, _ := client.ParseBase(s.direct.URL) // localProxy has just parsed it without error
	base.Scheme = "http"
	base.Host = strings.TrimPrefix(local.URL(), "http://")
	base.Path = ""
	base.RawPath = ""
	s.agent.URL = base.String()
	s.proxy = local
	return nil
}

const anyLoopbackPort = "127.0.0.1:0"

func (s *services) localProxy(to client.Config, address string) (*proxy.Proxy, error) {
	base, err := client.ParseBase(to.URL)
	if err != nil {
		return nil, err
	}
	at, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	ln, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(at))
	if err != nil {
		return nil, err
	}
	local, err := proxy.Start(proxy.Config{
		Listener:    ln,
		Upstream:    &url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path, RawPath: base.RawPath},
		UpstreamTLS: to.TLS,
		Via:         to.Proxy,
		Hosts:       to.Hosts,
		Sources:     to.Sources,
		Header:      http.Header{"Host": to.Header.Values("Host")},
		Seed:        s.Engine.Seed,
	})
	if err == nil {
		s.stage.Agent.OnClose(local.Close)
		s.localProxies = append(s.localProxies, local)
	}
	return local, err
}

func (s *services) startConsoles(ctx context.Context, e experiment.Experiment) (err error) {
	if len(s.Console.URLs) > 0 {
		s.consoles = s.Console.URLs
		return nil
	}
	c := e.Console
	config := console.Config{
		Agent:          s.agent,
		ReaderWindow:   c.Window,
		ReaperInterval: c.Reaper,
		ReaperGrace:    c.Reaper,
		BufferSize:     c.Buffer,
		LiteralReplay:  c.Literal,
		Bug:            s.Bug,
		GatewayKeyTTL:  e.Limits.Turn + time.Hour,
	}
	// A reused connection would avoid a fault that acts on new connections.
	config.Agent.NoReuse = config.Agent.NoReuse || slices.ContainsFunc(e.Faults, experiment.Fault.OnConnections)
	if c.Nginx {
		config.Agent.URL, err = s.stage.Agent.Containers.StartNginx(ctx, s.agent.URL)
		if err != nil {
			return err
		}
	}
	s.consoles, err = s.stage.Agent.Stack.StartConsoles(ctx, config)
	return err
}

// fault returns the function that injects f into these services.
func (s *services) fault(f experiment.Fault) Fault {
	switch {
	case f.OnHosts():
		return func(ctx context.Context) (Healing, error) {
			if asksToEnd(f) {
				defer s.holdTurns(ctx)()
			}
			heal, err := s.stage.Agent.Inject(ctx, f.Host)
			noHits := func(context.Context) (int, []string, error) { return 0, nil, nil }
			return Healing{Heal: heal, Hits: noHits}, err
		}
	case f.Browser:
		return onProxies(f, s.browserProxies...)
	}
	return onProxies(f, s.proxy)
}

func onProxies(f experiment.Fault, proxies ...proxy.Controller) Fault {
	return func(ctx context.Context) (_ Healing, err error) {
		ids := make([]int, len(proxies))
		for i, p := range proxies {
			ids[i], err = p.Inject(ctx, f.Spec.String())
			if err != nil {
				return Healing{}, err
			}
		}
		return Healing{
			Heal: func(ctx context.Context) (err error) {
				for i, p := range proxies {
					err = errors.Join(err, p.Heal(ctx, ids[i]))
				}
				return err
			},
			Hits: func(ctx context.Context) (hits int, runIDs []string, err error) {
				for i, p := range proxies {
					status, statusErr := p.Status(ctx, ids[i])
					hits += status.Hits
					runIDs = append(runIDs, status.RunIDs...)
					err = errors.Join(err, statusErr)
				}
				return hits, runIDs, err
			},
		}, nil
	}
}

// asksToEnd reports whether a fault sends the agent SIGTERM.
func asksToEnd(f experiment.Fault) bool {
	return slices.Contains(f.Host.Hosts, stack.Agent) && (f.Host.Name == "redeploy" || f.Host.Name == "stop")
}

// holdTurns makes the fake model keep some turns open, from now until a while after the signal that follows.
// A quick turn could otherwise end just before the agent does. wait returns once they have been let go.
func (s *services) holdTurns(ctx context.Context) (wait func()) {
	const reachedBy, heldFor = 10 * time.Second, time.Second
	fake := s.stage.Agent.Model
	if fake == nil {
		return func() {}
	}
	id, err := fake.Inject(ctx, model.Fault{Spec: experiment.Hold})
	for until := time.Now().Add(reachedBy); err == nil && fake.Hits(ctx, id) == 0 && time.Now().Before(until); {
		time.Sleep(20 * time.Millisecond)
	}
	var holding sync.WaitGroup
	holding.Go(func() {
		time.Sleep(heldFor)
		_ = fake.Heal(ctx, id) // if the model is gone, so is the fault
	})
	return holding.Wait
}
