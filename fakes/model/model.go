// Package model is a fake language model, for an agent to call in place of a real one. It speaks
// the APIs of OpenAI, Anthropic and Gemini, at a real model's pace, and fails on request.
//
//	m, err := model.New(model.Config{Faults: []string{"error=503,share=10%"}})
//	...
//	srv := httptest.NewServer(m)
//	defer srv.Close()
//	defer m.Close()
//
// It shares no code with fptload's reader and judge, so that one bug cannot hide in both.
// docs/reference/fake-model.md describes its routes and faults.
package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"fptload/fakes/internal/pace"
	"fptload/fakes/model/internal/api"
	"fptload/fakes/model/internal/fault"
	"fptload/fakes/model/internal/quota"
	"fptload/fakes/model/internal/reply"
	"fptload/fakes/model/internal/schema"
	"fptload/internal/base/spec"
)

const (
	maxRequestBytes = 32 << 20
	maxTokens       = 100_000
	// maxConversations is how many answers of the Responses API a later request can continue.
	maxConversations = 50_000
	// maxOrigins is how many answers can be followed back to their turn.
	maxOrigins = 50_000

	// DefaultContextWindow and DefaultPrefillRate are those of a usual model.
	DefaultContextWindow = 128_000
	DefaultPrefillRate   = 20_000
	// MaxSpeed is the highest speed, at which every answer comes at once.
	MaxSpeed = 1e6
)

// Config describes a model. The zero Config is a healthy model whose answers take about 2.8 s.
type Config struct {
	// FirstToken is the time before a call's first token: "800ms", "500ms..2s", "exp:800ms" or
	// "lognormal:800ms" (the default).
	FirstToken string
	// TokenRate is a call's tokens a second, in the same forms. The default is "50".
	TokenRate string
	// Tokens is the length of a text answer. 0 means 100.
	Tokens int
	// Tools names the tools that the model may call. The agent really runs them.
	Tools []string
	// ToolShare is how often the model calls one of Tools before it answers, or with none named, the
	// first tool that is offered. The default is "100%" with Tools, and otherwise "0%".
	ToolShare string
	// Rules say what to answer to some calls. The first that fits a call is used.
	Rules []Rule
	// ContextWindow is the most tokens of a request, and PrefillRate how many are read in a second.
	// 0 means the default.
	ContextWindow, PrefillRate int
	// Dimensions is the size of an embedding whose request gives none. 0 means that of the provider.
	Dimensions int
	// RPM and TPM are the quotas of requests and tokens a minute. 0 is no quota.
	RPM, TPM int
	// Faults are active from the start. Each is NAME[=VALUE][,SETTING=VALUE]…; see [Faults].
	Faults []string
	// Upstream, if given, is the base URL of a real model, which then gives the answers.
	Upstream string

	// Seed fixes the draws of times and words, and which calls a share hits.
	Seed uint64
	// Speed divides the model's own times and the quotas' minute. 0 means 1.
	Speed float64
	// Token is the bearer token of the control routes. With none, they answer only on loopback.
	Token string
}

// Model serves the providers' routes under any base path, and its own under /control/.
type Model struct {
	seed                            uint64
	firstID                         uint64 // random, so that no marker of an earlier process passes for one of this
	pace                            pace.Pace
	window, prefillRate, dimensions int
	upstream                        *upstream // nil if the model answers by itself
	control                         http.Handler

	calls         atomic.Uint64
	conversations *lru.Cache[string, reply.Context]
	origins       *lru.Cache[string, reply.Origin] // by the id of a call
	turnTools     *lru.Cache[string, string]       // by the marker of a turn
	playing       sync.WaitGroup                   // the calls that were admitted before Close

	mu        sync.Mutex
	style     reply.Style
	rulesUsed []int64
	recent    []Exchange
	speed     float64
	slowdown  float64
	faultsOff bool
	quota     quota.Quota
	faults    []*fault.Active
	lastFault int
	log       callLog
	closed    bool
}

