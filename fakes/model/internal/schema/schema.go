// Package schema makes a JSON value that fits a JSON Schema, or Gemini's dialect of one.
package schema

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// optionalDepth is the depth from which only what is required is made, so that recursion ends.
	optionalDepth = 6
	// The other limits bound the work on a schema that no small value fits.
	maxDepth  = 64
	maxValues = 5000
	maxLength = 2000
)

// answerFields are the usual names of the field that an agent shows to its user.
var answerFields = []string{"answer", "response", "reply", "message", "text", "content", "output"}

var formats = map[string]string{
	"date-time": "2026-01-15T09:30:00Z",
	"date":      "2026-01-15",
	"time":      "09:30:00Z",
	"duration":  "PT1H",
	"email":     "user@example.com",
	"hostname":  "example.com",
	"ipv4":      "192.0.2.1",
	"ipv6":      "2001:db8::1",
	"uri":       "https://example.com/",
	"url":       "https://example.com/",
	"uuid":      "3f2b8c1e-7a4d-4e5f-9b6a-1c2d3e4f5a6b",
}

// reasonFields are those in which a guardrail or a router explains its choice.
var reasonFields = []string{"reason", "reasoning", "rationale", "justification", "thought", "thoughts"}

// Wanted describes the value to make.
type Wanted struct {
	// Text, if it is not empty, goes into one string that is free to hold it:
	// that of a field such as "answer", or else the first.
	Text string
	// Word fills the other free strings. The default is "test".
	Word string
	// Arguments leaves out what is optional, since a tool acts on all that it is given.
	Arguments bool
}

// A Choice is a boolean or an enum in a value, which the agent may act on.
type Choice struct {
	// Path names the field, and those that it is in.
	Path []string `json:"path"`
	// Others are the values that it did not get, as JSON.
	Others []string `json:"others"`
}

// Example returns a value that fits schema; with no schema, an object.
func Example(schema json.RawMessage, wanted Wanted) (value string, choices []Choice) {
	root := new(node)
	// A keyword of an unexpected form is skipped, and the others are still read.
	_ = json.Unmarshal(schema, root)
	if root.Type == nil && root.Ref == "" && root.AnyOf == nil && root.OneOf == nil && root.SnakeAnyOf == nil {
		root.Type = json.RawMessage(`"object"`)
	}
	holders := []func(n *node, field string) bool{
		func(_ *node, field string) bool { return isAnswer(field) },
		func(n *node, field string) bool { return n.suggested() == "" && !isReason(field, choices) },
		func(_ *node, field string) bool { return !wanted.Arguments && !isReason(field, choices) },
	}
	for _, holds := range holders {
		m := maker{Wanted: wanted, root: root, holdsText: holds}
		value = m.value(root, "", 0)
		choices = m.choices
		if m.Text == "" {
			break
		}
	}
	return value, choices
}

func isAnswer(field string) bool { return slices.Contains(answerFields, strings.ToLower(field)) }

// isReason keeps the words of an answer out of a verdict. A refusal that quotes its reason would pass for an answer.
func isReason(field string, choices []Choice) bool {
	return len(choices) > 0 && slices.Contains(reasonFields, strings.ToLower(field))
}

type maker struct {
	Wanted    // its Text is emptied once it has been placed
	root      *node
	holdsText func(n *node, field string) bool
	made      int
	item      int      // the index in the innermost array, which keeps its items distinct
	path      []string // of the value that is being made; "" stands for an item of an array
	choices   []Choice
}

