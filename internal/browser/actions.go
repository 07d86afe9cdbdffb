package browser

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"fptload/internal/history"
)

const (
	retryPause = 100 * time.Millisecond
	pollPause  = 250 * time.Millisecond

	// Behaviors of the fake agent. To any other agent they are harmless text.
	pausing = "interrupt=approval"
	endless = "endless"
)

// visit is one conversation with one turn.
type visit struct {
	*session
	browser, round int
	seed           uint64

	conversation, turn string
	unsure             bool // the turn may have started, and its id never arrived
	renamed            bool
	end                atomic.Pointer[history.Stored] // the first read that showed an end state
	lost               atomic.Pointer[history.Op]     // the last request that a console left unanswered
}

var scripts = map[history.Action]func(*tab, context.Context){
	history.Watch: (*tab).watch, history.Drop: (*tab).drop, history.TwoTabs: (*tab).twoTabs,
	history.Dawdle: (*tab).dawdle, history.Reload: (*tab).reload, history.Leave: (*tab).leave,
	history.Answer: (*tab).answerTwice, history.Rename: (*tab).renameMidTurn, history.Stop: (*tab).stopMidTurn,
	history.Long: (*tab).long, history.Hold: (*tab).hold, history.Stall: (*tab).stall,
}

func (v *visit) newTab(n uint64) *tab {
	return &tab{visit: v, random: rand.New(rand.NewPCG(v.seed, n))}
}

func (v *visit) play(ctx context.Context, action history.Action) {
	t := v.newTab(0)
	if !t.create(ctx) {
		return
	}
	scripts[action](t, ctx)
	if v.turn != "" {
		t.awaitEnd(ctx, func() bool { return v.left() > 0 })
	}
}

func (v *visit) prompt(behaviors ...string) string {
	text := fmt.Sprintf("Xin chào, bạn giúp được gì cho tôi? (%d.%d)", v.browser, v.round)
	if asked := strings.Trim(strings.Join(append(behaviors, v.Behavior), ","), ","); asked != "" {
		text += " [fake: " + asked + "]"
	}
	return text
}

// soon is a reader that leaves after a random number of events, which may be none.
func (t *tab) soon() reading { return reading{events: t.random.IntN(14)} }

// toEnd reconnects until the turn ends or pauses, as a browser does.
func (t *tab) toEnd(ctx context.Context) {
	for t.live(ctx) {
		t.follow(ctx, untilEnd)
	}
}

func (t *tab) watch(ctx context.Context) {
	t.start(ctx, t.prompt(), untilEnd)
	t.toEnd(ctx)
}

func (t *tab) drop(ctx context.Context) {
	t.start(ctx, t.prompt(), t.soon())
	t.flicker(ctx)
}

// flicker drops and resumes to the end, now and then from an older cursor.
func (t *tab) flicker(ctx context.Context) {
	for patience := 1; t.live(ctx); patience = min(2*patience, 1<<20) {
		if t.random.IntN(2) == 0 {
			t.read(ctx)
		}
		sleep(ctx, time.Duration(t.random.IntN(60))*time.Millisecond)
		if t.random.IntN(3) == 0 {
			t.cursor = t.random.IntN(t.cursor + 1)
		}
		// An open block is replayed from its start, so a fixed patience might never get past it.
		t.follow(ctx, reading{events: t.random.IntN(10) + patience})
	}
}

func (t *tab) twoTabs(ctx context.Context) {
	t.start(ctx, t.prompt(), t.soon())
	var other sync.WaitGroup
	other.Go(func() { t.newTab(1).flicker(ctx) })
	t.flicker(ctx)
	other.Wait()
}

// dawdle falls behind, and comes back for the rest when the buffer has gone.
func (t *tab) dawdle(ctx context.Context) {
	t.start(ctx, t.prompt(), reading{blocks: 1 + t.random.IntN(2), events: untilEnd.events, delay: 20 * time.Millisecond})
	if t.turn == "" {
		return
	}
	t.awaitEnd(ctx, func() bool { return true })
	t.over = false
	t.toEnd(ctx)
}

func (t *tab) reload(ctx context.Context) {
	t.start(ctx, t.prompt(), t.soon())
	for reloads := 0; t.live(ctx); reloads++ {
		if stored := t.read(ctx); stored != nil {
			t.cursor = stored.LastSeq()
		}
		if reloads < 3 {
			t.follow(ctx, reading{blocks: 1, events: untilEnd.events})
		} else {
			t.follow(ctx, untilEnd)
		}
	}
}

