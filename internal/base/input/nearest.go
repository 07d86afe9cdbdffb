package input

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the name among known that word is most like, or "" if there are none.
func Nearest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), 100)])
	best, least := "", 0
	for _, name := range known {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(name)); best == "" || d < least {
			best = name
			least = d
		}
	}
	return best
}

// Unknown is the error for a misspelt name: `unknown fault "latncy"; did you mean "latency"?`.
func Unknown(what, word string, known []string) error {
	return fmt.Errorf("unknown %s %.100q; did you mean %q?", what, word, Nearest(word, known))
}
