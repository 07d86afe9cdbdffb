package diagnose

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"fptload/internal/contract"
	"fptload/internal/plain"
)

// shape is what one reply shows by itself.
type shape int

const (
	broken       shape = iota // the turn went wrong, but not by a late first frame
	rejected                  // an HTTP status, and no stream
	refused                   // no connection
	unconnected               // L1 ran out
	unterminated              // data lines, but no blank lines
	silent                    // late, and still no frame when we stopped listening
	burst                     // late, and then in lumps
	paced                     // late, and then frame by frame
	held                      // within the limit, but only because the answer was short
	onTime
)

func (s shape) noStream() bool { return s == rejected || s == refused || s == unconnected }

// lateShapes are the shapes of a first frame that is late, or would be in a longer answer.
var lateShapes = []shape{silent, burst, paced, held}

func having(probes []Probe, shapes ...shape) []Probe {
	return slices.DeleteFunc(slices.Clone(probes), func(p Probe) bool { return !slices.Contains(shapes, p.shape) })
}

func all(probes []Probe, shapes ...shape) bool { return len(having(probes, shapes...)) == len(probes) }

// heard is the verdict on all that arrived, however late.
func (p Probe) heard() *contract.Verdict {
	if p.Late != nil {
		return p.Late
	}
	return &p.Verdict
}

// endedUnheard is true of a late turn that ended by itself with no frame, so that listening longer would not help.
func (p Probe) endedUnheard() bool {
	return p.shape == silent && p.Late != nil && p.Late.Outcome != contract.Cancelled
}

func (p Probe) readShape() shape {
	v, heard := &p.Verdict, p.heard()
	late := v.Code == contract.TTFBTimeout || v.Has(contract.TTFBAtRisk)
	switch {
	case v.Code == contract.EgressRefused:
		return refused
	case v.Code == contract.ConnectTimeout:
		return unconnected
	case v.Status >= http.StatusMultipleChoices:
		return rejected
	case p.lacksBlankLines():
		return unterminated
	case late && heard.Timings.TTFB == 0:
		return silent
	case late && p.cameInLumps():
		return burst
	case late:
		return paced
	case !v.Good():
		return broken
	case v.Has(contract.Buffered) && p.cameInLumps():
		return held
	}
	return onTime
}

// lacksBlankLines is true of data lines that made no frame, or that a late blank line joined into one bad one.
func (p Probe) lacksBlankLines() bool {
	heard := p.heard()
	if heard.Has(contract.MultilineData) && heard.Has(contract.MalformedFrame) {
		return true
	}
	_, body := p.reply()
	cutShort := heard.Code == contract.StreamTruncated || heard.Code == contract.LimitExceeded
	return heard.Frames == 0 && !cutShort && bytes.Contains(body, []byte("data:"))
}

const (
	// Reads closer together than this are one lump. A model's tokens come further apart.
	lumpGap = 4 * time.Millisecond
	// An agent may well send a few frames together. It takes a buffer to collect this many, time after time.
	framesPerRead = 8
)

// arrivals is how the bytes came, from the first frame on.
type arrivals struct {
	reads, lumps int
	longestLump  time.Duration
}

func (p Probe) arrivals() (a arrivals) {
	from := p.heard().Timings.TTFB.Duration() - time.Millisecond // a tape's times are rounded
	var began, last time.Duration
	for _, w := range p.Writes {
		at := w.At.Duration()
		if at < from {
			continue
		}
		if a.reads++; a.lumps == 0 || at-last > lumpGap {
			a.lumps, began = a.lumps+1, at
		}
		last, a.longestLump = at, max(a.longestLump, at-began)
	}
	return a
}

// cameInLumps tells a buffer from an agent that starts late. A buffer empties
// once, at the end, or each time that it fills.
func (p Probe) cameInLumps() bool {
	heard, a := p.heard(), p.arrivals()
	moment := heard.Timings.TTFB.Duration() / 10
	atOnce := heard.Outcome != contract.Cancelled && p.afterFirstFrame().Duration() <= moment
	return a.longestLump <= moment && (heard.Frames >= framesPerRead*a.reads || atOnce && a.lumps <= 2)
}

func (p Probe) afterFirstFrame() contract.Span {
	t := p.heard().Timings
	return max(t.Stream-t.TTFB, 0)
}

// reply is the recorded head and the start of the decoded body, as far as they go.
func (p Probe) reply() (http.Header, []byte) {
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(p.Bytes())), nil)
	if err != nil {
		return nil, nil
	}
	defer response.Body.Close()
	var body io.Reader = response.Body
	if response.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return response.Header, nil
		}
	}
	start, _ := io.ReadAll(io.LimitReader(body, 4096)) // a recording may stop anywhere
	return response.Header, start
}

func (p Probe) compressed() bool {
	header, _ := p.reply()
	return header.Get("Content-Encoding") == "gzip"
}

// Summary says in a line what the probe saw.
func (p Probe) Summary() string {
	heard, lumps := p.heard(), p.arrivals().lumps
	firstFrame := fmt.Sprint("first frame after ", heard.Timings.TTFB)
	switch p.shape {
	case onTime:
		return firstFrame
	case held, burst:
		if lumps <= 2 {
			return fmt.Sprintf("nothing for %v, then %d frames within %v", heard.Timings.TTFB, heard.Frames, p.afterFirstFrame())
		}
		return fmt.Sprintf("nothing for %v, then %d frames in %d lumps", heard.Timings.TTFB, heard.Frames, lumps)
	case paced:
		return fmt.Sprintf("%s, then %d frames over %v", firstFrame, heard.Frames, p.afterFirstFrame())
	case silent:
		if p.endedUnheard() {
			return plain.Excerpt(fmt.Sprintf("no frame, then %s after %v: %s", heard.Reason(), p.EndAt, strings.TrimSuffix(heard.Why(), ".")), 200)
		}
		return fmt.Sprint("no frame in ", p.EndAt)
	case unterminated:
		return fmt.Sprintf("%d bytes of data lines with no blank line between them", heard.Bytes)
	}
	return plain.Excerpt(p.Verdict.Reason(), 40)
}

// failure is the Console's reason for a turn that is not good, with its cause.
func (p Probe) failure() string {
	return plain.Excerpt(p.Verdict.Reason()+": "+strings.TrimSuffix(p.Verdict.Why(), "."), 400)
}