func (t *tab) leave(ctx context.Context) { t.start(ctx, t.prompt(), t.soon()) }

func (t *tab) long(ctx context.Context) {
	t.start(ctx, t.prompt("slow="+t.LongTurn.String()), reading{})
	t.toEnd(ctx)
}

func (t *tab) stall(ctx context.Context) {
	// One meets the ceiling, and one the window of silence (T11).
	t.start(ctx, t.prompt([]string{endless, "stall"}[t.random.IntN(2)]), t.soon())
}

func (t *tab) renameMidTurn(ctx context.Context) {
	if t.start(ctx, t.prompt(), reading{}); t.turn != "" {
		t.rename(ctx)
	}
	t.toEnd(ctx)
}

// toPause reports whether the turn that it started is now waiting for an answer.
func (t *tab) toPause(ctx context.Context) bool {
	t.start(ctx, t.prompt(pausing), untilEnd)
	t.toEnd(ctx)
	return t.paused && t.mustRead(ctx) != nil
}

func (t *tab) answerTwice(ctx context.Context) {
	if !t.toPause(ctx) {
		return
	}
	var other sync.WaitGroup
	other.Go(func() { t.newTab(1).answer(ctx) })
	t.answer(ctx)
	other.Wait()
	t.goOn(ctx)
}

// goOn follows a turn that was answered, unless the answer was lost.
func (t *tab) goOn(ctx context.Context) {
	if stored := t.mustRead(ctx); stored != nil && stored.Status != history.Awaiting {
		t.paused, t.answered = false, t.cursor
		t.flicker(ctx)
	}
}

func (t *tab) hold(ctx context.Context) {
	if !t.toPause(ctx) {
		return
	}
	// A reader stays connected, since it is readers that count the window (T10).
	waiting, cancel := context.WithTimeout(ctx, t.Hold)
	defer cancel()
	for waiting.Err() == nil && !t.over {
		t.follow(waiting, untilEnd)
	}
	if stored := t.mustRead(ctx); stored != nil && stored.Status == history.Awaiting {
		insist(ctx, func() history.Op { return t.answer(ctx) }) // the pause may be held across an outage
	}
	t.goOn(ctx)
}

func (t *tab) stopMidTurn(ctx context.Context) {
	// Deltas may never come, and an endless turn that met its ceiling would count for the breaker (H4).
	limit := min(t.Timeout, cmp.Or(t.Deadlines.Ceiling.Duration()/2, t.Timeout))
	switch kind := t.random.IntN(4); {
	case t.round == 0 || kind == 0: // the answer, which follows the tool, stays open: this proves the most
		t.start(ctx, t.prompt(endless), reading{events: untilEnd.events, deltas: 1 + t.random.IntN(3), after: "tool_result", limit: limit})
	case kind == 1:
		t.start(ctx, t.prompt(endless), reading{events: untilEnd.events, deltas: 1 + t.random.IntN(12), limit: limit})
	case kind == 2:
		t.start(ctx, t.prompt(), reading{events: t.random.IntN(45)}) // this one races the end
	default:
		t.toPause(ctx)
	}
	if t.turn == "" {
		return
	}
	insist(ctx, func() history.Op { return t.stop(ctx) })
	if stored := t.read(ctx); stored != nil && stored.Status == history.Cancelled && len(stored.RunIDs) > 0 {
		t.awaitAgent(ctx, stored.RunIDs[len(stored.RunIDs)-1])
	}
}

// awaitAgent asks the agent about a stopped run until it has stopped too, or should have.
func (t *tab) awaitAgent(ctx context.Context, run string) {
	for stopped := t.now(); t.Agent != ""; {
		op := t.askAgent(ctx, run)
		if op.Run == nil || op.Run.State != "running" || op.Start > stopped+history.StopGrace || !sleep(ctx, pollPause) {
			return
		}
	}
}

// awaitEnd reads the turn, without reconnecting, until it has ended or is
// plainly late. It stops a turn that waits for an answer which will not come.
func (t *tab) awaitEnd(ctx context.Context, patient func() bool) (last *history.Stored) {
	var since history.Millis
	for pause := retryPause; ; pause = min(2*pause, 2*pollPause) {
		if read := t.readOp(ctx); read.Stored != nil {
			if last == nil {
				since = read.End
			}
			if last = read.Stored; last.Ended() {
				return last
			}
			if last.Status == history.Awaiting || t.overdue(since, read) {
				t.open = ""
				t.stop(ctx)
			}
		}
		if t.unknown || !patient() || !sleep(ctx, pause) {
			return last
		}
	}
}
