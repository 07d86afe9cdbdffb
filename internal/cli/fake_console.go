package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"fptload/fakes/console"
	"fptload/internal/run/report"
	"fptload/internal/wire/client"
)

const (
	maxBufferSize  = 1_000_000
	secretVariable = "FPTLOAD_CALLBACK_SECRET"
)

type fakeConsoleFlags struct {
	config   console.Config
	agent    agentFlags
	agentURL string
	listen   string
	grace    time.Duration
	listBugs bool
}

func newFakeConsoleCommand() *cobra.Command {
	f := fakeConsoleFlags{config: console.Defaults(), grace: 30 * time.Second}
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Start a console, with a chat page, in front of an agent",
		Long: `Start a console that keeps the turn lifecycle, in front of an agent. Its base URL
is the first line of stdout; open it in a browser to chat.

It runs on a temporary SQLite file and an embedded Redis, unless --db and --redis
name real ones, which several instances can share. --idle-timeout limits a run's
silence, and --turn-timeout its whole time (the ceiling).`,
		Example: `  fptload fake console --agent http://127.0.0.1:8080 --listen 127.0.0.1:8081
  fptload fake console --agent http://127.0.0.1:8080 \
    --db postgres://console@127.0.0.1/console --redis redis://127.0.0.1:6379
  fptload fake console --list-bugs`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	listenFlag(cmd, &f.listen)
	f.agent.addWithoutURL(cmd)
	flags := cmd.Flags()
	c := &f.config
	flags.StringVar(&f.agentURL, "agent", "", "the agent's base `URL`, without /runs")
	flags.StringVar(&c.DB, "db", "", "a SQLite `file` or a postgres:// URL (default: a temporary file)")
	flags.StringVar(&c.Redis, "redis", "", "a redis:// `URL` (default: an embedded Redis)")
	flags.StringVar(&c.Settings, "settings", "", "YAML `file` of departments, agents, models and budgets")
	flags.StringVar(&c.CallbackSecret, "callback-secret", "",
		"the `secret` that a runtime's callback presents (or "+secretVariable+")")
	flags.Var(durationValue(&c.ReaderWindow, time.Millisecond), "reader-window",
		"silence after which a reader decides that the turn's driver is dead (T10)")
	flags.Var(durationValue(&c.ReaperInterval, time.Millisecond), "reaper-interval",
		"how often the reaper looks for abandoned turns (T12)")
	flags.Var(durationValue(&c.ReaperGrace, time.Millisecond), "reaper-grace",
		"how long past the ceiling the reaper waits before it ends a run (T12)")
	flags.Var(countValue(&c.BufferSize, maxBufferSize), "buffer-size", "entries that a turn's replay buffer keeps (T8)")
	flags.Var(durationValue(&c.BufferTTL, time.Millisecond), "buffer-ttl",
		"how long a replay buffer outlives its last entry (T8)")
	flags.Var(durationValue(&c.GatewayKeyTTL, time.Millisecond), "gateway-key-ttl",
		"life of a run's gateway key, which must be longer than --turn-timeout (T11)")
	flags.Var(durationValue(&c.StoreTimeout, time.Millisecond), "store-timeout",
		"limit for one call to the database or Redis")
	flags.Var(durationValue(&f.grace, 0), "grace", "how long running turns may go on after a signal to stop")
	flags.BoolVar(&c.LiteralReplay, "literal-replay", false,
		"follow the table of replay rules (T9) word for word, with its known flaws")
	flags.StringVar(&c.Bug, "bug", "", "plant the mistake of this `name`, on a database that you can throw away")
	flags.BoolVar(&f.listBugs, "list-bugs", false, "list the mistakes that --bug can plant")
	return cmd
}

func (f *fakeConsoleFlags) run(cmd *cobra.Command) (err error) {
	if f.listBugs {
		return listBugs(cmd)
	}
	if f.agentURL == "" {
		return usage(errors.New(
			"--agent is needed: the agent's base URL, such as the one that `fptload fake agent` prints"))
	}
	if err := refuseEmpty(cmd, "db", "redis", "settings", "bug"); err != nil {
		return usage(err)
	}
	if _, err := client.ParseBase(f.agentURL); err != nil {
		return usage(fmt.Errorf("--agent: %w", err))
	}
	f.config.Agent, err = f.agent.config(cmd)
	if err != nil {
		return err
	}
	f.config.Agent.URL = f.agentURL
	f.config.CallbackSecret = cmp.Or(f.config.CallbackSecret, os.Getenv(secretVariable))
	f.config.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))

	ctx := cmd.Context()
	ln, err := listen(ctx, "--listen", f.listen)
	if err != nil {
		return err
	}
	defer ln.Close()
	fake, err := console.New(ctx, f.config)
	if errors.Is(err, console.ErrConfig) {
		return usage(err)
	}
	if err != nil {
		return err
	}
	printBaseURL(cmd, "http", ln.Addr())
	return serveConsole(ctx, ln, fake, f.grace)
}

func listBugs(cmd *cobra.Command) error {
	table := report.NewTable("BUG", "CAUGHT BY", "MISTAKE")
	for _, bug := range console.Bugs() {
		table.Add(bug.Name, bug.CaughtBy, bug.Mistake)
	}
	terminal(cmd.OutOrStdout()).Print(table)
	return nil
}

// serveConsole answers on ln until ctx ends, and then gives running turns grace to finish.
func serveConsole(ctx context.Context, ln net.Listener, fake *console.Console, grace time.Duration) error {
	// The routes stay up while turns finish, so that browsers see them end and can still press Stop.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	served := make(chan error, 1)
	go func() {
		served <- serve(serving, ln, fake, time.Second)
		stopServing()
	}()
	select {
	case <-ctx.Done():
	case <-serving.Done():
	}
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	err := fake.Shutdown(deadline)
	stopServing()
	return errors.Join(err, <-served)
}

// refuseEmpty refuses a flag that an unset shell variable left empty, which would quietly mean its default.
func refuseEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}
