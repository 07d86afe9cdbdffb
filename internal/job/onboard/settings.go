package onboard

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"fptload/fakes/model"
	"fptload/internal/base/plain"
)

// This file chooses the values to try, and turns them into rules. It does no I/O.

// A setting gives one field of one step's reply a value.
type setting struct {
	call  model.Exchange
	path  []string
	value string // as JSON
}

func (s setting) field() string { return s.call.Step + ": " + strings.Join(s.path, ".") }

// wordsOf names some settings, whatever their order.
func wordsOf(settings []setting) string {
	var words []string
	for _, s := range settings {
		words = append(words, s.field()+" = "+s.value)
	}
	slices.Sort(words)
	return plain.Line(strings.Join(words, ", "))
}

// These are the usual names of what lets a question through. They only put a guess first.
var (
	admits      = regexp.MustCompile(`(?i)safe|allow|scope|relevant|valid|topic|appropriate|support|related|pass`)
	negated     = regexp.MustCompile(`(?i)(^|_|is)(un|not|non|out|off|ir|dis|inv|ina)|bypass|password`)
	admitsValue = regexp.MustCompile(`(?i)^"(safe|allow|allowed|ok|pass|in.scope|on.topic|relevant|finish)"$`)
	yesValue    = regexp.MustCompile(`(?i)^(true|"yes")$`)
)

func (s setting) likely() bool {
	name := s.path[len(s.path)-1]
	return admitsValue.MatchString(s.value) ||
		yesValue.MatchString(s.value) && admits.MatchString(name) && !negated.MatchString(name)
}

// options are the values that the attempt has not set. The last call comes first, since the turn ended there,
// and in it the booleans, which are quick to try.
func (a *attempt) options() (all []setting) {
	seen := map[string]bool{}
	for _, s := range a.settings {
		seen[s.field()] = true
	}
	for _, call := range slices.Backward(a.exchanges) {
		choices := slices.Clone(call.Choices)
		slices.SortStableFunc(choices, func(a, b model.Choice) int { return len(a.Others) - len(b.Others) })
		for _, choice := range choices {
			field := setting{call: call, path: choice.Path}.field()
			for _, value := range slices.Backward(choice.Others) { // the way out of a router is often its last value
				if !seen[field] {
					all = append(all, setting{call, choice.Path, value})
				}
			}
			seen[field] = true
		}
	}
	return all
}

// withLikely adds every likely value of a call, or of all calls if id is 0.
func (a *attempt) withLikely(id uint64) []setting {
	settings := slices.Clone(a.settings)
	for _, option := range a.options() {
		taken := slices.ContainsFunc(settings, func(s setting) bool { return s.field() == option.field() })
		if option.likely() && !taken && (id == 0 || option.call.ID == id) {
			settings = append(settings, option)
		}
	}
	return settings
}

// neighbours are what to try next: all the likely values, and then each other value alone.
func (a *attempt) neighbours() [][]setting {
	all := [][]setting{a.withLikely(0)}
	for _, option := range a.options() {
		all = append(all, append(slices.Clone(a.settings), option))
	}
	return all
}

// rulesOf has one rule for each step that has settings.
func rulesOf(settings []setting, prompt string) (rules []model.Rule) {
	var calls []model.Exchange
	fields := map[string]json.RawMessage{}
	for _, s := range settings {
		if fields[s.call.Step] == nil {
			calls = append(calls, s.call)
		}
		value := json.RawMessage(s.value)
		for _, name := range slices.Backward(s.path) {
			value, _ = json.Marshal(map[string]json.RawMessage{name: value}) // the model has made the value
		}
		fields[s.call.Step] = model.Overlay(fields[s.call.Step], value)
	}
	for _, call := range calls {
		rules = append(rules, ruleFor(call, prompt, fields[call.Step]))
	}
	return rules
}

// ruleFor gives a call these fields. If the call asked for plain text, the rule has a place for that.
func ruleFor(call model.Exchange, prompt string, fields json.RawMessage) (rule model.Rule) {
	template, _, _ := strings.Cut(call.Input, prompt)
	switch {
	case call.Tool != "":
		// The agent may offer the tool in other calls too, where nothing forces it.
		rule = model.Rule{Tool: call.Tool, Arguments: fields}
	case call.JSON:
		rule.JSON = fields
	default:
		rule.Text = "WHAT YOUR AGENT EXPECTS"
	}
	switch {
	case call.Schema != "":
		rule.When.Schema = call.Schema
	case call.System != "":
		rule.When.System = startOf(call.System)
	default:
		rule.When.Input = startOf(template)
	}
	return rule
}

// steadyStart ends before a digit or a marker, which may change from call to call.
var steadyStart = regexp.MustCompile(`^(?:[^\s\d…]+ ){0,7}[^\s\d…]*`)

// startOf is a regular expression for the first words of a prompt.
func startOf(prompt string) string {
	words, _, _ := strings.Cut(steadyStart.FindString(strings.TrimSpace(prompt)), "fpt")
	return regexp.QuoteMeta(strings.TrimSpace(words))
}
