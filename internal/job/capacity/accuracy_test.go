package capacity

import (
	"context"
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/base/stats"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
)

var (
	searches  = flag.Uint64("searches", 20, "how many seeds to search each simulated agent with")
	firstSeed = flag.Uint64("first-seed", 0, "the first of those seeds")
)

// visit sends turns as independent people do, with none of the search's code. It gives them in the order of their end.
func (a *simulated) visit(ctx context.Context, length time.Duration, rateAt func(time.Duration) float64) record.Turns {
	var log record.Log
	var open sync.WaitGroup
	people := rand.New(rand.NewPCG(a.random.Uint64(), 0))
	for began := time.Now(); time.Since(began) < length; {
		open.Go(func() { log.Add(&record.Turn{Verdict: a.turn(ctx)}) })
		time.Sleep(seconds(people.ExpFloat64() / rateAt(time.Since(began))))
	}
	open.Wait()
	return log.Turns()
}

// keepsGoal judges turns by the default goal. Failures that come at any load are left out.
func (a *simulated) keepsGoal(turns record.Turns) bool {
	var unloaded []float64
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		wait, _ := a.draw(random)
		unloaded = append(unloaded, wait)
	}
	slices.Sort(unloaded)
	usual := stats.Percentile(unloaded, 95)
	bad := turns.Count(func(t *record.Turn) bool { return t.Bad() || t.AnswerKey == 1 })
	return float64(bad) <= (0.01+2*a.flaky)*float64(len(turns)) &&
		stats.Percentile(turns.Times((*record.Turn).Wait), 95) < seconds(max(1.5*usual, usual+1))
}

// tippingPoint is the rate at which half of all tries go well.
func (a *simulated) tippingPoint(t *testing.T, goesWell func(ctx context.Context, rate float64) bool) float64 {
	const tries = 11
	low, high := 0.0, 1.1*float64(a.slots)/a.mean
	for high > 1.02*low {
		rate, well := (low+high)/2, 0
		for seed := range uint64(tries) {
			synctest.Test(t, func(t *testing.T) {
				if a.reset(seed); goesWell(t.Context(), rate) {
					well++
				}
			})
		}
		if well > tries/2 {
			low = rate
		} else {
			high = rate
		}
	}
	return low
}

// truth is the rate that the agent keeps up for five minutes.
func (a *simulated) truth(t *testing.T) float64 {
	return a.tippingPoint(t, func(ctx context.Context, rate float64) bool {
		a.tokens /= 10 // a full bucket would flatter five minutes
		turns := a.visit(ctx, 5*time.Minute, func(time.Duration) float64 { return rate })
		return a.keepsGoal(turns) && !tripsBreaker(turns)
	})
}

func quick(*rand.Rand) (wait, rest float64) { return 0.1, 0.4 }

// longTail has a few answers that are many times as long as the rest.
func longTail(r *rand.Rand) (wait, rest float64) {
	return 0.8 + 0.4*r.Float64(), 2 * math.Exp(r.NormFloat64()-0.5)
}

func memoryless(r *rand.Rand) (wait, rest float64) { return 0.3, 1.2 * r.ExpFloat64() }

var families = map[string]func() *simulated{
	// The search's constants were not chosen on these three.
	"long tail":  func() *simulated { return &simulated{slots: 25, draw: longTail, mean: 3} },
	"memoryless": func() *simulated { return &simulated{slots: 12, draw: memoryless, mean: 1.5, silent: true} },
	"large":      func() *simulated { return &simulated{slots: 80, draw: longTail, mean: 3, retries: 2 * time.Second} },

	"steady":     func() *simulated { return &simulated{slots: 20, draw: steady, mean: 4} },
	"quick":      func() *simulated { return &simulated{slots: 5, draw: quick, mean: 0.5} },
	"refusing":   func() *simulated { return &simulated{slots: 30, draw: steady, mean: 4, refuses: true} },
	"noisy":      func() *simulated { return &simulated{slots: 40, draw: likeAModel, mean: 5} },
	"two-speed":  func() *simulated { return &simulated{slots: 40, draw: twoSpeeds, mean: 4} },
	"flaky":      func() *simulated { return &simulated{slots: 40, draw: likeAModel, mean: 5, flaky: 0.015} },
	"collapsing": func() *simulated { return &simulated{slots: 40, draw: likeAModel, mean: 5, collapses: true} },
	"quota":      func() *simulated { return &simulated{slots: 100, draw: likeAModel, mean: 5, quota: 300} },
	"bucket": func() *simulated {
		return &simulated{slots: 100, draw: likeAModel, mean: 5, quota: 300, bucket: true}
	},
	"apologising": func() *simulated {
		return &simulated{slots: 100, draw: likeAModel, mean: 5, quota: 300, apologises: true}
	},
}

