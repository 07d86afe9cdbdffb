package diagnose

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/wire/contract"
)

// shape is what one reply shows by itself.
type shape int

const (
	broken         shape = iota // the turn went wrong, but not by a late first frame
	rejected                    // an HTTP status, and no stream
	refused                     // no connection
	connectTimeout              // the time limit to connect ran out (L1)
	unterminated                // data lines, but no blank lines
	silent                      // late, and still no frame when we stopped listening
	burst                       // late, and then in bursts
	paced                       // late, and then frame by frame
	shortBuffered               // within the limit, but only because the answer was short
	onTime
)

func (s shape) noStream() bool { return s == rejected || s == refused || s == connectTimeout }

// lateShapes are the shapes of a first frame that is late, or would be in a longer answer.
var lateShapes = []shape{silent, burst, paced, shortBuffered}

func withShape(probes []Probe, shapes ...shape) []Probe {
	return slices.DeleteFunc(slices.Clone(probes), func(p Probe) bool { return !slices.Contains(shapes, p.shape) })
}

func allHaveShape(probes []Probe, shapes ...shape) bool {
	return len(withShape(probes, shapes...)) == len(probes)
}

// fullVerdict is the verdict on all that arrived, including what came after a timeout.
func (p Probe) fullVerdict() *contract.Verdict {
	if p.Late != nil {
		return p.Late
	}
	return &p.Verdict
}

// endedWithNoFrame is true of a late turn that ended by itself with no frame, so that listening longer would not help.
func (p Probe) endedWithNoFrame() bool {
	return p.shape == silent && p.Late != nil && p.Late.Outcome != contract.Cancelled
}

func (p Probe) readShape() shape {
	v := &p.Verdict
	full := p.fullVerdict()
	late := v.Code == contract.TTFBTimeout || v.Has(contract.TTFBAtRisk)
	switch {
	case v.Code == contract.EgressRefused:
		return refused
	case v.Code == contract.ConnectTimeout:
		return connectTimeout
	case v.Status >= http.StatusMultipleChoices:
		return rejected
	case p.missesBlankLines():
		return unterminated
	case late && full.Timings.TTFB == 0:
		return silent
	case late && p.cameInBursts():
		return burst
	case late:
		return paced
	case !v.Good():
		return broken
	case v.Has(contract.Buffered) && p.cameInBursts():
		return shortBuffered
	}
	return onTime
}

// missesBlankLines is true of data lines that made no frame, or that a late blank line joined into one bad one.
func (p Probe) missesBlankLines() bool {
	full := p.fullVerdict()
	if full.Has(contract.MultilineData) && full.Has(contract.MalformedFrame) {
		return true
	}
	_, body := p.reply()
	cutShort := full.Code == contract.StreamTruncated || full.Code == contract.LimitExceeded
	return full.Frames == 0 && !cutShort && filledDataLine.Match(body)
}

// filledDataLine does not match an empty data line, which makes no frame even with its blank line (S2).
var filledDataLine = regexp.MustCompile(`data:[ \t]*\S`)

const (
	// Reads closer together than this are one burst. A model's tokens come further apart.
	burstGap = 4 * time.Millisecond
	// An agent may well send a few frames together. It takes a buffer to collect this many, time after time.
	framesPerRead = 8
	// A burst is brief if the wait for the first frame was briefTimes as long. A paced answer is not.
	briefTimes = 10
	// A whole answer may come in wholeBursts, since the end of the body may be sent apart.
	wholeBursts = 2
)

// arrivals is how the bytes came, from the first frame on.
type arrivals struct {
	reads, bursts int
	longestBurst  time.Duration
}

func (p Probe) arrivals() (a arrivals) {
	from := p.fullVerdict().Timings.TTFB.Duration() - time.Millisecond // a recording's times are rounded
	var began, last time.Duration
	for _, w := range p.Writes {
		at := w.At.Duration()
		if at < from {
			continue
		}
		a.reads++
		if a.bursts == 0 || at-last > burstGap {
			a.bursts++
			began = at
		}
		last = at
		a.longestBurst = max(a.longestBurst, at-began)
	}
	return a
}

// cameInBursts tells a buffer from an agent that starts late. A buffer empties
// once, at the end, or each time that it fills.
func (p Probe) cameInBursts() bool {
	full := p.fullVerdict()
	a := p.arrivals()
	brief := full.Timings.TTFB.Duration() / briefTimes
	atOnce := full.Outcome != contract.Cancelled && p.afterFirstFrame().Duration() <= brief && a.bursts <= wholeBursts
	manyPerRead := full.Frames >= framesPerRead*a.reads
	return a.longestBurst <= brief && (manyPerRead || atOnce)
}

func (p Probe) afterFirstFrame() contract.Span {
	t := p.fullVerdict().Timings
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
		body, err = gzip.NewReader(body)
		if err != nil {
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
	full := p.fullVerdict()
	bursts := p.arrivals().bursts
	firstFrame := fmt.Sprint("first frame after ", full.Timings.TTFB)
	switch p.shape {
	case onTime:
		return firstFrame
	case shortBuffered, burst:
		if bursts <= wholeBursts {
			return fmt.Sprintf("nothing for %v, then %d frames within %v",
				full.Timings.TTFB, full.Frames, p.afterFirstFrame())
		}
		return fmt.Sprintf("nothing for %v, then %d frames in %d bursts", full.Timings.TTFB, full.Frames, bursts)
	case paced:
		return fmt.Sprintf("%s, then %d frames over %v", firstFrame, full.Frames, p.afterFirstFrame())
	case silent:
		if p.endedWithNoFrame() {
			why := strings.TrimSuffix(full.Why(), ".")
			return plain.Excerpt(fmt.Sprintf("no frame, then %s after %v: %s", full.Reason(), p.EndAt, why), 200)
		}
		return fmt.Sprint("no frame in ", p.EndAt)
	case unterminated:
		return fmt.Sprintf("%d bytes of data lines with no blank line between them", full.Bytes)
	}
	return plain.Excerpt(p.Verdict.Reason(), 40)
}

// failure is the Console's reason for a turn that is not good, with its cause.
func (p Probe) failure() string {
	return plain.Excerpt(p.Verdict.Reason()+": "+strings.TrimSuffix(p.Verdict.Why(), "."), 400)
}
