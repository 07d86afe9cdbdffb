package diagnose

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

// shaped builds probes from letters: ok, held (shortBuffered), silent, burst, paced, rejected.
// A capital is a compressed reply, and a "+" makes the next probe's connection new.
func shaped(letters string) (probes []Probe) {
	shapes := map[rune]shape{'o': onTime, 'h': shortBuffered, 's': silent, 'b': burst, 'p': paced, 'r': rejected}
	rec := new(recording.Recording)
	for _, letter := range letters {
		if letter == '+' {
			rec.Verdict.Timings.Connect = 1
			continue
		}
		head := "HTTP/1.1 200 OK\r\n"
		if unicode.IsUpper(letter) {
			letter = unicode.ToLower(letter)
			head += "Content-Encoding: gzip\r\n"
		}
		if letter != 's' {
			rec.Writes = []recording.Write{{Data: []byte(head + "\r\n")}}
		}
		probes = append(probes, Probe{Recording: rec, shape: shapes[letter]})
		rec = new(recording.Recording)
	}
	return probes
}

func TestWhatEachPatternOfProbesShows(t *testing.T) {
	for pattern, want := range map[string]Cause{
		"oooo": Healthy, "hooo": Healthy, "oooo oh": Healthy,
		"pooo": ColdStart, "booo": ColdStart, "spoo": ColdStart,
		"BBoB": Compression, "HHoH": Compression, "ssos": Compression,
		"bbbb": BufferedResponse, "BBbB": BufferedResponse, "hhhh": BufferedResponse, "sbsb": BufferedResponse,
		"pppp": LateFirstFrame, "BBpB": LateFirstFrame,
		"oooo op": Queueing, "oooo os": Queueing,
		"+poo+p": SlowConnect,
		"BBoo":   Inconclusive, // it got better, but not through leaving out gzip
		"ppop":   Inconclusive, // the replies were not compressed
		"opoo":   Inconclusive, "ssss": Inconclusive, "rr": Inconclusive, "ooro": Inconclusive, "oooo or": Inconclusive,
	} {
		sequential, concurrent, _ := strings.Cut(pattern, " ")
		if got := decide(shaped(sequential), shaped(concurrent)); got.Cause != want {
			t.Errorf("%s: got %s, want %s: %v", pattern, got.Cause, want, got.Evidence)
		}
	}
}

func TestTheEvidenceSaysWhatElseToDo(t *testing.T) {
	ended := shaped("ssss")
	timedOut := shaped("pppp")
	ended[again].Late = &contract.Verdict{Outcome: contract.Failed, Code: contract.UpstreamUnavailable}
	timedOut[again].Verdict.Code = contract.TTFBTimeout
	for phrase, c := range map[string]struct{ with, without []Probe }{
		"a second cause, compression": {shaped("BBpB"), shaped("PPpP")},
		"a longer --listen-on":        {shaped("ssss"), ended},
		"No turn timed out":           {shaped("pppp"), timedOut},
		"send a heartbeat first":      {shaped("bbbb"), shaped("BBoB")},
	} {
		with := decide(c.with, nil).Text()
		without := decide(c.without, nil).Text()
		if !strings.Contains(with, phrase) || strings.Contains(without, phrase) {
			t.Errorf("%q belongs in\n%s\nand not in\n%s", phrase, with, without)
		}
	}
}

func TestBurstsTellABufferFromALateStart(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		reads, frames int
		gap           time.Duration
		outcome       contract.Outcome
		want          shape
	}{
		"all at once":                      {1, 4, 0, contract.Success, burst},
		"a buffer that fills three times":  {3, 150, 12000 * ms, contract.Success, burst},
		"a burst over a few round trips":   {4, 300, 40 * ms, contract.Success, burst},
		"a quick answer after a long wait": {40, 44, 20 * ms, contract.Success, paced},
		"a very fast model":                {3000, 3000, 2 * ms, contract.Success, paced},
		"one frame, then silence":          {1, 1, 0, contract.Cancelled, paced},
	} {
		late := &contract.Verdict{Outcome: c.outcome, Frames: c.frames}
		late.Timings.TTFB = contract.Span(12 * time.Second)
		rec := &recording.Recording{Verdict: contract.Verdict{Code: contract.TTFBTimeout}, Late: late}
		for i := range c.reads {
			late.Timings.Stream = late.Timings.TTFB + contract.Span(time.Duration(i)*c.gap)
			rec.Writes = append(rec.Writes, recording.Write{At: late.Timings.Stream})
		}
		if got := newProbe("", rec).shape; got != c.want {
			t.Errorf("%s: got shape %d, want %d", name, got, c.want)
		}
	}
}

func TestARecordingCannotSendEscapeCodes(t *testing.T) {
	rec := &recording.Recording{Verdict: contract.Verdict{
		Outcome: contract.Failed,
		Code:    "\x1b[2J",
		Cause:   "\x1b[2J",
		Timings: contract.Timings{Stream: -5},
	}}
	if text := FromRecording(rec).Text(); strings.Contains(text, "\x1b") || !strings.Contains(text, `\x1b[2J`) {
		t.Errorf("%q", text)
	}
}
