package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"fptload/internal/base/plain"
	"fptload/internal/cli/project"
	"fptload/internal/job/onboard"
	"fptload/internal/job/workload"
	"fptload/internal/run/report"
	"fptload/internal/script"
	"fptload/internal/target"
	"fptload/internal/traffic/prompts"
)

type initFlags struct {
	agent  agentFlags
	prompt string
	from   string
}

func newInitCommand() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Learn your agent and write " + project.Name + ", or write a starter script",
		Long: `With --agent-cmd, start your agent on a fake model, send it at most 20 turns, and
write ` + project.Name + `, so that no other command needs a flag. If a guardrail or a router
turns the question away, it tries other values of their booleans and enums. Your
agent acts on those. If the file exists, it prints the rules to add.

Otherwise write a starter script (script.js, or FILE) and, beside it, ` + script.TypingsFile + `
for your editor. A file that exists is never overwritten.`,
		Example: `  fptload init --agent-cmd 'uvicorn app:app --port $PORT' -H "X-API-Key: $KEY"
  fptload init load/chat.ts
  fptload init my-spike.js --from spike
  fptload init console.js --from console-adapter`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	cmd.Flags().Var(choiceValue(&f.from, append(workload.ScenarioNames(), workload.AdapterStarter)...), "from",
		"start from a copy of this shipped `scenario`, or of the console-adapter for verify")
	cmd.Flags().StringVar(&f.prompt, "prompt", prompts.Question, "an everyday `request` that needs the model")
	f.agent.start.add(cmd)
	f.agent.addWithoutURL(cmd)
	return cmd
}

func (f *initFlags) run(cmd *cobra.Command, args []string) error {
	wantsScript := len(args) > 0 || f.from != ""
	fromFile, _ := projectOf(cmd).Gave("agent-cmd")
	switch hasAgent := cmd.Flags().Changed("agent-cmd"); {
	case hasAgent && !wantsScript:
		return f.learn(cmd)
	case hasAgent && !fromFile:
		return usage(fmt.Errorf("--agent-cmd writes %s, and FILE or --from a script; give one of them", project.Name))
	case len(args) > 0:
		return f.writeScript(cmd, args[0])
	}
	return f.writeScript(cmd, "script.js")
}

func (f *initFlags) writeScript(cmd *cobra.Command, path string) error {
	typings, err := workload.WriteStarter(path, f.from)
	if err != nil {
		return usage(err)
	}
	advice := "agent, then add --url:\n  " + plain.Command("fptload", "run", path)
	if f.from == workload.AdapterStarter {
		advice = "console, then edit it and add --console:\n  " + plain.Command("fptload", "verify", "--adapter", path)
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s and %s. Try it on the built-in fake %s\n",
		plain.Line(path), plain.Line(typings), advice)
	return err
}

func (f *initFlags) learn(cmd *cobra.Command) error {
	agent, err := f.agent.target(cmd)
	if err != nil {
		return err
	}
	masker := agent.Client.Masker
	tell := func(line string) { terminal(cmd.ErrOrStderr()).Line(masker.Mask(line)) }
	learned, err := onboard.Learn(cmd.Context(), onboard.Config{Agent: agent, Prompt: f.prompt, Tell: tell})
	if err != nil {
		return err
	}

	var seen report.Pairs
	seen.Add("steps", strings.Join(learned.Steps, " → "))
	seen.Add("tools not called", strings.Join(learned.Tools, ", "))
	seen.Add("no answer", masker.Mask(learned.Why))
	next, err := saveProject(cmd, learned, agent)
	terminal(cmd.OutOrStdout()).Print(seen, report.Code(plain.Rewrite(next, masker.Mask)))
	if err == nil && !learned.Answered {
		return exit(exitUnknown)
	}
	return err
}

// saveProject writes the project file if there is none, and gives the lines that say what to do next.
func saveProject(cmd *cobra.Command, learned *onboard.Learned, agent target.Spec) (next []string, _ error) {
	switch file, missing := projectOf(cmd), learned.RulesToAdd(); {
	case file != nil && len(missing) > 0:
		return append([]string{"Add these at the top of model-rules in " + file.Path + ":"}, missing...), nil
	case file != nil && learned.Answered:
		return []string{file.Path + " needs no more rules."}, nil
	case file != nil || len(learned.Steps) == 0:
		return nil, nil
	}

	given, _ := cmd.Flags().GetString("config")
	path := cmp.Or(given, project.Name)
	if here, err := filepath.Abs(filepath.Dir(path)); err != nil || here != workingFolder() {
		return nil, usage(errors.New("--config: the agent's command runs in the file's folder, so run init there"))
	}
	settings, exports := project.Lines(cmd.Flags(), agent.Client.Masker)
	text := learned.File(settings, agent)
	if err := os.WriteFile(path, []byte(agent.Client.Masker.Mask(text)), 0o644); err != nil {
		return nil, usage(err)
	}
	next = []string{"Wrote " + path + "."}
	if !learned.Answered {
		next = append([]string{next[0] + " It lacks a rule like this:"}, learned.RulesToAdd()...)
	}
	if len(exports) > 0 {
		next = append(append(next, "It holds no secret, so set these first:"), exports...)
	}
	return append(next, "Then run: fptload check"), nil
}

func workingFolder() string {
	dir, _ := os.Getwd() // with none, no path is inside it
	return dir
}
