package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fptload/internal/console/browser"
	"fptload/internal/console/history"
	"fptload/internal/job/verify"
	"fptload/internal/record"
	"fptload/internal/traffic/budget"
	"fptload/internal/wire/client"
)

type verifyFlags struct {
	config                 browser.Config
	builtin                verify.Builtin
	maxTurns               int64
	output                 outputFlags
	metrics                metricsFlag
	tls                    tlsFlags
	adapter                adapterFlags
	history                string
	thresholds             []string
	headers, agentHeaders  []string
	actions                []string
	window, ceiling, grace time.Duration
}

func newVerifyCommand() *cobra.Command {
	f := verifyFlags{config: browser.Config{Browsers: 16, Duration: 10 * time.Second, Settle: 30 * time.Second}}
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Prove from outside that a console loses nothing and repeats nothing",
		Long: `Play seeded browsers against a console. They start turns, drop and resume, reload,
answer twice, rename and press Stop; then every turn is read back and the history
is judged, one check for each guarantee. With no flags it starts its own console
and agent.

For a console with routes of its own, write an adapter:
  fptload init console.js --from console-adapter

The turns are real: they reach whatever agent stands behind the console.`,
		Example: `  fptload verify
  fptload verify --bug cursor-ahead
  fptload verify --console http://127.0.0.1:8081 --duration 8s
  fptload verify --console http://127.0.0.1:8081 --adapter console.js --threshold 'console_lag: p(95)<200'
  fptload verify --history results/my-run/history.jsonl`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	c := &f.config
	flags.StringArrayVar(&c.Consoles, "console", nil,
		"a console's base `URL`; repeat it for instances that share their storage")
	f.adapter.add(cmd)
	flags.StringVar(&c.Agent, "agent", "",
		"base `URL` of the fake agent behind the console, which lets more be checked")
	flags.StringVar(&f.history, "history", "", "judge this saved history.jsonl `file` again, and send nothing")
	flags.Var(durationValue(&c.Duration, time.Millisecond), "duration", "how long new turns are started")
	flags.Var(durationValue(&c.Settle, time.Millisecond), "settle", "how long turns then get to end")
	flags.Var(countValue(&c.Browsers, browser.MaxBrowsers), "browsers", "browsers at once")
	flags.Var(countValue(&f.maxTurns, math.MaxInt32), "max-turns",
		fmt.Sprintf("start no more turns than this (default off loopback: %d)", budget.FreeTurns))
	flags.Uint64Var(&c.Seed, "seed", 0,
		"fixes what each browser does, but not the timing (default: a new one, printed)")
	flags.StringSliceVar(&f.actions, "actions", nil, "only these `actions`: "+strings.Join(browser.Actions(), ", "))
	flags.Var(durationValue(&c.MaxLag, time.Millisecond), "max-lag", fmt.Sprintf(
		"the longest that a browser may wait for what the agent has sent (default %v)", history.DefaultMaxLag))
	flags.StringArrayVar(&f.thresholds, "threshold", nil,
		"a `goal` such as 'console_lag: p(95)<200', with times in ms; repeatable")
	flags.BoolVar(&c.Faults, "faults", false,
		"say that you will break things meanwhile, so that a driver may really die")
	flags.Var(durationValue(&f.window, time.Millisecond), "reader-window",
		"how long the console's readers accept silence (T10), if it does not tell its clocks")
	flags.Var(durationValue(&f.ceiling, time.Millisecond), "turn-timeout",
		"the longest time that the console gives a run (T11), if it does not tell its clocks")
	flags.Var(durationValue(&f.grace, time.Millisecond), "reaper-delay",
		"how much later its reaper may end an abandoned turn (T12), if it does not tell its clocks")
	flags.StringArrayVarP(&f.headers, "header", "H", nil,
		"a header for the console, `'Name: value'` or @FILE; repeatable")
	flags.StringArrayVar(&f.agentHeaders, "agent-header", nil,
		"a header for the fake agent, `'Name: value'` or @FILE; repeatable")
	f.tls.add(flags)
	flags.StringVar(&f.builtin.Bug, "bug", "",
		"plant the mistake of this `name` in the built-in console, to see it caught")
	flags.BoolVar(&f.builtin.LiteralReplay, "literal-replay", false,
		"have the built-in console follow the replay table (T9) word for word, on a small buffer")
	flags.StringVar(&f.builtin.DB, "db", "", "a SQLite `file` or a postgres:// URL for the built-in console")
	flags.StringVar(&f.builtin.Redis, "redis", "",
		"a redis:// `URL` for it; with PostgreSQL too, two instances are started")
	f.metrics.add(cmd)
	f.output.add(cmd)
	for _, builtinFlag := range []string{"bug", "literal-replay", "db", "redis"} {
		cmd.MarkFlagsMutuallyExclusive("console", "history", builtinFlag)
	}
	trafficFlags := []string{
		"dry-run", "adapter", "env", "agent", "duration", "browsers", "seed", "actions",
		"reader-window", "turn-timeout", "reaper-delay", metricsListen,
	}
	for _, trafficFlag := range trafficFlags {
		cmd.MarkFlagsMutuallyExclusive("history", trafficFlag)
	}
	return cmd
}

