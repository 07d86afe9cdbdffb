package stack

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"

	"fptload/fakes/agent"
	"fptload/fakes/console"
)

// Local is a Stack in this process, with one console on its embedded storage.
type Local struct {
	closers []func(context.Context) error
}

// StartAgent implements Stack.
func (l *Local) StartAgent(_ context.Context, config agent.Config) (string, error) {
	fake, err := agent.New(config)
	if err != nil {
		return "", err
	}
	return l.serve(fake, func(context.Context) error { return fake.Close() })
}

// StartConsoles implements Stack.
func (l *Local) StartConsoles(ctx context.Context, config console.Config) ([]string, error) {
	fake, err := console.New(ctx, config)
	if err != nil {
		return nil, err
	}
	url, err := l.serve(fake, fake.Shutdown)
	return []string{url}, err
}

func (l *Local) serve(handler http.Handler, stop func(context.Context) error) (string, error) {
	server := &http.Server{Handler: handler, Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	l.closers = append(l.closers, func(ctx context.Context) error {
		return errors.Join(stop(ctx), server.Close())
	})
	ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	go func() { _ = server.Serve(ln) }() // if it fails, so does the baseline
	return "http://" + ln.Addr().String(), nil
}

// Logs implements Stack.
func (*Local) Logs(context.Context) map[string]string { return nil }

// Close implements Stack. It waits for no turn.
func (l *Local) Close(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	for _, stop := range slices.Backward(l.closers) {
		err = errors.Join(err, stop(ctx))
	}
	return err
}
