package runner

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"fptload/chaos/proxy"
	"fptload/fakes/agent"
	"fptload/fakes/console"
	"fptload/internal/base/secret"
	"fptload/internal/job/resilience/experiment"
	"fptload/internal/result"
	"fptload/internal/target"
	"fptload/internal/target/stack"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
)

// services are what runs during one experiment. Those in brackets are optional:
//
//	browsers → [proxies] → consoles → [nginx] → proxy → agent
type services struct {
	Options
	stack      stack.Stack
	containers *stack.Containers // the stack again, if it is in containers

	target         *target.Target // nil until the agent has started
	direct         client.Config  // reaches the agent itself
	agent          client.Config  // reaches it through the proxy
	proxy          proxy.Controller
	consoles       []string
	browserURLs    []string           // where browsers go: the consoles, or the proxies in front of them
	browserProxies []proxy.Controller // only if a fault needs them
	localProxies   []*proxy.Proxy
	closers        []func()
}

// withServices calls play on a new stack, and stops everything afterwards.
// It names the run, and keeps a command's log. It keeps the containers' logs only if the run did not pass.
func withServices(
	ctx context.Context, name string, opts Options, play func(*services) (*result.Run, error),
) (run *result.Run, err error) {
	s := &services{Options: opts, stack: new(stack.Local)}
	defer func() {
		for _, stop := range slices.Backward(s.closers) {
			stop()
		}
		err = errors.Join(err, s.stack.Close(ctx))
	}()
	if opts.docker != nil {
		opts.Stack.Redact = s.Console.hideLogins(s.masker().Mask)
		s.containers, err = opts.docker.NewStack(ctx, opts.Stack)
		s.stack = s.containers
	}
	if err == nil {
		run, err = play(s)
	}
	if err != nil { // our own failure proves nothing about the target, so the result is unknown
		run = result.NewRun("chaos", "")
		run.Conclude([]result.Check{{ID: "set-up", Detail: err.Error()}})
	}
	if errors.Is(err, target.ErrSurvived) { // only this experiment needed the kill
		err = nil
	}
	s.excuseOwnTrouble(run)
	if s.target != nil {
		s.target.Describe(run)
	}
	if log, found := run.Files[target.LogFile]; found {
		delete(run.Files, target.LogFile)
		run.Files[path.Join(Folder(name), target.LogFile)] = log
	}
	run.Name = name
	run.Target = opts.Target()
	run.Settings.Seed = opts.Seed
	if run.Result != result.Pass {
		for host, log := range s.stack.Logs(ctx) {
			run.Files[path.Join(Folder(name), host+".log")] = []byte(log)
		}
	}
	return run, err
}

// Folder is where in a run folder the files of one experiment go.
func Folder(name string) string {
	return path.Join(result.ExperimentsFolder, url.PathEscape(strings.ReplaceAll(name, ".", "_")))
}

// masker hides the secrets of the command.
func (s *services) masker() *secret.Masker { return s.agentSpec(agent.Config{}).Masker() }

// engineConfig is for turns that go straight to the agent, once that has started.
func (s *services) engineConfig() engine.Config {
	config := engine.Config{
		Command: "chaos", Seed: s.Seed, Budget: s.Budget, Observers: s.Observers, Repeat: s.Repeat,
	}
	s.target.Attach(&config)
	return config
}

// startAgent starts the agent and its model. fake is its configuration if it is ours.
func (s *services) startAgent(ctx context.Context, fake agent.Config) (err error) {
	s.target, err = s.agentSpec(fake).StartOn(ctx, s.stack)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.target.Close)
	s.engineConfig() // Launch needs to know whether there is anything to prove
	return s.target.Launch(ctx)
}

func (s *services) setUp(ctx context.Context, e experiment.Experiment, fake agent.Config) error {
	if err := s.startAgent(ctx, fake); err != nil {
		return err
	}
	s.direct = s.target.Client.Config()
	s.direct.Limits = e.Limits
	s.direct.Profile = cmp.Or(e.Profile, s.direct.Profile)
	if e.Model != nil {
		return nil
	}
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
	if s.containers != nil && (e.Console != nil || !slices.ContainsFunc(e.Faults, experiment.Fault.OnConnections)) {
		base, control, err := s.containers.StartProxy(ctx, s.direct.URL, s.Seed)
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
		Seed:        s.Seed,
	})
	if err == nil {
		s.closers = append(s.closers, local.Close)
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
		config.Agent.URL, err = s.containers.StartNginx(ctx, s.agent.URL)
		if err != nil {
			return err
		}
	}
	s.consoles, err = s.stack.StartConsoles(ctx, config)
	return err
}

// fault returns the function that injects f into these services.
func (s *services) fault(f experiment.Fault) Fault {
	switch {
	case f.OnHosts():
		return func(ctx context.Context) (Healing, error) {
			heal, err := s.injectIntoHosts(ctx, f.Host)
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
