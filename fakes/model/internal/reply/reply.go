// Package reply decides what the fake model says, whatever the API.
package reply

import (
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"fptload/fakes/model/internal/api"
	"fptload/fakes/model/internal/schema"
)

// markerEvery is the distance between an answer's markers, in words. It is short, so that a few
// words that leak into another user's answer can be traced.
const markerEvery = 8

// filler is Vietnamese, so that agents handle characters of several bytes. Each word has its space.
var filler = strings.SplitAfter(
	"tôi đã xem yêu cầu của bạn và đây là những thông tin cần thiết để bạn tiếp tục công việc ngay", " ")

// anyObject is the schema of an answer that must be JSON, of no given shape.
var anyObject = json.RawMessage(`{"type":"object","properties":{"answer":{"type":"string"}}}`)

// Style holds the settings that shape every reply.
type Style struct {
	// Tokens is the length of a text answer. A word is a token.
	Tokens int
	// Tools names the tools that the model may call. With none and a ToolShare, it may call any.
	Tools []string
	// ToolShare is how often such a tool is called, when the choice is the model's.
	ToolShare float64
	// Rules outrank all that. The first that fits a call is used.
	Rules []Compiled
	// OnlyTool, if set, takes the place of chance: the model calls that tool first, or none if it is empty.
	OnlyTool *string
}

// A Reply is text, or a call of one tool.
type Reply struct {
	Tool   string
	Tokens []string
	// Final is false for a tool call that the model chose to make before it answers.
	Final bool
	// Marker and EndMarker are empty if the reply has no markers.
	Marker, EndMarker string
	// Said is the Digest of the words from one marker to the other, or of the text of a rule.
	Said string
	// AtLimit says that the request's limit has cut the text.
	AtLimit bool
	// Rule is the place of the rule that was used, from 1.
	Rule    int
	Choices []schema.Choice
}

// Compose returns the reply to a request. id is the call's ten consonants; see Spell.
// Its error says that the request requires a tool, and that the user has allowed none.
func (s Style) Compose(r api.Request, c Context, id string, random *rand.Rand) (_ Reply, err error) {
	rule, place := s.ruleFor(r, c)
	tool := named(r.Tools, rule.Tool)
	if place == 0 && rule.Tool == "" {
		if tool, err = s.chooseTool(r, c, random); err != nil {
			return Reply{}, err
		}
	}
	reply := Reply{Tool: tool.Name, Rule: place, Final: tool.Name == "" || r.Choice.Required}
	wanted := schema.Wanted{Arguments: tool.Name != ""}
	if c.marked {
		reply.Marker = callPrefix + id
		reply.EndMarker = endPrefix + id
		wanted.Word = linkPrefix + id
	}
	limit := cmp.Or(max(r.MaxTokens, 0), math.MaxInt)
	words := reply.words(min(s.Tokens, limit), c.codeWords, random)
	text := strings.Join(words, "")
	if reply.Final {
		wanted.Text = text
	}

	switch {
	case rule.Text != "":
		reply.Tokens = split(strings.ReplaceAll(rule.Text, Placeholder, text))
		reply.AtLimit = len(reply.Tokens) > limit
	case tool.Name != "" || r.JSON || r.Label:
		value := reply.structured(r, tool, wanted, slices.Concat(rule.JSON, rule.Arguments))
		reply.Tokens = split(strings.ReplaceAll(value, Placeholder, text))
	default:
		reply.Tokens = words
		reply.AtLimit = s.Tokens > limit
	}
	reply.fit(limit, text)
	return reply, nil
}

// ruleFor is the rule for a call, and its place from 1. It is the zero rule if none fits.
func (s Style) ruleFor(r api.Request, c Context) (_ Rule, place int) {
	if s.OnlyTool != nil && !c.hasResult && !r.Choice.Required && named(offered(r), *s.OnlyTool).Name != "" {
		at := slices.IndexFunc(s.Rules, func(rule Compiled) bool { return rule.Tool == *s.OnlyTool && rule.fits(r, c) })
		if at < 0 { // a rule for other calls still knows good arguments
			at = slices.IndexFunc(s.Rules, func(rule Compiled) bool { return rule.Tool == *s.OnlyTool })
		}
		if at < 0 {
			return Rule{Tool: *s.OnlyTool}, 0
		}
		return s.Rules[at].Rule, at + 1
	}
	at := slices.IndexFunc(s.Rules, func(rule Compiled) bool { return rule.fits(r, c) })
	if at < 0 {
		return Rule{}, 0
	}
	return s.Rules[at].Rule, at + 1
}

// structured makes the arguments of a tool, or an answer that must fit a schema.
// Frameworks get a structured answer in either way.
func (r *Reply) structured(request api.Request, tool api.Tool, wanted schema.Wanted, fields json.RawMessage) string {
	shape := request.Schema
	if tool.Name != "" {
		shape = tool.Schema
	} else if shape == nil {
		shape = anyObject
	}
	value, choices := schema.Example(shape, wanted)
	if r.Final {
		r.Choices = choices
	}
	if request.Label {
		return strings.Trim(value, `"`)
	}
	return string(schema.Overlay(json.RawMessage(value), fields))
}

// fit keeps the reply within a limit of tokens, and keeps its markers only if it holds the words, text.
// What does not fit becomes part of the last token, since JSON must be whole and markers must survive.
func (r *Reply) fit(limit int, text string) {
	whole := strings.Join(r.Tokens, "")
	hasWords := strings.Contains(whole, text)
	if len(r.Tokens) > limit && r.AtLimit && !hasWords {
		r.Tokens = r.Tokens[:limit]
	} else if len(r.Tokens) > limit {
		r.Tokens = append(r.Tokens[:limit-1], strings.Join(r.Tokens[limit-1:], ""))
	}
	if hasWords {
		r.Said = Digest(text)
		return
	}
	r.Marker = ""
	r.EndMarker = ""
	if r.Rule > 0 && r.Tool == "" {
		r.Said = Digest(whole)
	}
}

// words returns a text of length words, or more if its markers and code words need more.
func (r Reply) words(length int, codeWords []string, random *rand.Rand) []string {
	words := make([]string, 0, length)
	marker := r.Marker + " "
	last := filler[len(filler)-1] + "."
	if r.Marker != "" {
		words = append(words, marker)
		last = r.EndMarker
	}
	for _, word := range codeWords {
		words = append(words, word+" ")
	}
	for len(words) < length-1 {
		if r.Marker != "" && len(words)%markerEvery == 0 {
			words = append(words, marker)
		} else {
			words = append(words, filler[random.IntN(len(filler)-1)])
		}
	}
	return append(words, last)
}

func split(value string) []string { return strings.SplitAfter(value, " ") }
