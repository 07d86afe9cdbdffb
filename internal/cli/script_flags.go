package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"fptload/internal/base/secret"
	"fptload/internal/job/workload"
	"fptload/internal/script"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/prompts"
)

// scriptFlags are the flags of every command that takes [SCRIPT|NAME].
type scriptFlags struct {
	env     []string
	prompts string
	reader  prompts.Reader
	options script.Overrides
	masker  *secret.Masker
}

func (f *scriptFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.env, "env", "e", nil, "`NAME=value` for the script's __ENV; repeatable")
	f.addPrompts(cmd, "what users say (default: a built-in Vietnamese set)")
}

// addPrompts adds the flags that name a file of prompts, which holds what.
func (f *scriptFlags) addPrompts(cmd *cobra.Command, what string) {
	cmd.Flags().StringVar(&f.prompts, "prompts", "", "a .txt, .csv, .xlsx, .jsonl or .json `file` of "+what)
	cmd.Flags().StringVar(&f.reader.Column, "prompt-column", "",
		"the `column` or field of --prompts that users say (default: input, question, prompt, query or câu hỏi)")
}

// readPrompts is the file of --prompts, or nil without that flag.
func (f *scriptFlags) readPrompts(cmd *cobra.Command) (*prompts.Set, error) {
	if !cmd.Flags().Changed("prompts") {
		if f.reader.Column != "" {
			return nil, usage(errors.New("--prompt-column needs --prompts"))
		}
		return nil, nil
	}
	if f.prompts == "" {
		return nil, usage(errors.New("--prompts is empty (is a variable not set?); " +
			"give a .txt, .csv, .xlsx, .jsonl or .json file"))
	}
	set, err := f.reader.Read(f.prompts)
	if err != nil {
		return nil, usage(err)
	}
	warn(cmd.ErrOrStderr(), set.Warnings...)
	return set, nil
}

// load checks the script that args names, by its path or as a shipped scenario. It is nil with no argument.
func (f *scriptFlags) load(cmd *cobra.Command, args []string) (*script.Script, error) {
	if len(args) == 0 && len(f.env) > 0 {
		return nil, usage(errors.New("-e is for a script; name one, as in `fptload run load -e VUS=20`"))
	}
	if len(args) == 0 && len(f.options) > 0 {
		return nil, usage(errors.New("a flag of k6 that sets a script's option needs a script"))
	}
	if len(args) == 0 {
		return nil, nil
	}
	for _, pair := range f.env {
		if strings.Index(pair, "=") < 1 { // the error does not quote pair, which may be a secret
			return nil, usage(errors.New("-e: write NAME=value, such as -e VUS=20"))
		}
	}
	s, err := workload.LoadScript(cmd.Context(), args[0], f.env,
		script.Config{Log: cmd.ErrOrStderr(), Masker: f.masker, Overrides: f.options})
	if cmd.Context().Err() != nil {
		return nil, cmd.Context().Err()
	}
	return s, usage(err)
}

// workload reads the script and the prompts, and joins them to what the other flags say.
func (f *scriptFlags) workload(
	cmd *cobra.Command, args []string, plan engine.Plan, thresholds []string,
) (w workload.Workload, err error) {
	w.Plan = plan
	w.PlanGiven = anyChanged(cmd, "vus", "rate", "duration", "iterations", "stage", "ramp-up", "arrivals", "max-open")
	w.GraceGiven = anyChanged(cmd, "graceful-stop")
	w.Script, err = f.load(cmd, args)
	if err != nil {
		return w, err
	}
	w.Plan.Prompts, err = f.readPrompts(cmd)
	if err != nil {
		return w, err
	}
	w.Thresholds, err = parseThresholds(thresholds)
	return w, err
}

// refuseWithScript refuses flags that say how users talk, which a script says itself.
func refuseWithScript(cmd *cobra.Command, args []string, names ...string) error {
	for _, name := range names {
		if len(args) > 0 && cmd.Flags().Changed(name) {
			return usage(fmt.Errorf(
				"--%s is for a run with no script; a script's own code says how its users talk", name))
		}
	}
	return nil
}

func anyChanged(cmd *cobra.Command, names ...string) bool {
	return slices.ContainsFunc(names, cmd.Flags().Changed)
}
