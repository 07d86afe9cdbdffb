package capacity

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"fptload/chaos/dependency"
	"fptload/internal/base/stats"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/contract"
)

const (
	// soloArrivals come one at a time. They show roughly how long a turn takes.
	soloArrivals = 3
	// tailTurns give a 95% chance of seeing at least one of the slowest 5%.
	tailTurns = 60
	// First fewUsers and then lightUsers send those side by side, since one user alone would take longer
	// than the whole search. No user sends more than mostEach.
	fewUsers, lightUsers = 3, 8
	mostEach             = 10
	// samePrompts is how many different prompts must get one answer, to show that the agent does no work.
	samePrompts = 10

	// The goal for the wait is goalFactor times the unloaded wait, and at least goalSlack more.
	goalFactor = 1.5
	goalSlack  = time.Second
)

// reference is the agent without load.
type reference struct {
	turns record.Turns
	// rate is that of the arrivals that were measured.
	rate float64
	// arrival is the mean time of an arrival, and turnsEach its number of turns.
	arrival   time.Duration
	turnsEach float64

	meanTurn, medianTurn, slowTurn, slowestTurn time.Duration
	medianWait, slowWait                        time.Duration
	// An answer with fewer than shortChars characters has shrunk.
	shortChars int
	// servedEach is the mean number of model calls in a good turn.
	servedEach float64
	// usesInWait is how often a turn uses each step of a dependency before its text.
	usesInWait map[string]float64
}

func (r *reference) add(turns record.Turns) {
	r.turns = append(r.turns, turns...)
	totals, waits := r.turns.Times((*record.Turn).Took), r.turns.Times((*record.Turn).Wait)
	r.meanTurn = stats.Mean(totals)
	r.medianTurn = stats.Percentile(totals, 50)
	r.slowTurn = stats.Percentile(totals, 95)
	r.slowestTurn = stats.Percentile(totals, 100)
	r.medianWait = stats.Percentile(waits, 50)
	r.slowWait = stats.Percentile(waits, 95)

	var lengths []int
	served := 0
	for _, s := range r.turns.Where(func(s *record.Turn) bool { return !s.Bad() }) {
		lengths = append(lengths, s.AnswerChars)
		served += len(servedCalls(s))
	}
	slices.Sort(lengths)
	r.shortChars = stats.Percentile(lengths, 10) * 2 / 3
	r.servedEach = float64(served) / float64(max(len(lengths), 1))
}

// waitLimit is the default goal for the 95th percentile of the wait.
func (r *reference) waitLimit() time.Duration {
	limit := max(time.Duration(goalFactor*float64(r.slowWait)), r.slowWait+goalSlack)
	return limit.Round(100 * time.Millisecond)
}

// relativeGoal is nil if the user gave a goal, or if the agent's turns have no text to wait for.
func (s *search) relativeGoal() []record.Threshold {
	if !s.RelativeGoal || s.unloaded.slowWait == 0 {
		return nil
	}
	goal, _ := record.ParseThreshold(fmt.Sprintf("%s: p(95)<%d", record.Wait, s.unloaded.waitLimit().Milliseconds()))
	return []record.Threshold{goal}
}

func (s *search) goalInWords() string {
	var goals []string
	if u := &s.unloaded; s.relativeGoal() != nil {
		how := fmt.Sprint(goalFactor, " times")
		if float64(u.slowWait)*(goalFactor-1) < float64(goalSlack) {
			how = fmt.Sprint(goalSlack, " more than")
		}
		goals = append(goals, fmt.Sprintf("95%% wait under %v (%s the unloaded %v)",
			u.waitLimit(), how, contract.Span(u.slowWait)))
	}
	for _, t := range s.whole.Settings.Thresholds {
		if t.String() == record.DefaultThreshold {
			goals = append(goals, "99% of turns are good")
		} else {
			goals = append(goals, t.String())
		}
	}
	return strings.Join(append(goals, "no queue grows"), ", ")
}

// closedPlan is so many arrivals from so many users, each of whom pauses between two.
func (s *search) closedPlan(users int, arrivals int64, pause time.Duration) engine.Plan {
	plan := s.Plan
	plan.VUs = users
	plan.Iterations = arrivals
	plan.Think = pause
	plan.ThinkMax = 0
	return plan
}

