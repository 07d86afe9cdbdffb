package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fptload/internal/browser"
	"fptload/internal/client"
	"fptload/internal/contract"
	"fptload/internal/history"
	"fptload/internal/plain"
	"fptload/internal/report"
	"fptload/internal/result"
)

type verifyFlags struct {
	config                 browser.Config
	own                    ownConsole
	output                 outputFlags
	metrics                metricsFlag
	tls                    tlsFlags
	history                string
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

The turns are real: they reach whatever agent stands behind the console.`,
		Example: `  fptload verify
  fptload verify --bug cursor-ahead
  fptload verify --console http://127.0.0.1:8081 --duration 8s
  fptload verify --history results/nightly/history.jsonl`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags, c := cmd.Flags(), &f.config
	flags.StringArrayVar(&c.Consoles, "console", nil, "a console's base `URL`; repeat it for instances that share their storage")
	flags.StringVar(&c.Agent, "agent", "", "base `URL` of the fake agent behind the console, which lets more be checked")
	flags.StringVar(&f.history, "history", "", "judge this saved history.jsonl `file` again, and send nothing")
	flags.Var(durationValue(&c.Duration, time.Millisecond), "duration", "how long new turns are started")
	flags.Var(durationValue(&c.Settle, time.Millisecond), "settle", "how long turns then get to end")
	flags.Var(countValue(&c.Browsers, browser.MaxBrowsers), "browsers", "browsers at once")
	flags.Var(countValue(&c.MaxTurns, math.MaxInt32), "max-turns", fmt.Sprintf("start no more turns than this (default off loopback: %d)", freeTurns))
	flags.Uint64Var(&c.Seed, "seed", 0, "fixes what each browser does, but not the timing (default: a new one, printed)")
	flags.StringSliceVar(&f.actions, "actions", nil, "only these `actions`: "+strings.Join(browser.Actions(), ", "))
	flags.BoolVar(&c.Faults, "faults", false, "say that you will break things meanwhile, so that a driver may really die")
	flags.Var(durationValue(&f.window, time.Millisecond), "reader-window", "the console's reader window (T10), if its GET /clocks does not tell")
	flags.Var(durationValue(&f.ceiling, time.Millisecond), "turn-timeout", "the console's ceiling (T11), likewise")
	flags.Var(durationValue(&f.grace, time.Millisecond), "reaper-delay", "how long past the ceiling its reaper may take (T12), likewise")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "a header for the console, `'Name: value'` or @FILE; repeatable")
	flags.StringArrayVar(&f.agentHeaders, "agent-header", nil, "a header for the fake agent, `'Name: value'` or @FILE; repeatable")
	f.tls.add(flags)
	f.own.add(flags)
	f.metrics.add(cmd)
	f.output.add(cmd)
	for _, own := range []string{"bug", "literal-replay", "db", "redis"} {
		cmd.MarkFlagsMutuallyExclusive("console", "history", own)
	}
	for _, live := range []string{"agent", "duration", "browsers", "seed", "actions", "reader-window", "turn-timeout", "reaper-delay", metricsListen} {
		cmd.MarkFlagsMutuallyExclusive("history", live)
	}
	return cmd
}

func (f *verifyFlags) run(cmd *cobra.Command) error {
	obtain := f.play
	if cmd.Flags().Changed("history") {
		obtain = f.load
	}
	h, err := obtain(cmd)
	if err != nil {
		return err
	}
	run := result.NewRun(cmd.Name(), h.Setup.Target)
	run.Started = h.Setup.Began
	for _, op := range h.Ops {
		run.Duration = max(run.Duration, contract.Took(op.End.Duration()))
	}
	h.Report(run)
	return f.output.finish(cmd, run, func(t *report.Terminal) { showVerify(t, run) })
}

func (f *verifyFlags) load(cmd *cobra.Command) (history.History, error) {
	if f.history == "" {
		return history.History{}, usage(errors.New("--history is empty; name a history.jsonl"))
	}
	h, err := history.Load(f.history)
	if err != nil {
		return h, usage(err)
	}
	h.Setup.Faults = h.Setup.Faults || f.config.Faults
	return h, f.output.open(cmd)
}

func (f *verifyFlags) play(cmd *cobra.Command) (h history.History, err error) {
	if err := f.configure(cmd); err != nil {
		return h, usage(err)
	}
	c := &f.config
	target := strings.Join(c.Consoles, " ")
	if len(c.Consoles) == 0 {
		defer f.own.stop(cmd.Context())
		if c.Consoles, c.Agent, err = f.own.start(cmd.Context()); err != nil {
			return h, err
		}
		target = f.own.name(c.Consoles)
	}
	if err := c.Check(); err != nil {
		return h, usage(err)
	}
	if err := f.metrics.start(cmd); err != nil {
		return h, err
	}
	c.OnOp = f.metrics.onOp
	if err := f.output.open(cmd); err != nil {
		return h, err
	}
	plan := fmt.Sprintf("%d browsers for %v", c.Browsers, c.Duration)
	if c.MaxTurns > 0 {
		plan += ", at most " + strconv.Itoa(c.MaxTurns) + " turns"
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "target  %s\nplan    %s (seed %d)\n", plain.Line(target), plan, c.Seed)
	h, err = browser.Run(cmd.Context(), *c)
	h.Setup.Target = target
	return h, err
}

func (f *verifyFlags) configure(cmd *cobra.Command) error {
	c := &f.config
	if err := noneEmpty(cmd, "agent", "db", "redis", "bug"); err != nil {
		return err
	}
	if !cmd.Flags().Changed("seed") {
		c.Seed = rand.Uint64N(1_000_000)
	}
	if len(c.Consoles) == 0 && c.Agent != "" {
		return errors.New("--agent names the fake agent behind a --console; give that too, or neither")
	}
	for _, base := range c.Consoles {
		// The client knows which URLs are loopback; it is never asked to send.
		probe, err := client.New(client.Config{URL: base})
		if err != nil {
			return fmt.Errorf("--console: %w", err)
		}
		if !probe.Loopback() { // real turns cost tokens
			c.MaxTurns = cmp.Or(c.MaxTurns, freeTurns)
		}
	}
	c.Mix = browser.Mix{}
	for _, action := range f.actions {
		c.Mix[history.Action(strings.TrimSpace(action))]++
	}
	c.Deadlines = history.Deadlines{Window: history.MillisOf(f.window), Ceiling: history.MillisOf(f.ceiling), Reaper: history.MillisOf(f.grace)}
	var errs [3]error
	c.Header, errs[0] = parseHeaders(f.headers)
	c.AgentHeader, errs[1] = parseHeaders(f.agentHeaders)
	c.TLS, errs[2] = f.tls.config()
	return cmp.Or(errs[:]...)
}

func showVerify(t *report.Terminal, run *result.Run) {
	counts := map[result.Status]int{}
	for _, check := range run.Checks {
		counts[check.Status]++
	}
	t.Headline(run.Result, fmt.Sprintf("%d checks held, %d broken, %d unknown, %d skipped, over %d turns",
		counts[result.Pass], counts[result.Fail], counts[result.Unknown], counts[result.Skipped], run.Turns.Started))
	t.Checks(run.Checks)
	showViolations(t, run)
}

func showViolations(t *report.Terminal, run *result.Run) {
	for _, violation := range run.Violations {
		rows := [][]string{{"at", "who", "the shortest history that breaks " + violation.Check}}
		for _, e := range violation.Events {
			rows = append(rows, []string{e.At.Duration().Round(time.Millisecond).String(), e.Who, e.What})
		}
		t.Table(rows...)
	}
}
