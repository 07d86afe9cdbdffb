package record

import (
	"fmt"
	"slices"
	"strings"
)

// Status is what a check proved.
type Status int

// The statuses. The zero value is Unknown, so that nothing passes by omission.
const (
	Unknown Status = iota // tried, and nothing proven
	Pass
	Fail
	Skipped // needs something that the user did not give
)

var statusNames = []string{"unknown", "pass", "fail", "skipped"}

func (s Status) String() string { return statusNames[s] }

// MarshalText writes the status's name.
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a status's name.
func (s *Status) UnmarshalText(text []byte) error {
	i := slices.Index(statusNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown status %.40q", text)
	}
	*s = Status(i)
	return nil
}

// Check is one thing that a run set out to prove.
type Check struct {
	ID     string `json:"id"`
	Status Status `json:"status"`
	// Detail is the evidence; for a skipped check, how to give what it needs.
	Detail string `json:"detail,omitempty"`
	// Warning marks a pass whose Detail needs attention.
	Warning bool `json:"warning,omitempty"`
	// Rule is the id of the rule that the check tests, and RuleMeaning says it in words.
	Rule        string `json:"rule,omitempty"`
	RuleMeaning string `json:"ruleMeaning,omitempty"`
	Fix         string `json:"fix,omitempty"`
	// Command repeats the check.
	Command string `json:"command,omitempty"`
	// Section sorts the checks of a nightly run.
	Section Section `json:"section,omitempty"`
	// Headline marks the check that says most about a run that passed.
	Headline bool `json:"-"`
}

// Overall is the status of a whole: fail outranks unknown, which outranks pass,
// and a whole with nothing but skipped checks is unknown.
func Overall(checks []Check) Status {
	has := func(s Status) bool { return slices.ContainsFunc(checks, func(c Check) bool { return c.Status == s }) }
	switch {
	case has(Fail):
		return Fail
	case has(Unknown) || !has(Pass):
		return Unknown
	}
	return Pass
}

// RuleInWords is the rule's id with its meaning.
func (c Check) RuleInWords() string { return strings.TrimSuffix(c.Rule+": "+c.RuleMeaning, ": ") }

// Verdict is what a run proves. Only the package verdict makes one.
type Verdict struct {
	Result Status  `json:"result"`
	Checks []Check `json:"checks"`
}

// Passed is the check as a pass, with its evidence. A pass needs no fix.
func (c Check) Passed(evidence string) Check {
	c.Status = Pass
	c.Detail = evidence
	c.Fix = ""
	return c
}

// Failed is the check as a failure, with its evidence.
func (c Check) Failed(evidence string) Check {
	c.Status = Fail
	c.Detail = evidence
	return c
}

// Unproven is the check as unknown, with why, and what to do about it.
func (c Check) Unproven(why, fix string) Check {
	c.Status = Unknown
	c.Detail = why
	c.Fix = fix
	return c
}

// Named finds the check of an id. If there is none, it is unknown and has no ID.
func (v Verdict) Named(id string) Check {
	if at := slices.IndexFunc(v.Checks, func(c Check) bool { return c.ID == id }); at >= 0 {
		return v.Checks[at]
	}
	return Check{}
}

// CheckMaxTurns is the id of the check of a run that reached its limit of turns.
const CheckMaxTurns = "max-turns"
