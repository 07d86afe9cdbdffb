package history

import (
	"cmp"
	"slices"
	"sort"
)

// observed is all that a history holds about one turn.
type observed struct {
	id      string
	ops     []*Op // in order of start
	streams []*Op
	reads   []*Op // the successful ones
	answers []*Op // those that may have taken effect
	runs    map[string]*Op
	chat    *conversation
	// seqs are the numbers of all the blocks that any stream or read showed, in rising order.
	seqs []int
	// sightings are the moments at which a new highest block was seen, oldest first.
	sightings []sighting
}

// conversation is what a history holds about one conversation.
type conversation struct {
	turns    []*observed
	listings []*Op // the successful reads of its turns
	unsure   *Op   // a start that never learnt its turn's id
	twins    []*Op // the starts of a double submit
}

// observedTurns splits a history by turn. No guarantee spans more than the few turns of a conversation,
// which is what keeps checking linear.
func observedTurns(ops []Op) []*observed {
	var all []*observed
	byID := map[string]*observed{}
	chats := map[string]*conversation{}
	for i := range ops {
		op := &ops[i]
		chat := chats[op.Conversation]
		if chat == nil {
			chat = new(conversation)
			chats[op.Conversation] = chat
		}
		chat.add(op)
		if op.Turn == "" {
			continue
		}
		r := byID[op.Turn]
		if r == nil {
			r = &observed{id: op.Turn, chat: chat}
			byID[op.Turn] = r
			all = append(all, r)
			chat.turns = append(chat.turns, r)
		}
		r.ops = append(r.ops, op)
	}
	for _, r := range all {
		if r.chat.unsure != nil && r.first(OpStart, OK, Maybe) == nil {
			r.ops = append(r.ops, r.chat.unsure)
		}
		slices.SortStableFunc(r.ops, byStart)
		for _, op := range r.ops {
			switch {
			case op.Kind == OpStart || op.Kind == OpFollow:
				r.streams = append(r.streams, op)
			case op.Kind == OpAnswer && op.Outcome != Failed:
				r.answers = append(r.answers, op)
			case op.Stored != nil:
				r.reads = append(r.reads, op)
			case op.Run != nil && r.runs == nil:
				r.runs = map[string]*Op{op.Run.ID: op}
			case op.Run != nil:
				r.runs[op.Run.ID] = op
			}
		}
		r.seqs = r.allSeqs()
		r.sightings = r.findSightings()
	}
	return all
}

func (c *conversation) add(op *Op) {
	if op.Kind == OpTitle && op.Outcome == OK {
		c.listings = append(c.listings, op)
	}
	if op.Kind == OpStart && op.Outcome == Maybe && op.Turn == "" {
		c.unsure = op
	}
	if op.Twin {
		c.twins = append(c.twins, op)
	}
}

func (r *observed) allSeqs() []int {
	size := 0
	for _, op := range r.ops {
		size += op.size()
	}
	seqs := make([]int, 0, size)
	for _, op := range r.ops {
		seqs = op.appendSeqs(seqs)
	}
	slices.Sort(seqs)
	return slices.Compact(seqs)
}

// size is the number of events or blocks that an operation brought.
func (op *Op) size() int {
	if op.Stored != nil {
		return len(op.Stored.Blocks)
	}
	return len(op.Events)
}

// after returns the place in r.seqs of the first block after a cursor.
func (r *observed) after(cursor int) int {
	i, found := slices.BinarySearch(r.seqs, cursor)
	if found {
		i++
	}
	return i
}

// placeOf returns the place in r.seqs of a block that was seen.
// Blocks mostly come in order, so it tries a guess first.
func (r *observed) placeOf(seq, guess int) int {
	if guess < len(r.seqs) && r.seqs[guess] == seq {
		return guess
	}
	return r.after(seq) - 1
}

// start returns the request that started the turn, or an empty one.
func (r *observed) start() *Op { return cmp.Or(r.first(OpStart, OK, Maybe), new(Op)) }

func byStart(a, b *Op) int { return cmp.Compare(a.Start, b.Start) }

// of returns the operations of a kind that ended in one of the given ways.
func (r *observed) of(kind Kind, outcomes ...Outcome) (ops []*Op) {
	for _, op := range r.ops {
		if op.Kind == kind && slices.Contains(outcomes, op.Outcome) {
			ops = append(ops, op)
		}
	}
	return ops
}

