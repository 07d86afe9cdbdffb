package model

import (
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"fptload/fakes/internal/pace"
	"fptload/fakes/model/internal/fault"
)

const (
	maxControlBytes = 8 << 20
	maxFaults       = 1000
)

var errNoSuchFault = errors.New("no active fault has this id")

type refusal struct {
	Error string `json:"error"`
}

// controlRoutes returns the routes under /control/, behind their guard.
func (m *Model) controlRoutes(token string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /control/calls", route(http.StatusOK, m.getCalls))
	mux.Handle("GET /control/stats", route(http.StatusOK, m.getStats))
	mux.Handle("GET /control/tools", route(http.StatusOK, m.getTools))
	mux.Handle("DELETE /control/peak", route(http.StatusOK, m.deletePeak))
	mux.Handle("GET /control/faults", route(http.StatusOK, m.getFaults))
	mux.Handle("POST /control/faults", route(http.StatusCreated, m.postFault))
	mux.Handle("DELETE /control/faults/{id}", route(http.StatusOK, m.deleteFault))
	mux.Handle("GET /control/rules", route(http.StatusOK, m.getRules))
	mux.Handle("PUT /control/rules", route(http.StatusOK, m.putRules))
	mux.Handle("POST /control/turns", route(http.StatusOK, m.postTurn))
	mux.Handle("GET /control/recent", route(http.StatusOK, m.getRecent))
	mux.Handle("GET /control/settings", route(http.StatusOK, m.getSettings))
	mux.Handle("PUT /control/settings", route(http.StatusOK, m.putSettings))

	guarded := func(w http.ResponseWriter, r *http.Request) {
		peer, _ := netip.ParseAddrPort(r.RemoteAddr) // the zero address is not loopback
		given := r.Header.Get("Authorization")
		switch {
		case token == "" && !peer.Addr().IsLoopback():
			respond(w, http.StatusForbidden, refusal{
				"the control routes answer only on loopback; set FPTLOAD_MODEL_TOKEN for the model and its caller"})
		case token != "" && subtle.ConstantTimeCompare([]byte(given), []byte("Bearer "+token)) != 1:
			respond(w, http.StatusUnauthorized, refusal{
				"the control routes need the model's FPTLOAD_MODEL_TOKEN, as a bearer token"})
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxControlBytes)
			mux.ServeHTTP(w, r)
		}
	}
	// A web page in a browser on this machine is a loopback caller too.
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(guarded))
}

func route[T any](success int, answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := answer(r)
		switch {
		case errors.Is(err, errNoSuchFault):
			respond(w, http.StatusNotFound, refusal{err.Error()})
		case err != nil:
			respond(w, http.StatusBadRequest, refusal{err.Error()})
		default:
			respond(w, success, body)
		}
	}
}

func respond[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}

func readBody[T any](r *http.Request, example string) (body T, err error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, fmt.Errorf("%w; send JSON like %s", err, example)
	}
	return body, nil
}

func (m *Model) getCalls(r *http.Request) (Log, error) {
	query := r.URL.Query()
	after, err := strconv.ParseUint(cmp.Or(query.Get("after"), "0"), 10, 64)
	if err != nil {
		return Log{}, errors.New(`after is not a cursor; give 0, or "next" of the last answer`)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if after > m.log.totals.Ended {
		return Log{}, errors.New("after is past the end of the log; the model may have been restarted")
	}
	return m.log.read(after, openFilter(query)), nil
}

// openFilter reads which of the open calls are wanted: none, those of some turns, or all.
func openFilter(query url.Values) func(*Call) bool {
	if query.Get("open") == "false" {
		return nil
	}
	if !query.Has("turns") {
		return func(*Call) bool { return true }
	}
	wanted := map[string]bool{}
	for turn := range strings.SplitSeq(query.Get("turns"), ",") {
		wanted[turn] = true
	}
	return func(c *Call) bool {
		isWanted := func(turn string) bool { return wanted[turn] }
		return slices.ContainsFunc(c.AllTurns, isWanted) || slices.ContainsFunc(c.From, isWanted)
	}
}

func (m *Model) getStats(*http.Request) (Stats, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.log.stats(), nil
}

func (m *Model) getTools(*http.Request) (map[string]ToolUse, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.log.tools), nil
}

// deletePeak answers with the peak that it ends.
func (m *Model) deletePeak(*http.Request) (Stats, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	stats := m.log.stats()
	m.log.totals.PeakOpen = stats.Open
	return stats, nil
}

func describe(active *fault.Active) Fault {
	return Fault{
		Spec: active.Text, Turns: active.Turns, Step: active.Step, Temporary: active.Temporary,
		ID: active.ID, Hits: active.Hits,
	}
}

func (m *Model) getFaults(*http.Request) ([]Fault, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	list := []Fault{}
	for _, active := range m.faults {
		list = append(list, describe(active))
	}
	return list, nil
}

func (m *Model) postFault(r *http.Request) (Fault, error) {
	wanted, err := readBody[Fault](r, `{"spec": "error=503,share=30%"}`)
	if err != nil {
		return Fault{}, err
	}
	return m.addFault(wanted)
}

func (m *Model) addFault(wanted Fault) (Fault, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.faults) == maxFaults {
		return Fault{}, fmt.Errorf("%d faults are active, which is the limit", maxFaults)
	}
	id := m.lastFault + 1
	// A different seed from that of the calls' own draws.
	active, err := fault.Activate(id, wanted.Spec, wanted.Turns, pace.Random(^m.seed, uint64(id)))
	if err != nil {
		return Fault{}, err
	}
	active.Temporary = wanted.Temporary
	active.Step = wanted.Step
	active.Skip = wanted.Skip
	m.lastFault = id
	m.faults = append(m.faults, active)
	return describe(active), nil
}

// deleteFault switches a fault off. It resets the calls that the fault hangs, which nothing else would end.
func (m *Model) deleteFault(r *http.Request) (Fault, error) {
	id, _ := strconv.Atoi(r.PathValue("id")) // no fault has the id 0
	m.mu.Lock()
	defer m.mu.Unlock()
	at := slices.IndexFunc(m.faults, func(active *fault.Active) bool { return active.ID == id })
	if at < 0 {
		return Fault{}, errNoSuchFault
	}
	removed := describe(m.faults[at])
	m.faults = slices.Delete(m.faults, at, at+1)
	for _, e := range m.log.open {
		if e.call.FaultID == id && e.fault.Kind == fault.Hang {
			e.out.Abort()
		}
	}
	return removed, nil
}

func (m *Model) getSettings(*http.Request) (Settings, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Settings{
		Speed: m.speed, Slowdown: m.slowdown, FaultsOff: m.faultsOff,
		Upstream: m.upstream != nil, ContextWindow: m.window,
	}, nil
}

func (m *Model) putSettings(r *http.Request) (Settings, error) {
	wanted, err := readBody[Settings](r, `{"speed": 10}`)
	if err != nil {
		return Settings{}, err
	}
	if err := checkSpeed(wanted.Speed); err != nil {
		return Settings{}, err
	}
	if wanted.Slowdown != 0 && (wanted.Slowdown < 1 || wanted.Slowdown > 1000) {
		return Settings{}, fmt.Errorf("slowdown is %v; give a number from 1 to 1000, such as 3", wanted.Slowdown)
	}
	m.mu.Lock()
	m.speed = wanted.Speed
	m.slowdown = wanted.Slowdown
	m.faultsOff = wanted.FaultsOff
	m.mu.Unlock()
	return m.getSettings(r)
}
