package capacity

import (
	"time"

	"fptload/internal/base/stats"
	"fptload/internal/record"
)

// This file measures how much an overloaded agent got done, which is about its limit.

// throughput is how many arrivals a second were served well since from, while the agent had more
// than it could do. It is 0 if that time was too short.
func (s *search) throughput(p *played, rate float64, from time.Time) float64 {
	// The agent has a full load until it takes up its last turn, about a usual wait before that turn's text.
	to := p.stopped
	if len(p.turns) > 0 {
		last := p.turns.StartedIn(p.stopped.Add(-s.meanTurnTime()/2), time.Now())
		queued := stats.Percentile(last.Times((*record.Turn).Took), 50) - s.unloaded.medianTurn
		to = to.Add(max(queued, 0))
	}
	if s.quota {
		from, to = p.stopped.Add(-quotaWindow), p.stopped
	}
	// No turn ends in the first moments of a load, however quick the agent is.
	if filled := p.began.Add(max(s.unloaded.arrival*3/2, s.unloaded.slowTurn)); from.Before(filled) && !s.quota {
		from = filled
	}
	if p.collapsed {
		return min(bestShare*s.bestMoment(p.turns), rate/apart)
	}
	if to.Sub(from) < s.meanTurnTime()*3/2 {
		return 0
	}
	throughput := s.served(p.turns, interval{from, to}) / s.unloaded.turnsEach / to.Sub(from).Seconds()
	return min(throughput, rate)
}

// served is how many good turns' work was done within a window. Calls to the model show that better
// than the ends of turns: behind a queue, an agent may work on every turn's first call and end none.
func (s *search) served(turns record.Turns, window interval) float64 {
	var ended, started, callTime, allCallTime, good float64
	for _, t := range turns {
		useful := s.usefulWorkShare(t)
		if t.End().After(window.from) && !t.End().After(window.to) {
			ended += useful
		}
		good += useful
		for _, call := range servedCalls(t) {
			if call.from.After(window.from) && !call.from.After(window.to) {
				started++
			}
			allCallTime += useful * call.to.Sub(call.from).Seconds()
			callTime += useful * window.overlap(call).Seconds()
		}
	}
	switch {
	case allCallTime == 0 || s.unloaded.servedEach == 0:
		return ended
	case s.quota:
		return started / s.unloaded.servedEach
	}
	return good * callTime / allCallTime
}

func (a interval) overlap(b interval) time.Duration {
	return max(min(a.to.Sub(a.from), a.to.Sub(b.from), b.to.Sub(a.from), b.to.Sub(b.from)), 0)
}

// An agent has collapsed if it did collapseRatio times more at its best moment than under the overload.
// Its limit is then about bestShare of that best, which had some luck in it.
const (
	collapseRatio = 1.5
	bestShare     = 0.9
)

// hasCollapsed reports whether the agent does far less than at its best, though it has plenty of turns to work on.
func (s *search) hasCollapsed(turns record.Turns, open int64) bool {
	best := s.bestMoment(turns) * s.unloaded.turnsEach * s.meanTurnTime().Seconds()
	lately := turns.Count(func(t *record.Turn) bool { return time.Since(t.End()) < 2*s.meanTurnTime() }) / 2
	return !s.quota && best > 0 && float64(open) > best && best > collapseRatio*float64(lately)
}

// bestMoment is the most arrivals a second that were served well in any one turn's time.
func (s *search) bestMoment(turns record.Turns) float64 {
	const fewest = 20 // in fewer turns, the best moment is luck
	most := s.mostServed(turns, s.meanTurnTime())
	if most < fewest {
		return 0
	}
	return most / s.unloaded.turnsEach / s.meanTurnTime().Seconds()
}

// mostServed is the most work that ended within any window of that length.
func (s *search) mostServed(turns record.Turns, window time.Duration) (most float64) {
	var inWindow float64
	first := 0
	for _, t := range turns {
		inWindow += s.usefulWorkShare(t)
		for ; t.End().Sub(turns[first].End()) > window; first++ {
			inWindow -= s.usefulWorkShare(turns[first])
		}
		most = max(most, inWindow)
	}
	return most
}

// usefulWorkShare is how much of a good turn's work the agent did for t. Under a quota, a turn
// that fails at its second call has still used up its first.
func (s *search) usefulWorkShare(t *record.Turn) float64 {
	switch {
	case s.quota && s.unloaded.servedEach > 0:
		return float64(len(servedCalls(t))) / s.unloaded.servedEach
	case t.Bad() || t.AnswerChars < s.unloaded.shortChars:
		return 0
	}
	return 1
}
