package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// This file turns the end of a search into a cause, its evidence, and the script that brings it back.

// conclusion is what a search concludes.
type conclusion struct {
	cause    Cause
	evidence []string
	// shown are the slow turns that the cause explains.
	shown []*turn
	// repro is nil if there is nothing to bring back.
	repro *repro
	// label, if it is set, says which replica a turn went to.
	label func(*turn) string
}

func (c *conclusion) say(format string, args ...any) {
	c.evidence = append(c.evidence, fmt.Sprintf(format, args...))
}

func (s *search) confirm(ctx context.Context, t *trial) conclusion {
	c := conclusion{cause: t.factor.cause, shown: t.hits(), label: t.label}
	c.say("What is late: %s.", t.words)
	c.say("Tested on new turns: %v such %s were late, and %v %s.",
		t.with, cmp.Or(t.factor.unit, "turns"), t.without, t.factor.control)
	c.say("Their first frame took about %v, where the usual is %v and the limit is %v.",
		span(waitAt(c.shown, 0.5)), span(waitAt(filter(s.turns, (*turn).quick), 0.5)), s.limit)
	c.repro = s.newRepro(c.shown, t.with)
	c.repro.messages = []message{clearest(c.shown).message}
	if t.factor.shrink != nil {
		t.factor.shrink(ctx, s, t, c.repro)
	}
	if t.factor.explain != nil {
		t.factor.explain(t, &c)
	}
	if !slices.ContainsFunc(c.shown, isLate) {
		c.say("None of them timed out. They count as late because they took over %v, far longer than their peers.",
			span(s.farLater))
	}
	if t.without.slow > 0 {
		c.say("Some turns were late without it, so there may be a second cause. Diagnose again after the fix.")
	}
	return c
}

// newRepro is a script that repeats its turns enough for a cause that showed as often as seen says.
func (s *search) newRepro(hits []*turn, seen tally) *repro {
	r := &repro{limit: s.limit, bound: s.limit, repeats: seen.repeats()}
	// A script that waits for a timeout would often pass, unless three in four hits were one.
	if 4*len(filter(hits, isLate)) < 3*len(hits) {
		r.bound = s.farLater
	}
	return r
}

// observed are the turns that we sent, other than those of a test, which were chosen to be slow.
func (s *search) observed() []*turn {
	relate(s.turns)
	return filter(s.turns, func(t *turn) bool { return t.phase != trying })
}

// repeatLate is a script that sends the inputs of late turns often enough to meet one again.
func (s *search) repeatLate(late, among []*turn) *repro {
	r := s.newRepro(late, tally{len(late), max(count(among).of, len(late))})
	r.messages = []message{{input: clearest(late).input, newConnection: !slices.ContainsFunc(late, onProvenConnection)}}
	return r
}

func onProvenConnection(t *turn) bool { return t.provenConnection }

// waitsForModel is the conclusion when the late turns spent their wait on the model.
func (s *search) waitsForModel() conclusion {
	observed := s.observed()
	c := conclusion{cause: LateFirstFrame, shown: filter(s.turns, isLate)}
	c.say("%d of %d turns were late. The agent sends nothing until the model has answered, "+
		"so a slow or refused call becomes a timeout.", len(c.shown), count(s.turns).of)
	c.repro = s.repeatLate(c.shown, s.turns)
	if mostlyIn(s.turns, inRetries) {
		// It may take all the turns before the first late one to use up a quota.
		c.repro.repeats = min(max(c.repro.repeats, 2*startedBefore(observed, c.shown[0].start())), mostRepeats)
		c.repro.atOnce = min(usualOpen, c.repro.repeats)
	}
	return c
}

const (
	// A cold start is named only if warmTurns turns after it were on time: one in ten would hardly hide in them.
	warmTurns = 30
	// If the usual wait is over this share of the limit, its ordinary spread is enough to pass the limit.
	nearLimit = 1.0 / 3
	// If over this share of the turns fail in other ways, those may be the ones that would have been late.
	mostFailed = 0.1
)

