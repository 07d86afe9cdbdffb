package capacity

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/traffic/budget"
	"fptload/internal/traffic/engine"
)

// survives is the highest rate that gets through 30 s of twice as many turns, and meets the goal a minute later.
func (a *simulated) survives(t *testing.T) float64 {
	const lead = 10 * time.Second
	return a.tippingPoint(t, func(ctx context.Context, rate float64) bool {
		judgedFrom := time.Now().Add(lead + shockTime + healTime)
		turns := a.visit(ctx, time.Until(judgedFrom)+10*time.Second, func(since time.Duration) float64 {
			if since > lead && since < lead+shockTime {
				return 2 * rate
			}
			return rate
		})
		return !tripsBreaker(turns) && a.keepsGoal(turns.StartedIn(judgedFrom, time.Now()))
	})
}

func timeOfShocks(c *result.Capacity) (took time.Duration) {
	first := slices.IndexFunc(c.Steps, func(s result.Step) bool { return s.Kind == result.Shock })
	if first < 0 {
		return 0
	}
	last := c.Steps[len(c.Steps)-1]
	return last.Started.Add(last.Duration.Duration()).Sub(c.Steps[first].Started)
}

func TestTheBadMinuteLandsWithin20Percent(t *testing.T) {
	for name, agent := range map[string]func() *simulated{
		"queueing": func() *simulated { return &simulated{slots: 20, draw: quick, mean: 0.5} },
		"silent":   func() *simulated { return &simulated{slots: 10, draw: quick, mean: 0.5, silent: true} },
		"retrying": func() *simulated {
			return &simulated{slots: 10, draw: quick, mean: 0.5, retries: 3 * time.Second}
		},
		"noisy":      families["noisy"],
		"refusing":   families["refusing"],
		"collapsing": families["collapsing"],
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			truth, seeds := agent().survives(t), max(*searches/4, 1)
			var shares []float64
			var far uint64
			for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
				run, _, log := agent().search(t, seed, Config{Plan: engine.Plan{Poisson: true}})
				c := run.Capacity
				if c.Resilient == nil || run.Result != record.Pass || timeOfShocks(c) > ShockBudget {
					t.Fatalf("seed %d: %+v\n%s", seed, run.Checks, log)
				}
				shares = append(shares, *c.Resilient/truth)
				// An agent that refuses has no sharp tipping point: one burst can trip the breaker well under it.
				cautious := name == "refusing" && *c.Resilient < truth && *c.Resilient > 0.7*truth
				if !within(*c.Resilient, truth, 0.2) && !cautious {
					far++
					t.Logf("seed %d: %g for %.3g\n%s", seed, *c.Resilient, truth, log)
				}
			}
			t.Logf("%s: %.2f to %.2f of the truth, %.3g; %d of %d were far off",
				name, slices.Min(shares), slices.Max(shares), truth, far, seeds)
			if far > seeds/20 {
				t.Errorf("%d of %d runs were over 20%% off", far, seeds)
			}
		})
	}
}

func TestABadMinuteThatDoesNotFitIsSkipped(t *testing.T) {
	t.Parallel()
	for flag, config := range map[string]Config{
		"--max-rate":      {MaxRate: 3},
		"--max-turns":     {Engine: engine.Config{Budget: budget.New(1200)}},
		"--no-shock":      {NoShock: true},
		"--step-duration": {Step: time.Minute},
	} {
		run, _, log := families["steady"]().search(t, 1, config)
		said := status(run, "bad-minute")
		if run.Result != record.Pass || run.Capacity.Resilient != nil || timeOfShocks(run.Capacity) > 0 ||
			!strings.HasPrefix(said, "skipped") || !strings.Contains(said, flag) {
			t.Errorf("%s: %+v\n%s", flag, run.Checks, log)
		}
	}
}

func TestUsersWhoOnlyFailTheBadMinuteGetAWarning(t *testing.T) {
	t.Parallel()
	for users, warns := range map[int]bool{40: false, 62: true} {
		run, _, log := families["steady"]().search(t, 1, Config{Users: users, Think: 10 * time.Second})
		if run.Result != record.Pass || run.Named("bad-minute").Warning != warns {
			t.Errorf("%d users: %+v\n%s", users, run.Checks, log)
		}
	}
}