// New checks cfg and returns the model, which the caller must close.
func New(cfg Config) (*Model, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	firstToken := cmp.Or(cfg.FirstToken, "lognormal:800ms")
	timing, err := pace.Parse("first token", firstToken, cmp.Or(cfg.TokenRate, "50"))
	if err != nil {
		return nil, err
	}
	usualShare := "0%"
	if len(cfg.Tools) > 0 {
		usualShare = "100%"
	}
	toolShare, err := spec.ParseShare(cmp.Or(cfg.ToolShare, usualShare))
	if err != nil {
		return nil, fmt.Errorf("tool share %q: %w", cfg.ToolShare, err)
	}
	m := &Model{
		seed:        cfg.Seed,
		firstID:     rand.Uint64() >> 1,
		pace:        timing,
		window:      cmp.Or(cfg.ContextWindow, DefaultContextWindow),
		prefillRate: cmp.Or(cfg.PrefillRate, DefaultPrefillRate),
		dimensions:  cfg.Dimensions,
		style:       reply.Style{Tokens: cmp.Or(cfg.Tokens, 100), Tools: cfg.Tools, ToolShare: toolShare},
		speed:       cmp.Or(cfg.Speed, 1),
		quota:       quota.Quota{Requests: cfg.RPM, Tokens: cfg.TPM},
		log:         callLog{open: map[uint64]*exchange{}, tools: map[string]ToolUse{}},
	}
	m.control = m.controlRoutes(cfg.Token)
	// lru.New fails only for a size below 1.
	m.conversations, _ = lru.New[string, reply.Context](maxConversations)
	m.origins, _ = lru.New[string, reply.Origin](maxOrigins)
	m.turnTools, _ = lru.New[string, string](maxSteeredTurns)
	if err := m.setRules(cfg.Rules); err != nil {
		return nil, err
	}
	if cfg.Upstream != "" {
		m.upstream, err = newUpstream(cfg.Upstream)
		if err != nil {
			return nil, err
		}
	}
	for _, spec := range cfg.Faults {
		if _, err := m.addFault(Fault{Spec: spec}); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (cfg Config) check() error {
	switch {
	case cfg.Tokens < 0 || cfg.Tokens > maxTokens:
		return fmt.Errorf("tokens is %d; give a count from 1 to %d", cfg.Tokens, maxTokens)
	case slices.Contains(cfg.Tools, ""):
		return errors.New("a tool's name is empty (is a variable not set?)")
	case cfg.ContextWindow < 0 || cfg.PrefillRate < 0:
		return errors.New("the context window or the prefill rate is negative; give a count of tokens")
	case cfg.Dimensions < 0 || cfg.Dimensions > api.MaxDimensions:
		return fmt.Errorf("dimensions is %d; give a count from 1 to %d", cfg.Dimensions, api.MaxDimensions)
	case cfg.RPM < 0 || cfg.TPM < 0:
		return errors.New("a quota is negative; give a count for a minute, or 0 for no quota")
	}
	return checkSpeed(cmp.Or(cfg.Speed, 1))
}

func checkSpeed(speed float64) error {
	if speed >= 0.001 && speed <= MaxSpeed {
		return nil
	}
	return fmt.Errorf("speed is %v; give a number from 0.001 to 1000000, such as 10", speed)
}

// Close resets every open call, and waits until they have ended. Call it before closing the
// server: the model takes the connections of open calls from the server, and gives them back later.
func (m *Model) Close() error {
	m.mu.Lock()
	m.closed = true
	for _, e := range m.log.open {
		e.out.Abort()
	}
	m.mu.Unlock()
	m.playing.Wait()
	if m.upstream != nil {
		m.upstream.transport.CloseIdleConnections()
	}
	return nil
}

// ServeHTTP implements http.Handler.
func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	started := time.Now()
	switch {
	case strings.HasPrefix(r.URL.Path, "/control/"):
		m.control.ServeHTTP(w, r)
		return
	case r.URL.Path == "/health":
		writeJSON(w, http.StatusOK, `{"status":"ok"}`)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		message := fmt.Sprintf("the body was cut, or is larger than %d MiB", maxRequestBytes>>20)
		refuse(w, r, http.StatusRequestEntityTooLarge, message)
		return
	}
	found := api.Find(strings.TrimSuffix(r.URL.Path, "/"))
	switch {
	case found != nil && r.Method == http.MethodPost:
		m.serveCall(w, r, m.newExchange(found, r, body, started), body)
	case m.upstream != nil:
		m.upstream.pass(w, r, body)
	default:
		serveLookup(w, r, body)
	}
}

func serveLookup(w http.ResponseWriter, r *http.Request, body []byte) {
	answer := api.Lookup(r, body)
	if answer == "" {
		refuse(w, r, http.StatusNotFound, "the fake model has no such route; POST to /v1/chat/completions, "+
			"/v1/responses, /v1/embeddings, /v1/messages or /v1beta/models/NAME:generateContent")
		return
	}
	writeJSON(w, http.StatusOK, answer)
}

func refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	writeJSON(w, status, api.ProviderOf(r).Error(api.Failure{Status: status, Message: message}))
}

func writeJSON(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body+"\n") // fails only if the caller has gone
}

// Faults returns the list of faults as text for people, one indented line each.
func Faults() string { return fault.Help() }

// NewTurnMarker returns a random word to put in a turn's input. The model notes it in each call
// that carries it, and marks its answers to those calls.
func NewTurnMarker() string { return reply.TurnMarker(rand.Uint64()) }

// TurnMarkers returns the different turn markers in text.
func TurnMarkers(text string) []string { return reply.TurnMarkers(text) }

// CallMarkers returns the different words in text that are the Marker or the EndMarker of a [Call].
func CallMarkers(text string) []string { return reply.CallMarkers(text) }

// Digest stands for a text, as [Call.Said] does.
func Digest(text string) string { return reply.Digest(text) }

// Marked is the part of text from its first marker of a call to its last. It is all of a text that has none.
func Marked(text string) string { return reply.Marked(text) }

// Overlay lays the fields of one JSON object over those of another, as a [Rule] does.
func Overlay(base, over json.RawMessage) json.RawMessage { return schema.Overlay(base, over) }
