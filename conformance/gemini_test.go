package conformance

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/genai"

	"fptload/fakes/model"
)

func gemini(t *testing.T, cfg model.Config) *genai.Models {
	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		APIKey:      "none",
		Backend:     genai.BackendGeminiAPI,
		HTTPOptions: genai.HTTPOptions{BaseURL: startModel(t, cfg)},
	})
	noError(t, err)
	return client.Models
}

// generate returns the text of an answer, and its last response.
func generate(
	t *testing.T, models *genai.Models, contents []*genai.Content, config *genai.GenerateContentConfig, streamed bool,
) (text string, last *genai.GenerateContentResponse) {
	t.Helper()
	if !streamed {
		whole, err := models.GenerateContent(t.Context(), "gemini-test", contents, config)
		noError(t, err)
		return whole.Candidates[0].Content.Parts[0].Text, whole
	}
	for chunk, err := range models.GenerateContentStream(t.Context(), "gemini-test", contents, config) {
		noError(t, err)
		text += chunk.Candidates[0].Content.Parts[0].Text
		last = chunk
	}
	return text, last
}

func TestGeminiGenerateContent(t *testing.T) {
	least := 3.0
	schema := &genai.Schema{Type: genai.TypeObject, Properties: map[string]*genai.Schema{
		"answer": {Type: genai.TypeString},
		"count":  {Type: genai.TypeInteger, Minimum: &least},
		"state":  {Type: genai.TypeString, Enum: []string{"open", "closed"}},
	}, Required: []string{"count", "state"}}
	streamedAndNot(t, func(t *testing.T, streamed bool) {
		models := gemini(t, callsTools)
		tool := &genai.Tool{FunctionDeclarations: []*genai.FunctionDeclaration{{Name: "find", Parameters: schema}}}
		config := &genai.GenerateContentConfig{Tools: []*genai.Tool{tool}}
		contents := genai.Text(question)
		_, first := generate(t, models, contents, config, streamed)
		call := first.FunctionCalls()[0]
		arguments, err := json.Marshal(call.Args)
		noError(t, err)
		same(t, "tool", call.Name, "find")
		wantOrder(t, string(arguments))

		result := genai.NewContentFromFunctionResponse("find", map[string]any{"found": true}, genai.RoleUser)
		text, last := generate(t, models, append(contents, first.Candidates[0].Content, result), config, streamed)
		wantAnswer(t, text)
		same(t, "finish reason", last.Candidates[0].FinishReason, genai.FinishReasonStop)
		same(t, "tokens", last.UsageMetadata.CandidatesTokenCount, answerTokens)

		for _, config := range []*genai.GenerateContentConfig{
			{ResponseMIMEType: "application/json", ResponseSchema: schema},
			{ResponseMIMEType: "application/json", ResponseJsonSchema: orderSchema},
		} {
			text, _ = generate(t, models, genai.Text(question), config, streamed)
			wantAnswer(t, wantOrder(t, text))
		}
	})
}

// The SDK always asks for events, so only its types read the other form of a stream.
func TestGeminiStreamsAJSONArray(t *testing.T) {
	url := startModel(t, model.Config{}) + "/v1beta/models/gemini-test:streamGenerateContent"
	body := `{"system_instruction":{"parts":{"text":"BADEKOLIMU"}},` +
		`"contents":{"parts":{"text":"` + model.NewTurnMarker() + `"}}}`
	response, err := http.Post(url, "application/json", strings.NewReader(body))
	noError(t, err)
	defer response.Body.Close()
	var chunks []genai.GenerateContentResponse
	noError(t, json.NewDecoder(response.Body).Decode(&chunks))
	var text strings.Builder
	for _, chunk := range chunks {
		text.WriteString(chunk.Text())
	}
	wantAnswer(t, text.String())
}

func TestGeminiEmbeddings(t *testing.T) {
	config := &genai.EmbedContentConfig{OutputDimensionality: genai.Ptr[int32](8)}
	got, err := gemini(t, model.Config{}).EmbedContent(t.Context(), "embedding-test", genai.Text(question), config)
	noError(t, err)
	same(t, "dimensions", len(got.Embeddings[0].Values), 8)
}

func TestGeminiErrors(t *testing.T) {
	for fault, status := range map[string]string{"error=503": "UNAVAILABLE", "rate-limit=7s": "RESOURCE_EXHAUSTED"} {
		_, err := gemini(t, faulty(fault)).GenerateContent(t.Context(), "gemini-test", genai.Text(question), nil)
		var refused genai.APIError
		if !errors.As(err, &refused) {
			t.Fatalf("got %v", err)
		}
		same(t, "status", refused.Status, status)
		if refused.Code == http.StatusTooManyRequests {
			same(t, "delay", refused.Details[0]["retryDelay"], "7s")
		}
	}
}
