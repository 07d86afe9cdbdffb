// Package link reads the calls that an agent makes to the fake model, and links each to its turn.
//
// A turn's input gets a short marker, which the model reports with every call that holds it. The
// model's words carry a marker of their call, which shows whose words reached the user. The package
// uses only the model's control routes, so the model may be in this process or anywhere else.
package link

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"fptload/fakes/model"
	"fptload/internal/base/plain"
)

// requestTimeout bounds one request to a control route.
const requestTimeout = 10 * time.Second

// NeverCalled and NeverCalledFix describe an agent that did not use the fake model.
const (
	NeverCalled    = "the agent never called the fake model"
	NeverCalledFix = "make the agent take its model's base URL from OPENAI_BASE_URL, ANTHROPIC_BASE_URL or " +
		"GOOGLE_GEMINI_BASE_URL, and see that no .env file or setting overrides it"
)

// ErrGone says that the model could not be reached.
var ErrGone = errors.New("does not answer")

// Model is a fake model that an agent calls. It is safe for concurrent use.
type Model struct {
	root, token string
	http        *http.Client
	settings    model.Settings
	toolsBefore map[string]model.ToolUse // as they were at the start
	// clockAhead is how far the model's clock is ahead of ours.
	clockAhead time.Duration

	reading sync.Mutex // one read of the log at a time
	cursor  uint64     // guarded by reading

	mu       sync.Mutex
	nextRead *batch
	ledger   ledger
}

// ParseURL checks the URL of a fake model, and returns its root. The URL may end in /v1.
func ParseURL(raw string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" {
		return "", errors.New("give the URL that `fptload fake model` prints, such as http://127.0.0.1:9000")
	}
	path := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1")
	return u.Scheme + "://" + u.Host + path, nil
}

