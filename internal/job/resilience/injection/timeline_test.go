package injection

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/job/resilience/experiment"
)

// recorder stands in for the services and the traffic, and notes each call with its time.
type recorder struct {
	start     time.Time
	unhealthy bool
	hitAt     time.Duration
	broken    string // the fault that cannot be injected

	mu    sync.Mutex
	lines []string
}

func (d *recorder) note(what string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, fmt.Sprint(time.Since(d.start), " ", what))
}

func (d *recorder) healthy() bool                 { return !d.unhealthy }
func (d *recorder) stop()                         { d.note("stop") }
func (d *recorder) checkEndpoint(context.Context) { d.note("check") }

func (d *recorder) fault(spec experiment.Fault) Fault {
	return func(context.Context) (Healing, error) {
		if spec.Name() == d.broken {
			return Healing{}, errors.New("broken")
		}
		d.note("+" + spec.Name())
		heal := func(ctx context.Context) error {
			d.note("-" + spec.Name())
			return ctx.Err()
		}
		hits := func(context.Context) (int, []string, error) { return int(time.Since(d.start) / d.hitAt), nil, nil }
		return Healing{Heal: heal, Hits: hits}, nil
	}
}

func TestFaultsKeepTheirTimesAndAreHealedOnEveryExit(t *testing.T) {
	e, err := experiment.Parse("x", `
baseline: 10s
breaker: {enforce: true, checks: [25s]}
faults:
  - {inject: reset, at: 5s, for: 5s, expect: failed}
  - {inject: status, for: 20s, expect: failed}`)
	if err != nil {
		t.Fatal(err)
	}
	for want, c := range map[string]struct {
		recorder  *recorder
		interrupt time.Duration
		injected  int
	}{
		"10s +status, 15s +reset, 20s -reset, 30s -status, 35s check": {&recorder{}, time.Hour, 2},
		"10s +status, 15s +reset, 17s -reset, 17s -status":            {&recorder{}, 17 * time.Second, 2},
		"10s +status, 15s -status":                                    {&recorder{broken: "reset"}, time.Hour, 1},
		"10s stop":                                                    {&recorder{unhealthy: true}, time.Hour, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.interrupt)
			defer cancel()
			d := c.recorder
			d.start = time.Now()
			done, err := timeline{e, d.fault, d}.play(ctx, d.start)
			got := strings.Join(d.lines, ", ")
			if got != want || len(done) != c.injected || (err != nil) != (d.broken != "") {
				t.Errorf("got %s with %d faults and %v\nwant %s", got, len(done), err, want)
			}
		})
	}
}

func TestAFaultOnBrowsersWaitsABoundedTimeForAHit(t *testing.T) {
	e, err := experiment.Parse("x", `{target: console, console: {window: 3s}, load: {vus: 1}, baseline: 1s,
  faults: [{inject: reset, for: 2s, expect: failed}]}`)
	if err != nil {
		t.Fatal(err)
	}
	for hitAt, want := range map[time.Duration]string{time.Second: "3s", 5 * time.Second: "5s", time.Hour: "12s"} {
		synctest.Test(t, func(t *testing.T) {
			d := &recorder{start: time.Now(), hitAt: hitAt}
			_, err := timeline{e, d.fault, d}.play(t.Context(), d.start)
			if err != nil || d.lines[1] != want+" -reset" {
				t.Errorf("with a hit at %v: %v, %v", hitAt, d.lines, err)
			}
		})
	}
}
