// Package api translates between each provider's HTTP API and the fake model's own terms.
// It decides nothing about what is said, or when. Each API has a file.
package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"fptload/fakes/model/internal/quota"
)

// An API is one provider's way to ask a model.
type API struct {
	Name     string
	Provider Provider
	// Read parses a request. It ignores what it does not know.
	Read func(target *url.URL, body []byte) (Request, error)
	// Whole returns the body of an answer that is not streamed.
	Whole func(*Answer) string
	// A streamed answer is Open, then Token for each of its tokens, then Close.
	Open  func(*Answer) string
	Token func(a *Answer, i int) string
	Close func(*Answer) string
	// Fail returns the error event that ends a stream before its i-th token.
	Fail func(a *Answer, i int) string

	refusals refusals
}

// Generates is false for embeddings, whose answers have no tokens.
func (a *API) Generates() bool { return a.Token != nil }

// A Provider holds what all the APIs of one company share.
type Provider interface {
	// Error returns the body of an error response.
	Error(Failure) string
	// Header returns the headers of any response to the call with this id.
	Header(id string, state quota.State) http.Header
}

// A Failure is why a call is refused.
type Failure struct {
	Status  int
	Message string
	// Code and Param are OpenAI's names for the cause, and for the field that has it.
	Code, Param string
	// RetryAfter and OfTokens are for a 429. OfTokens is false for the quota of requests.
	RetryAfter time.Duration
	OfTokens   bool
}

// Find returns the API that serves a path, or nil. It reads only the end of the path, because
// base URLs come with and without a version, and Azure and Vertex AI put more before it.
func Find(path string) *API {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return Chat
	case strings.HasSuffix(path, "/responses"):
		return Responses
	case strings.HasSuffix(path, "/embeddings"):
		return Embeddings
	case strings.HasSuffix(path, "/messages"):
		return Messages
	case strings.HasSuffix(path, ":generateContent"), strings.HasSuffix(path, ":streamGenerateContent"):
		return Generate
	case strings.HasSuffix(path, ":embedContent"), strings.HasSuffix(path, ":batchEmbedContents"):
		return EmbedContent
	}
	return nil
}

// A Request is a call, whatever its API.
type Request struct {
	Format
	Messages []Message
	Tools    []Tool
	Choice   Choice
	// JSON says that the answer must be JSON. Schema, if given, says of what shape.
	JSON   bool
	Schema json.RawMessage
	// SchemaName is the name that the request gives its schema, or else the schema's title.
	SchemaName string
	// Label says that the answer is one value of the schema's enum, with no quotes.
	Label bool
	// MaxTokens is 0 for no limit.
	MaxTokens int
	// Continues is the id of an earlier answer, whose conversation the provider has kept.
	Continues string
	// Conversation is the id of a conversation that the provider keeps, and adds this call to.
	Conversation string
	// Partial says that the request refers to messages that it does not hold.
	Partial bool
}

// Tokens estimates the size of a request from its text. Images and files count for nothing.
func (r Request) Tokens() int {
	const bytesAroundMessage = 16
	size := len(r.Schema)
	for _, m := range r.Messages {
		size += len(m.Text) + bytesAroundMessage
	}
	for _, tool := range r.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return CountTokens(size)
}

// SystemPrompt joins the messages of the system.
func (r Request) SystemPrompt() string {
	var texts []string
	for _, m := range r.Messages {
		if m.Role == System && m.Text != "" {
			texts = append(texts, m.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Input is the user's last message.
func (r Request) Input() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == User {
			return m.Text
		}
	}
	return ""
}

// add adds a message. Some APIs put the results of tools in a message of the user: those become one of their own.
func (r *Request) add(m Message, results Message) {
	if len(results.Results) > 0 {
		results.Role = ToolResult
		r.Messages = append(r.Messages, results)
	}
	if len(results.Results) == 0 || strings.TrimSpace(m.Text) != "" {
		r.Messages = append(r.Messages, m)
	}
}

// Format is the part of a request that says how to encode the answer.
type Format struct {
	Model  string
	Stream bool

	choices    int  // how many answers to give, if more than one
	logprobs   bool // chat: give the probability of each token
	usageChunk bool // chat: end the stream with a chunk of usage
	jsonArray  bool // Gemini: stream a JSON array, not events
	vectors    vectorFormat
}

// ContentType is the media type of a successful response.
func (f Format) ContentType() string {
	if f.Stream && !f.jsonArray {
		return "text/event-stream; charset=utf-8"
	}
	return "application/json"
}

// A Role says who wrote a message.
type Role int

// The roles. ToolResult is a tool's output, whichever role the API gives it.
const (
	System Role = iota
	User
	Assistant
	ToolResult
)

// A Message is one item of the conversation.
type Message struct {
	Role Role
	Text string
	// Calls are those of an assistant's message. Results has the ids of the calls that a ToolResult answers.
	Calls   []ToolCall
	Results []string
}

// A ToolCall is a call of a tool in the conversation. Gemini's have their name as their ID.
type ToolCall struct{ ID, Name string }

// A Tool is a function that the model may call.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Choice is the caller's rule for calling tools. The zero Choice leaves it to the model.
type Choice struct {
	None     bool
	Required bool
	// Only, if given, names the tools to choose from.
	Only []string
}

// An Answer is what the model says: text, or a call of one tool.
type Answer struct {
	Format
	ID      string
	Created int64
	// Tool is the tool that is called. Tokens are then the pieces of its arguments.
	Tool     string
	Tokens   []string
	TokensIn int
	// AtLimit says that the request's limit of tokens has cut the text.
	AtLimit bool
}

// eachChoice joins the JSON of each answer that the request asked for. They are all the same.
func (a *Answer) eachChoice(choice func(index int) string) string {
	all := make([]string, max(a.choices, 1))
	for i := range all {
		all[i] = choice(i)
	}
	return strings.Join(all, ",")
}

// overloaded is what a provider reports in a stream that it cannot finish.
var overloaded = Failure{Status: http.StatusServiceUnavailable, Message: "The fake model is overloaded on purpose."}

func (a *Answer) text() string { return strings.Join(a.Tokens, "") }

// CountTokens estimates the tokens in so many bytes of a request.
func CountTokens(bytes int) int { return (bytes + 3) / 4 }

// decode parses a request. It skips a field of an unexpected type, because gateways and
// frameworks add their own.
func decode[T any](body []byte, into *T) error {
	err := json.Unmarshal(body, into)
	if _, mismatch := errors.AsType[*json.UnmarshalTypeError](err); mismatch {
		return nil
	}
	return err
}

// quote returns text as a JSON string.
func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always marshals
	return string(quoted)
}

func data(line string) string { return "data: " + line + "\n\n" }

// event returns a named server-sent event, whose data has the name as its type, and then fields.
func event(name, fields string) string {
	if fields != "" {
		fields = "," + fields
	}
	return "event: " + name + "\n" + data(`{"type":"`+name+`"`+fields+`}`)
}