// unexplained is the conclusion when no guess was confirmed.
func (s *search) unexplained() conclusion {
	observed := s.observed()
	late := filter(s.turns, isLate)
	if len(late) == 0 {
		return s.noneLate()
	}
	c := conclusion{cause: Intermittent, shown: late, repro: s.repeatLate(late, s.turns)}
	onlyAtFirst := len(late) < len(variations) && slices.Equal(late, s.turns[:len(late)])
	others := count(s.turns[len(late):]).of
	switch {
	case onlyAtFirst && others >= warmTurns:
		c.cause = ColdStart
		c.say("The first turn was late: its first frame took %v. None of the %d turns after the start was late.",
			span(late[0].wait), others)
		if s.idle == 0 {
			c.say("An agent that is slow after each quiet spell looks the same: give --idle to tell them apart.")
		}
		c.repro.repeats = 1
		c.repro.messages[0].newConnection = false
		return c
	case s.unfinished != nil && s.unfinished.chance <= strong || count(observed).of < warmTurns:
		c.cause = Inconclusive
		c.say("%d of %d turns were late, but the turns or the time ran out before a cause was proven. "+
			"A higher --max-turns allows more.", len(late), count(s.turns).of)
	case waitAt(observed, 0.5) >= s.ofLimit(nearLimit):
		c.cause = LateFirstFrame
		if !slices.ContainsFunc(late, func(t *turn) bool { return t.shape != burst }) {
			c.cause = BufferedResponse
		}
		c.say("The usual turn waits %v for its first frame, and %d of %d went over the limit of %v.",
			span(waitAt(observed, 0.5)), len(late), count(s.turns).of, s.limit)
	default:
		c.say("%d of %d turns were late (%s), and they share nothing that we can see.",
			len(late), count(s.turns).of, percent(tally{len(late), count(s.turns).of}.rate()))
		c.sayClues(late)
	}
	s.sayTests(&c)
	c.say("%s", s.coverage())
	return c
}

// sayClues adds what may help the reader to go on from late turns that have no known cause.
func (c *conclusion) sayClues(late []*turn) {
	if 2*len(filter(late, (*turn).stalled)) > len(late) {
		c.say("They came in groups, with no quick turn between them: the whole agent stood still at those moments.")
	}
	if !slices.ContainsFunc(late, hasHeader) {
		c.say("None of them brought response headers, which could name a replica. A longer --listen-on may get them.")
	}
}

func (s *search) sayTests(c *conclusion) {
	var tests []string
	for _, t := range s.refuted[:min(len(s.refuted), 5)] {
		tests = append(tests, fmt.Sprintf("%s (%v late)", t.words, t.with))
	}
	if len(tests) > 0 {
		c.say("Tested, and not confirmed: %s.", strings.Join(tests, "; "))
	}
	if g := s.unfinished; g != nil {
		c.say("Not tested to the end: %s (%v late so far).", g.words, g.seen)
	}
	if g := s.unfinished; g != nil && g.needsQuiet > 0 {
		c.say("To test that, give --idle %v.", g.needsQuiet)
	}
}

// noneLate is the conclusion when no turn of ours was late.
func (s *search) noneLate() conclusion {
	c := conclusion{cause: Healthy}
	measured := count(s.turns).of
	failed := filter(s.turns, func(t *turn) bool { return t.failure != "" && !t.attachment })
	lateBefore := filter(s.earlier, isLate)
	c.say("No late turn in %d, so under %s of such turns are late (with 95%% confidence). "+
		"The first frame took %v at most, of the %v allowed.",
		measured, percent(ruledOut(measured)), span(waitAt(s.turns, 1)), s.limit)
	if len(failed) > 0 {
		c.say("Warning: %d of %d turns went wrong, but not by a late first frame, such as: %s.",
			len(failed), len(s.turns), failed[0].failure)
	}
	if float64(len(failed)) > mostFailed*float64(len(s.turns)) {
		c.cause = Inconclusive
	}
	if slow := filter(s.turns, isSlow); len(slow) > 0 {
		c.say("Warning: %d took over %v, far longer than the others, and no cause was confirmed.",
			len(slow), span(s.farLater))
	} else if longest := waitAt(s.turns, 1); longest > s.limit/2 {
		c.say("Warning: %v is over half of the limit.", span(longest))
	}
	if len(lateBefore) > 0 {
		c.cause = Inconclusive
		c.shown = lateBefore
		c.repro = s.repeatLate(lateBefore, s.earlier)
		c.say("The earlier run had late turns, and replaying them brought none back. " +
			"The cause may be gone, or may need something that the replay lacks.")
	}
	s.sayTests(&c)
	c.say("%s", s.coverage())
	return c
}

// coverage says what the turns tried, and what they did not.
func (s *search) coverage() string {
	turns := filter(s.observed(), (*turn).measured)
	inputs, peers := map[string]bool{}, map[string]bool{}
	var longest, busiest int
	for _, t := range turns {
		inputs[t.input] = true
		peers[t.peer().String()] = true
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
