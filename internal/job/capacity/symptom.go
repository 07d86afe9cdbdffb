package capacity

import (
	"fmt"
	"slices"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/base/stats"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/wire/contract"
)

// This file reads a step's turns, and says whether they show too much load. It does no I/O.

// A symptom is how a step failed. The zero value is none.
type symptom struct {
	kind, detail string
	// reason is what most of the wrong turns share.
	reason string
}

// The kinds of symptom.
const (
	failures   = "failures"
	badAnswers = "answers"
	queue      = "queue"
	missedGoal = "goal"
	breaker    = "breaker"
	health     = "health"
)

// byChance is how rarely chance must give as many bad turns, before they are put down to load.
const byChance = 0.002

const (
	// A step stops early once clearlyLate turns, and over a quarter of all, have missed the goal for the wait.
	// More turns could not bring that back to one in twenty.
	clearlyLate = 20
	// severalBad is the fewest failures that a short step is failed for. One or two come by chance.
	severalBad = 3
	// An answer is a new fallback if manyCopies turns gave it, and it is copiesGrew times as common as before.
	manyCopies, copiesGrew = 5, 4
	// keptUp is the share of its turns that an agent with no load has ended on time.
	keptUp = 0.95
)

// clearSymptom is one that more turns would not change. Turns that started after to may still be open.
func (s *search) clearSymptom(t trial, turns record.Turns, from, to time.Time) symptom {
	started := int(t.rate * s.unloaded.turnsEach * time.Since(from).Seconds())
	if found := s.wrongAnswers(turns, started, t.rate, nil); found.kind != "" {
		return found
	}
	if tripsBreaker(turns) {
		return symptom{kind: breaker}
	}
	limit := s.unloaded.waitLimit()
	late := turns.Count(func(t *record.Turn) bool { return t.Wait() > limit })
	tooLate := symptom{
		kind:   missedGoal,
		detail: fmt.Sprintf("%s of turns waited over %v", share(late, len(turns)), limit),
	}
	if length, _ := s.length(t); t.long && s.relativeGoal() != nil &&
		float64(late) > 1+t.rate*s.unloaded.turnsEach*length.Seconds()/20 {
		return tooLate // over one in twenty of all the turns that the hold would have
	}
	if !s.slowed(turns, t.rate) {
		return symptom{}
	}
	// Near its limit an agent has a queue now and then. A hold is long enough to see one go again.
	least := s.unloaded.meanTurn / 5
	if t.long {
		least = s.unloaded.meanTurn
	}
	if found := s.growingQueue(turns, from, to, least); found.kind != "" {
		return found
	}
	if s.relativeGoal() != nil && late >= clearlyLate && late > len(turns)/4 {
		return tooLate
	}
	return symptom{}
}

// finalSymptom judges a step that has ended. A short one fails only on clear evidence, since a hold follows it.
func (s *search) finalSymptom(st *step, from time.Time) symptom {
	if found := s.wrongAnswers(st.judged, 0, st.rate, st); found.kind != "" {
		return found
	}
	if st.run.Breaker.Tripped && !st.run.Breaker.Warmup {
		return trippedBreaker(&st.played)
	}
	if st.healthSilent {
		return silentHealth()
	}
	if outage := st.run.Named(verdict.CheckOutage); outage.Status == record.Fail {
		return symptom{kind: failures, detail: outage.Detail}
	}
	least := s.unloaded.meanTurn / 10
	if st.long {
		least = s.unloaded.meanTurn / 4
	}
	if found := s.growingQueue(st.judged, from, st.stopped, least); found.kind != "" {
		return found
	}
	missed := s.missedGoal(st.run, st.long)
	if missed == nil {
		return symptom{}
	}
	return symptom{kind: missedGoal, detail: fmt.Sprintf("%s (%s)", missed.ID, missed.Detail)}
}

// tripsBreaker takes turns in the order of their end.
func tripsBreaker(turns record.Turns) bool {
	var inConsole contract.Breaker
	for _, t := range turns {
		inConsole.Turn(t.Verdict)
	}
	return inConsole.Tripped
}

func trippedBreaker(p *played) symptom {
	return symptom{kind: breaker, detail: "three turns in a row failed, so the Console would stop sending turns: " +
		commonestFailure(p.turns, p.run)}
}

