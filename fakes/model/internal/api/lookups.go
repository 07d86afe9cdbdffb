package api

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
)

// ProviderOf guesses whose SDK sent a request that is not a call to a model.
func ProviderOf(r *http.Request) Provider {
	switch {
	case r.Header.Get("Anthropic-Version") != "":
		return Anthropic{}
	case r.Header.Get("X-Goog-Api-Key") != "", strings.HasPrefix(r.URL.Path, "/v1beta/"):
		return Google{}
	}
	return OpenAI{}
}

// Lookup answers the routes that generate nothing:
// lists of models, counts of tokens, moderations and conversations.
// It returns "" for any other route.
func Lookup(r *http.Request, body []byte) string {
	const name = "fake-model"
	provider := ProviderOf(r)
	parent, last := path.Split(strings.TrimSuffix(r.URL.Path, "/"))
	switch {
	case last == "count_tokens":
		return fmt.Sprintf(`{"input_tokens":%d}`, CountTokens(len(body)))
	case strings.HasSuffix(last, ":countTokens"):
		return fmt.Sprintf(`{"totalTokens":%d}`, CountTokens(len(body)))
	case last == "input_tokens":
		return fmt.Sprintf(`{"object":"response.input_tokens","input_tokens":%d}`, CountTokens(len(body)))
	case last == "moderations":
		return moderation(body)
	case last == "conversations":
		return conversation("conv_" + rand.Text())
	case strings.HasSuffix(parent, "/conversations/"):
		return conversation(last)
	case r.Method != http.MethodGet:
		return ""
	case strings.HasSuffix(parent, "/models/"):
		return describeModel(provider, last)
	case last != "models":
		return ""
	case provider == Google{}:
		return `{"models":[` + describeModel(provider, name) + `]}`
	}
	return fmt.Sprintf(`{"object":"list","data":[%s],"has_more":false,"first_id":"%s","last_id":"%s"}`,
		describeModel(provider, name), name, name)
}

func describeModel(provider Provider, name string) string {
	switch provider {
	case Anthropic{}:
		return fmt.Sprintf(`{"type":"model","id":%[1]s,"display_name":%[1]s,"created_at":"2026-01-01T00:00:00Z"}`,
			quote(name))
	case Google{}:
		return fmt.Sprintf(`{"name":%s,"displayName":%s,"supportedGenerationMethods":["generateContent"]}`,
			quote("models/"+name), quote(name))
	}
	return fmt.Sprintf(`{"id":%s,"object":"model","created":1767225600,"owned_by":"fptload"}`, quote(name))
}

func conversation(id string) string {
	return `{"id":` + quote(id) + `,"object":"conversation","created_at":1767225600,"metadata":{}}`
}

// harms are the categories of OpenAI's moderation.
var harms = []string{
	"harassment", "harassment/threatening", "hate", "hate/threatening", "illicit", "illicit/violent", "self-harm",
	"self-harm/instructions", "self-harm/intent", "sexual", "sexual/minors", "violence", "violence/graphic",
}

// moderation finds no harm in any input.
func moderation(body []byte) string {
	var given struct {
		Input []string `json:"input"`
	}
	if json.Unmarshal(body, &given) != nil {
		given.Input = nil // one text, or the parts of one input
	}
	each := func(value string) string { return `{"` + strings.Join(harms, `":`+value+`,"`) + `":` + value + `}` }
	result := fmt.Sprintf(`{"flagged":false,"categories":%s,"category_scores":%s,"category_applied_input_types":%s}`,
		each("false"), each("0"), each(`["text"]`))
	results := slices.Repeat([]string{result}, min(max(len(given.Input), 1), maxInputs))
	return `{"id":"modr-fake","model":"fake-moderation","results":[` + strings.Join(results, ",") + `]}`
}
