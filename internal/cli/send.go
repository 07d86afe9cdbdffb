package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fptload/internal/client"
	"fptload/internal/contract"
	"fptload/internal/plain"
	"fptload/internal/recording"
)

type sendFlags struct {
	agent           agentFlags
	runID, threadID string
	resume          string
	record          string
	listenOn        time.Duration
	json            bool
}

func newSendCommand() *cobra.Command {
	var f sendFlags
	cmd := &cobra.Command{
		Use:   "send TEXT",
		Short: "Send one turn, and show each frame and the Console's verdict",
		Example: `  fptload send --url https://agent.example.com/fpt -H 'X-API-Key: abc123' 'Xin chào'
  fptload send --url https://agent.example.com/fpt --record incident.json 'Xin chào'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give the turn's text as one argument, in quotes: 'Xin chào' (or '' for none)")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.runID, "run-id", "", "the runId to send (default: a new one)")
	flags.StringVar(&f.threadID, "thread-id", "", "the threadId to send (default: a new one)")
	flags.StringVar(&f.resume, "resume", "", "answer the thread's interrupt: a `decision` such as approve, or the whole resume object as JSON")
	flags.StringVar(&f.record, "record", "", "keep the response's raw bytes and times in this `file`")
	flags.Var(durationValue(&f.listenOn, 0), "listen-on", "with --record, how long to listen past a timeout (default: 3 times --ttfb-timeout, from 5s to 1m)")
	flags.BoolVar(&f.json, "json", false, "print the verdict as one JSON object")
	f.agent.add(cmd)
	return cmd
}

func (f *sendFlags) run(cmd *cobra.Command, text string) error {
	agent, err := f.agent.client(cmd)
	if err != nil {
		return err
	}
	defer agent.Close()
	req := agent.NewRequest(cmp.Or(f.threadID, client.NewThreadID()), text)
	req.RunID = cmp.Or(f.runID, req.RunID)
	if req.Resume, err = parseResume(f.resume); err != nil {
		return err
	}
	var budget *recording.Budget
	if f.record != "" {
		if err := checkNewFile(f.record); err != nil {
			return usage(fmt.Errorf("--record: %w", err))
		}
		budget = recording.NewBudget(client.RecordingBytes)
	}

	out, limits := terminal(cmd.OutOrStdout()), agent.Config().Limits
	var options client.Options
	finishLive := func() {}
	if !f.json {
		options.OnFrame, options.OnComment, finishLive = out.Live(agent.Redact)
	}
	turn := agent.Record(cmd.Context(), &req, options, budget)
	finishLive()
	verdict := turn.Verdict
	verdict.Answer = agent.Redact(verdict.Answer)
	if f.json {
		err = printJSON(cmd, &verdict)
	} else {
		out.Verdict(&verdict, limits)
	}
	if budget == nil {
		turn.Discard()
	} else {
		err = errors.Join(err, f.keep(cmd, turn, limits))
	}
	switch {
	case err != nil:
		return err
	case cmd.Context().Err() != nil:
		return exit(exitInterrupted)
	case verdict.Good():
		return nil
	}
	return exit(exitFail)
}

func (f *sendFlags) keep(cmd *cobra.Command, turn *client.Turn, limits contract.Limits) error {
	log := cmd.ErrOrStderr()
	if !cmd.Flags().Changed("listen-on") {
		f.listenOn = client.ListenOn(limits)
	}
	if v := &turn.Verdict; v.Code.Timeout() && v.Code != contract.ConnectTimeout && f.listenOn > 0 {
		fmt.Fprintf(log, "listening on for up to %v, to learn when the frames would have come\n", f.listenOn)
	}
	kept := turn.Keep(cmd.Context(), f.listenOn)
	if late := kept.Late; late != nil && late.Timings.TTFB != 0 {
		fmt.Fprintf(log, "the first frame came after %v, and %d frames within %v\n", late.Timings.TTFB, late.Frames, late.Timings.Stream)
	} else if late != nil {
		fmt.Fprintf(log, "still no frame after %v\n", late.Timings.Stream)
	}
	if err := kept.Save(f.record); err != nil {
		return err
	}
	fmt.Fprintf(log, "saved %s; see `%s`\n", plain.Line(f.record), plain.Command("fptload", "diagnose", "--recording", f.record))
	return nil
}

// checkNewFile finds out before the turn that its recording can be written, and would replace none.
func checkNewFile(path string) error {
	if info, err := os.Stat(path); err == nil && (info.Size() > 0 || !info.Mode().IsRegular()) {
		return fmt.Errorf("%s exists, and is never overwritten; name a new file", path)
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".probe")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func parseResume(text string) (*contract.Resume, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	if !strings.HasPrefix(text, "{") {
		return &contract.Resume{Decision: text}, nil
	}
	var resume contract.Resume
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&resume); err != nil || resume.Decision == "" {
		return nil, usage(errors.New(`--resume: give a decision such as approve, or JSON such as '{"decision":"respond","message":"VN213"}'`))
	}
	return &resume, nil
}

func printJSON(cmd *cobra.Command, verdict *contract.Verdict) error {
	data, err := json.Marshal(verdict)
	if err == nil {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", plain.JSON(data))
	}
	return err
}
