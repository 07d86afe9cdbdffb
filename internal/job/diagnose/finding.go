package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
)

// This file turns the end of a search into a cause, its evidence, and the script that brings it back.

// finding is what a search concludes.
type finding struct {
	cause    Cause
	evidence []string
	// shown are the slow turns that the cause explains.
	shown []*turn
	// repro is nil if there is nothing to bring back.
	repro *repro
	// label, if it is set, says which replica a turn went to.
	label func(*turn) string
}

func (f *finding) say(format string, args ...any) {
	f.evidence = append(f.evidence, fmt.Sprintf(format, args...))
}

var causeOfFactor = map[factor]Cause{
	byInput: SlowInput, byAttachment: SlowAttachment, byThread: LongThread,
	byAddress: BadReplica, byHeader: BadReplica, byConnection: BadReplica,
	byLoad: Queueing, byNeighbor: NoisyNeighbor, byIdle: AfterIdle,
}

var withoutWords = map[factor]string{
	byInput:      "with another prompt, at the same time",
	byAttachment: "with the same prompt and no file, at the same time",
	byThread:     "with the same prompt in a new thread",
	byAddress:    "to the other addresses, at the same time",
	byHeader:     "with another value, at the same time",
	byConnection: "on a connection that had just been quick",
	byLoad:       "one at a time",
	byNeighbor:   "during a turn with another prompt",
	byIdle:       "right afterwards, also on a new connection",
}

func (s *search) confirm(ctx context.Context, t *trial) finding {
	f := finding{cause: causeOfFactor[t.factor], shown: t.hits(), label: t.label}
	f.say("What is late: %s.", t.words)
	unit := "turns"
	if t.factor == byNeighbor {
		unit = "tries"
	}
	f.say("Tested on new turns: %v such %s were late, and %v %s.", t.with, unit, t.without, withoutWords[t.factor])
	f.say("Their first frame took about %v, where the usual is %v and the limit is %v.",
		span(waitAt(f.shown, 0.5)), span(waitAt(filter(s.turns, (*turn).quick), 0.5)), s.limit)
	f.repro = s.shrink(ctx, t)
	switch {
	case t.factor == byConnection && t.with.rate() >= 0.9:
		f.cause = SlowConnect
	case t.factor == byConnection:
		f.say("Only some new connections are late, so a balancer probably gives those to one replica.")
	case t.factor == byThread:
		f.say("It shows from turn %d of a thread.", len(f.repro.steps))
	case t.factor == byIdle:
		f.say("The quiet spell was %v.", t.delay)
	}
	if !slices.ContainsFunc(f.shown, isLate) {
		f.say("None of them timed out. They count as late because they took over %v, far longer than their peers.",
			span(s.farLater))
	}
	if t.without.slow > 0 {
		f.say("Some turns were late without it, so there may be a second cause. Diagnose again after the fix.")
	}
	return f
}

// shrink gives the fewest turns that still bring a confirmed cause about.
func (s *search) shrink(ctx context.Context, t *trial) *repro {
	hits := t.hits()
	r := s.newRepro(hits, t.with)
	clearestHit := clearest(hits)
	r.steps = []step{clearestHit.step}
	switch t.factor {
	case byAddress, byHeader, byConnection:
		// The script names no replica, so that it also passes once the bad one has been taken away.
		r.steps = []step{{input: t.harmless, newConnection: true}}
		seen := t.with.plus(t.without)
		if t.factor == byAddress {
			seen = tally{t.with.slow, t.with.of * len(s.addresses)}
		}
		r.repeats = max(seen.repeats(), lanes)
	case byThread:
		r.steps = thread(append(slices.Clip(clearestHit.before), clearestHit.input))
		r.steps = r.steps[:firstAlwaysOver(t.turns, r.bound, len(r.steps))]
	case byNeighbor:
		r.neighbor = &step{input: t.example.input, attachment: t.example.attachment}
		r.steps = []step{{input: t.harmless, pause: bystanderDelay(t.turns, r.bound)}}
	case byLoad:
		r.steps[0].newConnection = false
		r.atOnce = s.fewestAtOnce(ctx, t, r)
		r.repeats = r.atOnce
	}
	return r
}

// newRepro is a script that repeats its turns enough for a cause that showed as often as seen says.
func (s *search) newRepro(hits []*turn, seen tally) *repro {
	r := &repro{limit: s.limit, bound: s.limit, repeats: seen.repeats()}
	if 4*len(filter(hits, isLate)) < 3*len(hits) {
		r.bound = s.farLater
	}
	return r
}