func TestTheSearchLandsWithin15PercentIn19RunsOf20(t *testing.T) {
	seeds := *searches
	if testing.Short() {
		seeds = 2
	}
	for name, agent := range families {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			truth := agent().truth(t)
			var far uint64
			var shares, times []float64
			for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
				a := agent()
				run, searching, log := a.search(t, seed, Config{NoShock: true, Plan: engine.Plan{Poisson: true}})
				c := run.Capacity
				shares = append(shares, c.Pass/truth)
				times = append(times, searching.Seconds()/a.mean)
				if !within(c.Pass, truth, 0.15) || !c.Confirmed {
					far++
					t.Logf("seed %d: %g for %.3g\n%s", seed, c.Pass, truth, log)
				}
			}
			slices.Sort(times)
			slices.Sort(shares)
			t.Logf(
				"%s: %.2f to %.2f (median %.2f) of the truth, %.3g; median time %.0f T; %d of %d were far off",
				name,
				shares[0],
				shares[seeds-1],
				shares[seeds/2],
				truth,
				times[seeds/2],
				far,
				seeds,
			)
			if far > seeds/20 {
				t.Errorf("%d of %d runs were over 15%% off", far, seeds)
			}
		})
	}
}

func TestFailuresAtAnyLoadAreNamedAndAreNoLimit(t *testing.T) {
	t.Parallel()
	a := &simulated{slots: 20, draw: steady, mean: 4, flaky: 0.03}
	run, _, log := a.search(t, 1, Config{NoShock: true})
	good := status(run, record.DefaultThreshold)
	if !within(run.Capacity.Pass, 5, 0.15) ||
		!strings.HasPrefix(good, "fail") || !strings.Contains(good, "did not grow") {
		t.Errorf("%g: %s\n%s", run.Capacity.Pass, good, log)
	}
}

func TestUsersGetsAYesOrANo(t *testing.T) {
	t.Parallel()
	// 20 slots take 5 turns a second, which 70 users send if they pause for 10 s.
	for users, want := range map[int]record.Status{
		20: record.Pass, 60: record.Pass, 68: record.Pass, 76: record.Fail, 300: record.Fail,
	} {
		a := &simulated{slots: 20, draw: steady, mean: 4}
		run, _, log := a.search(t, 1, Config{Users: users, Think: 10 * time.Second})
		if run.Result != want || want == record.Pass && run.Capacity.Users < float64(users) {
			t.Errorf("%d users: %+v\n%s", users, run.Checks, log)
		}
	}
}

func TestWithEvenArrivalsTheSearchFindsTheThroughputIn50Turns(t *testing.T) {
	t.Parallel()
	var far, slow, all int
	for _, name := range []string{"steady", "refusing", "noisy", "two-speed", "flaky", "collapsing"} {
		for seed := range uint64(10) {
			a := families[name]()
			run, searching, log := a.search(t, seed, Config{NoShock: true})
			all++
			if !within(run.Capacity.Pass, float64(a.slots)/a.mean, 0.15) {
				far++
				t.Log(name, run.Capacity.Pass, log)
			}
			if searching.Seconds()/a.mean > searchUnits {
				slow++
			}
		}
	}
	if far > all/20 || slow > all/20 {
		t.Errorf("of %d searches, %d were over 15%% off and %d took over %d turns' time", all, far, slow, searchUnits)
	}
}

func TestASmallPoolDoesNotLoosenTheGoal(t *testing.T) {
	t.Parallel()
	for _, slots := range []int{1, 2, 5, 7} {
		for seed := range uint64(5) {
			a := &simulated{slots: slots, mean: 4, draw: func(r *rand.Rand) (wait, rest float64) {
				return 2 + r.Float64()/4, 1 + 1.75*r.Float64()
			}}
			run, _, log := a.search(t, seed, Config{NoShock: true})
			if p95 := run.Capacity.Steps[0].WaitP95; p95 > 2400 {
				t.Errorf("%d slots: the unloaded wait is %v ms, and alone it is under 2250\n%s", slots, p95, log)
			}
		}
	}
}
