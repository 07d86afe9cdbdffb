package report

import "fptload/internal/record"

// CheckTone is a check's status as it is shown, both the word and the colour.
func CheckTone(c record.Check) Tone {
	if c.Warning && c.Status == record.Pass {
		return Warning
	}
	return ToneOf(c.Status)
}

// heading is the title of the section that starts at checks[i], or "" if none starts there.
func heading(checks []record.Check, i int) string {
	if i > 0 && checks[i-1].Section == checks[i].Section {
		return ""
	}
	return checks[i].Section.Title()
}

// nextSteps are the lines that help with a check that needs attention: its rule, fix and command.
func nextSteps(c record.Check) (lines []string) {
	for _, step := range []Pair{{"rule", c.RuleInWords()}, {"fix", c.Fix}, {"repeat", c.Command}} {
		if step.Value != "" {
			lines = append(lines, step.Name+": "+step.Value)
		}
	}
	return lines
}
