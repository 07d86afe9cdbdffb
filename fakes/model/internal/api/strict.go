package api

import (
	"fmt"
	"net/http"
	"slices"
)

// This file refuses what OpenAI and Anthropic both refuse, with HTTP 400.

// refusals are an API's messages. Frameworks recognise a refusal by a phrase in it, so each keeps that phrase.
type refusals struct {
	// noResult and noCall take the id of a call. tooLong takes the request's tokens, and then the window.
	noResult, noCall, tooLong string
	// param is the field that holds the conversation.
	param string
	// anyOrder lets a result come after other messages.
	anyOrder bool
}

// maxChoices is the most answers that OpenAI gives to one request.
const maxChoices = 128

// Kept is what a provider remembers of the conversation that a request continues.
type Kept struct {
	Tokens int
	// Unanswered are the calls of tools that still lack a result.
	Unanswered []ToolCall
}

// Refuse says why a provider would not answer r. The zero Failure says that it would.
func (a *API) Refuse(r Request, kept Kept, window int) Failure {
	words := a.refusals
	refusal := Failure{Status: http.StatusBadRequest, Param: words.param}
	noResult, noCall := unpaired(r.Messages, kept.Unanswered, words.anyOrder)
	switch tokens := kept.Tokens + r.Tokens(); {
	case tokens > window:
		refusal.Code = "context_length_exceeded"
		refusal.Message = fmt.Sprintf(words.tooLong, tokens, window)
	case r.choices > maxChoices:
		refusal.Param = "n"
		refusal.Message = fmt.Sprintf("at most %d answers can be asked for", maxChoices)
	case noResult != nil && !r.Partial:
		refusal.Message = fmt.Sprintf(words.noResult, *noResult)
	case noCall != nil && !r.Partial:
		refusal.Message = fmt.Sprintf(words.noCall, *noCall)
	default:
		return Failure{}
	}
	return refusal
}

// unpaired finds the id of the first call with no result, or of the first result with no call.
func unpaired(messages []Message, earlier []ToolCall, anyOrder bool) (noResult, noCall *string) {
	open := slices.Clone(earlier)
	for _, m := range messages {
		if m.Role == User && len(open) > 0 && !anyOrder {
			break
		}
		open = append(open, m.Calls...)
		for _, id := range m.Results {
			at := slices.IndexFunc(open, func(call ToolCall) bool { return call.ID == id })
			if at < 0 {
				return nil, &id
			}
			open = slices.Delete(open, at, at+1)
		}
	}
	if len(open) > 0 {
		return &open[0].ID, nil
	}
	return nil, nil
}

// notServed is the error of a feature that the fake model lacks. An answer that ignored it would mislead the agent.
func notServed(feature string) error { return fmt.Errorf("the fake model does not serve %s", feature) }