// measureUnloaded reports whether there is anything to search for.
func (s *search) measureUnloaded(ctx context.Context) bool {
	solo := s.play(ctx, s.closedPlan(1, soloArrivals, 0), 0, nil)
	if !s.usable(solo) || s.endIfMissed(missedByEveryTurn(solo.run)) {
		return false
	}
	u := &s.unloaded
	u.add(solo.turns)
	u.learnUses(solo.turns, dependency.Uses(s.Dependencies, solo.began))
	u.turnsEach = float64(solo.run.Turns.Started) / soloArrivals
	betweenTurns := max(solo.run.Duration.Duration()/soloArrivals-u.perArrival(), 0) // a script's own time
	u.arrival = u.perArrival() + betweenTurns

	light := s.playLight(ctx, solo)
	if light == nil {
		return false
	}
	u.arrival = u.perArrival() + betweenTurns
	u.rate = round(float64(light.run.Iterations.Started) / light.run.Duration.Duration().Seconds())
	row := s.describe(result.Unloaded, u.rate, light, solo.began, light.stopped, u.turns)
	s.steps = append(s.steps, &step{played: *light, Step: row})

	if s.endIfMissed(s.missedGoal(light.run, false)) {
		return false
	}
	for _, t := range light.run.Settings.Thresholds {
		if check := light.run.Named(t.ID); check.Status == record.Unknown && light.run.Metrics[t.Series()].Empty() {
			s.end(check) // no step would have data for it either
			return false
		}
	}
	return !s.endIfOneAnswer(u.turns)
}

// endIfOneAnswer ends a search whose turns were all refused with the same words, or all served from a cache.
func (s *search) endIfOneAnswer(turns record.Turns) bool {
	answered := turns.Where(func(t *record.Turn) bool { return keyOf(t) != 0 })
	_, copies := commonest(answered, keyOf)
	same := copies == len(answered) && prompts(answered) >= samePrompts
	if same {
		s.end(record.Check{
			ID: "answers", Fix: "see what it says with `fptload send`, and give prompts that it answers with --prompts",
			Detail: fmt.Sprintf("%d different prompts all got the same answer, so the agent is not doing its work",
				prompts(answered)),
		})
	}
	return same
}

// missedByEveryTurn is a goal for a time that not even the quickest turn met, or nil.
func missedByEveryTurn(run *result.Run) *record.Check {
	for _, t := range run.Settings.Thresholds {
		m := run.Metrics[t.Series()]
		if run.Named(t.ID).Status == record.Fail && m.Time && !t.Holds(m.Min) && !t.Holds(m.Max) {
			return new(run.Named(t.ID))
		}
	}
	return nil
}

func (s *search) endIfMissed(goal *record.Check) bool {
	if goal != nil {
		s.end(record.Check{
			ID: "unloaded", Status: record.Fail, Fix: "make the agent meet the goal with no load, or give another goal",
			Detail: fmt.Sprintf("the goal is missed with no load: %s (%s)", goal.ID, goal.Detail),
		})
	}
	return goal != nil
}

func (r *reference) perArrival() time.Duration {
	return time.Duration(r.turnsEach * float64(r.meanTurn))
}

