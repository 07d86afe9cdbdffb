package folder

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// TurnsFile has a line for each turn.
const TurnsFile = "turns.jsonl"

// The file has every turn up to mostLines or mostBytes. After that it gets
// only the next mostFailed that were not good, and the mostSlow slowest of the rest.
const (
	mostLines  = 100_000
	mostBytes  = 128 << 20
	mostFailed = 10_000
	mostSlow   = 1000
	flushBytes = 64 << 10
)

// turnLog writes turns.jsonl. It writes whole lines only, so a kill leaves none cut in two.
type turnLog struct {
	mu      sync.Mutex
	file    *os.File // nil until open
	mask    func(string) string
	pending bytes.Buffer
	written int64 // bytes
	err     error // the first; nothing is written after it

	heard, lines, failed int
	slow                 record.Turns // past the bound, the slowest first
}

func (l *turnLog) open(path string) error {
	file, err := CreatePrivate(path)
	if err == nil {
		l.file = file
	}
	return err
}

func (l *turnLog) add(t *record.Turn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil || l.err != nil {
		return
	}
	l.heard++
	switch v := t.Verdict; {
	case l.lines < mostLines && l.written < mostBytes:
		l.append(t)
	case v.Counts() && !v.Good() && l.failed < mostFailed:
		l.failed++
		l.append(t)
	case len(l.slow) < mostSlow || v.Timings.Total > l.slow[mostSlow-1].Timings.Total:
		at, _ := slices.BinarySearchFunc(l.slow, v.Timings.Total, func(other *record.Turn, total contract.Span) int {
			return cmp.Compare(total, other.Timings.Total)
		})
		l.slow = slices.Insert(l.slow, at, t)
		l.slow = l.slow[:min(len(l.slow), mostSlow)]
	}
}

func (l *turnLog) append(line *record.Turn) {
	masked := *line
	masked.Input = l.mask(line.Input)
	masked.UserID = l.mask(line.UserID)
	masked.Tags = make(record.Tags, len(line.Tags))
	for name, value := range line.Tags {
		masked.Tags[l.mask(name)] = l.mask(value)
	}
	text, err := masked.MarshalJSON()
	if err != nil {
		l.err = cmp.Or(l.err, err)
		return
	}
	l.lines++
	l.pending.Write(plain.JSON(text))
	l.pending.WriteByte('\n')
	if l.pending.Len() >= flushBytes {
		l.write()
	}
}

func (l *turnLog) write() {
	if l.file == nil || l.err != nil {
		return
	}
	n, err := l.pending.WriteTo(l.file)
	if err != nil {
		l.err = err
		_ = l.file.Truncate(l.written) // drops the half line of a full disk
		return
	}
	l.written += n
}

func (l *turnLog) flush() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write()
}

// close gives a warning if the file lacks any turn.
func (l *turnLog) close() (warning string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return ""
	}
	for _, line := range l.slow {
		l.append(line)
	}
	l.write()
	err := cmp.Or(l.err, l.file.Close())
	l.err = os.ErrClosed
	switch {
	case err != nil:
		return fmt.Sprintf("%s is not complete: %v", TurnsFile, err)
	case l.lines < l.heard:
		return fmt.Sprintf("%s has %d of %d turns: the first ones, and then the failed and the slowest",
			TurnsFile, l.lines, l.heard)
	}
	return ""
}
