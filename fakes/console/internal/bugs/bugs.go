// Package bugs plants real mistakes in a console, to prove that the history checker
// catches them. Each bug wraps the correct parts, so those contain no code for bugs.
package bugs

import (
	"context"
	"net/http"
	"slices"
	"time"

	"fptload/fakes/console/internal/driver"
	"fptload/fakes/console/internal/store"
	"fptload/fakes/console/internal/turn"
	"fptload/internal/base/input"
)

// Parts are the replaceable parts of a console. A bug wraps some of them.
type Parts struct {
	Ledger turn.Ledger
	Send   driver.Send
	Routes func(next http.Handler) http.Handler

	DB     *store.DB
	Window time.Duration
}

// Bug is one mistake.
type Bug struct {
	Name, Mistake string
	CaughtBy      string // the id of the guarantee that it breaks
	Plant         func(*Parts)
}

// All is every bug.
var All = []Bug{
	{"cursor-ahead", "replay starts one block too late", "blocks-none-lost", shiftCursor(+1)},
	{"cursor-behind", "replay starts one block too early", "blocks-once", shiftCursor(-1)},
	{"unordered-replay", "blocks come from the database newest first", "blocks-ordered", unorderedReplay},
	{
		"send-before-store", "a block is sent at once and stored with the next write",
		"stored-before-sent", sendBeforeStore,
	},
	{"no-unique-constraint", "a retried write stores its block again", "blocks-once", noUniqueConstraint},
	{"store-truncates", "storage cuts a block's text at 40 characters", "blocks-match-storage", storeTruncates},
	{"delta-dropped", "a message's second delta is taken for a resend", "blocks-match-agent", dropSecondDelta},
	{"silent-replay", "the stream of a finished turn closes with no final event", "streams-end", silentReplay},
	{"run-sent-twice", "a finished run is sent to the agent again", "agent-ran-once", runSentTwice},
	{"answer-twice", "a second answer is acknowledged like the first", "answered-once", answerTwice},
	{"stop-has-code", "a stopped turn carries an error code", "legal-states", stopHasCode},
	{"write-after-stop", "a block is written after Stop has ended the turn", "end-state-stays", writeAfterStop},
	{
		"dies-with-browser", "the run is cancelled when the browser that started it leaves",
		"turn-outlives-browser", diesWithBrowser,
	},
	{
		"window-from-connection", "the reader's window counts from the connection", "live-turn-lives",
		windowFromConnection,
	},
	{"reaper-ends-paused", "the reaper also ends paused turns", "pause-waits", reaperEndsPaused},
	{"timeout-not-stored", "a timeout is never written, so the turn runs for ever", "deadlines-kept", timeoutNotStored},
	{"stop-drops-text", "Stop discards the open text", "stop-keeps-text", stopDropsText},
	{"stop-keeps-agent", "Stop leaves the connection to the agent open", "stop-reaches-agent", stopKeepsAgent},
	{"audit-per-turn", "only a turn's first model call is audited", "audit-per-call", auditPerTurn},
	{"two-trace-writers", "a second writer also traces each tool call", "trace-per-tool", twoTraceWriters},
	{"title-over-rename", "the background title overwrites a rename", "rename-wins", titleOverRename},
	{"reads-fail", "every fourth read of a turn gets HTTP 500", "requests-succeed", readsFail},
	{"success-fails", "a turn that the agent finishes well is stored as failed", "turns-end-well", successFails},
	{"delta-doubled", "each delta is sent twice", "deltas-match-block", deltaDoubled},
	{"error-after-done", "an error follows the final event", "one-final-event", errorAfterDone},
	{"history-forgets", "a conversation lists none of its turns", "history-keeps-turns", historyForgets},
	{"busy-forks", "a message to a busy conversation starts a turn in a new one", "submitted-once", busyForks},
	{"any-user-reads", "a read does not check who asks", "chats-private", anyUserReads},
	{"stream-buffered", "deltas are held back until their block is whole", "text-arrives-live", streamBuffered},
	{"replay-late", "a reconnection waits 4 s before it brings anything", "lag-bounded", replayLate},
}

// Find returns the bug of that name. For "" it returns one that changes nothing.
func Find(name string) (Bug, error) {
	if name == "" {
		return Bug{Plant: func(*Parts) {}}, nil
	}
	names := make([]string, len(All))
	for i, bug := range All {
		names[i] = bug.Name
	}
	if i := slices.Index(names, name); i >= 0 {
		return All[i], nil
	}
	return Bug{}, input.Unknown("bug", name, names)
}

type apply func(context.Context, turn.Fence, turn.Change) error

type applying struct {
	turn.Ledger
	apply apply
}

func (l applying) Apply(ctx context.Context, f turn.Fence, c turn.Change) error {
	return l.apply(ctx, f, c)
}

// onApply puts a function in front of every write to a turn.
func (p *Parts) onApply(wrap func(context.Context, turn.Fence, turn.Change, apply) error) {
	next := p.Ledger
	p.Ledger = applying{next, func(ctx context.Context, f turn.Fence, c turn.Change) error {
		return wrap(ctx, f, c, next.Apply)
	}}
}

// onRoute puts a function in front of one route.
func (p *Parts) onRoute(pattern string, wrap func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	p.Routes = func(next http.Handler) http.Handler {
		mux := http.NewServeMux()
		mux.Handle("/", next)
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { wrap(w, r, next) })
		return mux
	}
}
