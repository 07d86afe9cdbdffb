package model

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"fptload/fakes/model/internal/api"
	"fptload/fakes/model/internal/reply"
)

// This file has what steers the model's answers, and what shows how to steer them.

const (
	// keptExchanges are enough for the calls of a few turns. Each keeps excerptBytes of its texts.
	keptExchanges = 64
	excerptBytes  = 300
	// maxSteeredTurns is how many turns can have a tool of their own at once.
	maxSteeredTurns = 10_000
)

func (m *Model) setRules(rules []Rule) error {
	compiled := make([]reply.Compiled, len(rules))
	for i, rule := range rules {
		var err error
		if compiled[i], err = rule.Compile(); err != nil {
			return fmt.Errorf("rule %d: %w", i+1, err)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.style.Rules = compiled
	m.rulesUsed = make([]int64, len(rules))
	return nil
}

func (m *Model) getRules(*http.Request) (Rules, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	rules := Rules{List: []Rule{}, Used: slices.Clone(m.rulesUsed)}
	for _, rule := range m.style.Rules {
		rules.List = append(rules.List, rule.Rule)
	}
	return rules, nil
}

func (m *Model) putRules(r *http.Request) (Rules, error) {
	wanted, err := readBody[Rules](r, `{"rules": [{"when": {"system": "safe"}, "text": "yes"}]}`)
	if err != nil {
		return Rules{}, err
	}
	return wanted, m.setRules(wanted.List)
}

func (m *Model) postTurn(r *http.Request) (TurnTool, error) {
	wanted, err := readBody[TurnTool](r, `{"turn": "MARKER", "tool": "search"}`)
	if err == nil {
		m.turnTools.Add(wanted.Turn, wanted.Tool)
	}
	return wanted, err
}

// styleFor is the style of a call that one of these turns made, the likeliest last.
func (m *Model) styleFor(turns []string) reply.Style {
	m.mu.Lock()
	style := m.style
	m.mu.Unlock()
	for _, turn := range turns {
		if tool, steered := m.turnTools.Get(turn); steered {
			style.OnlyTool = &tool
		}
	}
	return style
}

// remember counts the rule of a reply, and keeps the start of the exchange.
func (m *Model) remember(call Call, r api.Request, said reply.Reply) {
	exchange := Exchange{
		ID: call.ID, Step: call.Step, Schema: excerpt(r.SchemaName), JSON: r.JSON,
		System: excerpt(r.SystemPrompt()), Input: excerpt(r.Input()),
		Tool: said.Tool, Reply: excerpt(strings.Join(said.Tokens, "")), Choices: said.Choices,
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recent = append(m.recent[max(len(m.recent)-keptExchanges+1, 0):], exchange)
	if said.Rule > 0 && said.Rule <= len(m.rulesUsed) { // the rules may have been replaced meanwhile
		m.rulesUsed[said.Rule-1]++
	}
}

// excerpt is a copy that ends between words, so that it keeps no request in memory, and no half of a secret.
func excerpt(text string) string {
	if len(text) > excerptBytes {
		text = text[:strings.LastIndexByte(text[:excerptBytes], ' ')+1] + "…"
	}
	return strings.Clone(text)
}

func (m *Model) getRecent(*http.Request) ([]Exchange, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return append([]Exchange{}, m.recent...), nil
}
