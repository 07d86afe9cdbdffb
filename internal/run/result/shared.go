package result

import (
	"cmp"
	"fmt"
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
	shared := plain.Rewrite(r, plain.Unquoted)
	shared.nameByPlace()
	return shared
}

// nameByPlace replaces the words that stand in no quotes.
func (r *Run) nameByPlace() {
	for i, f := range r.Failures {
		const format = "# the prompt is %s; failures.jsonl has the command"
		r.Failures[i].Command = fmt.Sprintf(format, cmp.Or(f.Source, "private"))
	}
	for _, answer := range r.Answers {
		answer.Excerpt = "(a private answer)"
	}
	for _, group := range r.ByPrompt {
		group.Excerpt = cmp.Or(group.Source, "(a private prompt)")
	}

	for _, part := range r.Parts {
		part.nameByPlace()
	}
	if r.Capacity != nil && r.Capacity.AtPass != nil {
		r.Capacity.AtPass.nameByPlace()
	}
}
