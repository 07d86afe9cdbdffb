package client

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

var withKey = Config{Header: http.Header{"X-Key": {"hush-hush"}}}

func TestARecordingHidesASecretInAnyFraming(t *testing.T) {
	delta := func(text string) string {
		return `data: {"type":"TEXT_MESSAGE_CONTENT","messageId":"m","delta":"` + text + `"}` + "\n\n"
	}
	body := opening + delta("hush-hush") + closing
	cut := strings.Index(body, "-hush")
	compressed := member(body)
	counted := fmt.Sprintf("%sContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n", head, len(compressed))
	for name, parts := range map[string][2]string{
		"two chunks":         {chunked + chunk(body[:cut]), chunk(body[cut:]) + "0\r\n\r\n"},
		"two deltas":         {head + "\r\n" + opening + delta("hush"), delta("-hush") + closing},
		"gzip":               {zipped + member(body[:cut]), member(body[cut:])},
		"gzip with a length": {counted, compressed},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := piped(t, withKey, write{time.Second, parts[0]}, write{time.Second, parts[1]})
			rec := keep(t, c, c.NewRequest("1", ""), RecordingBytes)

			replay := piped(t, Config{}, asWrites(rec)...)
			again := send(t, replay)
			first := rec.Verdict.Timings
			sameTimes := again.Timings.TTFB == first.TTFB && again.Timings.Stream == first.Stream
			if !again.Good() || again.Answer != "chào*********" || !sameTimes {
				t.Errorf("%s: %+v", name, again)
			}
		})
	}
}

func asWrites(rec *recording.Recording) (writes []write) {
	var last contract.Span
	for _, w := range rec.Writes {
		writes = append(writes, write{(w.At - last).Duration(), string(w.Data)})
		last = w.At
	}
	return writes
}

func TestARecordingLeavesOutABodyThatCannotBeDecoded(t *testing.T) {
	const brotli = head + "Content-Encoding: br\r\n\r\n"
	c := piped(t, withKey, write{0, brotli + "anything"})
	if rec := keep(t, c, c.NewRequest("1", ""), RecordingBytes); string(rec.Bytes()) != brotli || !rec.Cut {
		t.Errorf("%q", rec.Bytes())
	}
}

func TestAMaskedInterrupt(t *testing.T) {
	asked := &contract.Interrupt{Kind: "choice", Prompt: "hush-hush?", Options: json.RawMessage(`["hush-hush"]`)}
	masked := piped(t, withKey).Masked(contract.Verdict{Interrupt: asked}).Interrupt
	if masked.Prompt != "*********?" || string(masked.Options) != `["*********"]` || asked.Prompt != "hush-hush?" {
		t.Errorf("%+v", masked)
	}
}
