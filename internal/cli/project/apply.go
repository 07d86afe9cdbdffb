package project

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// Use is one command's use of the file.
type Use struct {
	Command string
	// Flags have been parsed from the command line.
	Flags *pflag.FlagSet
	// HasScript says that the command line names a script.
	HasScript bool
	// HasURL says that the environment names an agent, which counts as one on the command line.
	HasURL bool
	// KeepTarget keeps what describes the file's agent, though the command line names that again.
	KeepTarget bool
}

var (
	targets = []string{"url", "agent-cmd", "agent-image"}
	// ofTarget matches the keys that name an agent or describe it. Its key must never go to another agent.
	ofTarget = regexp.MustCompile(`^(url|header|agent-.*|model|model-.*|fake-model|dependency|write)$`)
)

// Apply sets each flag that the command line has left alone, from the command's section or else from the top.
func (f *File) Apply(use Use) error {
	section := f.sections[use.Command]
	merged := settings{}
	maps.Copy(merged, f.top)
	if slices.ContainsFunc(targets, section.has) {
		merged.dropTarget()
	}
	maps.Copy(merged, section)
	if (use.HasURL || slices.ContainsFunc(targets, use.Flags.Changed)) && !use.KeepTarget {
		merged.dropTarget()
	}

	for _, key := range merged.keys() {
		flag := use.Flags.Lookup(key)
		if flag == nil || use.ignores(key, merged) {
			continue
		}
		if err := f.set(use.Flags, flag, merged[key]); err != nil {
			return err
		}
	}
	return nil
}

func (s settings) has(key string) bool { return s[key].value != nil }

// dropTarget keeps all of a file that names no agent, since it then describes whichever one is given.
func (s settings) dropTarget() {
	if slices.ContainsFunc(targets, s.has) {
		maps.DeleteFunc(s, func(key string, _ entry) bool { return ofTarget.MatchString(key) })
	}
}

// rivals are, for each key, the flags of the command line that say the same thing in another way.
var rivals = map[string][]string{
	"vus": {"rate", "stage"}, "rate": {"vus", "stage"}, "stage": {"vus", "rate", "duration", "iterations"},
	"duration": {"stage", "iterations"}, "iterations": {"stage", "duration"}, "ramp-up": {"stage"},
	"arrivals": {"vus", "stage"}, "max-open": {"vus", "stage"},
}

// ignores reports whether a key of the file does not apply to this run. As a flag, it would be refused.
func (use Use) ignores(key string, file settings) bool {
	has := func(key string) bool { return use.Flags.Changed(key) || file.has(key) }
	atURL := has("url") || use.HasURL
	started := has("agent-cmd") || has("agent-image")
	takesScript := use.Flags.Lookup("think") != nil
	switch key {
	case "think", "turns", "on-interrupt":
		return use.HasScript && takesScript && (key != "think" || use.Command != "capacity")
	case "prompt-column":
		return !has("prompts")
	case "env":
		return takesScript && !use.HasScript
	case "agent-env", "agent-path", "dependency":
		return !started
	case "write":
		return !started || !has("dependency")
	case "agent-port", "fake-model":
		return !has("agent-image")
	case "containers":
		return has("agent-cmd")
	case "model":
		return !atURL
	case "model-rules":
		if has("model") {
			return false
		}
	}
	if strings.HasPrefix(key, "model-") {
		return atURL || !started && use.Flags.Lookup("containers") != nil || has("agent-image") && !has("fake-model")
	}
	replaysFile := use.Flags.Changed("recording") && key != "out" && key != "tag"
	return replaysFile || slices.ContainsFunc(rivals[key], use.Flags.Changed)
}

// Gave reports whether a flag has its value from the file, and whether that is from a command's section.
// A nil File gave none.
func (f *File) Gave(flag string) (gave, inSection bool) {
	if f == nil {
		return false, false
	}
	return f.applied.has(flag), f.applied[flag].inSection
}

var flagName = regexp.MustCompile(`--([a-z-]+)`)

// Locate adds the file and line to a mistake, if the first flag that it names came from the file.
func (f *File) Locate(err error) error {
	named := flagName.FindStringSubmatch(err.Error())
	if f == nil || named == nil || !f.applied.has(named[1]) {
		return err
	}
	return errors.New(f.masked(fmt.Sprint(f.errorAt(f.applied[named[1]].line, err))))
}
