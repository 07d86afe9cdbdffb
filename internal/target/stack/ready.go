package stack

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/testcontainers/testcontainers-go/wait"
)

const (
	pollEvery = 100 * time.Millisecond
	// probeTimeout is how long one request may take, so that a connection that hangs is tried again.
	probeTimeout = 30 * time.Second
)

// answers waits until a GET of path gives a status that is ready, or until the wait's context ends.
// wait.ForHTTP would give up after a minute whatever --ready-timeout says, and give each request only 1 s.
func answers(port int, path string, ready func(status int) bool) wait.Strategy {
	return wait.ForNop(func(ctx context.Context, target wait.StrategyTarget) error {
		for ctx.Err() == nil {
			if state, err := target.State(ctx); err == nil && !state.Running {
				return errors.New("the container has stopped")
			}
			if published, err := target.MappedPort(ctx, tcp(port)); err == nil {
				status, err := statusOf(ctx, "http://127.0.0.1:"+published.Port()+path)
				if err == nil && ready(status) {
					return nil
				}
			}
			time.Sleep(pollEvery)
		}
		return ctx.Err()
	})
}

// statusOf sends one GET. It follows no redirect, and uses no proxy.
func statusOf(ctx context.Context, url string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	transport := http.Transport{DisableKeepAlives: true}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	return resp.StatusCode, nil
}

func ok(status int) bool { return status == http.StatusOK }

// succeeds waits until a command in the container exits with 0.
// Without a timeout of its own, the strategy would give up after a minute.
func (s *Containers) succeeds(command ...string) wait.Strategy {
	return wait.ForExec(command).WithPollInterval(2 * pollEvery).WithStartupTimeout(s.options.ReadyTimeout)
}
