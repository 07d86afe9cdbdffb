package diagnose

import (
	"bytes"
	"fmt"
	"slices"

	"fptload/internal/contract"
	"fptload/internal/plain"
	"fptload/internal/recording"
)

// probes are the turns that went one at a time, in the order of variations, and those that went at once.
type probes struct{ alone, loaded []Probe }

// A rule returns a cause if the probes show it. The first rule that does decides.
type rule func(probes) (cause Cause, evidence string)

var rules = []rule{
	probes.noConnection, probes.noBlankLines, probes.otherFailure, probes.onlyUnderLoad, probes.allOnTime,
	probes.onlyAtFirst, probes.onlyWithGzip, probes.onlyOnNewConnections, probes.always,
}

func decide(alone, loaded []Probe) Diagnosis {
	p := probes{slices.Clone(alone), loaded}
	// One short answer in a burst may be chance. It counts only if every turn that accepts gzip is held or late.
	if len(alone) == len(variations) && !all(p.withGzip(), lateShapes...) {
		for i := range p.alone {
			if p.alone[i].shape == held {
				p.alone[i].shape = onTime
			}
		}
	}
	for _, rule := range rules {
		if cause, evidence := rule(p); cause != "" {
			return Diagnosis{Cause: cause, Evidence: append([]string{evidence}, p.asides(cause)...)}
		}
	}
	return Diagnosis{Cause: Inconclusive, Evidence: []string{fmt.Sprintf(
		"%d of %d turns were late, and nothing that was varied explains which. Look for one bad instance behind a load balancer, or for other users' load.",
		len(p.late()), len(alone))}}
}

func (p probes) late() []Probe { return having(p.alone, lateShapes...) }

func (p probes) withGzip() []Probe {
	return []Probe{p.alone[first], p.alone[again], p.alone[newConnection]}
}

func (p probes) noConnection() (Cause, string) {
	failed := having(p.alone, refused, unconnected)
	if len(failed) == 0 {
		return "", ""
	}
	return causeOfShape[failed[0].shape], fmt.Sprintf("%d of %d turns got no connection: %s.", len(failed), len(p.alone), failed[0].failure())
}

func (p probes) noBlankLines() (Cause, string) {
	found := having(p.alone, unterminated)
	if len(found) == 0 {
		return "", ""
	}
	return UnterminatedFrames, found[0].unterminatedEvidence()
}

func (p Probe) unterminatedEvidence() string {
	_, body := p.reply()
	return "Data lines arrive, but no blank line ends them, so the Console sees no frame. The body starts: " + plain.Excerpt(string(body), 160)
}

func (p probes) otherFailure() (Cause, string) {
	failed := having(p.alone, broken, rejected)
	if len(failed) == 0 {
		return "", ""
	}
	return Inconclusive, failed[0].otherFailureEvidence()
}

func (p Probe) otherFailureEvidence() string {
	return fmt.Sprintf("A turn went wrong (%s), but not by a late first frame: %s. Fix that first; `fptload send` shows it frame by frame.", p.Name, p.failure())
}

func (p probes) onlyUnderLoad() (Cause, string) {
	if len(p.late()) > 0 {
		return "", ""
	}
	if waited := having(p.loaded, silent, burst, paced, unconnected); len(waited) > 0 {
		return Queueing, fmt.Sprintf("One at a time, the first frame took %v at most. With %d turns at once, %d of them were late.",
			slowest(p.alone), len(p.loaded), len(waited))
	}
	if failed := having(p.loaded, broken, rejected, refused, unterminated); len(failed) > 0 {
		return Inconclusive, failed[0].otherFailureEvidence()
	}
	return "", ""
}

func (p probes) allOnTime() (Cause, string) {
	if len(p.late()) > 0 {
		return "", ""
	}
	every := slices.Concat(p.alone, p.loaded)
	return Healthy, fmt.Sprintf("All %d turns were good, and the first frame took %v at most, of the %v allowed.", len(every), slowest(every), every[0].Limits.TTFB)
}

// onlyAtFirst also takes a start so long that it outlasted our listening to the turns before.
func (p probes) onlyAtFirst() (Cause, string) {
	n := len(p.late())
	if n == len(p.alone) || !all(p.alone[n:], onTime) || !all(p.alone[:n-1], silent) {
		return "", ""
	}
	return ColdStart, fmt.Sprintf("The first turn was late (%s). Once the agent had answered, the first frame took %v at most, on a new connection too.",
		p.alone[first].Summary(), slowest(p.alone[n:]))
}

func (p probes) onlyWithGzip() (Cause, string) {
	bare := p.alone[withoutGzip]
	if bare.shape != onTime || !all(p.withGzip(), lateShapes...) {
		return "", ""
	}
	if last := p.alone[newConnection]; len(last.Writes) > 0 && !last.compressed() {
		return "", "" // nothing was compressed, so the one good turn was chance
	}
	return Compression, fmt.Sprintf("With Accept-Encoding: gzip, every turn was held back (%s). Without it, the first frame took %v.",
		p.alone[again].Summary(), bare.Verdict.Timings.TTFB)
}

// onlyOnNewConnections is a proxy that accepts at once, and then takes long to connect onward.
func (p probes) onlyOnNewConnections() (Cause, string) {
	contrary := func(probe Probe) bool { return (probe.shape == onTime) == (probe.Verdict.Timings.Connect > 0) }
	if len(p.late()) == len(p.alone) || slices.ContainsFunc(p.alone, contrary) {
		return "", ""
	}
	return SlowConnect, fmt.Sprintf("Every turn on a new connection was late (%s), and none on a connection that was used again.", p.alone[newConnection].Summary())
}

