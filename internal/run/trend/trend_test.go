package trend

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/result"
)

// nights simulates 30 runs with five timings. The machine's speed varies by noise from night to night,
// each timing varies as much again by itself, and one night in 15 is twice as slow.
func nights(random *rand.Rand, noise float64, level func(night int) float64) (runs []*Run) {
	for night := range 30 {
		speed := level(night) * math.Exp(noise*random.NormFloat64())
		if random.IntN(15) == 0 {
			speed *= 2
		}
		run := &Run{ID: fmt.Sprint(night), Started: time.Unix(int64(night)*86400, 0)}
		for figure := range 5 {
			value := 1000 * speed * math.Exp(noise*random.NormFloat64())
			run.readings = append(run.readings, reading{name: fmt.Sprint(figure), value: value, kind: aTime})
		}
		runs = append(runs, run)
	}
	return runs
}

// creeping is 3% a night in the last two weeks.
func creeping(night int) float64 { return math.Pow(1.03, float64(max(night-15, 0))) }

func TestACreepIsCaughtWithFewFalseAlarms(t *testing.T) {
	t.Parallel()
	steady := func(int) float64 { return 1 }
	mended := func(night int) float64 {
		if night >= 25 {
			return 1
		}
		return math.Pow(1.03, float64(night))
	}
	jumped := func(night int) float64 {
		if night >= 23 {
			return 1.5
		}
		return 1
	}
	const trials = 500
	for _, c := range []struct {
		name        string
		noise       float64
		level       func(int) float64
		least, most int
	}{
		{"steady", 0.03, steady, 0, trials / 100},
		{"steady and noisy", 0.07, steady, 0, trials * 3 / 100},
		{"3% a night for two weeks", 0.03, creeping, trials * 99 / 100, trials},
		{"the same, and noisy", 0.07, creeping, trials * 90 / 100, trials},
		{"50% at once a week ago", 0.03, jumped, trials * 95 / 100, trials},
		{"the same, and noisy", 0.07, jumped, trials * 90 / 100, trials},
		{"getting better", 0.03, func(night int) float64 { return 1 / creeping(night) }, 0, trials / 100},
		{"mended five nights ago", 0.03, mended, 0, trials * 10 / 100},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		alarms := 0
		for range trials {
			trend, err := Of(nights(random, c.noise, c.level))
			if err != nil {
				t.Fatal(err)
			}
			if trend.Result == record.Fail {
				alarms++
			}
		}
		t.Logf("%s: %d alarms in %d", c.name, alarms, trials)
		if alarms < c.least || alarms > c.most {
			t.Errorf("%s: want %d to %d alarms", c.name, c.least, c.most)
		}
	}
}

func TestOnlyRunsOfTheLatestPlanAreJudged(t *testing.T) {
	falling := func(plan func(night int) string) *Trend {
		var runs []*Run
		for night := 9; night >= 0; night-- { // the order in which they are given does not matter
			run := result.New("capacity", "")
			run.Started = time.Unix(int64(night)*86400, 0)
			run.Settings.Plan = plan(night)
			run.Capacity = &result.Capacity{Pass: 100 * math.Pow(0.95, float64(night))}
			runs = append(runs, Reduce("", run))
		}
		trend, err := Of(runs)
		if err != nil {
			t.Fatal(err)
		}
		return trend
	}
	same := falling(func(int) string { return "a" })
	if creep := same.Figures[0].Creep; creep == nil || math.Abs(creep.PerRun()+0.05) > 1e-9 {
		t.Errorf("a capacity that falls by 5%% a night gives %+v", creep)
	}
	changed := falling(func(night int) string { return fmt.Sprint(night / 5) })
	if changed.Result != record.Unknown || len(changed.Warnings) != 1 {
		t.Errorf("five runs of each of two plans give %v, with %q", changed.Result, changed.Warnings)
	}
	if _, err := Of([]*Run{same.Runs[0], same.Runs[0]}); err == nil {
		t.Error("one run is counted twice")
	}
}

func TestACreepIsDatedFromWhenItBegan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	near := 0
	for range 100 {
		trend, _ := Of(nights(random, 0.02, creeping))
		if creep := trend.Figures[0].Creep; creep != nil && creep.From >= 12 && creep.From <= 19 {
			near++
		}
	}
	if near < 90 {
		t.Errorf("only %d of 100 creeps are dated near night 15", near)
	}
}

func TestAJumpThatLastsFails(t *testing.T) {
	falling := func(from float64, runs int) (values []float64) {
		for i := range runs {
			values = append(values, from*(1-0.02*float64(i)))
		}
		return values
	}
	const none = -1
	for _, c := range []struct {
		name   string
		kind   kind
		levels [][]float64
		from   int
	}{
		{"a week ago", aTime, [][]float64{falling(100, 7), falling(500, 7)}, 6},
		{"after only three runs", aTime, [][]float64{falling(100, 3), falling(500, 7)}, 2},
		{"with an odd night on each side", aTime, [][]float64{{900}, falling(100, 6), falling(500, 6), {90}}, 6},
		{"of a speed", aSpeed, [][]float64{{90, 91, 92, 93, 94, 95, 96}, {60, 61, 62, 63, 64, 65, 66}}, 6},
		{"of the bad turns", aBadShare, [][]float64{make([]float64, 7), falling(0.05, 7)}, 6},
		{"of a few bad turns, in few runs", aBadShare, [][]float64{falling(0.01, 3), falling(0.02, 5)}, none},
		{"for three nights", aTime, [][]float64{falling(100, 11), falling(500, 3)}, none},
		{"that was mended", aTime, [][]float64{falling(100, 7), falling(500, 9), falling(100, 2)}, none},
		{"under the floor", aTime, [][]float64{falling(2, 7), falling(20, 7)}, none},
		{"for the better", aTime, [][]float64{falling(500, 7), falling(100, 7)}, none},
	} {
		f := &Figure{kind: c.kind}
		for _, value := range slices.Concat(c.levels...) {
			f.Values = append(f.Values, &value)
		}
		f.judge()
		from := none
		if f.Status == record.Fail && f.Creep.Jump {
			from = f.Creep.From
		}
		if from != c.from || c.from == none && f.Status != record.Pass {
			t.Errorf("a jump %s gives %v, with %+v; want one after run %d", c.name, f.Status, f.Creep, c.from)
		}
	}
}
