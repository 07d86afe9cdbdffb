package driver

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"fptload/fakes/console/internal/turn"
	"fptload/internal/wire/contract"
)

const (
	progressEvery = 500 * time.Millisecond
	maxTokens     = 1 << 40 // keeps a turn's totals inside a BIGINT, whatever an agent claims
)

// A chunk is the result of one frame (T4): something to store, to send, or both.
type chunk struct {
	turn.Change
	event turn.Event // sent after the change is stored; stored blocks are sent by themselves
}

func (c chunk) stores() bool {
	return len(c.Blocks) > 0 || c.Usage != nil || c.Guardrail != nil || c.Panel != nil
}

// chunker turns one run's frames into chunks. It does no I/O and reads no clock.
type chunker struct {
	run, model string
	served     []string
	seq, calls int // the turn's last block and model call

	panel    turn.Panel
	open     []*draft
	progress time.Duration // the earliest time for the next tool_progress event
}

// draft is a block that is still being written.
type draft struct {
	kind     turn.Kind
	id, tool string
	text     strings.Builder
	runes    int
}

var drafts = map[string]turn.Kind{
	contract.TextStart:        turn.Text,
	contract.TextContent:      turn.Text,
	contract.TextEnd:          turn.Text,
	contract.ReasoningStart:   turn.Reasoning,
	contract.ReasoningContent: turn.Reasoning,
	contract.ReasoningEnd:     turn.Reasoning,
	contract.ToolStart:        turn.ToolCall,
	contract.ToolArgs:         turn.ToolCall,
	contract.ToolEnd:          turn.ToolCall,
}

type toolEvent struct {
	ToolCallID string `json:"toolCallId"`
	Tool       string `json:"tool"`
	Characters int    `json:"characters"`
}

func (c *chunker) frame(f contract.Frame) chunk {
	if f.Dropped {
		return chunk{}
	}
	switch f.Type {
	case contract.TextStart, contract.ReasoningStart:
		c.draft(f)
	case contract.TextContent, contract.ReasoningContent:
		d := c.draft(f) // S6: content with no start opens its message.
		delta := turn.Delta{Kind: d.kind, MessageID: d.id, Offset: d.text.Len(), Text: f.Delta}
		d.text.WriteString(f.Delta)
		if f.Delta != "" {
			return chunk{event: turn.NewEvent("delta", delta)}
		}
	case contract.ToolStart:
		c.draft(f).tool = f.Name
		return chunk{event: turn.NewEvent("tool_start", toolEvent{ToolCallID: f.ID, Tool: f.Name})}
	case contract.ToolArgs:
		d := c.draft(f)
		d.text.WriteString(f.Delta)
		d.runes += utf8.RuneCountInString(f.Delta)
		if f.At >= c.progress {
			c.progress = f.At + progressEvery
			return chunk{event: turn.NewEvent("tool_progress", toolEvent{d.id, d.tool, d.runes})}
		}
	case contract.TextEnd, contract.ReasoningEnd, contract.ToolEnd:
		return chunk{Change: turn.Change{Blocks: c.close(func(d *draft) bool { return d.is(f) })}}
	case contract.ToolResult:
		// A result closes its call, so that it never comes before it.
		blocks := c.close(func(d *draft) bool { return d.kind == turn.ToolCall && d.id == f.ID })
		result := c.number(turn.Block{Kind: turn.ToolResult, ToolCallID: f.ID, Text: asText(field(f.Data, "content"))})
		return chunk{Change: turn.Change{Blocks: append(blocks, result)}}
	case contract.StepStarted:
		c.panel.StartStep(f.Name)
		return c.panelChanged()
	case contract.StepFinished:
		c.panel.FinishStep(f.Name)
		return c.panelChanged()
	case contract.StateSnapshot:
		c.panel.SetState(field(f.Data, "snapshot"))
		return c.panelChanged()
	case contract.StateDelta:
		c.panel.PatchState(field(f.Data, "delta"))
		return c.panelChanged()
	case contract.Custom:
		return c.custom(f)
	}
	return chunk{}
}

func (c *chunker) panelChanged() chunk {
	return chunk{turn.Change{Panel: &c.panel}, turn.NewEvent("panel", c.panel)}
}

// openText gives all the text of each open message as one delta.
func (c *chunker) openText() (events []turn.Event) {
	for _, d := range c.open {
		if d.kind != turn.ToolCall && d.text.Len() > 0 {
			whole := turn.Delta{Kind: d.kind, MessageID: d.id, Text: d.text.String()}
			events = append(events, turn.NewEvent("delta", whole))
		}
	}
	return events
}

func (c *chunker) custom(f contract.Frame) chunk {
	switch f.Name {
	case "compaction_start":
		return chunk{event: turn.NewEvent(f.Name, struct{}{})}
	case "file":
		c.panel.AddFile(field(f.Data, "value"))
		return c.panelChanged()
	case "guardrail":
		g := turn.Guardrail{Key: fmt.Sprintf("%s %09d", c.run, f.Number)}
		if json.Unmarshal(field(f.Data, "value"), &g) == nil {
			return chunk{turn.Change{Guardrail: &g}, turn.NewEvent(f.Name, g)}
		}
	case "usage":
		var u turn.Usage
		if json.Unmarshal(field(f.Data, "value"), &u) == nil {
			c.calls++
			u.Call = c.calls
			u.OwnModel = u.Model == c.model
			u.InputTokens = min(max(u.InputTokens, 0), maxTokens)
			u.OutputTokens = min(max(u.OutputTokens, 0), maxTokens)
			return chunk{turn.Change{Usage: &u}, turn.NewEvent(f.Name, u)}
		}
	}
	return chunk{}
}

// finished closes whatever the agent left open at its terminal frame (S7).
func (c *chunker) finished() []turn.Block { return c.close(func(*draft) bool { return true }) }

// cut closes the text that was open at a failure or a Stop. Unfinished tool calls are dropped.
func (c *chunker) cut() []turn.Block {
	return c.close(func(d *draft) bool { return d.kind != turn.ToolCall && d.text.Len() > 0 })
}

func (d *draft) is(f contract.Frame) bool { return d.id == f.ID && d.kind == drafts[f.Type] }

func (c *chunker) draft(f contract.Frame) *draft {
	for _, d := range slices.Backward(c.open) {
		if d.is(f) {
			return d
		}
	}
	c.open = append(c.open, &draft{kind: drafts[f.Type], id: f.ID})
	return c.open[len(c.open)-1]
}

func (c *chunker) close(which func(*draft) bool) (blocks []turn.Block) {
	for _, d := range c.open {
		if !which(d) {
			continue
		}
		b := turn.Block{Kind: d.kind, Text: d.text.String(), MessageID: d.id}
		if d.kind == turn.ToolCall {
			b.MessageID = ""
			b.ToolCallID = d.id
			b.Tool = d.tool
			b.Served = slices.Contains(c.served, d.tool)
		}
		blocks = append(blocks, c.number(b))
	}
	c.open = slices.DeleteFunc(c.open, which)
	return blocks
}

func (c *chunker) number(b turn.Block) turn.Block {
	c.seq++
	b.Seq = c.seq
	return b
}

// field returns one field of a JSON object. It uses a map, because encoding/json matches
// struct fields in any letter case, and the contract's names are case-sensitive (S3).
func field(object []byte, name string) json.RawMessage {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields) // the judge has validated it
	return fields[name]
}

func asText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
