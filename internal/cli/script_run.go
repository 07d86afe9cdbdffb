package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/natefinch/atomic"
	"github.com/spf13/cobra"

	"fptload/internal/engine"
	"fptload/internal/load"
	"fptload/internal/plain"
	"fptload/internal/report"
	"fptload/internal/result"
	"fptload/internal/script"
	"fptload/scenarios"
)

// scriptUsers is the default of --max-open for a script, whose users each take a runtime.
const scriptUsers = 10_000

// loadFromFlags reports whether the flags give the script's load. They outrank its
// options, and f.plan then takes from its shortcuts what they leave open.
func (f *runFlags) loadFromFlags(cmd *cobra.Command, s *script.Script) (bool, error) {
	changed, p := cmd.Flags().Changed, &f.plan
	for _, name := range []string{"think", "turns", "on-interrupt"} {
		if changed(name) {
			return false, usage(fmt.Errorf("--%s is for a run with no script; a script's own code says how its users talk", name))
		}
	}
	if len(s.Scenarios) > 0 && !slices.ContainsFunc([]string{"vus", "rate", "duration", "iterations", "ramp-up", "arrivals", "max-open"}, changed) {
		return false, nil
	}
	if p.VUs == 0 && p.Rate == 0 {
		p.VUs = s.VUs
	}
	if p.Duration == 0 && p.Iterations == 0 {
		p.Duration, p.Iterations = s.Duration, s.Iterations
	}
	if p.Duration == 0 && p.Iterations == 0 && len(s.Scenarios) > 0 && !s.Shortcut() {
		return false, usage(fmt.Errorf("a load from flags replaces the stages or scenarios of %s, so give --duration or --iterations too", s.Name))
	}
	return true, nil
}

// drive is the script's work under the load of a plan.
func drive(s *script.Script, plan engine.Plan, config *engine.Config) (script.Scenario, error) {
	plan.Turns = 1 // the script says how many
	executor := plan.Executor(config)
	if open, ok := executor.(load.Open); ok {
		open.MaxUsers = cmp.Or(plan.MaxOpen, scriptUsers)
		executor = open
	}
	scenario, err := s.Driven(executor, plan.String())
	return scenario, usage(err)
}

// scenarios are the loads to play.
func (f *runFlags) scenarios(cmd *cobra.Command, s *script.Script, fromFlags bool, config *engine.Config) ([]script.Scenario, error) {
	all := slices.Clone(s.Scenarios)
	if fromFlags {
		scenario, err := drive(s, f.plan, config)
		if err != nil {
			return nil, err
		}
		all = []script.Scenario{scenario}
	}
	for i := range all {
		if cmd.Flags().Changed("graceful-stop") {
			all[i].GracefulStop = f.plan.GracefulStop
		}
	}
	return all, nil
}

func (f *runFlags) runScript(cmd *cobra.Command, s *script.Script, fromFlags bool, target *target, config engine.Config) error {
	if err := f.shard.apply(cmd, &config); err != nil {
		return err
	}
	loads, err := f.scenarios(cmd, s, fromFlags, &config)
	if err != nil {
		return err
	}
	session, err := startScript(s, target, &f.load, &config, f.plan.Prompts, script.MostIterations(loads, freeTurns))
	if err != nil {
		return err
	}
	defer session.Close()
	e := engine.New(config)
	if err := declareScript(e, s, f.thresholds); err != nil {
		return err
	}
	if err := f.output.open(cmd); err != nil {
		return err
	}
	plan := filepath.Base(s.Name) + ": " + script.Describe(loads)
	if !fromFlags && config.Warmup > 0 { // which does not make the script's own plan longer
		plan, config.Warmup = fmt.Sprintf("%s, the first %v of it a warm-up", plan, config.Warmup), 0
	}
	e.With(func(r *result.Run) { r.Settings.Plan = plan })
	announcePlan(cmd, scriptTarget(session, target), plan, &config)
	stop := showProgress(cmd, e.Progress)
	run := session.Run(cmd.Context(), e, loads)
	stop()
	describe(cmd, run, target)
	run.Target = scriptTarget(session, target)
	if f.plan.Prompts != nil && !session.Prompted() && run.Turns.Started > 0 {
		run.Warn("the script did not use --prompts; take them with prompt() or prompts() from k6/x/fptagent")
	}
	stdout, replaced := f.handleSummary(cmd, session, run)
	err = f.output.finish(cmd, run, func(t *report.Terminal) {
		if replaced {
			fmt.Fprint(cmd.OutOrStdout(), stdout)
		} else {
			t.Summary(run)
		}
	})
	return cmp.Or(session.Refusal(), err)
}

// handleSummary delivers what the script makes of the run, but for the text that replaces our summary.
func (f *runFlags) handleSummary(cmd *cobra.Command, session *script.Session, run *result.Run) (stdout string, replaced bool) {
	texts, err := session.Summary(cmd.Context(), run)
	for _, to := range slices.Sorted(maps.Keys(texts)) {
		switch text := texts[to]; {
		case to == "stdout" && !f.output.json:
			stdout, replaced = coloured(text), true
		case to == "stdout", to == "stderr": // with --json, stdout is summary.json alone
			fmt.Fprint(cmd.ErrOrStderr(), coloured(text))
		default:
			err = errors.Join(err, writeWhole(to, text))
		}
	}
	if err == nil {
		return stdout, replaced
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "error  ", plain.Text(err.Error()))
	cause, _, _ := strings.Cut(err.Error(), "\n")
	run.Conclude(append(run.Checks, result.Check{ID: "handleSummary", Detail: cause}))
	return "", false
}

var escapedColour = regexp.MustCompile(`\\x1b(\[[0-9;]*m)`)

// coloured lets a script's colours through to the terminal, and no other control.
func coloured(text string) string { return escapedColour.ReplaceAllString(plain.Text(text), "\x1b$1") }

func writeWhole(path, text string) error {
	old, _ := os.Stat(path)
	if old != nil && !old.Mode().IsRegular() { // a rename would replace it
		return fmt.Errorf("%s is not a regular file", path)
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = atomic.WriteFile(path, strings.NewReader(text))
	}
	if err == nil && old == nil {
		err = os.Chmod(path, 0o644) // a temporary file starts private
	}
	if err != nil {
		return fmt.Errorf("%s could not be written: %w", path, err)
	}
	return nil
}

var scenarioSize = regexp.MustCompile(`__ENV\.(\w+) \|\| ('[^']*'|[\d.]+)?`)

func listScenarios(w io.Writer) {
	for _, name := range scenarioNames() {
		text, _ := scenarios.Scripts.ReadFile(name + ".js") // it is embedded
		about, _, _ := strings.Cut(strings.TrimPrefix(string(text), "// "), "\n")
		var sizes []string
		for _, size := range scenarioSize.FindAllStringSubmatch(string(text), -1) {
			value := strings.Trim(size[2], "'")
			if value == "" || strings.Contains(value, " ") {
				value = "…"
			}
			sizes = append(sizes, "-e "+size[1]+"="+value)
		}
		fmt.Fprintf(w, "%-14s%s\n%14s%s\n", name, about, "", strings.Join(sizes, " "))
	}
}
