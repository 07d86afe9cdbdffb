// Package reply decides what the fake model says, whatever the API.
package reply

import (
	"encoding/json"
	"math/rand/v2"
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
}

// A Reply is text, or a call of one tool.
type Reply struct {
	Tool   string
	Tokens []string
	// Final is false for a tool call that the model chose to make before it answers.
	Final bool
	// Marker and EndMarker are empty if the reply has no markers.
	Marker, EndMarker string
}

// Compose returns the reply to a request. id is the call's ten consonants; see Spell.
// Its error says that the request requires a tool, and that the user has allowed none.
func (s Style) Compose(r api.Request, c Context, id string, random *rand.Rand) (Reply, error) {
	tool, err := s.chooseTool(r, c, random)
	if err != nil {
		return Reply{}, err
	}
	calls := tool.Name != ""
	if calls && !r.Choice.Required {
		return Reply{Tool: tool.Name, Tokens: split(schema.Example(tool.Schema, ""))}, nil
	}

	reply := Reply{Tool: tool.Name, Final: true}
	if c.marked {
		reply.Marker = callPrefix + id
		reply.EndMarker = endPrefix + id
	}
	length := s.Tokens
	if r.MaxTokens > 0 {
		length = min(length, r.MaxTokens)
	}
	reply.Tokens = reply.words(length, c.codeWords, random)
	if !calls && !r.JSON {
		return reply, nil
	}

	// Frameworks get a structured answer by a response schema, or by forcing a call of a tool.
	shape := r.Schema
	if calls {
		shape = tool.Schema
	} else if shape == nil {
		shape = anyObject
	}
	value := schema.Example(shape, strings.Join(reply.Tokens, ""))
	reply.Tokens = split(value)
	if !strings.Contains(value, reply.EndMarker) {
		reply.Marker = ""
		reply.EndMarker = ""
	}
	return reply, nil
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
