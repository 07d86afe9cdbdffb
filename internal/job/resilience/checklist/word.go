package checklist

import (
	"math/rand/v2"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A word is a random code word. A model can repeat it, but cannot guess it. It has no digits, so
// that a guardrail does not mask it as a phone number or a card number.
type word string

const placeholder = "{word}"

func newWord() word {
	const consonants, vowels = "BDGHKLMNPRSTV", "AEIOU"
	var w []byte
	for range 5 {
		w = append(w, consonants[rand.IntN(len(consonants))])
		w = append(w, vowels[rand.IntN(len(vowels))])
	}
	return word(w)
}

// fill puts the word into a prompt, in place of {word}.
func (w word) fill(prompt string) string {
	return strings.ReplaceAll(prompt, placeholder, string(w))
}

// in reports whether text contains the word. It ignores case, spacing and Markdown, because models
// often change those.
func (w word) in(text string) bool { return strings.Contains(letters(text), letters(string(w))) }

// letters returns only the letters and digits of text, in upper case.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return -1
	}, norm.NFC.String(text))
}
