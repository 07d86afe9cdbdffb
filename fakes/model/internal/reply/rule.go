package reply

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"golang.org/x/text/unicode/norm"

	"fptload/fakes/model/internal/api"
)

// Placeholder, in what a rule gives, stands for the words that the model would have said.
const Placeholder = "{answer}"

// A Rule says what the model answers to some calls. It gives Text, or JSON, or Tool and perhaps Arguments.
type Rule struct {
	When When   `json:"when,omitzero"`
	Text string `json:"text,omitempty"`
	// JSON and Arguments are objects, whose fields are laid over generated ones.
	JSON      json.RawMessage `json:"json,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// When picks calls. All that is given must match.
type When struct {
	// Schema is the name of the response's schema, and Model that of the model.
	Schema string `json:"schema,omitempty"`
	Model  string `json:"model,omitempty"`
	// System and Input are regular expressions, for the system prompt and the user's last message.
	System string `json:"system,omitempty"`
	Input  string `json:"input,omitempty"`
}

// Compiled is a rule that has been checked.
type Compiled struct {
	Rule
	system, input *regexp.Regexp
}

// Compile checks a rule.
func (r Rule) Compile() (c Compiled, err error) {
	given := slices.DeleteFunc([]string{r.Text, string(r.JSON), r.Tool}, func(s string) bool { return s == "" })
	object := slices.Concat(r.JSON, r.Arguments)
	switch {
	case len(given) != 1:
		return c, errors.New(`a rule gives one of "text", "json" and "tool"`)
	case r.Arguments != nil && r.Tool == "":
		return c, errors.New(`"arguments" belong to a "tool"`)
	case object != nil && json.Unmarshal(object, new(map[string]json.RawMessage)) != nil:
		return c, errors.New(`"json" and "arguments" take fields, such as {allowed: true}`)
	}
	c.Rule = r
	// Text is matched in composed form, so an accent matches however it was typed.
	if c.system, err = regexp.Compile(norm.NFC.String(r.When.System)); err != nil {
		return c, fmt.Errorf("system: %w", err)
	}
	if c.input, err = regexp.Compile(norm.NFC.String(r.When.Input)); err != nil {
		return c, fmt.Errorf("input: %w", err)
	}
	return c, nil
}

// fits reports whether the rule is for a request, and gives an answer that the request allows.
func (rule Compiled) fits(r api.Request, c Context) bool {
	switch when := rule.When; {
	case when.Schema != "" && when.Schema != r.SchemaName,
		when.Model != "" && when.Model != r.Model,
		when.System != "" && !rule.system.MatchString(norm.NFC.String(r.SystemPrompt())),
		when.Input != "" && !rule.input.MatchString(norm.NFC.String(r.Input())):
		return false
	case rule.Tool != "":
		return named(offered(r), rule.Tool).Name != "" && !slices.Contains(c.called, rule.Tool)
	case r.Choice.Required && len(r.Tools) > 0:
		return false
	}
	return rule.Text != "" || r.JSON
}
