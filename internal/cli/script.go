package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"fptload/internal/engine"
	"fptload/internal/input"
	"fptload/internal/plain"
	"fptload/internal/prompts"
	"fptload/internal/result"
	"fptload/internal/script"
	"fptload/scenarios"
)

// scriptFlags are the flags of every command that takes [SCRIPT|NAME]. Such a command calls:
//
//	s, err := f.load(cmd, args)                       // nil with no argument; s.Bundle() is it as one file
//	session, err := startScript(s, target, …)         // the cost guard; then session.Close()
//	declareScript(e, s, thresholds)                   // for each engine
//	session.Setup(ctx, e); session.Play(ctx, e, scenario); session.Teardown(ctx, e)
//
// where s.Driven(executor, words) is the scenario for a load of the command's own.
type scriptFlags struct {
	env     []string
	prompts string
}

func (f *scriptFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.env, "env", "e", nil, "`NAME=value` for the script's __ENV; repeatable")
	cmd.Flags().StringVar(&f.prompts, "prompts", "", "a .txt, .csv or .jsonl `file` of what users say (default: a built-in Vietnamese set)")
}

// readPrompts is the file of --prompts, or nil without that flag.
func (f *scriptFlags) readPrompts(cmd *cobra.Command) (*prompts.Set, error) {
	if !cmd.Flags().Changed("prompts") {
		return nil, nil
	}
	if f.prompts == "" {
		return nil, usage(errors.New("--prompts is empty (is a variable not set?); give a .txt, .csv or .jsonl file"))
	}
	set, err := prompts.Read(f.prompts)
	return set, usage(err)
}

// load checks the script that args names, by its path or as a shipped scenario, and sends nothing.
func (f *scriptFlags) load(cmd *cobra.Command, args []string) (*script.Script, error) {
	if len(args) == 0 {
		if len(f.env) > 0 {
			return nil, usage(errors.New("-e is for a script; name one, as in `fptload run load -e VUS=20`"))
		}
		return nil, nil
	}
	config, err := findScript(args[0])
	if err != nil {
		return nil, usage(err)
	}
	config.Env, config.Log = map[string]string{}, cmd.ErrOrStderr()
	for i, pair := range slices.Concat(f.env, os.Environ()) {
		name, value, ok := strings.Cut(pair, "=")
		if i < len(f.env) && (!ok || name == "") { // not quoted, since it may be a secret
			return nil, usage(errors.New("-e: write NAME=value, such as -e VUS=20"))
		}
		if _, given := config.Env[name]; !given || i < len(f.env) {
			config.Env[name] = value
		}
	}
	s, err := script.Load(cmd.Context(), config)
	if err != nil && cmd.Context().Err() != nil {
		return nil, err
	}
	if err != nil {
		return nil, usage(err)
	}
	warnings := s.Warnings()
	for _, pair := range f.env {
		if name, _, _ := strings.Cut(pair, "="); !s.Mentions(name) {
			warnings = append(warnings, fmt.Sprintf("%s does not mention %s, so that -e may do nothing", s.Name, name))
		}
	}
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning", plain.Line(warning))
	}
	return s, nil
}

// findScript prefers a file to a scenario of the same name.
func findScript(name string) (script.Config, error) {
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return script.Config{Path: name}, nil
	}
	if text, err := scenarios.Scripts.ReadFile(name + ".js"); err == nil {
		return script.Config{Path: name, Text: string(text)}, nil
	}
	if name != filepath.Base(name) && name != "" || filepath.Ext(name) != "" {
		return script.Config{Path: name}, nil // Load says what is wrong with it
	}
	return script.Config{}, fmt.Errorf("no such file, and %w `fptload run --list` shows them all", input.Unknown("scenario", name, scenarioNames()))
}

func scenarioNames() []string {
	names, _ := fs.Glob(scenarios.Scripts, "*.js") // the pattern is sound
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".js")
	}
	return names
}

// startScript puts every agent that the script may reach under the cost guard. Only the script
// knows how many turns an iteration has, so the plan is judged at one each and then held to the limit.
func startScript(s *script.Script, t *target, f *loadFlags, config *engine.Config, set *prompts.Set, mostIterations int64) (*script.Session, error) {
	host := script.Host{Client: t.Client, Builtin: t.builtin, Prompts: set}
	if set == nil {
		host.Prompts = prompts.Builtin(config.Seed)
	}
	if f.maxTurns == 0 {
		index, count := int64(max(config.Shard.Index, 1)), int64(max(config.Shard.Count, 1))
		host.FreeTurns = (freeTurns + count - index) / count
		host.Allow = func(target string) error {
			if mostIterations > freeTurns {
				return tooCostly(target)
			}
			return nil
		}
	}
	return s.Start(host)
}

// declareScript gives a run the script's metrics and thresholds, and then those of --threshold.
func declareScript(e *engine.Engine, s *script.Script, thresholds []string) error {
	if err := s.Declare(e.Collector); err != nil {
		return err
	}
	for _, threshold := range s.Thresholds {
		if err := e.Watch(threshold); err != nil {
			return err
		}
	}
	for _, text := range thresholds {
		if threshold, err := result.ParseThreshold(text); err == nil && s.CheckTags(threshold) != nil {
			return usage(fmt.Errorf("--threshold %q: %w", text, s.CheckTags(threshold)))
		}
	}
	return watchThresholds(e.Collector, thresholds)
}

// scriptTarget names the agents that the script talks to, which need not be the one of the flags.
func scriptTarget(session *script.Session, t *target) string {
	names := slices.Clone(session.Targets())
	if i := slices.Index(names, t.Target()); i >= 0 {
		names[i] = t.name()
	}
	return strings.Join(names, ", ")
}
