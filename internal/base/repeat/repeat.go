// Package repeat words the commands that do a part of a run again. Each is derived from the
// flags that the user gave, so that it works when it is pasted.
package repeat

import (
	"slices"
	"strings"

	"fptload/internal/base/plain"
)

// Flag is one use of a flag.
type Flag struct {
	Name string
	// Words are the flag and its value as a shell takes them, with no secret in them.
	Words string
}

// Plain is a flag whose value holds no secret.
func Plain(name, value string) Flag { return Flag{name, "--" + name + " " + plain.Word(value)} }

// Command is a command line that was run. The zero value has no flags.
type Command struct {
	Flags []Flag
	// Targeted says that an agent was named, perhaps by the project file, whose settings are not among Flags.
	Targeted bool
	// Takes reports whether a command has a flag. If it is nil, each has all.
	Takes func(command, flag string) bool
}

// Without drops flags.
func (c Command) Without(names ...string) Command {
	c.Flags = slices.DeleteFunc(slices.Clone(c.Flags), func(f Flag) bool { return slices.Contains(names, f.Name) })
	return c
}

// With sets a flag.
func (c Command) With(name, value string) Command {
	c = c.Without(name)
	c.Flags = append(c.Flags, Plain(name, value))
	return c
}

// At names another agent, and drops the flags that describe the first one.
func (c Command) At(url string) Command {
	c.Flags = slices.DeleteFunc(slices.Clone(c.Flags), func(f Flag) bool {
		return strings.HasPrefix(f.Name, "model") || slices.Contains(startFlags, f.Name)
	})
	return c.With("url", url)
}

var startFlags = []string{"agent-cmd", "agent-env", "agent-path", "header", "dependency", "write"}

// builtinAgent starts the fake agent for a command that has none built in.
const builtinAgent = "fptload fake agent --listen 127.0.0.1:$PORT"

// Line is `fptload command args…`, with those of the flags that the command has.
func (c Command) Line(command string, args ...string) string {
	takes := func(flag string) bool { return c.Takes == nil || c.Takes(command, flag) }
	switch {
	case c.Targeted || c.has("url") || c.has("agent-cmd") || command != "send" && command != "check":
	case c.has("model-") || command == "check":
		c = c.With("agent-cmd", builtinAgent+" --model env")
	default:
		c = c.With("agent-cmd", builtinAgent)
	}

	words := []string{"fptload", command}
	var given []string
	for _, arg := range args {
		given = append(given, plain.Word(arg))
	}
	// The text of a turn reads best at the end, and the name of a script or an experiment at the start.
	if command != "send" {
		words = append(words, given...)
		given = nil
	}
	var others []string
	for _, f := range c.Flags {
		if f.Name == "url" || f.Name == "agent-cmd" {
			words = append(words, f.Words)
		} else if takes(f.Name) {
			others = append(others, f.Words)
		}
	}
	words = append(words, others...)
	if given != nil && strings.HasPrefix(args[0], "-") {
		words = append(words, "--")
	}
	return plain.Join(append(words, given...))
}

// has reports whether a flag is set. A name that ends in a dash stands for all that start with it.
func (c Command) has(name string) bool {
	return slices.ContainsFunc(c.Flags, func(f Flag) bool {
		return f.Name == name || strings.HasSuffix(name, "-") && strings.HasPrefix(f.Name, name)
	})
}