// firstAlwaysOver is the first place in a thread at which every turn waited past bound, or else last.
func firstAlwaysOver(turns []*turn, bound time.Duration, last int) int {
	for number := 2; number < last; number++ {
		there := filter(turns, func(t *turn) bool { return t.number() == number })
		if len(there) > 0 && waitAt(there, 0) > bound {
			return number
		}
	}
	return last
}

// bystanderDelay is how long after its neighbour a bystander began, in the first scene that held one past bound.
func bystanderDelay(turns []*turn, bound time.Duration) time.Duration {
	var neighbor *turn
	var delay time.Duration
	for _, t := range turns {
		switch {
		case t.arm == noArm:
			neighbor = t
		case t.arm == withFactor && t.slow && neighbor != nil:
			delay = t.start.Sub(neighbor.start).Round(10 * time.Millisecond)
			if t.wait >= bound {
				return delay
			}
		}
	}
	return delay
}

// fewestAtOnce tries a smaller load: the turns that were served in time, and a few more.
func (s *search) fewestAtOnce(ctx context.Context, t *trial, r *repro) int {
	over := func(u *turn) bool { return u.wait >= r.bound }
	served := t.atOnce - len(filter(t.hits(), over))/t.rounds
	fewer := served + 2 + served/4
	if fewer >= t.atOnce || fewer > s.left || !s.hasTime() {
		return t.atOnce
	}
	s.announce(fmt.Sprintf("shrink: %d at once", fewer))
	if len(filter(s.play(ctx, trying, atOnce(r.steps[0], fewer)...), over)) < 2 {
		return t.atOnce
	}
	return fewer
}

// observed are the turns that we sent, other than those of a test, which were chosen to be slow.
func (s *search) observed() []*turn {
	relate(s.turns)
	return filter(s.turns, func(t *turn) bool { return t.phase != trying })
}

// repeatLate is a script that sends the inputs of late turns often enough to meet one again.
func (s *search) repeatLate(late, among []*turn) *repro {
	r := s.newRepro(late, tally{len(late), max(count(among).of, len(late))})
	r.steps = []step{{input: clearest(late).input, newConnection: !slices.ContainsFunc(late, onProvenConnection)}}
	return r
}

func onProvenConnection(t *turn) bool { return t.provenConnection }

// waitsForModel is the finding when the late turns spent their wait on the model.
func (s *search) waitsForModel() finding {
	observed := s.observed()
	f := finding{cause: LateFirstFrame, shown: filter(s.turns, isLate)}
	f.say("%d of %d turns were late. The agent sends nothing until the model has answered, "+
		"so a slow or refused call becomes a timeout.", len(f.shown), count(s.turns).of)
	f.repro = s.repeatLate(f.shown, s.turns)
	if mostlyIn(s.turns, inRetries) {
		// It may take all the turns before the first late one to use up a quota.
		f.repro.repeats = min(max(f.repro.repeats, 2*startedBefore(observed, f.shown[0].start)), mostRepeats)
		f.repro.atOnce = min(lanes, f.repro.repeats)
	}
	return f
}

// A cold start is named only if warmTurns turns after it were on time: one in ten would hardly hide in them.
const warmTurns = 30

// unexplained is the finding when no guess was confirmed.
func (s *search) unexplained() finding {
	observed := s.observed()
	late := filter(s.turns, isLate)
	if len(late) == 0 {
		return s.noneLate()
	}
	f := finding{cause: Intermittent, shown: late, repro: s.repeatLate(late, s.turns)}
	onlyAtFirst := len(late) < len(variations) && slices.Equal(late, s.turns[:len(late)])
	others := count(s.turns[len(late):]).of
	switch {
	case onlyAtFirst && others >= warmTurns:
		f.cause = ColdStart
		f.say("The first turn was late: its first frame took %v. None of the %d turns after the start was late.",
			span(late[0].wait), others)
		if s.idle == 0 {
			f.say("An agent that is slow after each quiet spell looks the same: give --idle to tell them apart.")
		}
		f.repro.repeats = 1
		f.repro.steps[0].newConnection = false
		return f
	case s.unfinished != nil && s.unfinished.chance <= strong || count(observed).of < warmTurns:
		f.cause = Inconclusive
		f.say("%d of %d turns were late, but the turns or the time ran out before a cause was proven. "+
			"A higher --max-turns allows more.", len(late), count(s.turns).of)
	case waitAt(observed, 0.5) >= s.limit/3:
		f.cause = LateFirstFrame
		if !slices.ContainsFunc(late, func(t *turn) bool { return t.shape != burst }) {
			f.cause = BufferedResponse
		}
		f.say("The usual turn waits %v for its first frame, and %d of %d went over the limit of %v.",
			span(waitAt(observed, 0.5)), len(late), count(s.turns).of, s.limit)
	default:
		f.say("%d of %d turns were late (%s), and they share nothing that we can see.",
			len(late), count(s.turns).of, percent(tally{len(late), count(s.turns).of}.rate()))
		f.sayClues(late)
	}
	s.sayTests(&f)
	f.say("%s", s.coverage())
	return f
}

