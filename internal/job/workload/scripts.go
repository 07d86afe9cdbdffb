package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"fptload/internal/base/input"
	"fptload/internal/base/plain"
	"fptload/internal/console/adapter"
	"fptload/internal/run/folder"
	"fptload/internal/script"
	"fptload/scenarios"
)

// This file finds, lists and writes scripts: the user's files, and the scenarios that we ship.

// LoadScript checks a script, named by its path or as a shipped scenario, and sends nothing.
// Its __ENV is our environment, with variables on top. config gives the rest, and its Log gets the warnings.
func LoadScript(ctx context.Context, name string, variables []string, config script.Config) (*script.Script, error) {
	found, err := findScript(name)
	if err != nil {
		return nil, err
	}
	config.Path = found.Path
	config.Text = found.Text
	config.Env = map[string]string{}
	for _, pair := range append(os.Environ(), variables...) {
		name, value, _ := strings.Cut(pair, "=")
		config.Env[name] = value
	}
	s, err := script.Load(ctx, config)
	if err != nil {
		return nil, err
	}
	warnings := s.Warnings()
	for _, pair := range variables {
		name, _, _ := strings.Cut(pair, "=")
		if !s.Mentions(name) {
			warnings = append(warnings, fmt.Sprintf("%s does not mention %s, so that -e may do nothing", s.Name, name))
		}
	}
	for _, warning := range warnings {
		fmt.Fprintln(config.Log, "warning", plain.Line(warning))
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
	hasDir := name != "" && name != filepath.Base(name)
	if hasDir || filepath.Ext(name) != "" {
		return script.Config{Path: name}, nil // script.Load says what is wrong with the path
	}
	unknown := input.Unknown("scenario", name, ScenarioNames())
	return script.Config{}, fmt.Errorf("no such file, and %w `fptload run --list` shows them all", unknown)
}

// ScenarioNames lists the shipped scenarios.
func ScenarioNames() []string {
	names, _ := fs.Glob(scenarios.Scripts, "*.js") // the pattern is a constant
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".js")
	}
	return names
}

var scenarioVariable = regexp.MustCompile(`__ENV\.(\w+) \|\| ('[^']*'|[\d.]+)?`)

// ListScenarios prints what each shipped scenario does, and its variables at their defaults.
func ListScenarios(w io.Writer) {
	for _, name := range ScenarioNames() {
		text, _ := scenarios.Scripts.ReadFile(name + ".js") // it is embedded
		about, _, _ := strings.Cut(strings.TrimPrefix(string(text), "// "), "\n")
		var flags []string
		for _, variable := range scenarioVariable.FindAllStringSubmatch(string(text), -1) {
			value := strings.Trim(variable[2], "'")
			if value == "" || strings.Contains(value, " ") {
				value = "…"
			}
			flags = append(flags, "-e "+variable[1]+"="+value)
		}
		fmt.Fprintf(w, "%-14s%s\n%14s%s\n", name, about, "", strings.Join(flags, " "))
	}
}

// AdapterStarter names the built-in console adapter for WriteStarter.
const AdapterStarter = "console-adapter"

// WriteStarter writes a new script, with the typings beside it.
// If from names a shipped scenario or is AdapterStarter, the script is a copy of that.
func WriteStarter(path, from string) (typings string, err error) {
	ext := filepath.Ext(path)
	if (ext != ".js" && ext != ".ts") || strings.HasSuffix(path, ".d.ts") {
		example := filepath.Join("load", "chat.js")
		return "", fmt.Errorf("%s: give a file that ends in .js or .ts, such as %s", path, example)
	}
	text := script.Starter
	if shipped, err := scenarios.Scripts.ReadFile(from + ".js"); err == nil {
		reference, _, _ := strings.Cut(text, "\n")
		text = reference + "\n" + string(shipped)
	}
	if from == AdapterStarter {
		text = adapter.Builtin
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s exists, and is left as it is; give another name, as in `fptload init other.js`", path)
	}
	typings = filepath.Join(filepath.Dir(path), script.TypingsFile)
	old, err := os.ReadFile(typings)
	if err == nil && !bytes.HasPrefix(old, []byte(strings.TrimSpace(script.TypingsHeader))) {
		return "", fmt.Errorf("%s exists and is not fptload's own; move it away first", typings)
	}
	if err := folder.WriteFile(typings, []byte(script.Typings()+"\n"+adapter.Typings)); err != nil {
		return "", err
	}
	return typings, folder.WriteFile(path, []byte(text))
}
