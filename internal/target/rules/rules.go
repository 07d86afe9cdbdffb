// Package rules reads and writes the YAML in which users steer the fake model.
package rules

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"fptload/fakes/model"
	"fptload/internal/base/input"
)

// Key is the name of the list in the project file, and of the flag.
const Key = "model-rules"

// Rule is a rule of the model, and the file and line that it came from.
type Rule struct {
	model.Rule
	Place string
}

// List is some rules, of which the first that fits a call is used.
type List []Rule

// ForModel drops the places.
func (l List) ForModel() (rules []model.Rule) {
	for _, rule := range l {
		rules = append(rules, rule.Rule)
	}
	return rules
}

// Read reads a file that holds the list, alone or under Key.
func Read(path string) (List, error) {
	text, err := input.ReadText(path, input.MaxYAMLBytes)
	if err != nil {
		return nil, err
	}
	top, err := input.YAMLNode(path, text)
	if err != nil {
		return nil, err
	}
	if top.Kind == yaml.MappingNode && len(top.Content) == 2 && top.Content[0].Value == Key {
		top = top.Content[1]
	}
	return Parse(path, top)
}

// Parse reads the list of a file of that name. An error starts with "name:line:".
func Parse(name string, list *yaml.Node) (rules List, _ error) {
	if list.Kind != yaml.SequenceNode {
		const format = `%s:%d: the rules are a list, each like "- {when: {schema: NAME}, json: {FIELD: true}}"`
		return nil, fmt.Errorf(format, name, max(list.Line, 1))
	}
	for _, item := range list.Content {
		rule := Rule{Place: fmt.Sprint(name, ":", item.Line)}
		bad, err := readFields(item, fieldsOf(&rule.Rule))
		if err == nil {
			_, err = rule.Compile()
			bad = item
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, bad.Line, err)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// A field is a key of a rule, and where its value goes: one of text, object and fields.
type field struct {
	key    string
	text   *string
	object *json.RawMessage
	fields []field
}

func fieldsOf(r *model.Rule) []field {
	when := []field{
		{key: "schema", text: &r.When.Schema}, {key: "model", text: &r.When.Model},
		{key: "system", text: &r.When.System}, {key: "input", text: &r.When.Input},
	}
	return []field{
		{key: "when", fields: when}, {key: "text", text: &r.Text}, {key: "json", object: &r.JSON},
		{key: "tool", text: &r.Tool}, {key: "arguments", object: &r.Arguments},
	}
}

// readFields gives the node that an error is about.
func readFields(n *yaml.Node, fields []field) (bad *yaml.Node, _ error) {
	var keys []string
	for _, f := range fields {
		keys = append(keys, f.key)
	}
	if n.Kind != yaml.MappingNode {
		return n, errors.New("expected keys and values, of " + strings.Join(keys, ", "))
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		at := slices.Index(keys, key.Value)
		if at < 0 {
			return key, input.Unknown("key", key.Value, keys)
		}
		switch f := fields[at]; {
		case f.fields != nil:
			if bad, err := readFields(value, f.fields); err != nil {
				return bad, err
			}
		case f.object != nil:
			*f.object = json.RawMessage(toJSON(value))
		case value.Kind != yaml.ScalarNode || value.Value == "":
			return value, fmt.Errorf("%s takes text; put it in quotes", f.key)
		default:
			*f.text = value.Value
		}
	}
	return nil, nil
}

// jsonNumber leaves out 0912345678, which is a phone number, and no number in base 8.
var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// toJSON keeps each value as it was typed. The library would turn a date into a time, and round a long id.
func toJSON(n *yaml.Node) string {
	var items []string
	for i, child := range n.Content {
		if n.Kind == yaml.SequenceNode {
			items = append(items, toJSON(child))
		} else if i%2 == 0 {
			items = append(items, quote(child.Value)+":"+toJSON(n.Content[i+1]))
		}
	}
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.MappingNode:
		return "{" + strings.Join(items, ",") + "}"
	case n.Kind == yaml.SequenceNode:
		return "[" + strings.Join(items, ",") + "]"
	case tag == "!!null":
		return "null"
	case tag == "!!bool", tag != "!!str" && jsonNumber.MatchString(n.Value):
		return strings.ToLower(n.Value)
	}
	return quote(n.Value)
}

func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSpace(quoted.String())
}

// Lines writes a rule as an item of the list.
func Lines(rule model.Rule) (lines []string) {
	for _, line := range written(fieldsOf(&rule)) {
		if lines == nil {
			lines = append(lines, "- "+line)
		} else {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

// written has "key: value" for each field that is set. JSON is YAML too.
func written(fields []field) (pairs []string) {
	for _, f := range fields {
		switch inner := written(f.fields); {
		case inner != nil:
			pairs = append(pairs, f.key+": {"+strings.Join(inner, ", ")+"}")
		case f.object != nil && *f.object != nil:
			pairs = append(pairs, f.key+": "+string(*f.object))
		case f.text != nil && *f.text != "":
			pairs = append(pairs, f.key+": "+quote(*f.text))
		}
	}
	return pairs
}