// playLight adds enough turns to know the tail, at loads that the agent does not feel.
// It gives the last such load, or nil if the search ends.
func (s *search) playLight(ctx context.Context, solo *played) *played {
	u := &s.unloaded
	rate := min(lightUsers/s.meanTurnTime().Seconds(), cmp.Or(s.StartRate, s.MaxRate))
	most := int(min(math.Ceil(rate*u.arrival.Seconds()), lightUsers))
	wanted := min(tailTurns, int(s.Engine.Budget.Left()/5))
	play := func(users, turns int, watch watcher) *played {
		pause := max(time.Duration(float64(most)/rate*float64(time.Second))-u.arrival, 0)
		plan := s.closedPlan(users, max(int64(math.Ceil(float64(turns)/u.turnsEach)), 1), pause)
		plan.RampUp = u.arrival // or the users would move in step
		return s.play(ctx, plan, 0, watch)
	}
	stopIfFelt := func(turns record.Turns, _ time.Time) action { return stopIf(feltLoad(u.turns, turns)) }

	keep := func(p *played) bool {
		u.add(p.turns)
		wanted -= len(p.turns)
		return s.usable(p)
	}

	light, unfelt := solo, 1
	for _, users := range slices.Compact([]int{min(fewUsers, most), most}) {
		turns := max(wanted, 1)
		if users < most {
			turns = wanted / 5
		}
		more := play(users, turns, stopIfFelt)
		if users > 1 && feltLoad(u.turns, more.turns) && len(s.endings) == 0 && s.recovers(ctx) {
			light = play(unfelt, min(wanted, unfelt*mostEach), nil)
			if !keep(light) {
				return nil
			}
			// Beside these further turns, the slowness may turn out to have been chance.
			if feltLoad(u.turns, more.turns) {
				break
			}
		}
		light, unfelt = more, users
		if !keep(more) {
			return nil
		}
	}
	return light
}

// feltLoad reports whether turns were slower, or failed more, than those of a lighter load.
// A wrong yes only costs time, while a wrong no loosens the goal. So it asks for little evidence.
func feltLoad(lighter, turns record.Turns) bool {
	const fewest, score = 10, 2.5
	slower := func(of func(*record.Turn) time.Duration) bool {
		before, now := lighter.Times(of), turns.Times(of)
		usual := stats.Mean(before)
		least, spread := max(usual/20, leastSlowdown), stats.Percentile(before, 100)-stats.Percentile(before, 0)
		// A few turns are too few for the rank test, but show enough if they are alike.
		return stats.Mean(now) > usual+least && stats.RankScore(before, now) > score ||
			stats.Percentile(now, 50) > usual+max(least, 4*spread)
	}
	failed := turns.Count((*record.Turn).Bad) > max(len(turns)/10, 3)
	return len(turns) >= fewest && (failed || slower((*record.Turn).Wait) || slower((*record.Turn).Took))
}

// usable reports whether turns without load can be measured. If not, it ends the search.
func (s *search) usable(p *played) bool {
	run := p.run
	unmeasured := slices.IndexFunc(run.Checks, func(c record.Check) bool {
		return c.ID == verdict.CheckScriptErrors || c.ID == verdict.CheckGeneratorErrors
	})
	switch bad := p.turns.Count((*record.Turn).Bad); {
	case run.Interrupted || len(s.endings) > 0:
	case s.Engine.Budget.CutShort():
		s.bound = s.outOfTurns()
	case run.Stop != nil && run.Stop.Status != record.Fail:
		s.end(*run.Stop)
	case p.healthSilent:
		s.end(record.Check{
			ID: "unloaded", Status: record.Fail, Detail: "with no load, " + silentHealth().detail,
			Fix: "look for work that blocks the whole process; `fptload diagnose` can name it",
		})
	case bad > 0 && bad == len(p.turns) && s.answersAreMarked() && p.model != nil && p.model.Calls == 0:
		s.end(record.Check{
			ID: "one-user", Detail: "the agent never called the fake model",
			Fix: "have it take its model's base URL from the environment, such as OPENAI_BASE_URL",
		})
	case bad > 0 && p.turns.Count(func(t *record.Turn) bool { return t.Has(contract.NoModelAnswer) }) == len(p.turns):
		s.end(record.Check{
			ID: "one-user", Detail: "even with one user, no answer held the model's words, so good ones cannot be told",
			Fix: "see what the agent says with `fptload send`; if it rewrites the model's text, test it by --url",
		})
	case bad > 0 && bad == len(p.turns):
		s.end(record.Check{
			ID: "one-user", Status: record.Fail, Fix: "see `fptload check`",
			Detail: "no turn was good even with one user: " + commonestFailure(p.turns, run),
		})
	case unmeasured >= 0:
		s.end(run.Checks[unmeasured])
	case len(p.turns) == 0:
		s.end(record.Check{ID: "one-user", Detail: "no turn ran to its end, so there is nothing to measure"})
	default:
		return true
	}
	return false
}
