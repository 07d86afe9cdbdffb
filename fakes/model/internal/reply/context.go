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
	// maxSources is how many of a request's latest markers of earlier calls are followed to their turns.
	maxSources = 16
)

// Context is what the model notices in a conversation.
type Context struct {
	// Turns are the turn markers in the latest user input, and AllTurns those anywhere.
	// Turns also has the turns of the calls whose output that input holds.
	Turns, AllTurns []string
	// From are the turns that went into the earlier calls whose output is anywhere, as into a summary.
	From []string
	// Kept is what the provider remembers, for a request that continues this one.
	Kept api.Kept

	marked    bool // whether it holds a marker of a turn, or of an earlier answer
	codeWords []string
	called    []string // the tools called since the latest user input
	hasResult bool     // whether a tool's result follows the latest user input
}

// Read returns the context of a request, whose JSON is body. earlier is that of the answer which
// the request continues, if the provider keeps the conversation. origin knows the earlier calls, by their ids.
func Read(r api.Request, body []byte, earlier Context, origin func(id string) (Origin, bool)) Context {
	c := earlier
	c.called = slices.Clone(c.called)
	all := string(body) + r.Input() // an input may have come as numbers
	c.AllTurns = distinct(slices.Concat(c.AllTurns, TurnMarkers(all)), maxTurns)
	c.From = distinct(slices.Concat(c.From, sources(all, origin).All), maxTurns)
	c.marked = c.marked || len(c.AllTurns) > 0 || anyOutput.MatchString(all)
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
			for _, call := range m.Calls {
				c.called = append(c.called, call.Name)
			}
			answered = len(m.Calls) == 0
		case api.ToolResult:
			c.hasResult = true
			answered = false
		}
	}
	c.Turns = distinct(slices.Concat(sources(r.Input(), origin).Turns, c.Turns), maxTurns)
	c.codeWords = distinct(words, maxCodeWords)
	return c
}

// An Origin is the turns behind a call's output: those that may have made the call, and all that went into it.
type Origin struct{ Turns, All []string }

// Origin is that of the reply to this context.
func (c Context) Origin() Origin {
	return Origin{distinct(c.Candidates(), maxSources), distinct(slices.Concat(c.From, c.AllTurns), maxSources)}
}

// sources joins the origins of the outputs that text holds.
func sources(text string, origin func(id string) (Origin, bool)) (joined Origin) {
	for _, marker := range distinct(anyOutput.FindAllString(text, -1), maxSources) {
		found, _ := origin(marker[len(linkPrefix):])
		joined.Turns = append(joined.Turns, found.Turns...)
		joined.All = append(joined.All, found.All...)
	}
	return joined
}

// Candidates are the markers of the turns that may have made the call, the likeliest last.
func (c Context) Candidates() []string {
	if len(c.Turns) > 0 {
		return c.Turns
	}
	return slices.Concat(c.From, c.AllTurns)
}

// After returns the context once the model has given this answer.
func (c Context) After(a *api.Answer) Context {
	c.Kept = api.Kept{Tokens: a.TokensIn + len(a.Tokens)}
	if a.Tool != "" {
		c.called = append(slices.Clone(c.called), a.Tool)
		c.Kept.Unanswered = []api.ToolCall{api.CallOf(a)}
	}
	return c
}

// Again returns the context in which the model has not yet called a tool, and the tool that it called last.
func (c Context) Again() (_ Context, tool string) {
	if c.hasResult && len(c.called) > 0 {
		tool = c.called[len(c.called)-1]
	}
	c.called = nil
	c.hasResult = false
	return c, tool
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