// Connect reaches the fake model at root. The token is for a model that asks for one.
func Connect(ctx context.Context, root, token string) (*Model, error) {
	client := &http.Client{
		Timeout:       requestTimeout,
		Transport:     &http.Transport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	m := &Model{root: root, token: token, http: client, ledger: newLedger()}
	if err := m.request(ctx, http.MethodGet, "settings", nil, &m.settings); err != nil {
		return nil, err
	}
	if err := m.request(ctx, http.MethodGet, "tools", nil, &m.toolsBefore); err != nil {
		return nil, err
	}

	var stats model.Stats
	asked := time.Now()
	if err := m.request(ctx, http.MethodGet, "stats", nil, &stats); err != nil {
		return nil, err
	}
	answered := time.Now()
	// A reading between the two moments means that the clocks agree as well as we can tell.
	if stats.Now.Before(asked) || stats.Now.After(answered) {
		m.clockAhead = stats.Now.Sub(asked.Add(answered.Sub(asked) / 2))
	}
	m.cursor = stats.Ended
	if m.settings.FaultsOff || m.settings.Slowdown != 0 { // a run was killed before it could restore them
		_, err := m.SpeedUp(ctx, 1)
		return m, err
	}
	return m, nil
}

// URL is the model's root URL.
func (m *Model) URL() string { return m.root }

// Upstream reports whether a real model answers. Its words carry no markers.
func (m *Model) Upstream() bool { return m.settings.Upstream }

// Close closes the connections to the model.
func (m *Model) Close() { m.http.CloseIdleConnections() }

// SpeedUp multiplies the model's speed, until restore is called.
func (m *Model) SpeedUp(ctx context.Context, factor float64) (restore func(), err error) {
	return m.change(ctx, model.Settings{Speed: m.settings.Speed * factor})
}

// SlowDown multiplies the model's own times, until restore is called. Its quotas stay.
func (m *Model) SlowDown(ctx context.Context, factor float64) (restore func(), err error) {
	return m.change(ctx, model.Settings{Speed: m.settings.Speed, Slowdown: factor})
}

// Instant takes the model's own pace and its quotas away, until restore is called. Faults keep their times.
func (m *Model) Instant(ctx context.Context) (restore func(), err error) {
	return m.change(ctx, model.Settings{Speed: model.MaxSpeed})
}

// SuspendFaults switches the model's faults and quotas off, until restore is called.
func (m *Model) SuspendFaults(ctx context.Context) (restore func(), err error) {
	return m.change(ctx, model.Settings{Speed: m.settings.Speed, FaultsOff: true})
}

func (m *Model) change(ctx context.Context, wanted model.Settings) (restore func(), err error) {
	put := func(settings model.Settings) error {
		m.settings.Speed = settings.Speed
		return m.request(ctx, http.MethodPut, "settings", settings, new(model.Settings))
	}
	before := model.Settings{Speed: m.settings.Speed}
	return func() { _ = put(before) }, put(wanted) // the model may be gone before it is restored
}

// Tools counts the calls of each tool that the agent has offered since Connect.
func (m *Model) Tools(ctx context.Context) (map[string]int64, error) {
	var now map[string]model.ToolUse
	err := m.request(ctx, http.MethodGet, "tools", nil, &now)

	calls := map[string]int64{}
	for name, use := range now {
		if before := m.toolsBefore[name]; use.Offered > before.Offered {
			calls[name] = use.Called - before.Called
		}
	}
	return calls, err
}

// Inject starts a fault, and returns its id.
func (m *Model) Inject(ctx context.Context, fault model.Fault) (id int, err error) {
	fault.Temporary = true
	err = m.request(ctx, http.MethodPost, "faults", fault, &fault)
	return fault.ID, err
}

// Hits is how many calls an active fault has hit.
func (m *Model) Hits(ctx context.Context, id int) int {
	var faults []model.Fault
	_ = m.request(ctx, http.MethodGet, "faults", nil, &faults) // a model that is gone has hit nothing
	if at := slices.IndexFunc(faults, func(f model.Fault) bool { return f.ID == id }); at >= 0 {
		return faults[at].Hits
	}
	return 0
}

// ContextWindow is the most tokens that the model takes in a request.
func (m *Model) ContextWindow() int { return m.settings.ContextWindow }

// ClearLeftovers heals the faults that a killed experiment has left. It lists the faults that stay.
func (m *Model) ClearLeftovers(ctx context.Context) (active []string, err error) {
	var faults []model.Fault
	err = m.request(ctx, http.MethodGet, "faults", nil, &faults)
	for _, fault := range faults {
		if fault.Temporary {
			err = errors.Join(err, m.Heal(ctx, fault.ID))
		} else {
			active = append(active, fault.Spec)
		}
	}
	return active, err
}

// Heal ends a fault.
func (m *Model) Heal(ctx context.Context, id int) error {
	return m.request(ctx, http.MethodDelete, fmt.Sprint("faults/", id), nil, nil)
}

// readLog gives visit every call that ended after the cursor, and then the open ones.
// With markers, the model may leave out the open calls that hold none of them.
func (m *Model) readLog(
	ctx context.Context, cursor uint64, markers []string, visit func(model.Call),
) (next, lost uint64, err error) {
	for {
		route := fmt.Sprint("calls?after=", cursor)
		if len(markers) > 0 {
			route += "&turns=" + strings.Join(markers, ",")
		}
		var page model.Log
		if err := m.request(ctx, http.MethodGet, route, nil, &page); err != nil {
			return cursor, lost, err
		}
		for _, call := range append(page.Ended, page.Open...) {
			visit(m.onOurClock(call))
		}
		cursor = page.Next
		lost += page.Lost
		if !page.More {
			return cursor, lost, nil
		}
	}
}

func (m *Model) onOurClock(call model.Call) model.Call {
	for _, moment := range []*time.Time{&call.StartedAt, &call.FirstTokenAt, &call.EndedAt} {
		if !moment.IsZero() {
			*moment = moment.Add(-m.clockAhead)
		}
	}
	return call
}

// request calls a control route. It ignores the end of ctx, so that faults are healed after Ctrl-C too.
func (m *Model) request(ctx context.Context, method, route string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		_ = json.NewEncoder(&body).Encode(in) // our own types always encode
	}
	req, err := http.NewRequestWithContext(context.WithoutCancel(ctx), method, m.root+"/control/"+route, &body)
	if err != nil {
		return err
	}
	if m.token != "" {
		req.Header.Set("Authorization", "Bearer "+m.token)
	}
	resp, err := m.http.Do(req)
	if err != nil {
		return fmt.Errorf("the fake model at %s %w: %w", m.root, ErrGone, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, 256<<20))
	switch {
	case err != nil:
		return fmt.Errorf("the fake model at %s gave no whole answer: %w", m.root, err)
	case resp.StatusCode/100 != 2:
		return fmt.Errorf("%s answers %s on a control route of the fake model: %s",
			m.root, resp.Status, plain.Excerpt(string(data), 200))
	case out != nil && json.Unmarshal(data, out) != nil:
		return fmt.Errorf("%s is no `fptload fake model`: its control routes do not answer JSON", m.root)
	}
	return nil
}
