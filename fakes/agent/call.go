package agent

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"fptload/fakes/agent/internal/model"
	"fptload/fakes/internal/pace"
)

const (
	maxRequestBytes = 4 << 20
	maxIDBytes      = 256
	heartbeat       = 5 * time.Second // the contract asks for one every 15 s (L3); a busy machine needs margin
)

// A call is one request and the settings that it is served with. The settings start as those
// of a correct agent. Behaviors change them, so the serving code never checks for a behavior.
type call struct {
	agent  *Agent
	http   *http.Request
	req    request
	input  string // without the behaviors that it asks for
	random *rand.Rand
	edits  []func(script) script

	agreed   []credential
	accepts  func(credential, http.Header) bool
	denial   int // the status for a missing or wrong agreed header
	health   http.HandlerFunc
	refusal  int    // the status sent in place of a stream, or 0
	thread   string // the key under which context is kept
	rerun    bool   // execute a finished run again instead of replaying it
	onCancel func()

	pool          *model.Pool
	queueFirst    bool // wait for a worker before sending anything
	leaksWorker   bool // keep the worker if the caller hangs up
	ignoresCancel bool
	modelUse      modelUse
	stepUse       stepUse
	// history gives the earlier inputs that the model gets, from those that are stored.
	history func(stored []string) []string
	header  http.Header
	wire    wire
	reply   reply
}

func (a *Agent) newCall(r *http.Request) *call {
	return &call{
		agent: a, http: r,
		agreed: a.agreed, accepts: credential.matches, denial: http.StatusUnauthorized,
		health: healthBody("ok", "1"), pool: a.pool, onCancel: func() {},
		wire: wire{heartbeat: heartbeat, opens: true}, modelUse: soundModelUse, stepUse: soundStepUse,
		history: func(stored []string) []string { return stored },
		header: http.Header{
			"Content-Type":      {"text/event-stream; charset=utf-8"},
			"Cache-Control":     {"no-cache"},
			"X-Accel-Buffering": {"no"},
		},
	}
}

// admit applies the behaviors that come before authentication, and then authenticates.
// If that fails, it answers the request and returns false.
func (a *Agent) admit(w http.ResponseWriter, r *http.Request, random *rand.Rand) (*call, bool) {
	c := a.newCall(r)
	c.random = random
	c.adopt(a.behaviors, beforeAuth)
	return c, c.authorize(w)
}

func (c *call) authorize(w http.ResponseWriter) bool {
	ok := true
	for _, cred := range c.agreed {
		// E4: no early exit, so the time taken does not tell which header was wrong.
		ok = c.accepts(cred, c.http.Header) && ok
	}
	if !ok {
		c.agent.stats.unauthorized.Add(1)
		refuse(w, c.denial, "an agreed header is missing or wrong")
	}
	return ok
}

// A credential is an agreed header. Comparing digests hides the value's length too.
type credential struct {
	name   string
	digest [sha256.Size]byte
}

func credentials(agreed http.Header) []credential {
	var all []credential
	for _, name := range slices.Sorted(maps.Keys(agreed)) {
		all = append(all, credential{name, digest(agreed[name])})
	}
	return all
}

func digest(values []string) [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.Join(values, ", ")))
}

func (c credential) matches(h http.Header) bool {
	got := digest(h.Values(c.name))
	return subtle.ConstantTimeCompare(got[:], c.digest[:]) == 1
}

// request is the body of POST /runs (Q1).
type request struct {
	ProtocolVersion string       `json:"protocolVersion"`
	RunID           string       `json:"runId"`
	ThreadID        string       `json:"threadId"`
	AgentID         string       `json:"agentId"`
	WorkspaceID     string       `json:"workspaceId"`
	UserID          string       `json:"userId"`
	Input           *string      `json:"input"`
	Attachments     []attachment `json:"attachments"`
	Resume          *resume      `json:"resume"`
	History         []struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	} `json:"history"`
}

type resume struct {
	Decision     string          `json:"decision"`
	Message      string          `json:"message"`
	Answers      json.RawMessage `json:"answers"`
	EditedAction json.RawMessage `json:"editedAction"`
}

func parseRequest(body []byte) (request, error) {
	var req request
	if err := json.Unmarshal(body, &req); err != nil {
		return req, fmt.Errorf("the body is not a run request: %w", err)
	}
	if req.ProtocolVersion != "1" {
		return req, errors.New(`protocolVersion must be "1"`)
	}
	if req.Input == nil {
		return req, errors.New("input is missing; it may be empty, but is never left out")
	}
	for _, id := range [][2]string{
		{"runId", req.RunID}, {"threadId", req.ThreadID}, {"agentId", req.AgentID}, {"workspaceId", req.WorkspaceID},
	} {
		if id[1] == "" || len(id[1]) > maxIDBytes {
			return req, fmt.Errorf("%s must be a string of 1 to %d bytes", id[0], maxIDBytes)
		}
	}
	return req, nil
}

// read takes in the run request and applies the behaviors of this turn.
func (c *call) read(w http.ResponseWriter) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, c.http.Body, maxRequestBytes))
	if err != nil {
		return fmt.Errorf("reading the body, which may hold %d MiB: %w", maxRequestBytes>>20, err)
	}
	c.req, err = parseRequest(body)
	if err != nil {
		return err
	}
	asked, input, err := requested(c.http.Header, *c.req.Input)
	if err != nil {
		return err
	}
	c.thread = c.req.ThreadID
	c.input = input
	c.reply = newReply(input, c.req.Resume)
	c.adopt(append(slices.Clone(c.agent.behaviors), asked...), inTurn)
	return nil
}

func (a *Agent) serveHealth(w http.ResponseWriter, r *http.Request) {
	// A different seed, so that health checks do not change the random draws of turns.
	random := pace.Random(^a.seed, uint64(a.stats.healthChecks.Add(1)))
	if c, ok := a.admit(w, r, random); ok {
		c.health(w, r)
	}
}

func healthBody(status, protocol string) http.HandlerFunc {
	return fixedBody("application/json",
		`{"status":"`+status+`","protocolVersions":["`+protocol+`"],"name":"`+Name+`","version":"1"}`)
}

func fixedBody(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body+"\n")
	}
}

func refuse(w http.ResponseWriter, status int, why string) {
	if status/100 == 3 {
		w.Header().Set("Location", "/moved")
	}
	writeJSON(w, status, map[string]string{"error": why})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, encode(body)+"\n")
}

// encode is for this package's own types, none of which can fail to marshal.
func encode[T any](v T) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Name is what the agent calls itself at /health.
const Name = "fptload fake agent"
