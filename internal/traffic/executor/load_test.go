package executor

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/record"
)

const s = time.Second

func arrivals(p Pacer) (times []time.Duration) {
	for n := int64(0); ; n++ {
		at, ok := p(n)
		if !ok {
			return times
		}
		times = append(times, at)
	}
}

func TestEven(t *testing.T) {
	for want, curve := range map[string]Curve{
		"[0s 500ms 1s 1.5s]": Flat(2, 2*s),
		"[0s 10s 20s]":       Flat(0.1, 30*s),
		"[0s 1s 1.414213562s 1.732050808s 2s 2.25s]": {0, []Stage{{2 * s, 4}, {s / 2, 4}}}, // the area is t²
		"[0s 267.949192ms 585.786438ms 1s]":          {4, []Stage{{2 * s, 0}}},
		"[5s 6s]":                                    {0, []Stage{{5 * s, 0}, {0, 1}, {2 * s, 1}}},
	} {
		if got := fmt.Sprint(arrivals(Even(curve))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPoisson(t *testing.T) {
	pacer := Poisson(Flat(100, 100*s), 7)
	times := arrivals(pacer)
	var squares float64
	for i := 1; i < len(times); i++ {
		squares += math.Pow((times[i]-times[i-1]).Seconds()-0.01, 2)
	}
	// Exponential gaps have a deviation equal to their mean.
	deviation := math.Sqrt(squares / float64(len(times)))
	if len(times) < 9700 || len(times) > 10300 || math.Abs(deviation-0.01) > 0.0005 {
		t.Errorf("%d arrivals with deviation %v", len(times), deviation)
	}
	if !slices.Equal(times, arrivals(pacer)) || slices.Equal(times, arrivals(Poisson(Flat(100, 100*s), 8))) {
		t.Error("the seed alone must fix the arrivals")
	}
}

// trace is what a scenario's users did.
type trace struct {
	mu      sync.Mutex
	starts  []time.Duration
	numbers []int64
	users   map[int]int
	cut     []time.Duration
	dropped int64
	took    time.Duration
}

type userFunc func(context.Context, Iteration)

func (f userFunc) Iterate(ctx context.Context, it Iteration) { f(ctx, it) }

// run plays a scenario whose iterations each take length, on a clock that is exact.
func run(t *testing.T, scenario Scenario, length time.Duration, runner Runner) *trace {
	tr := &trace{users: map[int]int{}}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		runner.OnDropped = func(_ time.Time, n int64) { tr.dropped += n }
		scenario.NewUser = func(id int) (User, error) {
			return userFunc(func(ctx context.Context, it Iteration) {
				began := time.Now()
				finished := clock.Sleep(ctx.Done(), length)
				tr.mu.Lock()
				defer tr.mu.Unlock()
				tr.starts = append(tr.starts, began.Sub(start))
				tr.numbers = append(tr.numbers, it.Number)
				tr.users[id]++
				if !finished {
					tr.cut = append(tr.cut, time.Since(start))
				}
				if !it.Planned.Equal(began) {
					t.Errorf("planned for %v, began at %v", it.Planned, began)
				}
			}), nil
		}
		if err := runner.Prepare(t.Context(), []Scenario{scenario}); err != nil {
			t.Fatal(err)
		}
		if err := runner.Run(t.Context(), start); err != nil {
			t.Error(err)
		}
		tr.took = time.Since(start)
	})
	slices.Sort(tr.starts)
	return tr
}

func TestExecutors(t *testing.T) {
	for name, c := range map[string]struct {
		executor Executor
		length   time.Duration
		want     string // starts, cuts, dropped, and the whole time
	}{
		"users for a time": {
			Closed{Users: Flat(2, 5*s)}, 2 * s, "[0s 0s 2s 2s 4s 4s] [] 0 6s",
		},
		"shared iterations": {
			Closed{Users: Flat(2, Forever), Iterations: 3}, s, "[0s 0s 1s] [] 0 2s",
		},
		"iterations a user": {
			Closed{Users: Flat(2, Forever), PerUser: 2}, s, "[0s 0s 1s 1s] [] 0 2s",
		},
		"iterations out of time": {
			Closed{Users: Flat(1, 3*s), Iterations: 5}, 2 * s, "[0s 2s] [] 3 4s",
		},
		"done in mid-ramp": {
			Closed{Users: Curve{1, []Stage{{100 * s, 2}, {Forever, 2}}}, Iterations: 2}, s, "[0s 1s] [] 0 2s",
		},
		"the grace runs out": {
			Closed{Users: Flat(1, s)}, time.Hour, "[0s] [11s] 0 11s",
		},
		"ramp up and down": {
			Closed{Users: Curve{0, []Stage{{2 * s, 2}, {4 * s, 0}, {9 * s, 0}}}, GracefulRampDown: s},
			time.Hour,
			"[1s 2s] [5s 7s] 0 7s",
		},
		"wanted again in time": {
			Closed{Users: Curve{1, []Stage{{s, 0}, {s, 1}, {3 * s, 1}}}, GracefulRampDown: 2 * s},
			4 * s,
			"[0s 4s] [] 0 8s",
		},
		"a slow target": {
			Open{Pacer: Even(Flat(1, 4*s)), Duration: 4 * s, MaxUsers: 9}, 8 * s, "[0s 1s 2s 3s] [] 0 11s",
		},
		"no free user": {
			Open{Pacer: Even(Flat(1, 5*s)), Duration: 5 * s, PreAllocated: 1, MaxUsers: 2},
			3500 * time.Millisecond,
			"[0s 1s 4s] [] 2 7.5s",
		},
		"a count of arrivals": {
			Open{Pacer: Even(Flat(2, Forever)), Duration: Forever, Iterations: 3, MaxUsers: 9},
			s,
			"[0s 500ms 1s] [] 0 2s",
		},
		"a replay": {
			Open{Pacer: Replay([]time.Duration{0, 3 * s, 3 * s, 9 * s}), Duration: 5 * s, MaxUsers: 9},
			s,
			"[0s 3s 3s] [] 0 4s",
		},
	} {
		tr := run(t, Scenario{Executor: c.executor, GracefulStop: 10 * s}, c.length, Runner{})
		if got := fmt.Sprint(tr.starts, tr.cut, tr.dropped, tr.took); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestShardsSplitAPlanExactly(t *testing.T) {
	for name, executor := range map[string]func() Executor{
		"shared":    func() Executor { return Closed{Users: Flat(5, Forever), Iterations: 17} },
		"few users": func() Executor { return Closed{Users: Flat(2, Forever), Iterations: 17} },
		"per user":  func() Executor { return Closed{Users: Flat(5, Forever), PerUser: 3} },
		"poisson":   func() Executor { return Open{Pacer: Poisson(Flat(5, 9*s), 1), Duration: 9 * s, MaxUsers: 99} },
	} {
		whole := run(t, Scenario{Executor: executor(), GracefulStop: s}, s/2, Runner{})
		var numbers []int64
		for index := 1; index <= 3; index++ {
			shard := record.Shard{Index: index, Count: 3}
			part := run(t, Scenario{Executor: executor(), GracefulStop: s}, s/2, Runner{Shard: shard})
			numbers = append(numbers, part.numbers...)
			for id := range part.users {
				if id%3 != index%3 || part.dropped > 0 {
					t.Errorf("%s: shard %d has user %d, and dropped %d", name, index, id, part.dropped)
				}
			}
		}
		slices.Sort(numbers)
		if len(numbers) != len(whole.numbers) || len(slices.Compact(numbers)) != len(whole.numbers) {
			t.Errorf("%s: the shards ran %v, and the whole %d", name, numbers, len(whole.numbers))
		}
	}
}

func TestStopStartsAndDropsNothingMore(t *testing.T) {
	stop := make(chan struct{}, 1)
	close(stop)
	for _, executor := range []Executor{
		Closed{Users: Flat(2, Forever), Iterations: 9},
		Open{Pacer: Even(Flat(1, 9*s)), Duration: 9 * s, MaxUsers: 1},
	} {
		if tr := run(t, Scenario{Executor: executor}, s, Runner{Stop: stop}); len(tr.starts) > 0 || tr.dropped > 0 {
			t.Errorf("%T: %v, %d dropped", executor, tr.starts, tr.dropped)
		}
	}
}
