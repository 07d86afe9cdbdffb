package api

import (
	"net/http"

	"golang.org/x/sync/errgroup"

	"fptload/fakes/console/internal/driver"
	"fptload/internal/wire/contract"
)

func (a *API) check(w http.ResponseWriter, r *http.Request) error {
	report, err := a.Runner.Check(r.Context())
	if err != nil {
		return err
	}
	if !report.Passed {
		return reply(w, http.StatusBadGateway, report)
	}
	return reply(w, http.StatusOK, report)
}

func (a *API) endpoint(w http.ResponseWriter, r *http.Request) error {
	breaker, _, err := a.Runner.Breaker(r.Context())
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, struct {
		Available bool          `json:"available"`
		Code      contract.Code `json:"code,omitempty"`
		Failures  int           `json:"failures"`
	}{breaker.Refusal() == "", breaker.Refusal(), breaker.Failures})
}

// clocks tells a checker which deadlines to judge by.
func (a *API) clocks(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, map[string]int64{
		"readerWindowMs": a.Reader.Window.Milliseconds(),
		"ceilingMs":      a.Runner.Client.Config().Limits.Turn.Milliseconds(),
		"reaperMs":       a.Reaper.Milliseconds(),
	})
}

// ready says whether this instance can take a turn. It asks nothing of the agent (T2).
func (a *API) ready(w http.ResponseWriter, r *http.Request) error {
	if a.Runner.Draining() {
		return driver.ErrDraining
	}
	var pings errgroup.Group
	pings.Go(func() error { return a.Runner.DB.Ping(r.Context()) })
	pings.Go(func() error { return a.Runner.Buffer.Ping(r.Context()) })
	if err := pings.Wait(); err != nil {
		return err
	}
	return reply(w, http.StatusOK, map[string]bool{"ready": true})
}
