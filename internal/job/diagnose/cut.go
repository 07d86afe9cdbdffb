package diagnose

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"fptload/internal/record"
	"fptload/internal/traffic/prompts"
)

// This file deals with a prompt of which the earlier run kept only the start. That start is never
// sent: an agent that is slow on the whole prompt may be quick on it, and would seem healthy.

// withWholeInputs is the run with each cut prompt that set holds made whole. Either may be nil.
func (e *Earlier) withWholeInputs(set *prompts.Set) *Earlier {
	if e == nil || set == nil {
		return e
	}
	type cutPrompt struct{ start, source string }
	wholeOf := map[cutPrompt][]string{} // a run sends the same few prompts many times
	lines := slices.Clone(e.lines)
	for i, line := range lines {
		if !line.InputCut {
			continue
		}
		cut := cutPrompt{line.Input, line.Source}
		if _, known := wholeOf[cut]; !known {
			wholeOf[cut] = inputsCutTo(line, set)
		}
		if found := wholeOf[cut]; len(found) == 1 {
			whole := *line
			whole.Input = found[0]
			whole.InputCut = false
			lines[i] = &whole
		}
	}
	return &Earlier{lines}
}

// inputsCutTo gives the different inputs that a turn's cut one may be the start of. Of several,
// such as questions after one long document, it keeps those at the turn's file and line.
func inputsCutTo(line *record.Turn, set *prompts.Set) (inputs []string) {
	for _, prompt := range slices.Concat(set.Conversations...) {
		goesOn := len(prompt.Input) > len(line.Input) && strings.HasPrefix(prompt.Input, line.Input)
		if goesOn && !slices.Contains(inputs, prompt.Input) {
			inputs = append(inputs, prompt.Input)
		}
	}
	if len(inputs) == 1 {
		return inputs
	}
	return slices.DeleteFunc(inputs, func(input string) bool { return set.Place(input) != line.Source })
}

func isCut(t *turn) bool { return t.ended.InputCut }

// allowForCut says that some turns of the earlier run could not be replayed.
func (c *conclusion) allowForCut(cut []*turn) {
	if len(cut) == 0 {
		return
	}
	late := filter(cut, isLate)
	c.say("%s of the earlier run (%d late) could not be replayed, because it kept only the start of the prompt. "+
		"Give the file that has the whole prompt with --prompts.", english.Plural(len(cut), "turn", ""), len(late))
	if c.cause == Healthy {
		c.cause = Inconclusive
		c.shown = late
	}
}
