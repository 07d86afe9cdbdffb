package cli

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"fptload/internal/job/resilience"
	"fptload/internal/job/resilience/checklist"
	"fptload/internal/job/resilience/injection"
	"fptload/internal/job/resilience/trial"
)

type checkFlags struct {
	agent    agentFlags
	output   outputFlags
	options  checklist.Options
	maxTurns int64
}

func newCheckCommand() *cobra.Command {
	f := checkFlags{options: checklist.Defaults()}
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Go through the onboarding checklist: is this agent ready?",
		Long: `Go through the seven points of the onboarding checklist, and eleven more. It
sends about 30 real turns, and says how many first.

Probes tell the agent a random code word and ask for it back. If the agent will
not play along they say "unknown": reword the prompts to suit its job.

Checks: endpoints, auth, first-frame, context, ending, heartbeat, idempotency,
validation-turn, empty-input, no-user, branches, big-ids, isolation, cancel,
interrupts, attachments, frames, egress.`,
		Example: `  fptload check --url https://agent.example.com/fpt -H "X-API-Key: $KEY"
  fptload check --url http://127.0.0.1:8080 --only heartbeat --slow-prompt 'Tổng hợp doanh số cả năm'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	f.agent.add(cmd)
	f.output.add(cmd)
	cmd.Flags().StringSliceVar(&f.options.Only, "only", nil, "run only these `checks`, and endpoints")
	cmd.Flags().Var(countValue(&f.maxTurns, math.MaxInt32), "max-turns",
		"allow this many turns even if the fake model is not seen to answer them")
	addChecklistFlags(cmd, &f.options)
	return cmd
}

// addChecklistFlags adds the flags that check shares with nightly.
func addChecklistFlags(cmd *cobra.Command, o *checklist.Options) {
	flags := cmd.Flags()
	flags.Var(countValue(&o.Parallel, 16), "parallel", "probes to run at once; 1 for an agent with a rate limit")
	interruptFlags(cmd, &o.InterruptPrompt, &o.OnInterrupt)
	flags.Var(sizeValue(&o.AttachmentSize), "attachment-size", "the sizeBytes to declare for the attachment")
	text := func(to *string, name, help string) { flags.StringVar(to, name, *to, help) }
	text(&o.Prompt, "prompt", "an everyday `request` with no side effects")
	text(&o.RememberPrompt, "remember-prompt", "`text` that tells the agent {word} and asks it to repeat it")
	text(&o.RecallPrompt, "recall-prompt", "`text` that asks for that word in the next turn")
	text(&o.SlowPrompt, "slow-prompt", "a `request` that keeps the agent working for over half of --idle-timeout")
	text(&o.AttachmentURL, "attachment-url", "a `link` to a file that the agent can fetch")
	text(&o.AttachmentText, "attachment-text", "some `words` of that file's first line")
	text(&o.AttachmentPrompt, "attachment-prompt", "`text` that asks for {word}, the file's name and its first line")
}

// refuseEmptyPrompts keeps a variable that is not set from turning into a skipped check and a green run.
func refuseEmptyPrompts(cmd *cobra.Command) error {
	names := []string{"slow-prompt", "interrupt-prompt", "attachment-url", "attachment-text", "only", "step"}
	for _, name := range names {
		if cmd.Flags().Changed(name) && strings.Trim(cmd.Flags().Lookup(name).Value.String(), " []") == "" {
			return usage(fmt.Errorf("--%s is empty (is a variable not set?); give it a value or leave it out", name))
		}
	}
	return nil
}

func (f *checkFlags) run(cmd *cobra.Command) error {
	if err := refuseEmptyPrompts(cmd); err != nil {
		return err
	}
	for i, id := range f.options.Only {
		f.options.Only[i] = strings.ToLower(strings.TrimSpace(id))
	}
	agent, err := f.agent.requireTarget(cmd)
	if err != nil {
		return err
	}
	setup := &trial.Setup{Agent: agent, Speed: 1, Engine: f.output.engineConfig(cmd, agent, f.maxTurns)}
	config := resilience.Config{Command: cmd.Name(), Options: injection.Options{Setup: setup}, Checklist: &f.options}
	j, err := resilience.Prepare(cmd.Context(), config)
	if err != nil {
		return err
	}
	if len(f.agent.headers) > 0 {
		f.output.ifFailed = "To repeat a check, add any -H flag that its command lacks, or set " + headersVariable + "."
	}
	return f.output.execute(cmd, j)
}

// interruptFlags adds the flags that lead to an interrupt, and answer it.
func interruptFlags(cmd *cobra.Command, prompt, decision *string) {
	cmd.Flags().StringVar(prompt, "interrupt-prompt", "", "a `request` that makes the agent ask the user back")
	cmd.Flags().Var(choiceValue(decision, "reject", "approve", "none"), "on-interrupt",
		"how to answer the interrupt; approve may book a real ticket")
}
