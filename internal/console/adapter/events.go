package adapter

import (
	"fmt"
	"strconv"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
	"fptload/internal/console/history"
	"fptload/internal/wire/sse"
)

// Mapped is one thing that a server-sent event means: a Delta if that is set, and otherwise an Event.
type Mapped struct {
	Delta *Delta
	history.Event
}

// Delta is a piece of the next text or reasoning block.
type Delta struct {
	Text, MessageID string
	// Offset is in bytes, and -1 if the console does not say.
	Offset int
}

// Events says what a server-sent event means. Its error is a mistake in the adapter, and quotes the event.
func (a *Adapter) Events(raw sse.Event) (all []Mapped, err error) {
	err = a.with(func(rt *goja.Runtime, event js.Value) {
		argument := js.NewObject(rt).
			With("name", raw.Name).
			With("id", raw.ID).
			With("data", string(raw.Data)).
			With("json", parseJSON(rt, raw.Data))
		result := js.Named(rt, "result", event.Func()(argument.Object))
		if !result.Given() {
			result.Fail("it returned nothing; return [] to pass over an event")
		}
		items := []js.Value{result}
		if result.IsArray() {
			items = result.Items(maxItems)
		}
		for _, item := range items {
			all = append(all, readEvent(item))
		}
	}, string(Event))
	if err != nil {
		sent := "data: " + a.quote(raw.Data)
		if raw.Name != "" {
			sent = "event: " + a.quote([]byte(raw.Name)) + ", " + sent
		}
		return nil, fmt.Errorf("%w (in event, on %s)", err, sent)
	}
	return all, nil
}

var eventTypes = []string{"delta", "block", "end"}

func readEvent(v js.Value) (m Mapped) {
	switch readWord(requireObject(v).Get("type"), eventTypes) {
	case "delta":
		m.Delta = &Delta{
			Text:      v.Get("text").Text(),
			MessageID: readOptionalID(v.Get("messageId")),
			Offset:    int(v.Get("offset").CountOr(-1, 0, 1<<31-1)),
		}
	case "block":
		m.Type = "block"
		m.Block = readBlock(v)
		if m.Kind == "pause" {
			m.Type = "pause"
		}
		m.ID = strconv.Itoa(m.Seq) // an adapter that gives no id asks for no check of it
		if id := v.Get("id"); id.Given() {
			m.ID = readOptionalID(id)
		}
	case "end":
		m.Type = "status"
		m.Status = readWord(v.Get("status"), endings)
		if m.Status == "error" { // the console does not say whether the turn failed or timed out
			m.Type = "error"
			m.Status = ""
		}
	}
	return m
}
