package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"fptload/chaos/internal/experiment"
)

// diary is a stage and its traffic, which only note what is done to them.
type diary struct {
	start  time.Time
	unwell bool
	hitAt  time.Duration
	broken string // the fault that cannot be injected

	mu    sync.Mutex
	lines []string
}

func (d *diary) note(what string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lines = append(d.lines, fmt.Sprint(time.Since(d.start), " ", what))
}

func (d *diary) healthy() bool                 { return !d.unwell }
func (d *diary) stop()                         { d.note("stop") }
func (d *diary) checkEndpoint(context.Context) { d.note("check") }

func (d *diary) fault(spec experiment.Fault) Fault {
	return func(context.Context) (Healing, error) {
		if spec.Name() == d.broken {
			return Healing{}, errors.New("broken")
		}
		d.note("+" + spec.Name())
		return Healing{Heal: func(ctx context.Context) error {
			d.note("-" + spec.Name())
			return ctx.Err()
		}, Hits: func(context.Context) (int, []string, error) { return int(time.Since(d.start) / d.hitAt), nil, nil }}, nil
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
		diary     *diary
		interrupt time.Duration
		injected  int
	}{
		"10s +status, 15s +reset, 20s -reset, 30s -status, 35s check": {&diary{}, time.Hour, 2},
		"10s +status, 15s +reset, 17s -reset, 17s -status":            {&diary{}, 17 * time.Second, 2},
		"10s +status, 15s -status":                                    {&diary{broken: "reset"}, time.Hour, 1},
		"10s stop":                                                    {&diary{unwell: true}, time.Hour, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), c.interrupt)
			defer cancel()
			d := c.diary
			d.start = time.Now()
			done, err := timeline{e, d.fault, d}.play(ctx, d.start)
			if got := strings.Join(d.lines, ", "); got != want || len(done) != c.injected || (err != nil) != (d.broken != "") {
				t.Errorf("got %s with %d faults and %v\nwant %s", got, len(done), err, want)
			}
		})
	}
}

func TestAFaultOnBrowsersWaitsABoundedTimeForAVictim(t *testing.T) {
	e, err := experiment.Parse("x", `{target: console, console: {window: 3s}, load: {vus: 1}, baseline: 1s,
  faults: [{inject: reset, for: 2s, expect: failed}]}`)
	if err != nil {
		t.Fatal(err)
	}
	for hitAt, want := range map[time.Duration]string{time.Second: "3s", 5 * time.Second: "5s", time.Hour: "12s"} {
		synctest.Test(t, func(t *testing.T) {
			d := &diary{start: time.Now(), hitAt: hitAt}
			if _, err := (timeline{e, d.fault, d}).play(t.Context(), d.start); err != nil || d.lines[1] != want+" -reset" {
				t.Errorf("with a hit at %v: %v, %v", hitAt, d.lines, err)
			}
		})
	}
}
