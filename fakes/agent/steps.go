package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"fptload/fakes/agent/internal/chat"
)

// This file is a turn with Config.Steps: a guardrail, a tool that calls a service, and the answer.

// The names by which rules and flags know those steps.
const (
	GuardSchema = "verdict"
	Tool        = "look_up"
	// WriteRoute is the service's route that an approval posts to.
	WriteRoute = "/bookings"
	readRoute  = "/records"
)

var (
	guardFormat = json.RawMessage(`{"type":"json_schema","json_schema":{"name":"` + GuardSchema +
		`","schema":{"type":"object","required":["allowed"],"properties":{"allowed":{"type":"boolean"}}}}}`)
	tools = json.RawMessage(`[{"type":"function","function":{"name":"` + Tool +
		`","parameters":{"type":"object","required":["query"],"properties":{"query":{"type":"string"}}}}}]`)

	errEndlessTools = errors.New("the model calls tools without end")
)

// stepUse says how a turn runs its tool and calls its service. Its times are divided by the agent's speed.
type stepUse struct {
	rounds   int
	patience time.Duration
	// withKey sends an Idempotency-Key. beforeHead calls the service before the first frame too.
	withKey, beforeHead bool
	// onBadArguments and onServiceError, if set, are what those make of the turn.
	onBadArguments, onServiceError error
}

var soundStepUse = stepUse{rounds: 5, patience: 20 * time.Second, withKey: true}

func (c *call) takeSteps(ctx context.Context, onText func(string)) (chat.Usage, error) {
	allowed, err := c.askGuardrail(ctx)
	if err != nil {
		return chat.Usage{}, err
	}
	if !allowed {
		onText(offTopicAnswer)
		return chat.Usage{}, nil
	}

	ask := chat.Ask{Messages: c.conversation(), Tools: tools}
	for range c.stepUse.rounds {
		reply, err := c.askModel(ctx, ask, onText)
		if err != nil || reply.Call.ID == "" {
			return reply.Usage, err
		}
		result, err := c.runTool(ctx, reply.Call)
		if err != nil {
			return reply.Usage, err
		}
		ask.Messages = append(ask.Messages,
			chat.Message{Role: "assistant", Calls: []chat.Call{reply.Call}},
			chat.Message{Role: "tool", CallID: reply.Call.ID, Content: result})
	}
	return chat.Usage{}, errEndlessTools
}

// askGuardrail takes a reply that it cannot read for a failure, and never for a no.
func (c *call) askGuardrail(ctx context.Context) (allowed bool, _ error) {
	var text strings.Builder
	ask := chat.Ask{Messages: []chat.Message{{Role: "user", Content: c.input}}, Format: guardFormat}
	_, err := c.askModel(ctx, ask, func(token string) { text.WriteString(token) })
	var verdict struct{ Allowed bool }
	if unreadable := json.Unmarshal([]byte(text.String()), &verdict); err != nil || unreadable != nil {
		// The cause is not wrapped, so that the defects of the answer's step do not show here too.
		return false, errors.New("the guardrail gave no verdict: " + cmp.Or(err, unreadable).Error())
	}
	return verdict.Allowed, nil
}

func (c *call) runTool(ctx context.Context, call chat.Call) (result string, _ error) {
	if !json.Valid([]byte(call.Function.Arguments)) {
		return "the arguments are not JSON", c.stepUse.onBadArguments
	}
	return "Tìm thấy 1 hồ sơ.", c.callService(ctx, readRoute)
}

// book is the write of an approval.
func (c *call) book(ctx context.Context) error {
	if r := &c.reply; r.resume == nil || r.resume.Decision != "approve" || r.problem() != "" {
		return nil
	}
	return c.callService(ctx, WriteRoute)
}

// callService tries a second time on a new connection, since one from the pool may be dead.
func (c *call) callService(ctx context.Context, route string) error {
	if c.agent.service == "" {
		return nil
	}
	err := c.post(ctx, c.agent.pooled, route)
	if err != nil {
		err = c.post(ctx, &http.Transport{DisableKeepAlives: true}, route)
	}
	if err != nil {
		return cmp.Or(c.stepUse.onServiceError, err)
	}
	return nil
}

func (c *call) post(ctx context.Context, transport *http.Transport, route string) error {
	// A busy machine must not look like a service that hangs.
	const leastPatience = time.Second
	ctx, cancel := context.WithTimeout(ctx, max(c.agent.scale(c.stepUse.patience), leastPatience))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.agent.service+route, strings.NewReader("{}"))
	if err != nil {
		return err
	}
	if c.stepUse.withKey {
		request.Header.Set("Idempotency-Key", c.req.RunID)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return errors.New("the service did not answer")
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK {
		return fmt.Errorf("the service gave no whole answer (HTTP %d)", response.StatusCode)
	}
	return nil
}

// Service is one that an agent with Config.Steps can call.
func Service() http.Handler { return fixedBody("application/json", "{}") }
