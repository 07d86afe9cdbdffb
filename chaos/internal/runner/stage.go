package runner

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"

	"fptload/chaos/internal/experiment"
	"fptload/chaos/internal/fault"
	"fptload/chaos/internal/proxy"
	"fptload/internal/client"
)

// stage is where the agent and the fault proxy run.
type stage struct {
	agent   client.Config // reaches the agent through the proxy
	proxy   proxy.Controller
	closers []func()
}

func (s *stage) close() {
	for _, stop := range slices.Backward(s.closers) {
		stop()
	}
}

// inProcess puts a fault proxy of this process in front of the user's agent, or of a fake.
func inProcess(e experiment.Experiment, opts Options) (_ *stage, err error) {
	s, agent := new(stage), opts.Agent
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if agent.URL == "" {
		if agent.URL, err = s.startFake(e, opts); err != nil {
			return nil, err
		}
	}
	base, err := client.ParseBase(agent.URL)
	if err != nil {
		return nil, err
	}
	ln, err := listen()
	if err != nil {
		return nil, err
	}
	local, err := proxy.Start(proxy.Config{
		Listener: ln, Upstream: &url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path, RawPath: base.RawPath},
		UpstreamTLS: agent.TLS, Via: agent.Proxy, Header: http.Header{"Host": agent.Header.Values("Host")}, Seed: opts.Seed,
	})
	if err != nil {
		return nil, err
	}
	s.proxy, s.closers = local, append(s.closers, local.Close)

	// The URL's password and query stay with the client, which knows to hide them.
	agent.URL = (&url.URL{Scheme: "http", User: base.User, Host: ln.Addr().String(), RawQuery: base.RawQuery}).String()
	agent.TLS, agent.Proxy, agent.Sources = nil, nil, nil
	agent.Limits, agent.Profile = e.Limits, cmp.Or(e.Profile, agent.Profile)
	s.agent = agent
	return s, nil
}

func (s *stage) startFake(e experiment.Experiment, opts Options) (baseURL string, err error) {
	var behaviors []string
	for _, b := range e.Behaviors {
		behaviors = append(behaviors, b.Spec)
	}
	fake, err := opts.Fake(behaviors, opts.Speed, opts.Seed)
	if err != nil {
		return "", err
	}
	s.closers = append(s.closers, func() { fake.Close() })
	ln, err := listen()
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: fake}
	go func() { _ = server.Serve(ln) }() // if it fails, so does the baseline
	s.closers = append(s.closers, func() { server.Close() })
	return "http://" + ln.Addr().String(), nil
}

func listen() (*net.TCPListener, error) {
	return net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
}

// fault is how this stage brings spec about.
func (s *stage) fault(spec fault.Spec) Fault {
	return func(ctx context.Context) (Healing, error) {
		id, err := s.proxy.Inject(ctx, spec.String())
		return Healing{
			Heal: func(ctx context.Context) error { return s.proxy.Heal(ctx, id) },
			Hits: func(ctx context.Context) (int, []string, error) {
				status, err := s.proxy.Status(ctx, id)
				return status.Hits, status.RunIDs, err
			},
		}, err
	}
}