func (f *verifyFlags) run(cmd *cobra.Command) error {
	thresholds, err := parseThresholds(f.thresholds)
	if err != nil {
		return err
	}
	if cmd.Flags().Changed("history") {
		return f.judgeAgain(cmd, thresholds)
	}
	if err := f.configure(cmd); err != nil {
		return usage(err)
	}
	if err := f.metrics.start(cmd); err != nil {
		return err
	}
	config := verify.Config{
		Browser:    f.config,
		Builtin:    f.builtin,
		Thresholds: thresholds,
		Journal:    &f.output.folder.Journal,
	}
	config.Adapter, err = f.adapter.config(cmd)
	if err != nil {
		return err
	}
	j, err := verify.Prepare(cmd.Context(), config)
	if err != nil {
		return err
	}
	return f.output.execute(cmd, j)
}

func (f *verifyFlags) judgeAgain(cmd *cobra.Command, thresholds []record.Threshold) error {
	if err := verify.CheckThresholds(thresholds); err != nil {
		return usage(err)
	}
	if f.history == "" {
		return usage(errors.New("--history is empty; name a history.jsonl"))
	}
	h, err := history.Load(f.history)
	if err != nil {
		return usage(err)
	}
	if err := f.output.open(cmd, h.Setup.Target); err != nil {
		return err
	}
	h.Setup.Faults = h.Setup.Faults || f.config.Faults
	h.Setup.MaxLag = cmp.Or(history.MillisOf(f.config.MaxLag), h.Setup.MaxLag)
	return f.output.finish(cmd, verify.Judge(h, thresholds))
}

func (f *verifyFlags) configure(cmd *cobra.Command) (err error) {
	c := &f.config
	if err := refuseEmpty(cmd, "agent", "db", "redis", "bug"); err != nil {
		return err
	}
	c.Seed = seedOrNew(cmd, c.Seed)
	c.Budget = budget.New(f.maxTurns)
	c.OnOp = f.metrics.onOp
	if len(c.Consoles) == 0 && c.Agent != "" {
		return errors.New("--agent names the fake agent behind a --console; give that too, or neither")
	}
	c.Mix = browser.Mix{}
	for _, action := range f.actions {
		c.Mix[history.Action(strings.TrimSpace(action))]++
	}
	c.Deadlines = history.Deadlines{
		Window:  history.MillisOf(f.window),
		Ceiling: history.MillisOf(f.ceiling),
		Reaper:  history.MillisOf(f.grace),
	}
	c.Header, err = parseHeaders(f.headers)
	if err != nil {
		return err
	}
	c.AgentHeader, err = parseHeaders(f.agentHeaders)
	if err != nil {
		return err
	}
	if len(c.Consoles) > 0 {
		printConnectionNotes(cmd, client.Config{URL: c.Consoles[0], Header: c.Header})
	}
	c.TLS, err = f.tls.config()
	return err
}
