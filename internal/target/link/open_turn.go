package link

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"fptload/fakes/model"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

const (
	// Text is searched for markers every scanBytes. The last keptBytes are searched again
	// with the next text, because a marker may be split over frames.
	scanBytes = 256
	keptBytes = 32
	// maxHeard bounds the markers that one turn keeps.
	maxHeard = 256
	// maxFilter is the most markers that go into the query of one read.
	maxFilter = 400
)

var errLost = errors.New("the fake model dropped calls from its log before they were read")

// OpenTurn follows a turn from its start to its End. It is for one goroutine.
type OpenTurn struct {
	model      *Model
	entry      *entry
	turn       record.Linked
	text       []byte
	lostBefore uint64
	// messages has the text of each message, by its id, if the turn is compared letter for letter.
	messages map[string]*strings.Builder
	order    []string
}

// Options say how to follow a turn.
type Options struct {
	// Marker is the one to use, for a caller that must know it before the turn. The default is a new one.
	Marker string
	// Exact keeps the text, to compare it with the model's letter for letter.
	Exact bool
}

// Begin adds a marker to the input of req, and starts to follow the turn. A runId that comes again gets
// the marker that it had, so that the agent sees the same request.
//
// An empty input and the answer to an interrupt stay as they are, because an agent reads those exactly.
// Such a turn takes over the marker of its thread's last turn. If there is none, Begin returns nil.
func (m *Model) Begin(req *contract.Request, options Options) *OpenTurn {
	markable := req.Input != "" && req.Resume == nil
	m.mu.Lock()
	defer m.mu.Unlock()
	marker := ""
	if markable {
		marker = cmp.Or(options.Marker, model.NewTurnMarker())
	}
	e := m.ledger.begin(req.RunID, req.ThreadID, marker, time.Now())
	if e == nil {
		return nil
	}
	if markable {
		req.Input += " " + e.marker
	}
	turn := record.Linked{Marker: e.marker, AfterID: e.lastCallID()}
	open := &OpenTurn{model: m, entry: e, turn: turn, lostBefore: m.ledger.lost}
	if options.Exact {
		open.messages = map[string]*strings.Builder{}
	}
	return open
}

// Hear takes the next piece of a message that the user gets.
func (o *OpenTurn) Hear(messageID string, text []byte) {
	if o.messages != nil {
		if o.messages[messageID] == nil {
			o.messages[messageID] = new(strings.Builder)
			o.order = append(o.order, messageID)
		}
		o.messages[messageID].Write(text)
	}
	o.text = append(o.text, text...)
	if len(o.text) >= scanBytes {
		o.scan()
		o.text = o.text[:copy(o.text, o.text[len(o.text)-keptBytes:])]
	}
}

func (o *OpenTurn) scan() {
	for _, marker := range model.CallMarkers(string(o.text)) {
		if len(o.turn.Heard) < maxHeard && !slices.Contains(o.turn.Heard, marker) {
			o.turn.Heard = append(o.turn.Heard, marker)
		}
	}
}

// shown is record.Linked.Shown.
func (o *OpenTurn) shown() []string {
	var last, all string
	for _, id := range o.order {
		text := o.messages[id].String()
		all += text
		if record.HasWords(text) || !record.HasWords(last) {
			last = text
		}
	}
	if all == "" {
		return nil
	}
	return []string{model.Digest(model.Marked(norm.NFC.String(last))), model.Digest(model.Marked(norm.NFC.String(all)))}
}

// End asks the model for the turn's calls. Turns that end together share one request.
func (o *OpenTurn) End(ctx context.Context) (*record.Linked, error) {
	ended := time.Now()
	o.scan()
	o.turn.Shown = o.shown()
	m := o.model
	err := m.catchUp(ctx, o.turn.Marker)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.ledger.end(o.entry, ended)
	if err != nil {
		return nil, err
	}
	if m.ledger.lost > o.lostBefore {
		return nil, errLost
	}
	return withCalls(o.turn, o.entry.calls), nil
}

// Refresh returns t with its calls as they are now, those that started after its end included.
// Only the latest few thousand turns can be refreshed.
func (m *Model) Refresh(ctx context.Context, t *record.Linked) (*record.Linked, error) {
	if err := m.catchUp(ctx, t.Marker); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.ledger.byMarker[t.Marker]
	if e == nil {
		return nil, errLost
	}
	return withCalls(*t, e.calls), nil
}

func withCalls(t record.Linked, calls []model.Call) *record.Linked {
	t.Calls = nil
	for _, call := range calls {
		if call.ID > t.AfterID {
			t.Calls = append(t.Calls, record.Call{Call: call, Words: t.WordsOf(call)})
		}
	}
	slices.SortStableFunc(t.Calls, func(a, b record.Call) int { return a.StartedAt.Compare(b.StartedAt) })
	return &t
}

// batch is one read of the log, shared by all who asked for it before it started.
type batch struct {
	markers []string
	done    chan struct{}
	err     error
}

// catchUp brings the ledger up to date with all ended calls, and with the open ones that hold marker.
func (m *Model) catchUp(ctx context.Context, marker string) error {
	m.mu.Lock()
	first := m.nextRead == nil
	if first {
		m.nextRead = &batch{done: make(chan struct{})}
	}
	b := m.nextRead
	b.markers = append(b.markers, marker)
	m.mu.Unlock()

	if first {
		go m.readBatch(ctx, b) // JSON and HTTP need a deep stack, which a user's goroutine would keep
	}
	<-b.done
	return b.err
}

func (m *Model) readBatch(ctx context.Context, b *batch) {
	defer close(b.done)
	m.reading.Lock()
	defer m.reading.Unlock()
	m.mu.Lock()
	m.nextRead = nil
	m.mu.Unlock()

	if len(b.markers) > maxFilter {
		b.markers = nil
	}
	var lost uint64
	m.cursor, lost, b.err = m.readLog(ctx, m.cursor, b.markers, func(call model.Call) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.ledger.add(call)
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	m.ledger.lost += lost
}
