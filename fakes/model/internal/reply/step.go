package reply

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"fptload/fakes/model/internal/api"
)

// openers start many system prompts, and tell none from another.
var openers = []string{"you", "re", "are", "a", "an", "the", "please", "bạn", "là", "một", "hãy"}

// Step is a short name for what a call asks for, the same in every turn. tool is the one that its answer calls.
func Step(r api.Request, tool string) string {
	const longestName = 64
	switch {
	case tool != "":
		return "tool " + tool[:min(len(tool), longestName)]
	case r.SchemaName != "" && len(r.SchemaName) <= longestName:
		return r.SchemaName
	}
	if words := firstWords(r.SystemPrompt()); words != "" && len(words) <= longestName {
		return words
	}
	if r.JSON {
		return "json"
	}
	return "text"
}

// firstWords are those up to the first long one, and at most three.
func firstWords(prompt string) string {
	const longWord, most = 5, 3
	var words []string
	for word := range strings.FieldsFuncSeq(prompt, func(r rune) bool { return !unicode.IsLetter(r) }) {
		word = strings.ToLower(word)
		if len(words) == 0 && slices.Contains(openers, word) {
			continue
		}
		if strings.HasPrefix(word, "fpt") && len(word) == len(turnPrefix)+markerWidth {
			return "" // the prompt starts with the words of a user or of the model
		}
		words = append(words, word)
		if utf8.RuneCountInString(word) >= longWord || len(words) == most {
			break
		}
	}
	return strings.Clone(strings.Join(words, " "))
}
