package result

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"fptload/internal/base/plain"
)

// IsPrivate reports whether the run may hold the words of customers. Early runs show it only by their options.
func (r *Run) IsPrivate() bool {
	return r.Settings.Private || r.Settings.Options["prompts"] != "" || slices.ContainsFunc(r.Parts, (*Run).IsPrivate)
}

// Shared is the run as it may be shown to others. If it is private, each prompt is named by its place, and
// all that is quoted of the agent is left out, since an agent repeats what it is told.
func (r *Run) Shared() *Run {
	if !r.IsPrivate() {
		return r
	}
	return r.withoutWords()
}

func (r *Run) withoutWords() *Run {
	s := *r
	s.Checks = each(r.Checks, func(c *Check) { c.Detail = plain.Unquoted(c.Detail) })
	s.Warnings = each(r.Warnings, unquote)
	s.Failures = each(r.Failures, func(f *Failure) {
		f.Cause = plain.Unquoted(f.Cause)
		f.Command = fmt.Sprintf("# the prompt is %s; failures.jsonl has the command", cmp.Or(f.Source, "private"))
	})
	s.Parts = each(r.Parts, func(part **Run) { *part = (*part).withoutWords() })

	s.Examples = maps.Clone(r.Examples)
	for id, example := range r.Examples {
		s.Examples[id] = plain.Unquoted(example)
	}
	s.Answers = Answers{}
	for key, answer := range r.Answers {
		s.Answers[key] = new(*answer)
		s.Answers[key].Excerpt = "(a private answer)"
	}
	s.ByPrompt = PromptGroups{}
	for key, group := range r.ByPrompt {
		s.ByPrompt[key] = new(*group)
		s.ByPrompt[key].Excerpt = cmp.Or(group.Source, "(a private prompt)")
	}

	if r.Capacity != nil {
		s.Capacity = r.Capacity.withoutWords()
	}
	if r.Diagnosis != nil {
		s.Diagnosis = r.Diagnosis.withoutWords()
	}
	return &s
}

func (c Capacity) withoutWords() *Capacity {
	unquote(&c.Broke)
	c.Steps = each(c.Steps, func(s *Step) { unquote(&s.Detail) })
	if c.AtPass != nil {
		c.AtPass = c.AtPass.withoutWords()
	}
	return &c
}

func (d Diagnosis) withoutWords() *Diagnosis {
	d.Evidence = each(d.Evidence, unquote)
	d.Ticket = each(d.Ticket, unquote)
	d.Turns = each(d.Turns, func(t *DiagnosedTurn) { unquote(&t.About) })
	return &d
}

func unquote(text *string) { *text = plain.Unquoted(*text) }

// each is a copy of list, with change made to every item.
func each[T any](list []T, change func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		change(&list[i])
	}
	return list
}