// first returns the earliest operation of a kind that ended in one of the given ways, or nil.
func (r *observed) first(kind Kind, outcomes ...Outcome) *Op {
	for _, op := range r.ops {
		if op.Kind == kind && slices.Contains(outcomes, op.Outcome) {
			return op
		}
	}
	return nil
}

// last returns the latest read, or nil.
func (r *observed) last() *Op {
	if len(r.reads) == 0 {
		return nil
	}
	return r.reads[len(r.reads)-1]
}

// ended returns the earliest read that showed an end state, or nil.
func (r *observed) ended() *Op {
	for _, read := range r.reads {
		if read.Stored.Ended() {
			return read
		}
	}
	return nil
}

// endedAs returns the earliest read that showed an end state, if that state is status. Otherwise it is nil.
func (r *observed) endedAs(status string) *Op {
	if read := r.ended(); read != nil && read.Stored.Status == status {
		return read
	}
	return nil
}

// endSeen returns the operation by which anyone first knew that the turn had ended, or nil.
func (r *observed) endSeen() (first *Op) {
	for _, op := range r.ops {
		over := op.final() != nil || op.Stored != nil && op.Stored.Ended()
		if over && (first == nil || op.End < first.End) {
			first = op
		}
	}
	return first
}

// unanswered reports whether a read shows a pause for which no answer had been sent yet.
func (r *observed) unanswered(read *Op) bool {
	pauses := read.Stored.pauses()
	return pauses > len(r.answers) || pauses > 0 && r.answers[pauses-1].Start > read.End
}

// final returns a stream's final event, or nil.
func (op *Op) final() *Event {
	if n := len(op.Events); n > 0 && op.Events[n-1].Final() {
		return &op.Events[n-1]
	}
	return nil
}

// seqs returns the numbers of the blocks that a stream or a read brought, in their order.
func (op *Op) seqs() []int { return op.appendSeqs(make([]int, 0, op.size())) }

func (op *Op) appendSeqs(seqs []int) []int {
	for _, e := range op.Events {
		if e.Numbered() {
			seqs = append(seqs, e.Seq)
		}
	}
	if op.Stored != nil {
		for _, b := range op.Stored.Blocks {
			seqs = append(seqs, b.Seq)
		}
	}
	return seqs
}

// Turn summarises one turn, for callers that check more than the guarantees.
type Turn struct {
	ID      string
	Console int    // the console that was asked to start it
	Status  string // at the last read; "" if it was never read
	Code    string
	Runs    int
	Blocks  int

	Started Millis
	Found   Millis // when a browser first asked for it, if its start got no answer; else 0
	Ended   Millis // when a browser first learnt of its end; 0 if none did
}

// Turns returns every turn of the history, in order of appearance.
func (h History) Turns() []Turn { return summarize(observedTurns(h.Ops)) }

func summarize(all []*observed) (turns []Turn) {
	for _, r := range all {
		t := Turn{ID: r.id, Console: r.ops[0].Console, Started: r.ops[0].Start}
		if r.ops[0].Turn == "" && len(r.ops) > 1 {
			t.Found = r.ops[1].Start
		}
		if read := r.last(); read != nil {
			s := read.Stored
			t.Status = s.Status
			t.Code = s.Code
			t.Runs = len(s.RunIDs)
			t.Blocks = len(s.Blocks)
		}
		if op := r.endSeen(); op != nil {
			t.Ended = op.End
		}
		turns = append(turns, t)
	}
	return turns
}

// A sighting is the first time that any browser saw a block as high as seq.
type sighting struct {
	at  Millis
	seq int
	op  *Op
}

func (r *observed) findSightings() []sighting {
	all := make([]sighting, 0, len(r.seqs)+len(r.reads))
	for _, op := range r.streams {
		for _, e := range op.Events {
			if e.Numbered() {
				all = append(all, sighting{e.At, e.Seq, op})
			}
		}
	}
	for _, read := range r.reads {
		all = append(all, sighting{read.End, read.Stored.LastSeq(), read})
	}
	slices.SortFunc(all, func(a, b sighting) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.seq, b.seq)) })
	highest := 0
	return slices.DeleteFunc(all, func(s sighting) bool {
		old := s.seq <= highest
		highest = max(highest, s.seq)
		return old
	})
}

// seenBefore returns the highest block that had been seen before a time. Its seq is 0 if none had.
func (r *observed) seenBefore(at Millis) sighting {
	sightings := r.sightings
	i := sort.Search(len(sightings), func(i int) bool { return sightings[i].at >= at })
	if i == 0 {
		return sighting{}
	}
	return sightings[i-1]
}
