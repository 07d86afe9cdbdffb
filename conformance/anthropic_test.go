package conformance

import (
	"errors"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"fptload/fakes/model"
)

func claude(t *testing.T, cfg model.Config) *anthropic.Client {
	client := anthropic.NewClient(
		option.WithBaseURL(startModel(t, cfg)), option.WithAPIKey("none"), option.WithMaxRetries(0))
	return &client
}

func claudeQuestion() anthropic.MessageNewParams {
	return anthropic.MessageNewParams{
		Model:     "claude-test",
		MaxTokens: 1024,
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(question))},
	}
}

func message(t *testing.T, c *anthropic.Client, p anthropic.MessageNewParams, streamed bool) *anthropic.Message {
	t.Helper()
	if !streamed {
		whole, err := c.Messages.New(t.Context(), p)
		noError(t, err)
		return whole
	}
	stream := c.Messages.NewStreaming(t.Context(), p)
	var joined anthropic.Message
	for stream.Next() {
		noError(t, joined.Accumulate(stream.Current()))
	}
	noError(t, stream.Err())
	return &joined
}

func TestAnthropicMessages(t *testing.T) {
	streamedAndNot(t, func(t *testing.T, streamed bool) {
		client := claude(t, callsTools)
		params := claudeQuestion()
		schema := anthropic.ToolInputSchemaParam{
			Properties: orderSchema["properties"], Required: []string{"count", "state"},
		}
		params.Tools = []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{Name: "find", InputSchema: schema}}}
		first := message(t, client, params, streamed)
		call := first.Content[0]
		same(t, "stop reason", first.StopReason, anthropic.StopReasonToolUse)
		same(t, "tool", call.Name, "find")
		wantOrder(t, string(call.Input))

		result := anthropic.NewUserMessage(anthropic.NewToolResultBlock(call.ID, "found", false))
		params.Messages = append(params.Messages, first.ToParam(), result)
		second := message(t, client, params, streamed)
		wantAnswer(t, second.Content[0].Text)
		same(t, "stop reason", second.StopReason, anthropic.StopReasonEndTurn)
		same(t, "tokens", second.Usage.OutputTokens, answerTokens)

		params.ToolChoice = anthropic.ToolChoiceParamOfTool("find")
		wantAnswer(t, wantOrder(t, string(message(t, client, params, streamed).Content[0].Input)))

		params = claudeQuestion()
		params.OutputConfig.Format = anthropic.JSONOutputFormatParam{Schema: orderSchema}
		wantAnswer(t, wantOrder(t, message(t, client, params, streamed).Content[0].Text))

		empty := message(t, claude(t, faulty("empty")), claudeQuestion(), streamed)
		same(t, "blocks of an empty answer", len(empty.Content), 0)
	})
}

func TestAnthropicCountsTokens(t *testing.T) {
	params := anthropic.MessageCountTokensParams{Model: "claude-test", Messages: claudeQuestion().Messages}
	count, err := claude(t, model.Config{}).Messages.CountTokens(t.Context(), params)
	noError(t, err)
	same(t, "there are tokens", count.InputTokens > 0, true)
}

func TestAnthropicErrors(t *testing.T) {
	refusal := func(client *anthropic.Client) *anthropic.Error {
		_, err := client.Messages.New(t.Context(), claudeQuestion())
		var refused *anthropic.Error
		if !errors.As(err, &refused) {
			t.Fatalf("got %v", err)
		}
		return refused
	}
	overloaded := refusal(claude(t, faulty("error=529")))
	same(t, "overloaded", strings.Contains(overloaded.RawJSON(), `"overloaded_error"`), true)

	client := claude(t, model.Config{RPM: 1})
	message(t, client, claudeQuestion(), false)
	limited := refusal(client)
	same(t, "status", limited.StatusCode, 429)
	same(t, "rate limited", strings.Contains(limited.RawJSON(), `"rate_limit_error"`), true)
	same(t, "remaining", limited.Response.Header.Get("anthropic-ratelimit-requests-remaining"), "0")
}
