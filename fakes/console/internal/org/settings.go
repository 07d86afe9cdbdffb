// Package org is the organization that a fake console serves: its people,
// agents, models and budgets, and the five checks before a turn (T1).
package org

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"fptload/internal/base/input"
)

// General is the department of everyone who has no other.
const General = "General"

const format = 1

//go:embed default.yaml
var defaults string

// Settings is the settings file. A section that is left out keeps its default.
type Settings struct {
	Format           int          `yaml:"format"`
	DefaultAgent     string       `yaml:"defaultAgent"`
	OnlyDefaultAgent bool         `yaml:"onlyDefaultAgent"`
	Agents           []Agent      `yaml:"agents"`
	Models           []Model      `yaml:"models"`
	Departments      []Department `yaml:"departments"`
	Budgets          []Budget     `yaml:"budgets"`
	Users            []User       `yaml:"users"`
	// ServedTools are traced by the runtime's callback instead of the block stream (T7).
	ServedTools []string `yaml:"servedTools"`
	Titling     *Titling `yaml:"titling"`
}

// Agent is one published agent. All of them are reached at the console's one endpoint.
type Agent struct {
	Name        string   `yaml:"name"`
	ID          string   `yaml:"id"` // sent as agentId, if set
	Model       string   `yaml:"model"`
	Departments []string `yaml:"departments"` // who may see it; empty means everyone
}

// Model is a model of the gateway.
type Model struct {
	Name    string `yaml:"name"`
	Kind    string `yaml:"kind"` // empty means chat
	Retired bool   `yaml:"retired"`
}

// Department groups users under a budget.
type Department struct {
	Name          string   `yaml:"name"`
	Budget        string   `yaml:"budget"`
	BlockedModels []string `yaml:"blockedModels"`
}

// Budget caps the tokens of each department that uses it.
type Budget struct {
	Name   string `yaml:"name"`
	Tokens *int64 `yaml:"tokens"` // nil means no cap
}

// User is someone with a department or with admin rights.
type User struct {
	ID         string `yaml:"id"`
	Department string `yaml:"department"`
	Admin      bool   `yaml:"admin"`
}

// Titling is the stand-in for the background model that titles conversations (T3).
type Titling struct {
	Model string        `yaml:"model"` // empty means that there is none
	Delay time.Duration `yaml:"delay"`
	Fail  bool          `yaml:"fail"`
}

// Load reads a settings file, or gives the defaults for "".
func Load(path string) (*Settings, error) {
	if path == "" {
		return Parse("default.yaml", defaults)
	}
	text, err := input.ReadText(path, input.MaxYAMLBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads the text of a settings file that is called name in errors.
func Parse(name, text string) (*Settings, error) {
	if strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%s: the file is empty; leave --settings out for the defaults", name)
	}
	text = norm.NFC.String(text) // Vietnamese keyboards write one name in two ways
	var s, base Settings
	if err := input.YAML(name, text, format, &s); err != nil {
		return nil, err
	}
	if err := input.YAML("default.yaml", defaults, format, &base); err != nil {
		return nil, err
	}
	s.Agents = orDefault(s.Agents, base.Agents)
	s.Models = orDefault(s.Models, base.Models)
	s.Departments = orDefault(s.Departments, base.Departments)
	s.Budgets = withBuiltIn(s.Budgets, base.Budgets[0])
	s.Departments = withBuiltIn(s.Departments, base.Departments[0])
	s.DefaultAgent = cmp.Or(s.DefaultAgent, s.Agents[0].Name)
	s.Titling = cmp.Or(s.Titling, base.Titling)
	if err := s.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &s, nil
}

func orDefault[T named](given, fallback []T) []T {
	if len(given) == 0 {
		return fallback
	}
	return given
}

func withBuiltIn[T named](given []T, builtIn T) []T {
	if _, ok := find(given, builtIn.key()); ok {
		return given
	}
	return append(given, builtIn)
}

// check refuses a name that is missing, repeated or refers to nothing.
func (s *Settings) check() error {
	problems := []error{
		distinct("agent", s.Agents), distinct("model", s.Models), distinct("department", s.Departments),
		distinct("budget", s.Budgets), distinct("user", s.Users),
		known("defaultAgent", "agent", s.Agents, s.DefaultAgent),
	}
	for _, a := range s.Agents {
		problems = append(problems, known("agent "+a.Name, "model", s.Models, a.Model),
			known("agent "+a.Name, "department", s.Departments, a.Departments...))
	}
	for _, d := range s.Departments {
		problems = append(problems, known("department "+d.Name, "model", s.Models, d.BlockedModels...))
		if d.Budget != "" { // a department without a budget is valid, but its turns are refused (T1)
			problems = append(problems, known("department "+d.Name, "budget", s.Budgets, d.Budget))
		}
	}
	for _, u := range s.Users {
		problems = append(problems, known("user "+u.ID, "department", s.Departments, cmp.Or(u.Department, General)))
		if _, err := strconv.ParseUint(u.ID, 10, 63); err != nil {
			problems = append(problems, fmt.Errorf("user %.60q: an id is the 63-bit number that X-User-Id gives", u.ID))
		}
	}
	for _, b := range s.Budgets {
		if b.Tokens != nil && *b.Tokens < 0 {
			problems = append(problems, fmt.Errorf("budget %s: tokens is negative; leave it out for no cap", b.Name))
		}
	}
	return cmp.Or(problems...)
}

type named interface{ key() string }

func (a Agent) key() string      { return a.Name }
func (m Model) key() string      { return m.Name }
func (d Department) key() string { return d.Name }
func (b Budget) key() string     { return b.Name }
func (u User) key() string       { return u.ID }

func find[T named](all []T, key string) (item T, ok bool) {
	i := slices.IndexFunc(all, func(item T) bool { return item.key() == key })
	if i < 0 {
		return item, false
	}
	return all[i], true
}

func distinct[T named](what string, all []T) error {
	seen := map[string]bool{}
	for i, item := range all {
		if item.key() == "" {
			return fmt.Errorf("%s number %d has no name; give it a name, or a user an id", what, i+1)
		}
		if seen[item.key()] {
			return fmt.Errorf("the %s %q is listed twice", what, item.key())
		}
		seen[item.key()] = true
	}
	return nil
}

func known[T named](where, what string, all []T, keys ...string) error {
	for _, key := range keys {
		if _, ok := find(all, key); !ok {
			names := make([]string, len(all))
			for i, item := range all {
				names[i] = item.key()
			}
			return fmt.Errorf("%s: %w", where, input.Unknown(what, key, names))
		}
	}
	return nil
}
