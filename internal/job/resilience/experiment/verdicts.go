package experiment

import (
	"regexp"
	"slices"
	"strings"

	"fptload/internal/base/input"
	"fptload/internal/wire/contract"
)

const good = "good"

// Verdicts is a set of verdicts, written as words joined by "and" and "or":
// good, an outcome, a code or a finding. "and" binds tighter.
type Verdicts [][]string

var (
	or  = regexp.MustCompile(`(?i)\s+or\s+`)
	and = regexp.MustCompile(`(?i)\s+and\s+`)
)

func verdictWords() []string {
	words := []string{
		good, string(contract.Success), string(contract.Interrupted), string(contract.AgentError),
		string(contract.Failed),
	}
	for _, code := range contract.Codes() {
		if code != contract.GeneratorError {
			words = append(words, string(code))
		}
	}
	for _, id := range contract.FindingIDs() {
		words = append(words, string(id))
	}
	return append(words, consoleCodes...)
}

// ParseVerdicts reads text such as "success and missing-terminal".
func ParseVerdicts(text string) (Verdicts, error) {
	var set Verdicts
	for _, alternative := range or.Split(text, -1) {
		var all []string
		for _, word := range and.Split(alternative, -1) {
			known, err := oneOf("verdict", word, verdictWords())
			if err != nil {
				return nil, err
			}
			all = append(all, known)
		}
		set = append(set, all)
	}
	return set, nil
}

// oneOf finds word among known, in any letter case.
func oneOf(what, word string, known []string) (string, error) {
	at := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, word) })
	if at < 0 {
		return "", input.Unknown(what, word, known)
	}
	return known[at], nil
}

// Holds reports whether v is in the set. A failed turn matches only if the set names
// its code or "failed". Naming one of its findings is not enough.
func (set Verdicts) Holds(v *contract.Verdict) bool {
	return slices.ContainsFunc(set, func(words []string) bool {
		named := v.Outcome != contract.Failed
		for _, word := range words {
			switch {
			case word == string(v.Outcome), word == string(v.Code):
				named = true
			case word == good && v.Good(), v.Has(contract.FindingID(word)):
			default:
				return false
			}
		}
		return named
	})
}

func (set Verdicts) String() string {
	alternatives := make([]string, len(set))
	for i, words := range set {
		alternatives[i] = strings.Join(words, " and ")
	}
	return strings.Join(alternatives, " or ")
}
