package cli

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"fptload/fakes/agent"
	"fptload/internal/client"
)

// target is the agent of a load command: the user's, or else the built-in fake.
type target struct {
	*client.Client
	builtin bool
	stop    func()
}

// target must be closed. fake is the agent to start if the user names none.
func (f *agentFlags) target(cmd *cobra.Command, fake agent.Config) (*target, error) {
	config, err := f.config(cmd)
	if err != nil {
		return nil, err
	}
	t := &target{builtin: config.URL == "", stop: func() {}}
	if t.builtin {
		if config.URL, t.stop, err = startFakeAgent(cmd.Context(), fake); err != nil {
			return nil, err
		}
	}
	t.Client, err = client.New(config)
	return t, err
}

func (t *target) close() {
	t.Close()
	t.stop()
}

// name is for people and summaries, which must never mistake the fake for a real agent.
func (t *target) name() string {
	if t.builtin {
		return "the built-in fake agent (" + t.Target() + ")"
	}
	return t.Target()
}

func startFakeAgent(ctx context.Context, config agent.Config) (url string, stop func(), err error) {
	fake, err := agent.New(config)
	if err != nil {
		return "", nil, err
	}
	ln, err := listen(ctx, "the built-in fake agent", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	server := &http.Server{Handler: fake, Protocols: withHTTP2()}
	go func() { _ = server.Serve(ln) }() // if it fails, so do the turns
	return "http://" + ln.Addr().String(), func() {
		_ = server.Close()
		_ = fake.Close()
	}, nil
}
