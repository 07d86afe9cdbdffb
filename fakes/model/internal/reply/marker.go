package reply

import (
	"hash/fnv"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A marker is a prefix and ten consonants. It has only small letters, so that no escaping or
// template changes it, and no guardrail masks it as a phone number.
const (
	turnPrefix  = "fptq"
	callPrefix  = "fpta"
	endPrefix   = "fptz"
	linkPrefix  = "fptl"
	consonants  = "bcdfghjklmnpqrstvwxz"
	markerWidth = 10
	maxTurns    = 256
)

var (
	turnMarker = regexp.MustCompile(turnPrefix + "[" + consonants + "]{10}")
	callMarker = regexp.MustCompile("fpt[az][" + consonants + "]{10}")
	// anyOutput matches every word by which the output of a call can be known.
	anyOutput = regexp.MustCompile("fpt[azl][" + consonants + "]{10}")
)

// Spell returns n as the ten consonants of a marker.
func Spell(n uint64) string {
	var letters [markerWidth]byte
	for i := range letters {
		letters[i] = consonants[n%uint64(len(consonants))]
		n /= uint64(len(consonants))
	}
	return string(letters[:])
}

// TurnMarker returns the turn marker that n stands for.
func TurnMarker(n uint64) string { return turnPrefix + Spell(n) }

// TurnMarkers returns the turn markers in text. One that comes twice has its last place.
func TurnMarkers(text string) []string { return distinct(turnMarker.FindAllString(text, -1), -1) }

// CallMarkers returns the markers of calls in text, those of their ends included.
func CallMarkers(text string) []string { return distinct(callMarker.FindAllString(text, -1), -1) }

// distinct returns the last limit different words, in order. A negative limit is none.
// The words are copies, so that keeping them does not keep a whole request in memory.
func distinct(words []string, limit int) []string {
	var kept []string
	seen := map[string]bool{}
	for _, word := range slices.Backward(words) {
		if !seen[word] && len(kept) != limit {
			seen[word] = true
			kept = append(kept, strings.Clone(word))
		}
	}
	slices.Reverse(kept)
	return kept
}

// Digest stands for a text, whatever its spaces. It lets a reader of the log compare an answer letter for letter.
func Digest(text string) string {
	hash := fnv.New64a()
	for word := range strings.FieldsSeq(text) {
		hash.Write([]byte(word + " "))
	}
	return strconv.FormatUint(hash.Sum64(), 16)
}

// Marked cuts off what comes before the first marker of a call, and after the last.
func Marked(text string) string {
	found := callMarker.FindAllStringIndex(text, -1)
	if found == nil {
		return text
	}
	return text[found[0][0]:found[len(found)-1][1]]
}
