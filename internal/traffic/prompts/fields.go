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
	// timeFields say when a row was logged. They give the order of a thread's turns, and not the load.
	timeFields = []string{"timestamp", "createdat", "starttime"}
	// questionFields stand for "input" in a file that has no other way to say it.
	questionFields = []string{"question", "prompt", "query", "câu hỏi", "cau hoi"}
	promptFields   = slices.Concat(questionFields, []string{"input", "instruction", "context", "content"})
	knownFields    = slices.Concat(threadFields, timeFields, promptFields, []string{"at", "role"})

	// The roles are those of OpenAI, Anthropic and ShareGPT, and of exports from support desks.
	userRoles  = []string{"user", "human", "customer"}
	otherRoles = []string{
		"assistant", "gpt", "chatgpt", "bing", "bard", "bot", "ai", "model", "agent",
		"system", "developer", "tool", "function", "function_call", "observation",
	}

	nameSeparators = strings.NewReplacer("_", "", "-", "", " ", "")
)

// fieldsBySpelling finds a known field by its name without separators.
var fieldsBySpelling = func() map[string]string {
	fields := map[string]string{}
	for _, field := range knownFields {
		fields[nameSeparators.Replace(field)] = field
	}
	return fields
}()

func columnName(cell string) string { return norm.NFC.String(strings.ToLower(trim(cell))) }

// fieldOf is the known field that a column's name spells, such as "sessionid" for "Session ID", or "".
func (rd Reader) fieldOf(name string) string {
	const longest = 40
	if rd.Column != "" && name == columnName(rd.Column) {
		return "input"
	}
	if len(name) > longest {
		return ""
	}
	field := fieldsBySpelling[nameSeparators.Replace(name)]
	if rd.Column != "" && slices.Contains(promptFields, field) {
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
func (c cells) hasPrompt() bool { return c.promptField() != "" }

// first is the first of those fields that the row has, or "".
func (c cells) first(fields []string) string {
	if i := slices.IndexFunc(fields, c.has); i >= 0 {
		return fields[i]
	}
	return ""
}

// noPrompt is the error for a header or a record that lacks the user's words. kind is "column" or "field".
func (rd Reader) noPrompt(line int, kind string, names []string) *lineError {
	if rd.Column != "" {
		return errAt(line, "--prompt-column names no %s here: %.40q; found %s", kind, rd.Column, listed(names))
	}
	return errAt(line, `no "input" %s; found %s. Name the one that users say with --prompt-column`, kind, listed(names))
}

// promptField is the field that has the user's words, or "".
func (c cells) promptField() string {
	switch {
	case c.has("instruction"):
		return "instruction"
	case c.has("input"):
		return "input"
	case c.has("role") && c.has("content"):
		return "content"
	}
	return c.first(questionFields)
}

func (c cells) row(line int) row {
	r := row{line: line, field: c.promptField(), at: c["at"], timestamp: c[c.first(timeFields)]}
	r.input = c[r.field]
	if r.field == "instruction" { // Alpaca's material is in "input", and Dolly's in "context"
		r.input = paragraphs(c["instruction"], c["context"], c["input"])
	}
	// Two keyboards may spell one accented name with different code points.
	r.conversation = norm.NFC.String(c[c.first(threadFields)])
	if slices.Contains(otherRoles, strings.ToLower(c["role"])) {
		r.leftOut = notFromUser
	}
	return r
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// checkNames refuses a repeated column, two that may each hold the question, and a name that is close to
// "conversation". If we ignored "conversations", every turn would be played as a conversation of its own.
func (rd Reader) checkNames(line int, names []string) *lineError {
	seen := cells{}
	for _, name := range names {
		field := rd.fieldOf(name)
		if field != "" && seen.has(field) {
			return errAt(line, "%q is there twice; keep one", name)
		}
		seen[field] = ""
	}
	if at := slices.Index(questionFields, seen.promptField()); at >= 0 {
		if other := seen.first(questionFields[at+1:]); other != "" {
			return errAt(line, "both %q and %q may be what users say; name one with --prompt-column",
				questionFields[at], other)
		}
	}
	if slices.ContainsFunc(threadFields, seen.has) {
		return nil
	}
	const wanted = "conversation"
	for _, name := range names {
		if len(name) < 40 && rd.fieldOf(name) == "" && levenshtein.ComputeDistance(name, wanted) <= 3 {
			return errAt(line, "%q would be ignored; name it %q to group turns by it, or else remove it", name, wanted)
		}
	}
	return nil
}