func (m *maker) value(n *node, field string, depth int) string {
	m.made++
	if depth > maxDepth || m.made > maxValues {
		return "null"
	}
	n = m.resolve(n)
	switch {
	case n.Const != nil:
		return string(n.Const)
	case len(n.Enum) > 0:
		return m.choose(cmp.Or(n.suggested(), string(n.Enum[m.item%len(n.Enum)])), n.Enum...)
	case depth >= optionalDepth && n.allowsNull():
		return "null"
	case len(n.Properties) == 0 && len(n.AnyOf) > 0:
		notNull := slices.IndexFunc(n.AnyOf, func(option *node) bool { return option.kind() != "null" })
		option := m.resolve(n.AnyOf[max(notNull, 0)])
		option.Default = firstOf(json.RawMessage(n.suggested()), option.Default)
		return m.value(option, field, depth+1)
	}

	switch kind := n.kind(); {
	case kind == "object" && (len(n.Properties) > 0 || n.suggested() == ""):
		return m.object(n, depth)
	case kind == "boolean":
		return m.choose(cmp.Or(n.suggested(), "false"), json.RawMessage("false"), json.RawMessage("true"))
	case kind == "string" || kind == "":
		return m.string(n, field)
	case n.suggested() != "":
		return n.suggested()
	case kind == "array":
		return m.array(n, field, depth)
	case kind == "integer":
		return n.number(1, m.item)
	case kind == "number":
		return n.number(0, m.item)
	case kind == "null":
		return "null"
	}
	return m.string(n, field)
}

// choose notes the options that a field did not get, and returns the one that it got.
func (m *maker) choose(value string, options ...json.RawMessage) string {
	choice := Choice{Path: slices.Clone(m.path)}
	for _, option := range options {
		if string(option) != value {
			choice.Others = append(choice.Others, string(option))
		}
	}
	if len(choice.Others) > 0 && len(m.path) > 0 && !slices.Contains(m.path, "") {
		m.choices = append(m.choices, choice)
	}
	return value
}

func (m *maker) object(n *node, depth int) string {
	names := slices.Clone(n.Required)
	if depth < optionalDepth {
		names = slices.AppendSeq(names, maps.Keys(n.Properties))
	}
	slices.Sort(names)
	var fields []string
	for _, name := range slices.Compact(names) {
		if value := m.field(n, name, depth+1); value != "" {
			fields = append(fields, quote(name)+": "+value)
		}
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// field makes one field of an object, or "" to leave it out.
func (m *maker) field(object *node, name string, depth int) string {
	n := m.resolve(object.Properties[name])
	text := m.Text
	m.path = append(m.path, name)
	value := m.value(n, name, depth)
	m.path = m.path[:len(m.path)-1]

	switch {
	case !m.Arguments || m.Text != text && isAnswer(name):
	case !slices.Contains(object.Required, name):
		m.Text = text
		return ""
	case n.allowsNull() && n.suggested() == "": // in OpenAI's strict mode, this is how an argument is optional
		m.Text = text
		return "null"
	}
	return value
}

func (m *maker) array(n *node, field string, depth int) string {
	tuple := slices.Concat(n.PrefixItems, n.Items.tuple)
	count := max(bound(n.MinItems, 0), float64(len(tuple)))
	if depth < optionalDepth {
		count = max(count, 1)
	}
	count = min(count, bound(n.MaxItems, maxLength), maxLength)
	outer := m.item
	m.path = append(m.path, "")
	var items []string
	for i := 0; i < int(count) && m.made <= maxValues; i++ {
		item := n.Items.every
		if i < len(tuple) {
			item = tuple[i]
		}
		m.item = i
		items = append(items, m.value(item, field, depth+1))
	}
	m.item = outer
	m.path = m.path[:len(m.path)-1]
	return "[" + strings.Join(items, ", ") + "]"
}

func (m *maker) string(n *node, field string) string {
	least := int(min(max(bound(n.MinLength, 0), 0), maxLength))
	most := int(min(max(bound(n.MaxLength, math.MaxInt32), 0), math.MaxInt32))
	length := utf8.RuneCountInString(m.Text)
	free := formats[n.Format] == "" && n.Pattern == ""
	switch {
	case free && m.Text != "" && m.holdsText(n, field) && length >= least && length <= most:
		text := m.Text
		m.Text = ""
		return quote(text)
	case n.suggested() != "" && m.item == 0:
		return n.suggested()
	case formats[n.Format] != "":
		return quote(formats[n.Format])
	case n.Pattern != "":
		return quote(matching(n.Pattern, least))
	}
	text := cmp.Or(m.Word, "test")
	if m.item > 0 {
		text = strconv.Itoa(m.item) + text
	}
	text += strings.Repeat("x", max(least-len(text), 0))
	return quote(text[:min(len(text), most)])
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}
