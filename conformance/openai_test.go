package conformance

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"

	"fptload/fakes/model"
)

func openAI(t *testing.T, cfg model.Config) *openai.Client {
	client := openai.NewClient(
		option.WithBaseURL(startModel(t, cfg)+"/v1"), option.WithAPIKey("none"), option.WithMaxRetries(0))
	return &client
}

func chatQuestion() openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{
		Model:    "gpt-4o",
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(question)},
	}
}

func complete(t *testing.T, c *openai.Client, p openai.ChatCompletionNewParams, streamed bool) *openai.ChatCompletion {
	t.Helper()
	if !streamed {
		whole, err := c.Chat.Completions.New(t.Context(), p)
		noError(t, err)
		return whole
	}
	p.StreamOptions.IncludeUsage = openai.Bool(true)
	stream := c.Chat.Completions.NewStreaming(t.Context(), p)
	var joined openai.ChatCompletionAccumulator
	for stream.Next() {
		same(t, "the chunk fits", joined.AddChunk(stream.Current()), true)
	}
	noError(t, stream.Err())
	return &joined.ChatCompletion
}

func TestOpenAIChat(t *testing.T) {
	streamedAndNot(t, func(t *testing.T, streamed bool) {
		client := openAI(t, callsTools)
		params := chatQuestion()
		params.Tools = []openai.ChatCompletionToolUnionParam{
			openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{Name: "find", Parameters: orderSchema}),
		}
		first := complete(t, client, params, streamed).Choices[0]
		call := first.Message.ToolCalls[0]
		same(t, "finish reason", first.FinishReason, "tool_calls")
		same(t, "tool", call.Function.Name, "find")
		wantOrder(t, call.Function.Arguments)

		params.Messages = append(params.Messages, first.Message.ToParam(), openai.ToolMessage("found", call.ID))
		second := complete(t, client, params, streamed)
		wantAnswer(t, second.Choices[0].Message.Content)
		same(t, "finish reason", second.Choices[0].FinishReason, "stop")
		same(t, "tokens", second.Usage.TotalTokens-second.Usage.PromptTokens, answerTokens)

		params = chatQuestion()
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "order", Schema: orderSchema},
		}
		wantAnswer(t, wantOrder(t, complete(t, client, params, streamed).Choices[0].Message.Content))
	})
}

func respond(t *testing.T, c *openai.Client, p responses.ResponseNewParams, streamed bool) *responses.Response {
	t.Helper()
	if !streamed {
		whole, err := c.Responses.New(t.Context(), p)
		noError(t, err)
		return whole
	}
	stream := c.Responses.NewStreaming(t.Context(), p)
	var last responses.ResponseStreamEventUnion
	deltas := ""
	for n := int64(0); stream.Next(); n++ {
		last = stream.Current()
		same(t, "sequence number", last.SequenceNumber, n)
		same(t, "the SDK knows "+last.Type, last.AsAny() != nil, true)
		deltas += last.Delta
	}
	noError(t, stream.Err())
	same(t, "last event", last.Type, "response.completed")
	done := last.AsResponseCompleted().Response
	same(t, "the deltas", deltas, done.OutputText()+done.Output[0].AsFunctionCall().Arguments)
	return &done
}

func TestOpenAIResponses(t *testing.T) {
	streamedAndNot(t, func(t *testing.T, streamed bool) {
		client := openAI(t, callsTools)
		asked := responses.ResponseNewParams{Model: "gpt-4o"}
		asked.Input.OfString = openai.String(question)
		params := asked
		params.Tools = []responses.ToolUnionParam{responses.ToolParamOfFunction("find", orderSchema, true)}
		first := respond(t, client, params, streamed)
		call := first.Output[0].AsFunctionCall()
		same(t, "tool", call.Name, "find")
		wantOrder(t, call.Arguments)

		// Only the model now has the question.
		params.PreviousResponseID = openai.String(first.ID)
		result := responses.ResponseInputItemParamOfFunctionCallOutput("found")
		result.OfFunctionCallOutput.CallID = openai.String(call.CallID)
		params.Input = responses.ResponseNewParamsInputUnion{OfInputItemList: responses.ResponseInputParam{result}}
		second := respond(t, client, params, streamed)
		wantAnswer(t, second.OutputText())
		same(t, "tokens", second.Usage.OutputTokens, answerTokens)

		asked.Text.Format = responses.ResponseFormatTextConfigParamOfJSONSchema("order", orderSchema)
		wantAnswer(t, wantOrder(t, respond(t, client, asked, streamed).OutputText()))
	})
}

func TestOpenAIEmbeddingsAndModels(t *testing.T) {
	client := openAI(t, model.Config{})
	vectors, err := client.Embeddings.New(t.Context(), openai.EmbeddingNewParams{
		Model:      "text-embedding-3-small",
		Input:      openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: []string{"a", "b", "a"}},
		Dimensions: openai.Int(8),
	})
	noError(t, err)
	first := vectors.Data[0].Embedding
	var squares float64
	for _, x := range first {
		squares += x * x
	}
	same(t, "dimensions", len(first), 8)
	same(t, "the length is 1", math.Abs(squares-1) < 1e-5, true)
	same(t, "a and b are equal", slices.Equal(first, vectors.Data[1].Embedding), false)
	same(t, "a and a are equal", slices.Equal(first, vectors.Data[2].Embedding), true)

	list, err := client.Models.List(t.Context())
	noError(t, err)
	same(t, "model", list.Data[0].ID, "fake-model")
}

func TestOpenAIErrors(t *testing.T) {
	refusal := func(client *openai.Client) *openai.Error {
		_, err := client.Chat.Completions.New(t.Context(), chatQuestion())
		var refused *openai.Error
		if !errors.As(err, &refused) {
			t.Fatalf("got %v", err)
		}
		return refused
	}
	same(t, "type", refusal(openAI(t, faulty("error=500"))).Type, "server_error")

	client := openAI(t, model.Config{RPM: 1})
	complete(t, client, chatQuestion(), false)
	limited := refusal(client)
	same(t, "status", limited.StatusCode, 429)
	same(t, "code", limited.Code, "rate_limit_exceeded")
	same(t, "remaining", limited.Response.Header.Get("x-ratelimit-remaining-requests"), "0")

	stream := openAI(t, faulty("reset")).Chat.Completions.NewStreaming(t.Context(), chatQuestion())
	for stream.Next() {
		same(t, "finish reason", stream.Current().Choices[0].FinishReason, "")
	}
	same(t, "a reset is an error", stream.Err() != nil, true)
}
