package prompts

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
)

// This file says which columns of a table, or fields of a JSON record, make a prompt.

var (
	// threadFields are the usual names of the column that groups turns. The first that a file has
	// counts, so the narrower names come first: one session may hold several threads.
	threadFields = []string{
		"conversation", "conversationid", "convid", "threadid", "thread", "chatid",
		"dialogueid", "dialogid", "sessionid", "session",
	}
	knownFields = slices.Concat(threadFields, []string{"input", "at", "instruction", "context", "role", "content"})

	// The roles are those of OpenAI, Anthropic and ShareGPT, and of exports from support desks.
	userRoles  = []string{"user", "human", "customer"}
	otherRoles = []string{
		"assistant", "gpt", "chatgpt", "bing", "bard", "bot", "ai", "model", "agent",
		"system", "developer", "tool", "function", "function_call", "observation",
	}

	nameSeparators = strings.NewReplacer("_", "", "-", "", " ", "")
)

func columnName(cell string) string { return strings.ToLower(trim(cell)) }

// fieldOf is the known field that a column's name spells, such as "sessionid" for "Session ID", or "".
func fieldOf(name string) string {
	const longest = 40
	if len(name) > longest {
		return ""
	}
	field := nameSeparators.Replace(name)
	if !slices.Contains(knownFields, field) {
		return ""
	}
	return field
}

// cells holds the known fields that one row has.
type cells map[string]string

func (c cells) has(field string) bool {
	_, found := c[field]
	return found
}

// hasPrompt reports whether a row with these fields can say what the user typed.
func (c cells) hasPrompt() bool {
	return c.has("input") || c.has("instruction") || c.has("role") && c.has("content")
}

func (c cells) row(line int) row {
	r := row{line: line, input: c["input"], at: c["at"]}
	switch {
	case c.has("instruction"): // Alpaca's material is in "input", and Dolly's in "context"
		r.input = paragraphs(c["instruction"], c["context"], c["input"])
		r.field = "instruction"
	case !c.has("input"):
		r.input = c["content"]
		r.field = "content"
	}
	if i := slices.IndexFunc(threadFields, c.has); i >= 0 {
		// Two keyboards may spell one accented name with different code points.
		r.conversation = norm.NFC.String(c[threadFields[i]])
	}
	if slices.Contains(otherRoles, strings.ToLower(c["role"])) {
		r.leftOut = notFromUser
	}
	return r
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// checkNames refuses a repeated column, and a name that is close to "conversation". If we ignored
// "conversations", every turn would be played as a conversation of its own.
func checkNames(line int, names []string) *lineError {
	seen := cells{}
	for _, name := range names {
		field := fieldOf(name)
		if field != "" && seen.has(field) {
			return errAt(line, "%q is there twice; keep one", name)
		}
		seen[field] = ""
	}
	if slices.ContainsFunc(threadFields, seen.has) {
		return nil
	}
	const wanted = "conversation"
	for _, name := range names {
		if len(name) < 40 && levenshtein.ComputeDistance(name, wanted) <= 3 {
			return errAt(line, "%q would be ignored; name it %q to group turns by it, or else remove it", name, wanted)
		}
	}
	return nil
}
