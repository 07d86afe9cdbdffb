package org

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"
)

const fixture = "testdata/format1.yaml"

func nothingSpent(string) (int64, error) { return 0, nil }

func TestFormat1(t *testing.T) {
	s, err := Load(fixture)
	if err != nil {
		t.Fatal(err)
	}
	grant, err := s.Admit(Request{User: "7", Agent: "payroll"}, nothingSpent)
	if err != nil || grant.Department != "Nhân sự" || grant.Agent.ID != "9007199254740993" || grant.Model != "large" {
		t.Errorf("%+v, %v", grant, err)
	}
	want := (Titling{Model: "titler", Delay: 2 * time.Second})
	if *s.Titling != want || *s.Budgets[0].Tokens != 1_000_000 {
		t.Errorf("%+v", s)
	}
}

func TestAccentsMatchHoweverTheyWereTyped(t *testing.T) {
	const composed, decomposed = "Tr\u1ee3", "Tro\u031b\u0323"
	s, err := Parse("s.yaml", "agents: [{name: "+decomposed+", model: fake-chat}]\ndefaultAgent: "+composed)
	if err != nil {
		t.Fatal(err)
	}
	if grant, err := s.Admit(Request{Agent: decomposed}, nothingSpent); err != nil || grant.Agent.Name != composed {
		t.Errorf("%+v, %v", grant, err)
	}
}

func TestABadFileIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"\n":                                    "the file is empty",
		"budgets: [{name: b, tokens: 1.000}]":   "s.yaml:1: tokens: 1.000 can be read in more than one way",
		"agents: [{name: a, id: 010}]":          "id: 010 can be read",
		"servedTools: !a":                       "tags",
		"titling: {delay: 2}":                   "such as 2s",
		"format: 2\nnew: key":                   "format 2",
		"models: [{name: a}]\nagnets: []":       `s.yaml:2: unknown key "agnets"`,
		"defaultAgent: asistant":                `did you mean "assistant"`,
		"agents: [{name: a, model: fake-chta}]": `agent a: unknown model "fake-chta"`,
		"users: [{id: 1}, {id: 1}]":             `the user "1" is listed twice`,
		"users: [{admin: true}]":                "user number 1",
		"users: [{id: lan}]":                    "63-bit number",
		"budgets: [{name: b, tokens: -1}]":      "negative",
		"titling: {model: m, delay: soon}":      `a duration with its unit, such as 2s, found "soon"`,
	} {
		if _, err := Parse("s.yaml", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", text, want, err)
		}
	}
}

// Settings that are accepted admit each of their users, or refuse them with a reason.
func FuzzParse(f *testing.F) {
	sample, err := os.ReadFile(fixture)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(sample))
	f.Add(defaults)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse("s.yaml", text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "s.yaml") {
				t.Fatalf("the file is not named: %v", err)
			}
			return
		}
		for _, user := range append(s.Users, User{}) {
			grant, err := s.Admit(Request{User: user.ID}, nothingSpent)
			if _, refused := errors.AsType[*Refusal](err); !refused && (grant.Department == "" || grant.Model == "") {
				t.Fatalf("%+v, %v", grant, err)
			}
		}
	})
}
