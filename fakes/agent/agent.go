// Package agent is a fake External Agent. By default it keeps every rule of the
// contract; on request it breaks any of them. Mount it in a test:
//
//	a, err := agent.New(agent.Config{Behaviors: []string{"missing-terminal@10%"}})
//	...
//	srv := httptest.NewServer(a)
//	defer srv.Close()
//	defer a.Close()
//
// It shares no code with fptload's reader and judge, so that one bug cannot
// hide in both. docs/reference/fake-agent.md describes its routes and behaviors.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"fptload/fakes/agent/internal/chat"
	"fptload/fakes/agent/internal/model"
	"fptload/fakes/agent/internal/store"
	"fptload/fakes/internal/pace"
)

// Config describes an agent. The zero Config is a well-behaved agent whose turns last 0.8 s.
type Config struct {
	// Header holds the agreed headers. A request without all of them gets 401.
	Header http.Header
	// Behaviors apply to every request. Each is NAME[=ARG][@SHARE]; see [Behaviors].
	Behaviors []string
	// Seed fixes the load model's draws and which turns a share hits.
	Seed uint64
	// Speed divides every duration but TTL, the heartbeat's included. 0 means 1.
	Speed float64

	// Think is the time before a turn's first token: "200ms" (the default),
	// "100ms..300ms", "exp:200ms" or "lognormal:200ms".
	Think string
	// TokenRate is a turn's tokens a second, in the same forms. The default is "50".
	TokenRate string
	// Workers is how many turns run at once; 0 means no pool. A turn has 30 tokens,
	// so the agent completes Workers × Speed / (Think + 30/TokenRate) turns a second.
	Workers int
	// Queue is how many turns may wait for a worker before the next gets 503.
	// 0 means 10,000, and a negative number means none.
	Queue int

	// Model, if given, is the base URL of a fake model, which then writes the answers. Think and
	// TokenRate still pace the turns that need a script: pauses, and those that a behavior changes.
	Model string

	// Steps puts a guardrail and a tool before the model's answer. The tool, and an approval, call Service if
	// that is given: the base URL of any HTTP server that answers 200.
	Steps   bool
	Service string
	// State names a file that keeps context and finished runs across restarts.
	State string
	// TTL is how long an idle thread keeps its context. 0 means 24 hours.
	TTL time.Duration
	// AttachmentHosts are the hosts whose https links are fetched. A loopback
	// link from a loopback caller is always fetched, and no other link is.
	AttachmentHosts []string
}

// Agent serves /runs, /health, /stats and /metrics under any base path.
type Agent struct {
	agreed    []credential
	behaviors []choice
	seed      uint64
	speed     float64

	model   *chat.Client // nil if the agent calls none
	steps   bool
	service string
	pooled  *http.Transport // to the service
	pace    pace.Pace
	pool    *model.Pool
	store   *store.Store
	files   *fetcher
	stats   *stats
	flaws   *flaws

	turns atomic.Uint64
	alive context.Context
	stop  context.CancelFunc
}

// New checks cfg and returns the agent, which the caller must close.
func New(cfg Config) (*Agent, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	chosen, err := parseChoices(strings.Join(cfg.Behaviors, ","))
	if err != nil {
		return nil, err
	}
	timing, err := pace.Parse("think time", cmp.Or(cfg.Think, "200ms"), cmp.Or(cfg.TokenRate, "50"))
	if err != nil {
		return nil, err
	}
	var client *chat.Client
	if cfg.Model != "" {
		client, err = chat.New(cfg.Model)
		if err != nil {
			return nil, err
		}
	}
	kept, err := store.Open(cfg.State, cmp.Or(cfg.TTL, 24*time.Hour))
	if err != nil {
		return nil, err
	}
	queue := max(cmp.Or(cfg.Queue, 10_000), 0)
	a := &Agent{
		agreed:    credentials(cfg.Header),
		behaviors: chosen,
		seed:      cfg.Seed,
		speed:     cmp.Or(cfg.Speed, 1),
		model:     client,
		steps:     cfg.Steps,
		service:   strings.TrimRight(cfg.Service, "/"),
		pooled:    new(http.Transport),
		pace:      timing,
		pool:      model.NewPool(cfg.Workers, queue),
		store:     kept,
		files:     newFetcher(cfg.AttachmentHosts),
		stats:     newStats(),
		flaws: &flaws{
			narrow: model.NewPool(max(cfg.Workers, 1), queue),
			leaky:  model.NewPool(cmp.Or(cfg.Workers, leakyWorkers), queue),
		},
	}
	a.alive, a.stop = context.WithCancel(context.Background())
	return a, nil
}

func (cfg Config) check() error {
	switch {
	case cfg.Speed != 0 && (cfg.Speed < 0.001 || !(cfg.Speed <= 1e6)):
		return fmt.Errorf("speed is %v; give a number from 0.001 to 1000000, such as 10", cfg.Speed)
	case cfg.Workers < 0:
		return fmt.Errorf("workers is %d; give a count, or 0 for no pool", cfg.Workers)
	case cfg.Queue != 0 && cfg.Workers == 0:
		return errors.New("a queue needs workers to wait for; set workers too")
	case cfg.Steps && cfg.Model == "":
		return errors.New("steps need a model; set that too")
	case cfg.TTL < 0:
		return fmt.Errorf("ttl is %v; give a positive duration, such as 24h", cfg.TTL)
	}
	return nil
}

// Close cuts every open stream and closes the state file.
func (a *Agent) Close() error {
	a.stop()
	if a.model != nil {
		a.model.Close()
	}
	a.pooled.CloseIdleConnections()
	return a.store.Close()
}

// ServeHTTP picks a route by the end of the path, because the base URL may have a path of its own (E1).
func (a *Agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method, serve := a.route(r.URL.Path)
	switch {
	case serve == nil:
		refuse(w, http.StatusNotFound,
			"no such route; there are /runs, /health, /stats, /stats/runs/{runId} and /metrics")
	case r.Method != method:
		w.Header().Set("Allow", method)
		refuse(w, http.StatusMethodNotAllowed, "this route takes "+method)
	default:
		serve(w, r)
	}
}

func (a *Agent) route(path string) (method string, serve http.HandlerFunc) {
	if strings.Contains(path, runStatsPath) {
		return http.MethodGet, a.serveRunStats
	}
	switch path[strings.LastIndexByte(path, '/')+1:] {
	case "runs":
		return http.MethodPost, a.serveRun
	case "health":
		return http.MethodGet, a.serveHealth
	case "stats":
		return http.MethodGet, a.stats.serve
	case "metrics":
		return http.MethodGet, a.stats.metrics.ServeHTTP
	}
	return "", nil
}

// scale shortens a duration by the agent's speed.
func (a *Agent) scale(d time.Duration) time.Duration {
	return time.Duration(float64(d) / a.speed)
}
