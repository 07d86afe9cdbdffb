// Package chat is the fake agent's client of OpenAI's chat completions.
package chat

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// ErrCut means that an answer ended before the model had finished it.
var ErrCut = errors.New("the model's answer was cut")

// ErrEvent means that the model reported an error in the middle of its stream.
var ErrEvent = errors.New("the model sent an error event")

var errSilent = errors.New("the model was silent for too long")

// A Refusal is a response that is not a success.
type Refusal struct {
	Status     int
	RetryAfter time.Duration
}

func (r *Refusal) Error() string { return fmt.Sprintf("the model answered HTTP %d", r.Status) }

// Temporary says whether the same call may work later.
func (r *Refusal) Temporary() bool { return r.Status == http.StatusTooManyRequests || r.Status >= 500 }

// A Message is one item of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	// Calls are those of the assistant. CallID names the one that a tool's message answers.
	Calls  []Call `json:"tool_calls,omitempty"`
	CallID string `json:"tool_call_id,omitempty"`
}

// A Call is a call of a tool.
type Call struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// Ask is one request.
type Ask struct {
	Messages []Message       `json:"messages"`
	Tools    json.RawMessage `json:"tools,omitempty"`
	Format   json.RawMessage `json:"response_format,omitempty"`
	// Patience is how long the model may be silent.
	Patience time.Duration `json:"-"`
	// Split cuts the stream into lines.
	Split bufio.SplitFunc `json:"-"`
}

// Reply is what a call gave besides its text.
type Reply struct {
	Usage Usage
	// Call has no ID unless the model called a tool.
	Call Call
}

// Usage counts the tokens of a call.
type Usage struct {
	In  int `json:"prompt_tokens"`
	Out int `json:"completion_tokens"`
}

type request struct {
	Ask
	Model   string `json:"model"`
	Stream  bool   `json:"stream"`
	Options struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
}

type chunk struct {
	Choices []struct {
		Delta        Message `json:"delta"`
		FinishReason string  `json:"finish_reason"`
	} `json:"choices"`
	Usage Usage           `json:"usage"`
	Error json.RawMessage `json:"error"`
}

// A Client calls one model. It sends no key.
type Client struct {
	endpoint  string
	transport *http.Transport // used directly: no proxy, and no redirects
}

// New returns the client of a base URL. One with no path gets /v1.
func New(baseURL string) (*Client, error) {
	base, err := url.Parse(strings.TrimRight(baseURL, "/"))
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
		return nil, errors.New("the model is not a URL, such as http://127.0.0.1:9000")
	}
	if base.Path == "" {
		base.Path = "/v1"
	}
	transport := &http.Transport{MaxIdleConnsPerHost: 1000, IdleConnTimeout: 30 * time.Second}
	return &Client{base.JoinPath("chat/completions").String(), transport}, nil
}

// Close closes the idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Stream makes one call, and gives each piece of text to onText.
func (c *Client) Stream(ctx context.Context, ask Ask, onText func(string)) (reply Reply, _ error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(ask.Patience, func() { cancel(errSilent) })
	defer silence.Stop()

	response, err := c.post(ctx, ask)
	if err != nil {
		return reply, explain(ctx, errors.New("the model cannot be reached"))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		seconds, _ := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32) // 0 if absent
		return reply, &Refusal{response.StatusCode, time.Duration(seconds) * time.Second}
	}

	finished := false
	lines := bufio.NewScanner(response.Body)
	lines.Split(ask.Split)
	for lines.Scan() {
		silence.Reset(ask.Patience)
		var next chunk
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if !isData || json.Unmarshal(data, &next) != nil {
			continue // a blank line, a comment or [DONE]
		}
		if next.Error != nil {
			return reply, ErrEvent
		}
		if next.Usage != (Usage{}) {
			reply.Usage = next.Usage
		}
		for _, choice := range next.Choices {
			finished = finished || choice.FinishReason != ""
			for _, piece := range choice.Delta.Calls {
				if piece.ID != "" {
					reply.Call = piece
				} else {
					reply.Call.Function.Arguments += piece.Function.Arguments
				}
			}
			if choice.Delta.Content != "" {
				onText(choice.Delta.Content)
			}
		}
	}
	if !finished {
		return reply, explain(ctx, ErrCut)
	}
	return reply, nil
}

func (c *Client) post(ctx context.Context, ask Ask) (*http.Response, error) {
	wanted := request{Model: "fake-model", Ask: ask, Stream: true}
	wanted.Options.IncludeUsage = true
	body, err := json.Marshal(wanted)
	if err != nil {
		return nil, err
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	return c.transport.RoundTrip(r)
}

// explain returns why ctx ended, if it did, and otherwise err.
func explain(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}
