package onboard

import (
	"slices"
	"strings"

	"fptload/fakes/model"
	"fptload/internal/base/plain"
	"fptload/internal/target"
	"fptload/internal/target/rules"
)

// File is the text of a new project file. settings are the lines of the flags that the user gave.
func (l *Learned) File(settings []string, agent target.Spec) string {
	lines := []string{"# Settings of fptload. Each key is the name of a flag, and the command line outranks it."}
	lines = append(lines, settings...)

	if names := agent.Command.LikelyDependencies(); len(names) > 0 {
		lines = append(lines, "",
			"# These variables look like services behind the agent. Name those that fptload may slow down and break.",
			"# dependency: ["+strings.Join(names, ", ")+"]",
			"# Name each route of theirs that changes data, to see that it never runs twice.",
			"# write: [/orders]")
	}

	lines = append(lines, "", "# What the fake model answers. The first rule that fits a call is used.", rules.Key+":")
	lines = append(lines, indented("  ", slices.Concat(l.Rules, agent.Model.Rules.ForModel())...)...)
	if l.Suggested != nil {
		lines = append(lines, "  # The turn went astray at this call. Fill the rule in, and switch it on.")
		lines = append(lines, indented("  # ", *l.Suggested)...)
	}
	if len(l.Tools) > 0 {
		lines = append(lines, "  # Your agent really runs a tool that is named here. Give arguments that it accepts.")
	}
	for _, tool := range l.Tools {
		lines = append(lines, indented("  # ", model.Rule{Tool: tool, Arguments: []byte("{}")})...)
	}
	return strings.Join(lines, "\n") + "\n"
}

// RulesToAdd are the lines that an existing project file lacks.
func (l *Learned) RulesToAdd() []string {
	missing := l.Rules
	if l.Suggested != nil {
		missing = append(slices.Clone(missing), *l.Suggested)
	}
	return indented("  ", missing...)
}

func indented(indent string, all ...model.Rule) (lines []string) {
	for _, rule := range all {
		for _, line := range rules.Lines(rule) {
			lines = append(lines, indent+plain.Line(line))
		}
	}
	return lines
}
