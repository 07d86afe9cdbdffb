package browser

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"fptload/internal/console/adapter"
	"fptload/internal/console/history"
)

const (
	retryPause = 100 * time.Millisecond
	pollPause  = 250 * time.Millisecond

	// Behaviors of the fake agent. To any other agent they are harmless text.
	pausing = "interrupt=approval"
	endless = "endless"
	silent  = "stall"
	givesUp = "run-error"
)

// visit is one turn. Most have a conversation of their own.
type visit struct {
	*session
	browser, round int
	seed           uint64

	conversation, turn string
	unsure             bool                           // the turn may have started, but its id never arrived
	sibling            string                         // the other turn of the conversation, if there is one
	pauseID            atomic.Pointer[string]         // the latest that was read
	end                atomic.Pointer[history.Stored] // the first read that showed an end state
	lost               atomic.Pointer[history.Op]     // the last request that a console left unanswered
}

var scripts = map[history.Action]func(*tab, context.Context){
	history.Watch:   (*tab).watch,
	history.Drop:    (*tab).drop,
	history.TwoTabs: (*tab).twoTabs,
	history.Dawdle:  (*tab).dawdle,
	history.Reload:  (*tab).reload,
	history.Leave:   (*tab).leave,
	history.Answer:  (*tab).answerTwice,
	history.Rename:  (*tab).renameMidTurn,
	history.Stop:    (*tab).stopMidTurn,
	history.Long:    (*tab).long,
	history.Hold:    (*tab).hold,
	history.Stall:   (*tab).stall,

	history.DoubleSubmit: (*tab).submitTwice,
	history.FollowUp:     (*tab).followUp,
	history.OtherUser:    (*tab).letOtherUserTry,
	history.AgentError:   (*tab).watchAgentError,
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
	if v.unsure {
		t.findTurn(ctx) // as a user would reload the page; the read-back looks again
	}
	if v.turn != "" {
		t.awaitEnd(ctx, v.starting)
	}
}

// another is a visit for a second turn in the same conversation.
func (v *visit) another() *visit {
	return &visit{
		session: v.session, browser: v.browser, round: v.round, seed: v.seed + 1,
		conversation: v.conversation, sibling: v.turn,
	}
}

func (v *visit) prompt(behaviors ...string) message {
	text := fmt.Sprintf("Xin chào, bạn giúp được gì cho tôi? (%d.%d)", v.browser, v.round)
	asked := strings.Join(append(behaviors, v.Behavior), ",")
	asked = strings.Trim(asked, ",")
	if asked != "" {
		text += " [fake: " + asked + "]"
	}
	m := newMessage(text)
	m.endless = slices.Contains(behaviors, endless) || slices.Contains(behaviors, silent)
	m.givesUp = slices.Contains(behaviors, givesUp)
	return m
}

// leaveSoon is a reading that ends after a random number of events, which may be none.
func (t *tab) leaveSoon() reading { return reading{events: t.random.IntN(14)} }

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

func (t *tab) watchAgentError(ctx context.Context) {
	t.start(ctx, t.prompt(givesUp), untilEnd)
	t.toEnd(ctx)
}

func (t *tab) followUp(ctx context.Context) {
	t.watch(ctx)
	if t.turn == "" {
		return
	}
	t.awaitEnd(ctx, func() bool { return true })
	if t.end.Load() == nil || !t.takeTurn() {
		return
	}
	next := t.another()
	next.newTab(0).watch(ctx)
	t.finish(next)
}

