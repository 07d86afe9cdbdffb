package check

import (
	"math/rand/v2"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// A word is a random code word. A model can repeat it but cannot guess it, and
// with no digits it is not masked as a phone or card number.
type word string

const placeholder = "{word}"

func newWord() word {
	const consonants, vowels = "BDGHKLMNPRSTV", "AEIOU"
	var w []byte
	for range 5 {
		w = append(w, consonants[rand.IntN(len(consonants))], vowels[rand.IntN(len(vowels))])
	}
	return word(w)
}

func (w word) put(prompt string) string { return strings.ReplaceAll(prompt, placeholder, string(w)) }

// in looks past case, spacing and Markdown, which models add freely.
func (w word) in(text string) bool { return strings.Contains(letters(text), letters(string(w))) }

func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return -1
	}, norm.NFC.String(text))
}