func (p probes) always() (Cause, string) {
	if len(p.late()) < len(p.alone) {
		return "", ""
	}
	// The turn without gzip comes first: compression would hide the pace of the others.
	heard := having(append([]Probe{p.alone[withoutGzip]}, p.alone...), burst, paced, held)
	if len(heard) == 0 {
		next := "Give a longer --listen-on to see how the frames come."
		if p.alone[again].endedUnheard() {
			next = "Look in the agent's and the proxy's logs for why it ended with no frame."
		}
		return Inconclusive, fmt.Sprintf("Every turn was late, with or without gzip, and none was heard: %s. %s", p.alone[again].Summary(), next)
	}
	return causeOfShape[heard[0].shape], fmt.Sprintf("No turn was on time, with or without gzip, on any connection. One (%s) showed %s.", heard[0].Name, heard[0].Summary())
}

// gzipAlsoHolds is true when frames that come one by one without gzip come in lumps with it.
func (p probes) gzipAlsoHolds() bool {
	return p.alone[withoutGzip].shape == paced && all(p.withGzip(), burst) && p.alone[again].compressed()
}

var causeOfShape = map[shape]Cause{
	refused: Unreachable, unconnected: SlowConnect, unterminated: UnterminatedFrames,
	burst: BufferedResponse, held: BufferedResponse, paced: LateFirstFrame, onTime: Healthy,
	silent: Inconclusive, broken: Inconclusive, rejected: Inconclusive,
}

const looksBuffered = "An agent that works in silence and then sends its whole answer at once looks the same. Have it send a heartbeat first: if that is late too, something holds it."

// asides are what else the reader should know.
func (p probes) asides(cause Cause) (lines []string) {
	limit, every := p.alone[first].Limits.TTFB, slices.Concat(p.alone, p.loaded)
	switch cause {
	case Healthy:
		if took := slowest(every); took.Duration() > limit/2 {
			lines = append(lines, fmt.Sprintf("Warning: %v is over half of the limit.", took))
		}
		if len(p.loaded) == 0 {
			lines = append(lines, "Queueing shows only under load: give --vus.")
		}
		lines = append(lines, "A cold start shows only after the agent has been idle, and a buffer only in a long answer: give the incident's input.")
	case LateFirstFrame:
		if p.gzipAlsoHolds() {
			lines = append(lines, fmt.Sprintf("There is a second cause, compression, which would hold back an early heartbeat too: with gzip, %s.", p.alone[again].Summary()))
		}
		if !slices.ContainsFunc(p.alone, func(probe Probe) bool { return probe.Verdict.Code == contract.TTFBTimeout }) {
			lines = append(lines, fmt.Sprintf("No turn timed out, but only because the headers and the first frame were given %v each.", limit))
		}
	case BufferedResponse, Compression:
		if cause == BufferedResponse {
			lines = append(lines, looksBuffered)
		}
		if all(p.late(), held) {
			lines = append(lines, fmt.Sprintf("No turn timed out, because these answers were short. Any that takes over %v will.", limit))
		}
		if header, _ := p.alone[again].reply(); header.Get("Server") != "" {
			lines = append(lines, "The reply came through "+plain.Excerpt(header.Get("Server"), 60)+".")
		}
	}
	return lines
}

func slowest(probes []Probe) (ttfb contract.Span) {
	for _, p := range probes {
		ttfb = max(ttfb, p.heard().Timings.TTFB)
	}
	return ttfb
}

// FromRecording says what one recorded turn can show.
func FromRecording(rec *recording.Recording) Diagnosis {
	p := newProbe("recording", rec)
	d := Diagnosis{Cause: causeOfShape[p.shape], Probes: []Probe{p}, Evidence: []string{"The recording shows " + p.Summary() + "."}}
	add := func(line string) { d.Evidence = append(d.Evidence, line) }
	switch {
	case p.shape == unterminated:
		d.Evidence = []string{p.unterminatedEvidence()}
	case p.shape == refused || p.shape == unconnected:
		d.Evidence = []string{p.failure()}
	case p.shape == broken || p.shape == rejected:
		d.Evidence = []string{p.otherFailureEvidence()}
	case p.shape == paced:
		add("One turn cannot tell this from a cold start or from queueing; `fptload diagnose --url U --vus N` can.")
	case slices.Contains(lateShapes, p.shape) && p.compressed() && (p.shape != silent || p.onlyGzipHeader()):
		d.Cause = Compression
		add("The reply is compressed. One turn cannot prove that it would be on time without gzip; `fptload diagnose --url U` can.")
	case p.shape == silent && !p.endedUnheard():
		add("It ends before the first frame, so it cannot show how the frames would have come; `fptload diagnose --url U` listens on.")
	case p.shape == burst || p.shape == held:
		add(looksBuffered)
		add("One turn cannot tell whether every turn is so; `fptload diagnose --url U` can.")
	}
	return d
}

// onlyGzipHeader is true when a compressor has had something to write, and has let none of it out.
func (p Probe) onlyGzipHeader() bool {
	return p.heard().Bytes == 0 && bytes.Contains(p.Bytes(), []byte("\x1f\x8b\x08"))
}