// submitTwice sends one message from two tabs at once, as a double click does.
func (t *tab) submitTwice(ctx context.Context) {
	// A second turn is paid for only if the console starts it, so it is no reason to cut a run short.
	if t.Budget != nil && t.Budget.Left() == 0 || !t.takeTurn() {
		t.watch(ctx)
		return
	}
	m := t.prompt("slow=1s") // so that the turn still runs when both requests have been answered
	m.twin = true
	twin := t.another()
	defer t.finish(twin)
	var other sync.WaitGroup
	other.Go(func() { twin.newTab(0).start(ctx, m, reading{}) })
	t.start(ctx, m, reading{})
	other.Wait()

	if t.turn == "" {
		t.turn, twin.turn = twin.turn, ""
		t.unsure, twin.unsure = twin.unsure, t.unsure
	}
	if twin.turn == t.turn {
		twin.turn = ""
	}
	twin.sibling = t.turn
	if twin.turn != "" {
		t.read(ctx)
		twin.newTab(1).read(ctx)
	}
	t.toEnd(ctx)
}

func (t *tab) drop(ctx context.Context) {
	t.start(ctx, t.prompt(), t.leaveSoon())
	t.reconnectRepeatedly(ctx)
}

// reconnectRepeatedly drops and resumes the stream until the turn ends or pauses.
// Sometimes it resumes from an older cursor.
func (t *tab) reconnectRepeatedly(ctx context.Context) {
	// An open block is replayed from its start, so each connection reads more events
	// than the one before. A fixed number might never get past a long block.
	for minEvents := 1; t.live(ctx); minEvents = min(2*minEvents, 1<<20) {
		if t.random.IntN(2) == 0 {
			t.read(ctx)
		}
		sleep(ctx, time.Duration(t.random.IntN(60))*time.Millisecond)
		if t.random.IntN(3) == 0 {
			t.rewind()
		}
		t.follow(ctx, reading{events: t.random.IntN(10) + minEvents})
	}
}

func (t *tab) twoTabs(ctx context.Context) {
	t.start(ctx, t.prompt(), t.leaveSoon())
	var other sync.WaitGroup
	other.Go(func() { t.newTab(1).reconnectRepeatedly(ctx) })
	t.reconnectRepeatedly(ctx)
	other.Wait()
}

// dawdle reads slowly, leaves, and comes back for the rest after the replay buffer is deleted.
func (t *tab) dawdle(ctx context.Context) {
	slowly := reading{blocks: 1 + t.random.IntN(2), events: untilEnd.events, delay: 20 * time.Millisecond}
	t.start(ctx, t.prompt(), slowly)
	if t.turn == "" {
		return
	}
	t.awaitEnd(ctx, func() bool { return true })
	t.over = false
	t.toEnd(ctx)
}

func (t *tab) reload(ctx context.Context) {
	t.start(ctx, t.prompt(), t.leaveSoon())
	for reloads := 0; t.live(ctx); reloads++ {
		if reloads == 0 {
			t.ask(ctx, history.OpTitle)
		}
		if stored := t.read(ctx); stored != nil {
			t.cursor = stored.LastSeq()
			// The stream of a paused turn brings nothing after this cursor.
			t.paused = stored.Status == history.Awaiting
		}
		if t.paused {
			return
		}
		if reloads < 3 {
			t.follow(ctx, reading{blocks: 1, events: untilEnd.events})
		} else {
			t.follow(ctx, untilEnd)
		}
	}
}

func (t *tab) leave(ctx context.Context) { t.start(ctx, t.prompt(), t.leaveSoon()) }

func (t *tab) long(ctx context.Context) {
	t.start(ctx, t.prompt("slow="+t.longTurn.String()), reading{})
	t.toEnd(ctx)
}

func (t *tab) stall(ctx context.Context) {
	// "endless" runs into the turn timeout, and "stall" into the idle timeout (T11).
	behavior := []string{endless, silent}[t.random.IntN(2)]
	t.start(ctx, t.prompt(behavior), t.leaveSoon())
}

func (t *tab) renameMidTurn(ctx context.Context) {
	t.start(ctx, t.prompt(), reading{})
	if t.turn != "" {
		t.rename(ctx)
	}
	t.toEnd(ctx)
}

// toPause starts a turn that pauses, and reports whether it is now waiting for an answer.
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
	t.followAnswered(ctx)
}

