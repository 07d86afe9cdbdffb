package api

import (
	"cmp"
	"encoding/json"
	"strings"
)

// content is a message's content at OpenAI and Anthropic: a string, one part, or a list of parts.
type content []part

type part struct {
	Type string `json:"type"`
	Text string `json:"text"`

	// These are of a tool_use.
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`

	// These are of a tool_result.
	ToolUseID string  `json:"tool_use_id"`
	Content   content `json:"content"`
}

func (c *content) UnmarshalJSON(raw []byte) error {
	switch raw[0] {
	case '"':
		*c = make(content, 1)
		return json.Unmarshal(raw, &(*c)[0].Text)
	case '{':
		*c = make(content, 1)
		return decode(raw, &(*c)[0])
	}
	return decode(raw, (*[]part)(c))
}

func (c content) text() string {
	var texts []string
	for _, p := range c {
		if p.Text != "" {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func roleOf(name string) Role {
	switch name {
	case "system", "developer":
		return System
	case "assistant", "model":
		return Assistant
	case "tool", "function":
		return ToolResult
	}
	return User
}

// toolChoice is tool_choice at OpenAI and Anthropic: a mode, or an object that may name a tool.
type toolChoice struct{ Choice }

func (c *toolChoice) UnmarshalJSON(raw []byte) error {
	var given struct {
		Type     string `json:"type"`
		Mode     string `json:"mode"`
		Name     string `json:"name"`
		Function named  `json:"function"`
	}
	var err error
	if raw[0] == '"' {
		err = json.Unmarshal(raw, &given.Mode)
	} else {
		err = decode(raw, &given)
	}
	mode := cmp.Or(given.Mode, given.Type)
	c.None = mode == "none"
	c.Required = mode == "required" || mode == "any"
	if name := cmp.Or(given.Name, given.Function.Name); name != "" {
		c.Required = true
		c.Only = []string{name}
	}
	return err
}

type named struct {
	Name string `json:"name"`
}

// function is a tool at OpenAI.
type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

func (f function) tool() Tool { return Tool{f.Name, f.Description, f.Parameters} }

// outputFormat asks for JSON at OpenAI and Anthropic. Chat completions nest the schema.
type outputFormat struct {
	Type   string          `json:"type"`
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
	Nested struct {
		Name   string          `json:"name"`
		Schema json.RawMessage `json:"schema"`
	} `json:"json_schema"`
}

func (f outputFormat) applyTo(r *Request) {
	if strings.HasPrefix(f.Type, "json") {
		r.JSON = true
		r.Schema = firstGiven(f.Schema, f.Nested.Schema)
		r.SchemaName = cmp.Or(f.Name, f.Nested.Name, titleOf(r.Schema))
	}
}

func titleOf(schema json.RawMessage) string {
	var root struct {
		Title string `json:"title"`
	}
	_ = json.Unmarshal(schema, &root) // a schema need not be there, nor have a title
	return root.Title
}

func firstGiven(schemas ...json.RawMessage) json.RawMessage {
	for _, schema := range schemas {
		if len(schema) > 0 && string(schema) != "null" {
			return schema
		}
	}
	return nil
}
