// Package recording keeps one response as it came off the wire, bytes and times,
// and plays it back.
package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/natefinch/atomic"

	"fptload/internal/base/input"
	"fptload/internal/wire/contract"
)

const (
	// Format is the version of the file.
	Format = 1
	// MaxFileBytes is the size limit of the file.
	MaxFileBytes = 128 << 20
	maxDuration  = 24 * time.Hour
)

// End is how the response's connection ended.
type End string

// The ways in which a connection ends.
const (
	Open   End = "open" // the server had not closed it when we stopped listening
	Closed End = "fin"
	Reset  End = "rst"
)

// Write is the bytes of one read, and when they came after the request was written.
type Write struct {
	At   contract.Span `json:"at_ms"`
	Data []byte        `json:"b64"`
}

// Recording is one turn. It holds no request header, cookie or attachment link.
type Recording struct {
	Format  int              `json:"format"`
	URL     string           `json:"url"`
	Request contract.Request `json:"request"`
	Limits  contract.Limits  `json:"limits"`
	Profile contract.Profile `json:"profile,omitempty"`
	// Verdict is what the Console would have said.
	Verdict contract.Verdict `json:"verdict"`
	// Late is set after a timeout. It is the verdict without timeouts, on all that came while
	// we kept reading. Its outcome is cancelled if the turn had still not ended.
	Late *contract.Verdict `json:"late,omitempty"`
	// Writes are the HTTP/1.1 response, head included.
	Writes []Write `json:"writes"`
	// Cut says that there was no room for the rest of the bytes.
	Cut   bool          `json:"cut,omitempty"`
	End   End           `json:"end"`
	EndAt contract.Span `json:"end_ms"`
}

// Encode gives the content of the file.
func (r *Recording) Encode() ([]byte, error) {
	data, err := json.MarshalIndent(r, "", " ")
	return append(data, '\n'), err
}

// Load reads a file, and refuses a damaged one by name.
func Load(path string) (*Recording, error) {
	text, err := input.ReadText(path, MaxFileBytes)
	if err != nil {
		return nil, err
	}
	return parse(path, text)
}

func parse(name, text string) (*Recording, error) {
	var r Recording
	if err := input.Versioned(name, text, "recording", Format, &r); err != nil {
		return nil, err
	}
	if err := r.validate(); err != nil {
		return nil, fmt.Errorf("%s: not a whole recording: %w", name, err)
	}
	return &r, nil
}

func (r *Recording) validate() error {
	if r.End != Open && r.End != Closed && r.End != Reset {
		return errors.New(`"end" is none of open, fin and rst`)
	}
	if r.Verdict.Outcome == "" || r.Writes == nil {
		return errors.New(`it lacks "verdict" or "writes"`)
	}
	var last contract.Span
	for i, w := range r.Writes {
		if w.At < last || len(w.Data) == 0 {
			return fmt.Errorf("write %d is empty, or earlier than the one before", i+1)
		}
		last = w.At
	}
	if r.EndAt < last || r.EndAt.Duration() > maxDuration {
		return errors.New(`"end_ms" is before the last write, or over a day`)
	}
	return nil
}

// Bytes is the whole response.
func (r *Recording) Bytes() []byte {
	var all []byte
	for _, w := range r.Writes {
		all = append(all, w.Data...)
	}
	return all
}

// Save writes the file whole or not at all.
func (r *Recording) Save(path string) error {
	data, err := r.Encode()
	if err != nil {
		return err
	}
	return atomic.WriteFile(path, bytes.NewReader(data))
}
