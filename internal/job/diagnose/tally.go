package diagnose

import (
	"fmt"
	"math"

	"fptload/internal/base/stats"
)

// tally is how many of some turns, or trials, were slow.
type tally struct{ slow, of int }

// count leaves out the turns that were not measured.
func count(turns []*turn) (c tally) {
	for _, t := range turns {
		c.slow += oneIf(t.slow)
		c.of += oneIf(t.measured())
	}
	return c
}

// split counts the turns that have a factor, and those that do not.
func split(turns []*turn, has func(*turn) bool) (with, without tally) {
	with = count(filter(turns, has))
	return with, count(turns).minus(with)
}

func (c tally) plus(other tally) tally  { return tally{c.slow + other.slow, c.of + other.of} }
func (c tally) minus(other tally) tally { return tally{c.slow - other.slow, c.of - other.of} }

func (c tally) rate() float64 { return float64(c.slow) / float64(max(c.of, 1)) }

func (c tally) String() string { return fmt.Sprintf("%d of %d", c.slow, c.of) }

// chance is the probability that with gets this many of the slow turns, or more, if the factor makes
// no difference. It is Fisher's exact test, one-sided.
func chance(with, without tally) float64 {
	return stats.FisherPValue(stats.ShareOf(without.slow, without.of), stats.ShareOf(with.slow, with.of))
}

// ruledOut is the share of late turns that n turns with none rule out, with 95% confidence.
// It solves (1-share)^n = 0.05.
func ruledOut(n int) float64 { return 1 - math.Pow(0.05, 1/float64(max(n, 1))) }

// mostRepeats keeps a script within the turns that need no --max-turns.
const mostRepeats = 480

// repeats is how many tries it takes to miss the cause less than once in 200 runs.
// The rate was measured on few turns, so it is taken one standard deviation lower.
func (c tally) repeats() int {
	const missed = 0.005
	if c.slow == c.of {
		return 1
	}
	slow := float64(max(c.slow, 1))
	rate := max(slow-math.Sqrt(slow), slow/2) / float64(c.of)
	return min(int(math.Ceil(math.Log(missed)/math.Log(1-rate))), mostRepeats)
}

func percent(share float64) string {
	if share >= 0.1 {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}
