package diagnose

import (
	"bytes"
	"fmt"
	"slices"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

// probes are the turns that went one at a time, in the order of variations, and those that went at once.
type probes struct{ sequential, concurrent []Probe }

// A rule returns a cause if the probes show it. The first rule that does decides.
type rule func(probes) (cause Cause, evidence string)

// rules look for other failures first. Then they ask whether one factor sets the late probes apart.
func rules() []rule {
	all := []rule{probes.noConnection, probes.noBlankLines, probes.otherFailure}
	for _, f := range factors {
		if f.probed != nil {
			all = append(all, f.probed)
		}
	}
	return append(all, probes.allOnTime, probes.always)
}

// decide reads the quick probes. afterProbes says when that is final, and when it only starts a search.
func decide(sequential, concurrent []Probe) Diagnosis {
	p := probes{slices.Clone(sequential), concurrent}
	// One short answer in a burst may be chance. It counts only if every turn that accepts
	// gzip is buffered or late.
	if len(sequential) == len(variations) && !allHaveShape(p.gzipProbes(), lateShapes...) {
		for i := range p.sequential {
			if p.sequential[i].shape == shortBuffered {
				p.sequential[i].shape = onTime
			}
		}
	}
	for _, rule := range rules() {
		if cause, evidence := rule(p); cause != "" {
			lines := slices.Concat([]string{evidence}, emptyEventNote(p.sequential), p.notes(cause))
			return Diagnosis{Cause: cause, Evidence: lines}
		}
	}
	evidence := fmt.Sprintf("%d of %d turns were late, and nothing that was varied explains which. "+
		"Look for one bad instance behind a load balancer, or for other users' load.", len(p.late()), len(sequential))
	return Diagnosis{Cause: Inconclusive, Evidence: []string{evidence}}
}

func (p probes) late() []Probe { return withShape(p.sequential, lateShapes...) }

// someLate reports whether some of the probes that went one at a time were late, and some were not.
func (p probes) someLate() bool { return len(p.late()) > 0 && len(p.late()) < len(p.sequential) }

func (p probes) gzipProbes() []Probe {
	return []Probe{p.sequential[first], p.sequential[again], p.sequential[newConnection]}
}

func (p probes) noConnection() (Cause, string) {
	failed := withShape(p.sequential, refused, connectTimeout)
	if len(failed) == 0 {
		return "", ""
	}
	return causeOfShape[failed[0].shape], fmt.Sprintf("%d of %d turns got no connection: %s.",
		len(failed), len(p.sequential), failed[0].failure())
}

func (p probes) noBlankLines() (Cause, string) {
	found := withShape(p.sequential, unterminated)
	if len(found) == 0 {
		return "", ""
	}
	return UnterminatedFrames, found[0].unterminatedEvidence()
}

func (p Probe) unterminatedEvidence() string {
	_, body := p.reply()
	return "Data lines arrive, but no blank line ends them, so the Console sees no frame. " +
		"The body starts: " + plain.Quote(string(body), 160)
}

func (p probes) otherFailure() (Cause, string) {
	failed := withShape(p.sequential, broken, rejected)
	if len(failed) == 0 {
		return "", ""
	}
	return Inconclusive, failed[0].otherFailureEvidence()
}

func (p Probe) otherFailureEvidence() string {
	return fmt.Sprintf("A turn went wrong (%s), but not by a late first frame: %s. "+
		"Fix that first; `fptload send` shows it frame by frame.", p.Name, p.failure())
}

func (p probes) allOnTime() (Cause, string) {
	if len(p.late()) > 0 {
		return "", ""
	}
	every := slices.Concat(p.sequential, p.concurrent)
	return Healthy, fmt.Sprintf("All %d turns were good, and the first frame took %v at most, of the %v allowed.",
		len(every), slowest(every), every[0].Limits.TTFB)
}

func (p probes) always() (Cause, string) {
	if len(p.late()) < len(p.sequential) {
		return "", ""
	}
	// The turn without gzip comes first: compression would hide the pace of the others.
	withFrames := withShape(append([]Probe{p.sequential[withoutGzip]}, p.sequential...), burst, paced, shortBuffered)
	if len(withFrames) == 0 {
		next := "Give a longer --listen-on to see how the frames come."
		if p.sequential[again].endedWithNoFrame() {
			next = "Look in the agent's and the proxy's logs for why it ended with no frame."
		}
		return Inconclusive, fmt.Sprintf("Every turn was late, with or without gzip, and no frame came: %s. %s",
			p.sequential[again].Summary(), next)
	}
	example := withFrames[0]
	return causeOfShape[example.shape], fmt.Sprintf("No turn was on time, with or without gzip, on any connection. "+
		"One (%s) showed %s.", example.Name, example.Summary())
}

// gzipAlsoHolds is true when frames that come one by one without gzip come in bursts with it.
func (p probes) gzipAlsoHolds() bool {
	return p.sequential[withoutGzip].shape == paced && allHaveShape(p.gzipProbes(),
		burst) && p.sequential[again].compressed()
}

var causeOfShape = map[shape]Cause{
	refused:        Unreachable,
	connectTimeout: SlowConnect,
	unterminated:   UnterminatedFrames,
	burst:          BufferedResponse,
	shortBuffered:  BufferedResponse,
	paced:          LateFirstFrame,
	onTime:         Healthy,
	silent:         Inconclusive,
	broken:         Inconclusive,
	rejected:       Inconclusive,
}

const looksBuffered = "An agent that works in silence and then sends its whole answer at once looks the same. " +
	"Have it send a heartbeat first: if that is late too, something holds it."

// notes are what else the reader should know.
func (p probes) notes(cause Cause) (lines []string) {
	limit := p.sequential[first].Limits.TTFB
	switch cause {
	case LateFirstFrame:
		if p.gzipAlsoHolds() {
			lines = append(lines, fmt.Sprintf("There is a second cause, compression, "+
				"which would hold back an early heartbeat too: with gzip, %s.", p.sequential[again].Summary()))
		}
		timedOut := func(probe Probe) bool { return probe.Verdict.Code == contract.TTFBTimeout }
		if !slices.ContainsFunc(p.sequential, timedOut) {
			lines = append(lines, fmt.Sprintf("No turn timed out, "+
				"but only because the headers and the first frame were given %v each.", limit))
		}
	case BufferedResponse, Compression:
		if cause == BufferedResponse {
			lines = append(lines, looksBuffered)
		}
		if allHaveShape(p.late(), shortBuffered) {
			lines = append(lines, fmt.Sprintf("No turn timed out, because these answers were short. "+
				"Any that takes over %v will.", limit))
		}
		if header, _ := p.sequential[again].reply(); header.Get("Server") != "" {
			lines = append(lines, "The reply came through "+plain.Excerpt(header.Get("Server"), 60)+".")
		}
	}
	return lines
}

func slowest(probes []Probe) (ttfb contract.Span) {
	for _, p := range probes {
		ttfb = max(ttfb, p.fullVerdict().Timings.TTFB)
	}
	return ttfb
}

// FromRecording says what one recorded turn can show.
func FromRecording(rec *recording.Recording) Diagnosis {
	p := newProbe("recording", rec)
	d := Diagnosis{Cause: causeOfShape[p.shape], Probes: []Probe{p}, everyTurn: true}
	add := func(line string) { d.Evidence = append(d.Evidence, line) }
	t := &turn{phase: recorded, maskedInput: rec.Request.Input}
	t.observe(&record.Turn{Verdict: &rec.Verdict}, p)
	t.slow = t.late
	d.turns = []*turn{t}
	d.shown = filter(d.turns, isLate)
	add("The recording shows " + p.Summary() + ".")
	switch {
	case p.shape == unterminated:
		d.Evidence = []string{p.unterminatedEvidence()}
	case p.shape == refused || p.shape == connectTimeout:
		d.Evidence = []string{p.failure()}
	case p.shape == broken || p.shape == rejected:
		d.Evidence = []string{p.otherFailureEvidence()}
	case p.shape == paced:
		add("One turn cannot tell this from a cold start or from queueing; `fptload diagnose --url U --vus N` can.")
	case slices.Contains(lateShapes, p.shape) && p.compressed() && (p.shape != silent || p.onlyGzipHeader()):
		d.Cause = Compression
		add("The reply is compressed. One turn cannot prove that it would be on time without gzip; " +
			"`fptload diagnose --url U` can.")
	case p.shape == silent && !p.endedWithNoFrame():
		add("It ends before the first frame, so it cannot show how the frames would have come; " +
			"`fptload diagnose --url U` listens on.")
	case p.shape == burst || p.shape == shortBuffered:
		add(looksBuffered)
		add("One turn cannot tell whether every turn is so; `fptload diagnose --url U` can.")
	}
	d.Evidence = append(d.Evidence, emptyEventNote(d.Probes)...)
	return d
}

// onlyGzipHeader reports whether the body is a gzip header alone: a compressor has input, and holds all of it.
func (p Probe) onlyGzipHeader() bool {
	return p.fullVerdict().Bytes == 0 && bytes.Contains(p.Bytes(), []byte("\x1f\x8b\x08"))
}
