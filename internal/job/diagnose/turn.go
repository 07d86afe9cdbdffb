package diagnose

import (
	"net/netip"
	"slices"
	"time"

	"fptload/internal/base/stats"
	"fptload/internal/record"
)

// message is one turn to send.
type message struct {
	input         string
	attachment    bool
	address       netip.Addr // if it is valid, the turn goes there
	newConnection bool
	// sameThread continues the thread of the turn before it.
	sameThread bool
	// pause is how long to wait before sending it.
	pause time.Duration
	arm   arm
}

// arm is the side of a test that a turn is on.
type arm int

const (
	noArm arm = iota
	withFactor
	withoutFactor
)

// phase is the part of a diagnosis that a turn belongs to. It is the turn's tag "probe".
type phase string

const (
	probing   phase = "quick probes"
	underLoad phase = "at once"
	comparing phase = "other prompts"
	surveying phase = "usual traffic"
	replaying phase = "replay"
	trying    phase = "test"
	idling    phase = "after idle"
	// recorded turns are those of the run that --from names.
	recorded phase = "earlier run"
)

// turn is a message, and what came of it.
type turn struct {
	message
	phase    phase
	threadID string
	// maskedInput is the input with any secret masked.
	maskedInput string
	// source is the file and the line of the input, if they are known.
	source string
	// before are the earlier inputs of its thread.
	before []string

	// ended is the turn as the Console saw it. The fields below also know what came after a timeout.
	ended *record.Turn
	// wait is until the first frame, or until we stopped listening. took is the whole turn.
	wait, took time.Duration
	answered   bool // a first frame came
	// late says that the first frame was over the limit. slow says that it was late, or far later than its peers'.
	late, slow bool
	// failure says what else went wrong, if anything did.
	failure string
	shape   shape
	// header has the response headers that could name a replica. It is nil if no headers came.
	header map[string]string

	surroundings
}

// surroundings are what the other turns say about one.
type surroundings struct {
	// open counts the turns that were in flight as it began, itself included.
	open int
	// quiet is how long the agent had been left alone before it.
	quiet time.Duration
	// provenConnection says that the turn before it on its connection was quick.
	provenConnection bool
	// These count the turns that began in the first half of its wait. They are set for a slow turn.
	slowFollowers, quickFollowers int
}

// number is the turn's place in its thread, from 1.
func (t *turn) number() int { return len(t.before) + 1 }

func (t *turn) start() time.Time { return t.ended.Time }

// peer is where the turn went. If that is not known, it is not valid.
func (t *turn) peer() netip.Addr {
	parsed, _ := netip.ParseAddrPort(t.ended.Address)
	return parsed.Addr()
}

func (t *turn) end() time.Time { return t.start().Add(t.took) }

// measured is false of a turn that failed before it could be either on time or late.
func (t *turn) measured() bool { return t.answered || t.late }

func (t *turn) quick() bool { return t.answered && !t.slow }

// stalled reports whether the whole agent seemed to stand still while the turn waited.
func (t *turn) stalled() bool { return t.slowFollowers > 0 && t.quickFollowers == 0 }

func isSlow(t *turn) bool { return t.slow }
func isLate(t *turn) bool { return t.late }

func filter(turns []*turn, keep func(*turn) bool) (kept []*turn) {
	for _, t := range turns {
		if keep(t) {
			kept = append(kept, t)
		}
	}
	return kept
}

func inPhase(turns []*turn, phases ...phase) []*turn {
	return filter(turns, func(t *turn) bool { return slices.Contains(phases, t.phase) })
}

// waitAt is the wait that this share of the measured turns stay within, or 0 if there are none.
func waitAt(turns []*turn, share float64) time.Duration {
	var waits []time.Duration
	for _, t := range filter(turns, (*turn).measured) {
		waits = append(waits, t.wait)
	}
	slices.Sort(waits)
	return stats.Percentile(waits, 100*share)
}

// farLaterThan is the wait from which a turn is slow, where the usual wait is as given.
// It must be outside the usual spread, at five times the usual, and matter, at a quarter of the limit.
// The floor keeps a busy machine's hiccups out when the limit has been shortened.
func farLaterThan(usual, limit time.Duration) time.Duration {
	const times, floor = 5, 500 * time.Millisecond
	return min(max(times*usual, usual+max(limit/4, floor)), limit)
}

func (t *turn) markSlow(farLater time.Duration) {
	t.slow = t.late || t.answered && t.wait > farLater
}

// together is how close the starts of two turns are if they count as sent at once.
const together = 10 * time.Millisecond

// relate sorts turns by their start, and fills in their surroundings.
func relate(turns []*turn) {
	slices.SortStableFunc(turns, func(a, b *turn) int { return a.start().Compare(b.start()) })
	ends := make([]time.Time, len(turns))
	slowBefore := make([]int, len(turns)+1)
	quickBefore := make([]int, len(turns)+1)
	for i, t := range turns {
		ends[i] = t.end()
		slowBefore[i+1] = slowBefore[i] + oneIf(t.slow)
		quickBefore[i+1] = quickBefore[i] + oneIf(t.quick())
	}
	slices.SortFunc(ends, time.Time.Compare)

	var busyUntil time.Time
	lastOn := map[int64]*turn{}
	for i, t := range turns {
		ended, _ := slices.BinarySearchFunc(ends, t.start().Add(1), time.Time.Compare)
		t.surroundings = surroundings{open: max(startedBefore(turns, t.start().Add(together))-ended, 1)}
		if i > 0 {
			t.quiet = max(t.start().Sub(busyUntil), 0)
		}
		if t.end().After(busyUntil) {
			busyUntil = t.end()
		}
		if previous := lastOn[t.ended.Connection]; previous != nil && t.ended.Connection != 0 {
			t.provenConnection = previous.quick()
		}
		lastOn[t.ended.Connection] = t
		if t.slow {
			last := max(startedBefore(turns, t.start().Add(t.wait/2)), i+1)
			t.slowFollowers = slowBefore[last] - slowBefore[i+1]
			t.quickFollowers = quickBefore[last] - quickBefore[i+1]
		}
	}
}

// startedBefore counts the turns, sorted by their start, that began before a moment.
func startedBefore(turns []*turn, moment time.Time) int {
	n, _ := slices.BinarySearchFunc(turns, moment, func(t *turn, m time.Time) int { return t.start().Compare(m) })
	return n
}

// inFlightAt gives the turns that had begun by a moment, and had not ended.
func inFlightAt(turns []*turn, moment time.Time) []*turn {
	return filter(turns, func(t *turn) bool { return !t.start().After(moment) && t.end().After(moment) })
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
