package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"fptload/internal/base/plain"
	"fptload/internal/job/send"
	"fptload/internal/run/view"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

type sendFlags struct {
	agent  agentFlags
	turn   send.Config
	resume string
	json   bool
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
	flags.StringVar(&f.turn.RunID, "run-id", "", "the runId to send (default: a new one)")
	flags.StringVar(&f.turn.ThreadID, "thread-id", "", "the threadId to send (default: a new one)")
	flags.StringVar(&f.resume, "resume", "",
		"answer the thread's interrupt: a `decision` such as approve, or the whole resume object as JSON")
	flags.StringVar(&f.turn.Record, "record", "", "keep the response's raw bytes and times in this `file`")
	flags.Var(durationValue(&f.turn.ListenOn, 0), "listen-on",
		"with --record, how long to listen past a timeout (default: 3 times --ttfb-timeout, from 5s to 1m)")
	flags.BoolVar(&f.json, "json", false, "print the verdict as one JSON object")
	f.agent.add(cmd)
	return cmd
}

func (f *sendFlags) run(cmd *cobra.Command, text string) (err error) {
	turn := &f.turn
	turn.Target, err = f.agent.requireTarget(cmd)
	if err != nil {
		return err
	}
	turn.Resume, err = parseResume(f.resume)
	if err != nil {
		return err
	}
	if !cmd.Flags().Changed("listen-on") {
		turn.ListenOn = client.ListenOn(turn.Target.Client.Limits)
	}
	turn.Input = text
	turn.Log = cmd.ErrOrStderr()
	turn.Show = func(agent *client.Client) (client.Options, func(*contract.Verdict) error) {
		return f.show(cmd, agent)
	}

	verdict, err := send.Turn(cmd.Context(), *turn)
	switch {
	case err != nil:
		return err
	case cmd.Context().Err() != nil:
		return exit(exitInterrupted)
	case verdict.Good():
		return nil
	case verdict.Code == contract.GeneratorError: // the agent was never asked
		return exit(exitUnknown)
	}
	return exit(exitFail)
}

// show prints the frames as they come and then the verdict, or with --json the verdict alone.
func (f *sendFlags) show(cmd *cobra.Command, agent *client.Client) (client.Options, func(*contract.Verdict) error) {
	if f.json {
		return client.Options{}, func(verdict *contract.Verdict) error { return printJSON(cmd, verdict) }
	}
	out := terminal(cmd.OutOrStdout())
	onFrame, onComment, flush := out.Live(agent.Redact)
	return client.Options{OnFrame: onFrame, OnComment: onComment}, func(verdict *contract.Verdict) error {
		flush()
		out.Print(view.Turn(verdict, agent.Config().Limits)...)
		return nil
	}
}

func parseResume(text string) (*contract.Resume, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, nil
	}
	if !strings.HasPrefix(text, "{") {
		return &contract.Resume{Decision: text}, nil
	}
	var resume contract.Resume
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&resume); err != nil || resume.Decision == "" {
		return nil, usage(errors.New(
			`--resume: give a decision such as approve, or JSON such as '{"decision":"respond","message":"VN213"}'`))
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
