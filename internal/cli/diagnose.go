package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"fptload/internal/client"
	"fptload/internal/diagnose"
	"fptload/internal/engine"
	"fptload/internal/plain"
	"fptload/internal/recording"
	"fptload/internal/report"
	"fptload/internal/result"
)

type diagnoseFlags struct {
	agent     agentFlags
	load      loadFlags // only its guard
	output    outputFlags
	options   diagnose.Options
	recording string
}

func newDiagnoseCommand() *cobra.Command {
	var f diagnoseFlags
	cmd := &cobra.Command{
		Use:   "diagnose [TEXT]",
		Short: "Find the cause of a TTFB_TIMEOUT, and how to fix it",
		Long: `Find the cause of a TTFB_TIMEOUT, and how to fix it. It sends a turn, then the same
again, without gzip, on a new connection, and under --vus load. Give the incident's
input as TEXT: a buffer shows only in a long answer.

Exit status: 0 healthy, 98 inconclusive, 99 any other cause.`,
		Example: `  fptload diagnose --url https://agent.example.com/fpt --vus 20 'Tổng hợp các đơn hàng trong tháng này'
  fptload diagnose --recording incident.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("recording") {
				return f.read(cmd, args)
			}
			return f.probe(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.recording, "recording", "", "send nothing, and say what this `file` of send --record can show")
	flags.Var(countValue(&f.options.VUs, 1000), "vus", "also send this many turns at once, to look for queueing")
	flags.StringVar(&f.options.ThreadID, "thread-id", "", "send the probes into this thread, which writes into a real conversation")
	flags.Var(durationValue(&f.options.ListenOn, 1), "listen-on", "how long to listen past a timeout (default: 3 times --ttfb-timeout, from 5s to 1m)")
	flags.Var(countValue(&f.load.maxTurns, math.MaxInt32), "max-turns", wholePlanUsage)
	f.agent.add(cmd)
	f.output.add(cmd)
	for _, live := range []string{"url", "vus", "thread-id"} {
		cmd.MarkFlagsMutuallyExclusive("recording", live)
	}
	return cmd
}

func (f *diagnoseFlags) read(cmd *cobra.Command, args []string) error {
	if len(args) > 0 || f.recording == "" {
		return usage(errors.New("--recording takes one file and no TEXT, as in `fptload diagnose --recording incident.json`"))
	}
	rec, err := recording.Load(f.recording)
	if err != nil {
		return usage(err)
	}
	if err := f.output.open(cmd); err != nil {
		return err
	}
	return f.finish(cmd, result.NewRun(cmd.Name(), rec.URL), diagnose.FromRecording(rec))
}

func (f *diagnoseFlags) probe(cmd *cobra.Command, args []string) error {
	agent, err := f.agent.client(cmd)
	if err != nil {
		return err
	}
	defer agent.Close()
	opts, log := f.options, cmd.ErrOrStderr()
	if opts.Input = diagnose.DefaultInput; len(args) > 0 {
		opts.Input = args[0]
	}
	opts.ListenOn = cmp.Or(opts.ListenOn, client.ListenOn(agent.Config().Limits))
	opts.OnProbe = func(name string) { fmt.Fprintln(log, "probe  ", name) }
	if err := f.load.guardWhole(&engine.Config{Client: agent}, int64(opts.Turns())); err != nil {
		return err
	}
	if err := f.output.open(cmd); err != nil {
		return err
	}
	run := result.NewRun(cmd.Name(), agent.Target())
	run.Settings.Plan = fmt.Sprintf("up to %d turns, each listening for up to %v past a timeout", opts.Turns(), opts.ListenOn)
	fmt.Fprintf(log, "target  %s\nplan    %s\n", plain.Line(run.Target), run.Settings.Plan)
	if opts.ThreadID != "" {
		run.Warn("--thread-id writes these turns into a real conversation: its user may see them, and the agent will remember them")
		terminal(log).Warnings(run.Warnings)
	}
	d := diagnose.Run(cmd.Context(), agent, opts)
	d.Measure(run, f.agent.repeat())
	return f.finish(cmd, run, d)
}

func (f *diagnoseFlags) finish(cmd *cobra.Command, run *result.Run, d diagnose.Diagnosis) error {
	d.Conclude(run)
	return f.output.finish(cmd, run, func(t *report.Terminal) {
		for line := range strings.SplitSeq(strings.TrimSuffix(d.Text(), "\n"), "\n") {
			t.Line(line)
		}
	})
}
