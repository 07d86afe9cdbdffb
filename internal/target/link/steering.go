package link

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"fptload/fakes/model"
	"fptload/internal/base/plain"
	"fptload/internal/record"
)

// Rules are the model's, with the calls that each has answered.
func (m *Model) Rules(ctx context.Context) (rules model.Rules, err error) {
	err = m.request(ctx, http.MethodGet, "rules", nil, &rules)
	return rules, err
}

// SetRules replaces the model's rules.
func (m *Model) SetRules(ctx context.Context, rules []model.Rule) error {
	return m.request(ctx, http.MethodPut, "rules", model.Rules{List: rules}, nil)
}

// Exchanges gives what the latest calls of a turn asked and got. It leaves out embeddings and refused calls.
func (m *Model) Exchanges(ctx context.Context, t *record.Linked) (recent []model.Exchange, err error) {
	err = m.request(ctx, http.MethodGet, "recent", nil, &recent)
	return slices.DeleteFunc(recent, func(x model.Exchange) bool {
		return !slices.ContainsFunc(t.Calls, func(c record.Call) bool { return c.ID == x.ID })
	}), err
}

// LastCall words the last thing that a turn asked of the model, and the reply. It is empty if that is not known.
func (m *Model) LastCall(ctx context.Context, t *record.Linked) string {
	if len(t.Calls) > 0 && t.Calls[len(t.Calls)-1].Refusal != "" {
		return "the model refused its last call: " + plain.Quote(t.Calls[len(t.Calls)-1].Refusal, 200)
	}
	recent, _ := m.Exchanges(ctx, t) // the words only explain a result
	if len(recent) == 0 {
		return ""
	}
	return Describe(recent[len(recent)-1])
}

// Describe words the last call of a turn.
func Describe(last model.Exchange) string {
	asked := plain.Quote(last.Input, 100)
	if last.System != "" {
		asked += " under " + plain.Quote(last.System, 100)
	}
	const format = "its last call (%s) asked %s, and got %s"
	return fmt.Sprintf(format, plain.Line(last.Step), asked, plain.Quote(last.Reply, 160))
}

// PinTool makes a turn call this tool first. With "", chance makes it call none.
func (m *Model) PinTool(ctx context.Context, marker, tool string) error {
	return m.request(ctx, http.MethodPost, "turns", model.TurnTool{Turn: marker, Tool: tool}, nil)
}