// sayClues adds what may help the reader to go on from late turns that have no known cause.
func (f *finding) sayClues(late []*turn) {
	if 2*len(filter(late, (*turn).stalled)) > len(late) {
		f.say("They came in groups, with no quick turn between them: the whole agent stood still at those moments.")
	}
	if !slices.ContainsFunc(late, func(t *turn) bool { return t.header != nil }) {
		f.say("None of them brought response headers, which could name a replica. A longer --listen-on may get them.")
	}
}

func (s *search) sayTests(f *finding) {
	var tests []string
	for _, t := range s.refuted[:min(len(s.refuted), 5)] {
		tests = append(tests, fmt.Sprintf("%s (%v late)", t.words, t.with))
	}
	if len(tests) > 0 {
		f.say("Tested, and not confirmed: %s.", strings.Join(tests, "; "))
	}
	if g := s.unfinished; g != nil {
		f.say("Not tested to the end: %s (%v late so far).", g.words, g.seen)
	}
	if g := s.unfinished; g != nil && g.factor == byIdle {
		f.say("To test that, give --idle %v.", g.delay)
	}
}

// noneLate is the finding when no turn of ours was late.
func (s *search) noneLate() finding {
	f := finding{cause: Healthy}
	measured := count(s.turns).of
	failed := filter(s.turns, func(t *turn) bool { return t.failure != "" && !t.attachment })
	lateBefore := filter(s.earlier, isLate)
	f.say("No late turn in %d, so under %s of such turns are late (with 95%% confidence). "+
		"The first frame took %v at most, of the %v allowed.",
		measured, percent(ruledOut(measured)), span(waitAt(s.turns, 1)), s.limit)
	if len(failed) > 0 {
		f.say("Warning: %d of %d turns went wrong, but not by a late first frame, such as: %s.",
			len(failed), len(s.turns), failed[0].failure)
	}
	if 10*len(failed) > len(s.turns) {
		f.cause = Inconclusive
	}
	if slow := filter(s.turns, isSlow); len(slow) > 0 {
		f.say("Warning: %d took over %v, far longer than the others, and no cause was confirmed.",
			len(slow), span(s.farLater))
	} else if longest := waitAt(s.turns, 1); longest > s.limit/2 {
		f.say("Warning: %v is over half of the limit.", span(longest))
	}
	if len(lateBefore) > 0 {
		f.cause = Inconclusive
		f.shown = lateBefore
		f.repro = s.repeatLate(lateBefore, s.earlier)
		f.say("The earlier run had late turns, and replaying them brought none back. " +
			"The cause may be gone, or may need something that the replay lacks.")
	}
	s.sayTests(&f)
	f.say("%s", s.coverage())
	return f
}

// coverage says what the turns tried, and what they did not.
func (s *search) coverage() string {
	turns := filter(s.observed(), (*turn).measured)
	inputs, peers := map[string]bool{}, map[string]bool{}
	var longest, busiest int
	for _, t := range turns {
		inputs[t.input] = true
		peers[t.peer.String()] = true
		longest = max(longest, t.number())
		busiest = max(busiest, t.open)
	}
	tried := []string{
		english.Plural(len(inputs), "prompt", ""),
		"threads of up to " + english.Plural(longest, "turn", ""),
		fmt.Sprintf("up to %d at once", busiest),
		english.Plural(len(peers), "address", "addresses"),
	}
	notTried := []string{"more load (--vus)"}
	either := func(done bool, yes, no string) {
		if done {
			tried = append(tried, yes)
		} else {
			notTried = append(notTried, no)
		}
	}
	either(slices.ContainsFunc(turns, onProvenConnection), "new and reused connections", "reused connections")
	either(slices.ContainsFunc(turns, func(t *turn) bool { return t.attachment }),
		"attachments", "attachments (--attachment-url)")
	either(len(inPhase(turns, idling)) > 0, fmt.Sprint("a turn after ", s.idle, " of quiet"), "an idle agent (--idle)")
	if s.played < len(s.traffic) {
		notTried = append(notTried, fmt.Sprintf("%d of the %d conversations", len(s.traffic)-s.played, len(s.traffic)))
	}
	return fmt.Sprintf("Tried: %s. Not tried: %s.", strings.Join(tried, ", "), strings.Join(notTried, ", "))
}
