package schema

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// node holds the keywords that are obeyed. The numbers are json.Number because Gemini quotes some.
type node struct {
	Ref         string            `json:"$ref"`
	Defs        map[string]*node  `json:"$defs"`
	Definitions map[string]*node  `json:"definitions"`
	Type        json.RawMessage   `json:"type"`
	Const       json.RawMessage   `json:"const"`
	Enum        []json.RawMessage `json:"enum"`
	AnyOf       []*node           `json:"anyOf"`
	OneOf       []*node           `json:"oneOf"`
	AllOf       []*node           `json:"allOf"`
	Nullable    bool              `json:"nullable"`
	Default     json.RawMessage   `json:"default"`
	Examples    []json.RawMessage `json:"examples"`
	Example     json.RawMessage   `json:"example"`

	Properties map[string]*node `json:"properties"`
	Required   []string         `json:"required"`

	Items       items       `json:"items"`
	PrefixItems []*node     `json:"prefixItems"`
	MinItems    json.Number `json:"minItems"`
	MaxItems    json.Number `json:"maxItems"`

	Format    string      `json:"format"`
	Pattern   string      `json:"pattern"`
	MinLength json.Number `json:"minLength"`
	MaxLength json.Number `json:"maxLength"`

	Minimum          json.Number `json:"minimum"`
	Maximum          json.Number `json:"maximum"`
	ExclusiveMinimum json.Number `json:"exclusiveMinimum"`
	ExclusiveMaximum json.Number `json:"exclusiveMaximum"`
	MultipleOf       json.Number `json:"multipleOf"`

	// Google's SDK for Python spells these so.
	SnakeAnyOf     []*node     `json:"any_of"`
	SnakeMinItems  json.Number `json:"min_items"`
	SnakeMaxItems  json.Number `json:"max_items"`
	SnakeMinLength json.Number `json:"min_length"`
	SnakeMaxLength json.Number `json:"max_length"`
}

// items is the schema of every item, or a list with one for each item of a tuple, as Zod writes it.
type items struct {
	every *node
	tuple []*node
}

func (i *items) UnmarshalJSON(raw []byte) error {
	// A keyword of an unexpected form is skipped, and the others are still read.
	if raw[0] == '[' {
		_ = json.Unmarshal(raw, &i.tuple)
	} else {
		_ = json.Unmarshal(raw, &i.every)
	}
	return nil
}

// suggested is the schema's own default or first example, or "".
func (n *node) suggested() string {
	for _, value := range slices.Concat([]json.RawMessage{n.Default}, n.Examples, []json.RawMessage{n.Example}) {
		if len(value) > 0 && string(value) != "null" {
			return string(value)
		}
	}
	return ""
}

// resolve returns n with its $ref and its allOf merged in, and with one spelling of each keyword.
func (m *maker) resolve(n *node) *node {
	if n == nil {
		return new(node)
	}
	parts := n.AllOf
	if n.Ref != "" {
		parts = append(slices.Clone(parts), m.find(n.Ref))
	}
	merged := *n
	for _, part := range parts {
		m.made++
		if m.made > maxValues {
			break
		}
		next := *m.resolve(part)
		if len(merged.Properties) > 0 {
			properties := maps.Clone(merged.Properties)
			maps.Copy(properties, next.Properties)
			next.Properties = properties
		}
		next.Required = slices.Concat(merged.Required, next.Required)
		next.Default = firstOf(merged.Default, next.Default)
		merged = next
	}
	merged.AnyOf = slices.Concat(merged.AnyOf, merged.OneOf, merged.SnakeAnyOf)
	merged.OneOf, merged.SnakeAnyOf = nil, nil
	merged.MinItems = cmp.Or(merged.MinItems, merged.SnakeMinItems)
	merged.MaxItems = cmp.Or(merged.MaxItems, merged.SnakeMaxItems)
	merged.MinLength = cmp.Or(merged.MinLength, merged.SnakeMinLength)
	merged.MaxLength = cmp.Or(merged.MaxLength, merged.SnakeMaxLength)
	return &merged
}

// find follows a reference within the schema, such as "#/$defs/Order" or "#/properties/from".
func (m *maker) find(ref string) *node {
	n := m.root
	steps := strings.Split(ref, "/")[1:]
	for n != nil && len(steps) > 0 {
		if steps[0] == "items" || len(steps) == 1 {
			n = n.Items.every
			steps = steps[1:]
			continue
		}
		sections := map[string]map[string]*node{
			"$defs": n.Defs, "definitions": n.Definitions, "properties": n.Properties,
		}
		n = sections[steps[0]][steps[1]]
		steps = steps[2:]
	}
	return n
}

// kind returns the node's first type, but "null" only if there is no other.
func (n *node) kind() string {
	if n == nil {
		return ""
	}
	names := strings.FieldsFunc(strings.ToLower(string(n.Type)), func(r rune) bool { return r < 'a' || r > 'z' })
	for _, name := range names {
		if name != "null" || len(names) == 1 {
			return name
		}
	}
	switch {
	case n.Properties != nil:
		return "object"
	case n.Items.every != nil || n.Items.tuple != nil:
		return "array"
	}
	return ""
}

func (n *node) allowsNull() bool {
	isNull := func(option *node) bool { return option.kind() == "null" }
	return n.Nullable || strings.Contains(string(n.Type), "null") || slices.ContainsFunc(n.AnyOf, isNull)
}

// number returns the number in range that is nearest to 1+index. step is 1 for an integer, or 0.
func (n *node) number(step float64, index int) string {
	step = bound(n.MultipleOf, step)
	low := bound(cmp.Or(n.ExclusiveMinimum, n.Minimum), math.Inf(-1))
	high := bound(cmp.Or(n.ExclusiveMaximum, n.Maximum), math.Inf(1))
	margin := min((high-low)/2, 0.5)
	if step > 0 {
		margin = min(margin, step/2)
	}
	if n.ExclusiveMinimum != "" {
		low += margin
	}
	if n.ExclusiveMaximum != "" {
		high -= margin
	}
	x := min(max(float64(1+index), low), high)
	if step > 0 {
		x = math.Ceil(x/step) * step
		if x > high {
			x -= step
		}
	}
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return "0"
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func bound(given json.Number, otherwise float64) float64 {
	x, err := given.Float64()
	if err != nil {
		return otherwise
	}
	return x
}

func firstOf(own, referred json.RawMessage) json.RawMessage {
	if len(own) > 0 {
		return own
	}
	return referred
}
