package reply

import (
	"slices"
	"strings"
	"unicode"

	"fptload/fakes/model/internal/api"
)

const (
	minCodeWord  = 6
	maxCodeWord  = 32
	maxCodeWords = 8
)

// Context is what the model notices in a conversation.
type Context struct {
	// Turns are the turn markers in the latest user input, and AllTurns those anywhere.
	Turns, AllTurns []string

	marked    bool // whether it holds a marker of a turn, or of an earlier answer
	codeWords []string
	called    []string // the tools called since the latest user input
	hasResult bool     // whether a tool's result follows the latest user input
}

// Read returns the context of a request, whose JSON is body. earlier is that of the answer which
// the request continues, if the provider keeps the conversation.
func Read(r api.Request, body []byte, earlier Context) Context {
	c := earlier
	c.called = slices.Clone(c.called)
	c.AllTurns = distinct(slices.Concat(c.AllTurns, TurnMarkers(string(body))), maxTurns)
	c.marked = c.marked || len(c.AllTurns) > 0 || callMarker.Match(body)
	words := slices.Clone(c.codeWords)
	answered := true
	for _, m := range r.Messages {
		words = appendCodeWords(words, m.Text)
		switch m.Role {
		case api.User:
			// A framework may add a message of its own after the user's, with no marker.
			turns := distinct(TurnMarkers(m.Text), maxTurns)
			if answered || len(turns) > 0 {
				c.Turns = turns
				c.called = nil
				c.hasResult = false
			}
			answered = false
		case api.Assistant:
			c.called = append(c.called, m.Calls...)
			answered = len(m.Calls) == 0
		case api.ToolResult:
			c.hasResult = true
			answered = false
		}
	}
	c.codeWords = distinct(words, maxCodeWords)
	return c
}

// Turn returns the marker of the turn that most likely made the call, or "".
func (c Context) Turn() string {
	for _, turns := range [][]string{c.Turns, c.AllTurns} {
		if len(turns) > 0 {
			return turns[len(turns)-1]
		}
	}
	return ""
}

// After returns the context once the model has called this tool, or none.
func (c Context) After(tool string) Context {
	if tool != "" {
		c.called = append(slices.Clone(c.called), tool)
	}
	return c
}

// appendCodeWords adds the words of text that are all capital letters, as those of `fptload check` are.
func appendCodeWords(words []string, text string) []string {
	notLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	notCapital := func(r rune) bool { return r < 'A' || r > 'Z' }
	for word := range strings.FieldsFuncSeq(text, notLetter) {
		if len(word) >= minCodeWord && len(word) <= maxCodeWord && !strings.ContainsFunc(word, notCapital) {
			words = append(words, word)
		}
	}
	return words
}
