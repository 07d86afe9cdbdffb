package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/result"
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
	// longestInput is in bytes.
	longestInput = 16 << 10
	flushBytes   = 64 << 10
)

// Turn is a line of turns.jsonl.
type Turn struct {
	RunID     string           `json:"runId"`
	ThreadID  string           `json:"threadId"`
	StartedAt time.Time        `json:"startedAt"`
	Outcome   contract.Outcome `json:"outcome"`
	Code      contract.Code    `json:"code"`
	Good      bool             `json:"good"`
	Timings   contract.Timings `json:"timings"`

	Status      int    `json:"status,omitempty"`
	TraceID     string `json:"traceId,omitempty"`
	AnswerChars int    `json:"answerChars,omitempty"`
	UserID      string `json:"userId,omitempty"`
	// Number is the turn's place in its thread, from 1.
	Number int    `json:"turn,omitempty"`
	Input  string `json:"input"`
	// Source is the file and the line of the prompt.
	Source string `json:"source,omitempty"`
	// InputCut says that Input is only the start of the prompt.
	InputCut    bool `json:"inputCut,omitempty"`
	Attachments int  `json:"attachments,omitempty"`
	// Address is where the turn went, and Connection numbers the connection that it took.
	Address    string      `json:"address,omitempty"`
	Connection int64       `json:"connection,omitempty"`
	Tags       result.Tags `json:"tags,omitempty"`
	Warmup     bool        `json:"warmup,omitempty"`
}

func lineOf(t *result.Turn) *Turn {
	v := t.Verdict
	line := &Turn{
		RunID: v.RunID, ThreadID: v.ThreadID, StartedAt: v.Time.UTC(),
		Outcome: v.Outcome, Code: v.Code, Good: v.Good(), Timings: v.Timings,
		Status: v.Status, TraceID: v.TraceID, AnswerChars: v.AnswerChars, Number: t.Number, Input: t.Input,
		Address: v.Address, Connection: v.Connection, Source: t.Source, Tags: t.Tags, Warmup: t.Warmup,
	}
	if t.Request != nil {
		line.UserID = t.Request.UserID
		line.Attachments = len(t.Request.Attachments)
	}
	if len(line.Input) > longestInput {
		line.Input = strings.ToValidUTF8(line.Input[:longestInput], "")
		line.InputCut = true
	}
	return line
}

// turnLog writes turns.jsonl. It writes whole lines only, so a kill leaves none cut in two.
type turnLog struct {
	mu      sync.Mutex
	file    *os.File // nil until open
	pending bytes.Buffer
	written int64 // bytes
	err     error // the first; nothing is written after it

	heard, lines, failed int
	slow                 []*Turn // past the bound, the slowest first
}

func (l *turnLog) open(path string) error {
	file, err := result.CreatePrivate(path)
	if err == nil {
		l.file = file
	}
	return err
}

func (l *turnLog) add(t *result.Turn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil || l.err != nil {
		return
	}
	l.heard++
	switch v := t.Verdict; {
	case l.lines < mostLines && l.written < mostBytes:
		l.append(lineOf(t))
	case v.Counts() && !v.Good() && l.failed < mostFailed:
		l.failed++
		l.append(lineOf(t))
	case len(l.slow) < mostSlow || v.Timings.Total > l.slow[mostSlow-1].Timings.Total:
		at, _ := slices.BinarySearchFunc(l.slow, v.Timings.Total, func(other *Turn, total contract.Span) int {
			return cmp.Compare(total, other.Timings.Total)
		})
		l.slow = slices.Insert(l.slow, at, lineOf(t))
		l.slow = l.slow[:min(len(l.slow), mostSlow)]
	}
}

func (l *turnLog) append(line *Turn) {
	text, err := json.Marshal(line)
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