// clearlyFine reports whether a short step has run for long enough with no sign of load at all.
func (s *search) clearlyFine(turns record.Turns, rate float64, began time.Time) bool {
	if time.Since(began) < stepUnits/2*s.meanTurnTime() || len(turns) < stepArrivals/2 ||
		turns.Count((*record.Turn).Bad) > 0 {
		return false
	}
	recent := turns[len(turns)/2:]
	due := rate * s.unloaded.turnsEach * (time.Since(began) - s.unloaded.arrival).Seconds()
	asQuick := stats.Percentile(recent.Times((*record.Turn).Took), 50) <= s.unloaded.medianTurn*21/20+leastGrowth
	return asQuick && float64(len(turns)) > keptUp*due
}

// goalOfGood is the run's goal for the share of good turns, which the search judges by itself.
func goalOfGood(t record.Threshold) bool { return t.Metric == record.Good && !t.Tagged() }

func (s *search) toleratesBad(bad, of int) bool {
	good := 1 - float64(bad)/float64(max(of, 1))
	return !slices.ContainsFunc(s.whole.Settings.Thresholds, func(t record.Threshold) bool {
		return goalOfGood(t) && !t.Holds(good)
	})
}

// missedGoal is a goal that the run misses, or nil. Unless exactly is set, it must miss by more than chance.
func (s *search) missedGoal(run *result.Run, exactly bool) *record.Check {
	for _, t := range run.Settings.Thresholds {
		check := new(run.Named(t.ID))
		if check.Status == record.Fail && !goalOfGood(t) && (exactly || t.ClearlyMissed(run.Metrics[t.Series()])) {
			return check
		}
	}
	return nil
}

// lighter are the turns that the agent had at lower rates, which it could take.
func (s *search) lighter(rate float64) record.Turns {
	turns := slices.Clip(s.unloaded.turns)
	flaky := turns.Count((*record.Turn).Bad) > 0
	for _, st := range s.steps {
		// A step may have passed only because it was short. Its failures must not excuse those of the next.
		trusted := flaky || s.toleratesBad(st.judged.Count((*record.Turn).Bad), len(st.judged))
		if st.passed && st.rate < rate && trusted {
			turns = append(turns, st.judged...)
		}
	}
	return turns
}

func keyOf(s *record.Turn) uint64 {
	if s.Bad() || s.AnswerChars == 0 {
		return 0
	}
	return s.AnswerKey
}

// wrongAnswers looks for more failures, short answers or copies of one answer than there were at lower rates.
// A failure often ends sooner than a good turn, so the turns that have started and are still open count as good.
// ended is the step, once it is over.
func (s *search) wrongAnswers(turns record.Turns, started int, rate float64, ended *step) symptom {
	started = max(started, len(turns))
	before := s.lighter(rate)
	grew := func(is func(*record.Turn) bool) (n int, grew bool) {
		n = turns.Count(is)
		return n, !s.toleratesBad(n, started) &&
			stats.FisherPValue(stats.ShareOf(before.Count(is), len(before)), stats.ShareOf(n, started)) < byChance
	}
	// Near the limit, n wrong turns may be too few to stand out. They still count if their sign came only with load.
	onlyWithLoad := func(n int, has func(*record.Turn) bool, reason string) bool {
		return ended != nil && (ended.long || n >= severalBad) && !s.toleratesBad(n, len(turns)) &&
			before.Count(has) == 0 &&
			slices.ContainsFunc(s.steps, func(other *step) bool { return other.symptom.reason == reason })
	}

	reason, _ := commonest(turns, reasonOf)
	sameReason := func(t *record.Turn) bool { return reasonOf(t) == reason }
	if bad, more := grew((*record.Turn).Bad); more || onlyWithLoad(bad, sameReason, reason) {
		detail := fmt.Sprintf("%s of turns were not good, most with %s", share(bad, started), reason)
		return symptom{kind: failures, detail: detail, reason: reason}
	}
	if s.answersAreMarked() {
		return symptom{} // the markers have shown that each answer is whole
	}

	shrunk := func(t *record.Turn) bool { return !t.Bad() && t.AnswerChars < s.unloaded.shortChars }
	if n, more := grew(shrunk); more || onlyWithLoad(n, shrunk, badAnswers) {
		detail := fmt.Sprintf("answers shrank: %s had under %d characters, far less than with no load",
			share(n, started), s.unloaded.shortChars)
		return symptom{kind: badAnswers, detail: detail, reason: badAnswers}
	}
	// The commonest of many answers is common by chance too, so it must also be new.
	// And if prompts differ, one that is asked often may well get the same answer each time.
	key, _ := commonest(turns, keyOf)
	same := func(t *record.Turn) bool { return key != 0 && keyOf(t) == key }
	toManyPrompts := prompts(turns.Where(same)) >= min(manyCopies, prompts(turns)/2)
	n, more := grew(same)
	if more && toManyPrompts && n >= manyCopies && n*len(before) > copiesGrew*before.Count(same)*started {
		return symptom{kind: badAnswers, detail: share(n, started) + " of answers were one and the same text, " +
			"which was rare with no load"}
	}
	return symptom{}
}

