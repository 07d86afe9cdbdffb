package cli

import (
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"fptload/internal/job/diagnose"
)

type diagnoseFlags struct {
	agent     agentFlags
	maxTurns  int64
	output    outputFlags
	options   diagnose.Options
	recording string
	from      string
	script    scriptFlags // only its --prompts
}

func newDiagnoseCommand() *cobra.Command {
	var f diagnoseFlags
	cmd := &cobra.Command{
		Use:   "diagnose [TEXT]",
		Short: "Find the cause of a TTFB_TIMEOUT, and how to fix it",
		Long: `Find the cause of a TTFB_TIMEOUT, and how to fix it. Quick probes find what every
turn suffers from. Then it plays the usual traffic, looks for what the late turns
share, and tests that guess. It writes repro.js, which exits 99 until the cause is fixed.
Give the incident's input as TEXT, if you know it.

Exit status: 0 healthy, 98 inconclusive, 99 any other cause.`,
		Example: `  fptload diagnose --url https://agent.example.com/fpt --prompts chats.csv --idle 2m
  fptload diagnose --url https://agent.example.com/fpt --from results/last-night
  fptload diagnose --recording incident.json`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.recording, "recording", "", "send nothing, and say what this `file` of send --record can show")
	flags.Var(countValue(&f.options.VUs, 1000), "vus", "also send this many turns at once, to look for queueing")
	flags.StringVar(&f.options.ThreadID, "thread-id", "",
		"send the probes into this thread, which writes into a real conversation")
	flags.Var(durationValue(&f.options.ListenOn, 1), "listen-on",
		"how long to listen past a timeout (default: 3 times --ttfb-timeout, from 5s to 1m)")
	f.script.addPrompts(cmd, "the usual traffic (default: that of --from, or a built-in set)")
	flags.StringVar(&f.from, "from", "", "the `folder` of a run that saw the timeouts, whose late turns are replayed")
	flags.Var(durationValue(&f.options.Idle, 1), "idle", "also leave the agent alone this long before one more turn")
	flags.StringVar(&f.options.AttachmentURL, "attachment-url", "",
		"a `link` to a file that some turns carry (default: a sample, for an agent on this machine)")
	flags.Var(countValue(&f.maxTurns, math.MaxInt32), "max-turns", "send at most this many turns")
	f.agent.add(cmd)
	f.output.add(cmd)
	for _, live := range []string{"url", "vus", "thread-id", "prompts", "from", "idle", "attachment-url"} {
		cmd.MarkFlagsMutuallyExclusive("recording", live)
	}
	return cmd
}

func (f *diagnoseFlags) run(cmd *cobra.Command, args []string) error {
	j, err := f.prepare(cmd, args)
	if err != nil {
		return err
	}
	j.Folder = &f.output.folder.Dir
	return f.output.execute(cmd, j)
}

// readFiles reads --prompts and --from.
func (f *diagnoseFlags) readFiles(cmd *cobra.Command) (err error) {
	for _, name := range []string{"from", "attachment-url"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return usage(fmt.Errorf("--%s is empty (is a variable not set?); give it a value or leave it out", name))
		}
	}
	f.options.Prompts, err = f.script.readPrompts(cmd)
	if err != nil || f.from == "" {
		return err
	}
	f.options.Earlier, err = diagnose.ReadEarlier(f.from)
	if err != nil {
		return usage(fmt.Errorf("--from: %w", err))
	}
	return nil
}

func (f *diagnoseFlags) prepare(cmd *cobra.Command, args []string) (*diagnose.Job, error) {
	if cmd.Flags().Changed("recording") {
		if len(args) > 0 || f.recording == "" {
			return nil, usage(errors.New(
				"--recording takes one file and no TEXT, as in `fptload diagnose --recording incident.json`"))
		}
		return diagnose.PrepareRecording(f.recording)
	}
	agent, err := f.agent.requireTarget(cmd)
	if err != nil {
		return nil, err
	}
	if err := f.readFiles(cmd); err != nil {
		return nil, err
	}
	f.options.Input = diagnose.DefaultInput
	if len(args) > 0 {
		f.options.Input = args[0]
	}
	f.options.OnProbe = func(name string) { fmt.Fprintln(cmd.ErrOrStderr(), "probe  ", name) }
	config := f.output.engineConfig(cmd, agent, f.maxTurns)
	return diagnose.Prepare(cmd.Context(), agent, config, f.options)
}
