package history

import (
	"fmt"
	"strings"

	"fptload/internal/base/plain"
)

// maxListed bounds the block numbers shown for one operation.
const maxListed = 24

// Summary says what was asked and what came back, as one line that is safe to print.
func (op Op) Summary() string {
	asked := op.Kind.Operation()
	if op.Kind == OpFollow {
		asked += " after " + itoa(op.Cursor)
	}
	if op.Kind == OpOther {
		asked = op.Asked.Operation() + " as another user"
	}
	var got []string
	add := func(when bool, part string) {
		if when {
			got = append(got, part)
		}
	}
	add(op.Outcome != OK, string(op.Outcome))
	if op.Stored != nil {
		got = append(got, op.Stored.state())
	}
	seqs := op.seqs()
	add(len(seqs) > 0, "blocks "+numbers(seqs))
	if e := op.final(); e != nil {
		got = append(got, e.describe())
	}
	if op.AfterEnd != nil {
		got = append(got, "then "+op.AfterEnd.describe())
	}
	add(op.Twin && op.Turn != "", "turn "+plain.Excerpt(op.Turn, 60))
	add(op.Kind == OpTitle && op.Outcome == OK, count(len(op.Turns)))
	add(op.Leaked, "it was shown")
	if op.Run != nil {
		got = append(got, fmt.Sprintf("%s, %d request(s), %d blocks, %d model calls",
			op.Run.State, op.Run.Requests, len(op.Run.Blocks), op.Run.ModelCalls))
	}
	add(len(op.Rows) > 0, "rows "+numbers(op.Rows))
	add(op.Text != "", quote(op.Text))
	add(op.Left, "the browser left")
	add(op.Error != "", op.Error)
	add(len(got) == 0, string(OK))
	return plain.Line(asked + ": " + strings.Join(got, ", "))
}

// Operation is the kind's name in an adapter.
func (k Kind) Operation() string {
	if k == OpTitle {
		return "history"
	}
	return string(k)
}

func numbers(all []int) string {
	text := strings.Trim(fmt.Sprint(all[:min(len(all), maxListed)]), "[]")
	if len(all) > maxListed {
		text += " …"
	}
	return text
}

func (s *Stored) state() string {
	return plain.Excerpt(strings.TrimSpace(s.Status+" "+s.Code), 60)
}

func (e Event) describe() string {
	return plain.Excerpt(strings.TrimSpace(e.Type+" "+e.Status), 60)
}
