package capacity

import (
	"net/http"
	"slices"
	"time"

	"fptload/internal/base/stats"
	"fptload/internal/record"
)

// A quota by the minute lets any short step through, and then fails a step for the turns of the one before.
// So once the limit looks like a quota, every step starts with a minute that is not judged, and is a hold.

const quotaWindow = time.Minute

// clearlyLess is the share of a load, in rate or in open turns, under which a failure cannot be put down to noise.
const clearlyLess = 0.8

// looksLikeQuota reports whether a step first shows that the agent's limit depends on its past.
func (s *search) looksLikeQuota(st *step) bool {
	if s.quota || s.Hold < quotaWindow {
		return false
	}
	pass, _ := s.bracket.ends()
	return st.rateLimited() || s.waitedOut(st.turns) ||
		st.Result == record.Fail && (st.rate <= clearlyLess*pass.rate || s.failedBelowPeakConcurrency(st.turns))
}

func (p *played) rateLimited() bool {
	refused := p.turns.Count(func(t *record.Turn) bool { return t.Status == http.StatusTooManyRequests })
	return refused > len(p.turns)/100 || p.model != nil && p.model.RateLimited > p.model.Ended/100
}

// waitedOut reports whether the agent stood still for a while, as one does that obeys a model's Retry-After.
// Behind a queue, turns go on ending.
func (s *search) waitedOut(turns record.Turns) bool {
	long := 2*s.unloaded.slowestTurn + quotaWindow/6
	for i := 1; i < len(turns); i++ {
		if turns[i].End().Sub(turns[i-1].End()) > long && turns[i].Took() > long {
			return true
		}
	}
	return false
}

// failedBelowPeakConcurrency reports whether turns went wrong with clearly fewer open than the agent had served well.
// An agent that is short of workers refuses a turn only when all of them are busy.
func (s *search) failedBelowPeakConcurrency(turns record.Turns) bool {
	var starts, ends []time.Time
	for _, t := range turns {
		starts = append(starts, t.Time)
		ends = append(ends, t.End())
	}
	slices.SortFunc(starts, time.Time.Compare)
	slices.SortFunc(ends, time.Time.Compare)
	var atGood, atBad []int
	for _, t := range turns {
		started, _ := slices.BinarySearchFunc(starts, t.Time, time.Time.Compare)
		ended, _ := slices.BinarySearchFunc(ends, t.Time, time.Time.Compare)
		if s.usefulWorkShare(t) == 0 {
			atBad = append(atBad, started-ended)
		} else {
			atGood = append(atGood, started-ended)
		}
	}
	slices.Sort(atGood)
	s.mostOpen = max(s.mostOpen, stats.Percentile(atGood, 100))
	unloaded := stats.ShareOf(s.unloaded.turns.Count((*record.Turn).Bad), len(s.unloaded.turns))
	more := stats.FisherPValue(unloaded, stats.ShareOf(len(atBad), len(turns))) < byChance
	return more && float64(stats.Median(atBad)) < clearlyLess*float64(s.mostOpen)
}

// turnToQuota forgets the steps so far, and aims a little over the most that the agent has done in any minute.
func (s *search) turnToQuota(st *step) {
	s.quota = true
	var turns record.Turns
	for i, each := range s.steps {
		if i == 0 || each.run != s.steps[i-1].run { // the rows of the ramp share their turns
			turns = append(turns, each.turns...)
		}
	}
	var most float64
	for to := s.whole.Started; to.Before(time.Now()); to = to.Add(quotaWindow / 30) {
		most = max(most, s.served(turns, interval{to.Add(-quotaWindow), to}))
	}
	rate := most / s.unloaded.turnsEach / quotaWindow.Seconds()
	if st.model == nil { // without the model's 429s, it may as well be a limit by the second
		rate = max(rate, min(st.throughput, st.rate/2))
	}
	s.bracket.tried = nil
	s.bracket.throughputs = nil
	s.bracket.onlyLong = true
	s.bracket.aim = trial{rate: max(overAim*rate, s.bracket.floor)}
	s.Tell("quota", "the limit looks like a quota by the minute, "+
		"so each step now starts with a minute that is not judged")
}