// leastSlowdown is the least delay that is not put down to this machine.
const leastSlowdown = 50 * time.Millisecond

// slowed reports whether nearly all of the latest turns took clearly longer than a usual unloaded one.
func (s *search) slowed(turns record.Turns, rate float64) bool {
	u := &s.unloaded
	const fewest, most = 8, 20 // fewer are slow by chance, and more would show a slowdown late
	n := int(min(max(2*rate*u.turnsEach*s.meanTurnTime().Seconds(), fewest), most))
	if len(turns) < n {
		return false
	}
	recent := turns[len(turns)-n:]
	slack := max(u.meanTurn/4, leastSlowdown)
	longer := recent.Count(func(t *record.Turn) bool { return t.Took() > u.medianTurn+slack })
	later := recent.Count(func(t *record.Turn) bool { return t.Wait() > u.medianWait+slack })
	return max(longer, later) >= n-n/10
}

// Behind a queue, a turn that arrives t later waits t·(rate/capacity − 1) longer. So a slope of
// leastSlope is a rate 3% over capacity, however far the waits still are from the goal.
const (
	leastSlope  = 0.03
	leastGrowth = 20 * time.Millisecond
)

// growingQueue compares the two halves of the turns that started between from and to.
// Some agents queue before their first text, and others slow every token down, so it looks at both.
func (s *search) growingQueue(turns record.Turns, from, to time.Time, least time.Duration) symptom {
	// Until the first turns end the agent is still filling up, which is no queue.
	from = from.Add(min(s.unloaded.arrival, to.Sub(from)/3))
	half := to.Sub(from) / 2
	first, second := turns.StartedIn(from, from.Add(half)), turns.StartedIn(from.Add(half), to)
	margin := stats.Margin{Floor: max(float64(least), float64(leastGrowth), leastSlope*float64(half))}
	for _, measure := range []struct {
		name string
		of   func(*record.Turn) time.Duration
	}{{"wait for text", (*record.Turn).Wait}, {"turn", (*record.Turn).Took}} {
		early, late := first.Times(measure.of), second.Times(measure.of)
		before, after := stats.Percentile(early, 50), stats.Percentile(late, 50)
		rose := before > 0 && margin.Exceeded(float64(before), float64(after))
		if rose && stats.RankScore(early, late) > stats.ClearScore {
			detail := fmt.Sprintf("a queue was still growing: the median %s rose from %v to %v in %v",
				measure.name, contract.Span(before), contract.Span(after), contract.Span(half))
			return symptom{kind: queue, detail: detail}
		}
	}
	return symptom{}
}

func share[T int | uint64](some, of T) string {
	return fmt.Sprintf("%.3g%%", 100*float64(some)/float64(max(of, 1)))
}

// commonestFailure words the main reason why some turns were not good.
func commonestFailure(turns record.Turns, run *result.Run) string {
	reason, n := commonest(turns, reasonOf)
	text := fmt.Sprintf("%d × %s", n, reason)
	if at := slices.IndexFunc(run.Failures, func(f record.Failure) bool { return f.Reason == reason }); at >= 0 {
		text += ", such as: " + plain.Excerpt(run.Failures[at].Cause, 160)
	}
	return text
}