// followAnswered follows a turn that was answered, unless the answer was lost.
func (t *tab) followAnswered(ctx context.Context) {
	if stored := t.mustRead(ctx); stored != nil && stored.Status != history.Awaiting {
		t.paused = false
		t.answered = t.cursor
		t.reconnectRepeatedly(ctx)
	}
}

func (t *tab) hold(ctx context.Context) {
	if !t.toPause(ctx) {
		return
	}
	// Stay connected: the silence window is checked by readers (T10), so it needs one to be tested.
	waiting, cancel := context.WithTimeout(ctx, t.Hold)
	defer cancel()
	for waiting.Err() == nil && !t.over {
		t.follow(waiting, untilEnd)
	}
	if stored := t.mustRead(ctx); stored != nil && stored.Status == history.Awaiting {
		retryLost(ctx, func() history.Op { return t.answer(ctx) }) // the pause may be held across an outage
	}
	t.followAnswered(ctx)
}

func (t *tab) stopMidTurn(ctx context.Context) {
	// Leave well before the turn timeout, even if no delta comes. An endless turn that
	// timed out would count towards the circuit breaker (H4).
	limit := min(t.Timeout, cmp.Or(t.Deadlines.Ceiling.Duration()/2, t.Timeout))
	kind := t.random.IntN(4)
	switch {
	case t.round == 0 || kind == 0: // stop in the final answer, which stays open and so tests the most
		deltas := 1 + t.random.IntN(3)
		t.start(ctx, t.prompt(endless), reading{
			events: untilEnd.events,
			deltas: deltas,
			after:  "tool_result",
			limit:  limit,
		})
	case kind == 1:
		deltas := 1 + t.random.IntN(12)
		t.start(ctx, t.prompt(endless), reading{events: untilEnd.events, deltas: deltas, limit: limit})
	case kind == 2:
		t.start(ctx, t.prompt(), reading{events: t.random.IntN(45)}) // this one races the end
	default:
		t.toPause(ctx)
	}
	if t.turn == "" {
		return
	}
	retryLost(ctx, func() history.Op { return t.stop(ctx) })
	if stored := t.read(ctx); stored != nil && stored.Status == history.Cancelled && len(stored.RunIDs) > 0 {
		t.awaitAgent(ctx, stored.RunIDs[len(stored.RunIDs)-1])
	}
}

// awaitAgent asks the agent about a stopped run until it has stopped too, or should have.
func (t *tab) awaitAgent(ctx context.Context, run string) {
	if t.Agent == "" {
		return
	}
	deadline := t.now() + history.StopGrace
	for {
		op := t.askAgent(ctx, run)
		if op.Run == nil || op.Run.State != "running" || op.Start > deadline {
			return
		}
		if !sleep(ctx, pollPause) {
			return
		}
	}
}

// awaitEnd polls the stored turn until it has ended, or keepWaiting returns false.
// It presses Stop on a turn that is overdue, or that waits for an answer.
func (t *tab) awaitEnd(ctx context.Context, keepWaiting func() bool) (last *history.Stored) {
	var since history.Millis
	for pause := retryPause; ; pause = min(2*pause, 2*pollPause) {
		if read := t.readOp(ctx); read.Stored != nil {
			if last == nil {
				since = read.End
			}
			last = read.Stored
			if last.Ended() {
				return last
			}
			if last.Status == history.Awaiting || t.overdue(since, read) {
				t.dismiss(ctx, last)
			}
		}
		if t.unknown || !keepWaiting() {
			return last
		}
		if !sleep(ctx, pause) {
			return last
		}
	}
}

// dismiss ends a turn that would not end by itself. Without Stop, a pause can only be rejected.
func (t *tab) dismiss(ctx context.Context, last *history.Stored) {
	t.drafts = nil
	if t.Adapter.Has(adapter.Stop) {
		t.stop(ctx)
	} else if last.Status == history.Awaiting && t.Adapter.Has(adapter.Answer) {
		t.answer(ctx)
	}
}
