package compare

import (
	"math"

	"fptload/internal/base/stats"
	"fptload/internal/record"
	"fptload/internal/run/result"
)

// This file tells a change between two runs from chance.
//
// Every comparison becomes one question: is a share of bad samples higher in the new run? For a time,
// the bad samples are those above a line between the two runs' figures. Fisher's exact test answers it.
//
// That test assumes independent samples, and turns are not: behind a queue, slow turns come in streaks.
// So we cut each run into windows of time, and measure how much more the share varies between windows
// than it would for independent turns. The counts are divided by that factor before the test.
// Survey statistics calls the factor the design effect.

const (
	// falseAlarm is how often chance alone may make one figure a regression.
	falseAlarm = 0.001
	// doubtful is the chance below which a large change is not called "no worse".
	doubtful = 0.05

	// A run is cut into at most mostWindows, so a longer run has longer windows, and longer streaks fit
	// inside one. With under fewestWindows, the variation between them cannot be measured.
	mostWindows   = 12
	FewestWindows = 5
	// shortRunSamples is how many independent times a run with too few windows is taken to hold.
	// It is enough to prove only a change of nearly every turn.
	shortRunSamples = 8
)

func trues(m *record.Metric) stats.Share { return stats.Share{Some: m.Sum, Of: float64(m.Samples)} }
func falses(m *record.Metric) stats.Share {
	return stats.Share{Some: float64(m.Samples) - m.Sum, Of: float64(m.Samples)}
}

// spread is a share of a run's samples, and how it was spread over the run's windows.
type spread struct {
	stats.Share
	windows []stats.Share
}

// short reports whether the run has a timeline, but too little of one to show streaks.
func (s spread) short() bool { return len(s.windows) > 0 && len(s.windows) < FewestWindows }

// designEffect is how many samples are worth one independent sample. It is at least 1.
func (s spread) designEffect() float64 {
	var all stats.Share
	for _, w := range s.windows {
		all = all.Plus(w)
	}
	ifIndependent := all.Some * (1 - all.Ratio())
	if len(s.windows) < FewestWindows || ifIndependent <= 0 {
		return 1
	}
	var squares, neighbours, previous float64
	for _, w := range s.windows {
		excess := w.Some - all.Ratio()*w.Of
		squares += excess * excess
		neighbours += excess * previous
		previous = excess
	}
	variance := squares + 2*max(neighbours, 0) // a streak may run on into the next window
	// A variance from so few windows is often too low. This margin does the job of Student's t.
	k := float64(len(s.windows))
	effect := variance / ifIndependent * k / (k - 3)
	return max(min(effect, all.Of/k), 1) // at the worst, each window is one sample
}

// windows sums what count finds in each point of the timeline, over equal windows of time.
// It leaves out the windows with no samples.
func windows(r *result.Run, count func(*record.Point) stats.Share) (windows []stats.Share) {
	points := r.Timeline.Points
	if len(points) == 0 {
		return nil
	}
	start := points[0].Unix
	width := (points[len(points)-1].Unix-start)/mostWindows + 1
	if turns := r.Metrics[record.TurnDuration]; !turns.Empty() {
		// Turns that overlap share their fate, so a window is at least as long as a usual turn.
		width = max(width, int64(turns.Percentile(50)/1000))
	}
	current := int64(-1)
	for _, p := range points {
		found := count(p)
		if found.Of <= 0 {
			continue
		}
		if index := (p.Unix - start) / width; index != current || windows == nil {
			current = index
			windows = append(windows, stats.Share{})
		}
		last := &windows[len(windows)-1]
		*last = last.Plus(found)
	}
	return windows
}

// slowTurns gives the samples of a series that are above a value. The timeline holds only three series.
// Any other is taken to have the streaks of the same share of the slowest whole turns.
func slowTurns(r *result.Run, series string, value float64) spread {
	sketchOf := func(p *record.Point) record.Sketch {
		switch series {
		case record.TTFB:
			return p.TTFB
		case record.Wait, record.FirstText:
			return p.Wait
		}
		return p.Duration
	}
	var whole record.Sketch
	for _, p := range r.Timeline.Points {
		whole = record.AddCounts(whole, sketchOf(p))
	}
	slow := r.Metrics[series].Over(value)
	line := whole.Percentile(100 * (1 - slow.Ratio()))
	return spread{slow, windows(r, func(p *record.Point) stats.Share { return sketchOf(p).Over(line) })}
}

// chanceInStreaks is Fisher's test for samples that may come in streaks. Were the two runs of one
// agent, they would have the same streaks, so the larger design effect applies to both.
func chanceInStreaks(base, next spread) float64 {
	effect := max(base.designEffect(), next.designEffect())
	return stats.FisherPValue(base.Shrunk(effect), next.Shrunk(effect))
}

// chanceInShortRuns is Fisher's test for runs too short to show how long their streaks are.
func chanceInShortRuns(base, next spread) float64 {
	few := func(s spread) stats.Share { return s.Shrunk(max(s.Of/shortRunSamples, 1)) }
	return stats.FisherPValue(few(base), few(next))
}

// countsCouldBeEqual takes two counts for those of rare events, at the chance falseAlarm.
func countsCouldBeEqual(a, b float64) bool {
	const deviations = 3.1 // a normal value is this far above its mean at the chance falseAlarm
	return math.Abs(a-b) <= deviations*math.Sqrt(math.Abs(a)+math.Abs(b))
}
