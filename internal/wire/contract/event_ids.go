package contract

import (
	"hash/maphash"
	"sync"
)

// eventIDs remembers the event_id of each frame of a turn (S5). It is a hash table with linear probing.
// Nearly every id is new. Here that takes a look at a byte or two, where Go's map waits for memory twice.
type eventIDs struct {
	entries []idEntry // a power of two of them
	tags    []uint8   // for each entry, some bits of its id; 0 marks a free one
	used    int
}

// idEntry holds hashes, because an id may be as large as a whole frame.
type idEntry struct{ id, frame uint64 }

func (e idEntry) tag() uint8 { return uint8(e.id>>56) | 1 }

const firstEntries = 16

func newEventIDs(entries int) *eventIDs {
	return &eventIDs{entries: make([]idEntry, entries), tags: make([]uint8, entries)}
}

var (
	hashSeed = maphash.MakeSeed()
	// Growing a table costs more than using it, so a turn takes over the table of an earlier one.
	spareEventIDs = sync.Pool{New: func() any { return newEventIDs(firstEntries) }}
)

// recordEventID remembers a frame's event_id. It reports whether an earlier frame had that id,
// and whether that frame had the same bytes.
func (j *Judge) recordEventID(id, frame []byte) (seen, same bool) {
	if len(id) == 0 {
		return false, false
	}
	if j.eventIDs == nil {
		j.eventIDs = spareEventIDs.Get().(*eventIDs)
	} else if j.eventIDs.used >= len(j.eventIDs.entries)/2 {
		j.eventIDs = j.eventIDs.doubled()
	}
	return j.eventIDs.add(idEntry{id: maphash.Bytes(hashSeed, id), frame: maphash.Bytes(hashSeed, frame)})
}

// add stores an entry, unless one with its id is there.
func (e *eventIDs) add(entry idEntry) (seen, same bool) {
	mask := uint64(len(e.tags) - 1)
	at := entry.id & mask
	for ; e.tags[at] != 0; at = (at + 1) & mask {
		if e.tags[at] == entry.tag() && e.entries[at].id == entry.id {
			return true, e.entries[at] == entry
		}
	}
	e.tags[at] = entry.tag()
	e.entries[at] = entry
	e.used++
	return false, false
}

func (e *eventIDs) doubled() *eventIDs {
	larger := newEventIDs(2 * len(e.entries))
	for at, tag := range e.tags {
		if tag != 0 {
			larger.add(e.entries[at])
		}
	}
	return larger
}

// releaseEventIDs leaves the table to another turn. One that was far too large for this turn is
// dropped, or a few long turns would in time give every stream a large table.
func (j *Judge) releaseEventIDs() {
	if e := j.eventIDs; e != nil && e.used >= len(e.entries)/firstEntries {
		clear(e.tags)
		e.used = 0
		spareEventIDs.Put(e)
	}
	j.eventIDs = nil
}
