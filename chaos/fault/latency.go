package fault

import (
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"

	"fptload/internal/base/spec"
)

var latency = &kind{
	name:    "latency",
	summary: "every byte of the reply arrives this much later, give or take the jitter",
	settings: []spec.Setting{
		{Name: "delay", Default: "1s", Unit: spec.Duration, Least: "1ms"},
		{Name: "jitter", Default: "0s", Unit: spec.Duration},
	},
	races: TTFB,
	turn: func(s Spec) TurnFault {
		toxic := &delay{by: s.duration("delay"), jitter: s.duration("jitter")}
		return func(t Turn) (*http.Response, error) { return t.pipe(toxic, 0) }
	},
}

// delay is a toxic that holds each write for a time. Toxiproxy's latency toxic holds at most 1,024
// writes, so it would also stall a fast stream. This one holds up to maxBuffered bytes.
type delay struct{ by, jitter time.Duration }

// Pipe implements toxics.Toxic.
func (d *delay) Pipe(stub *toxics.ToxicStub) {
	var held []*stream.StreamChunk // the Timestamp of each says when it is due
	heldBytes := 0
	timer := time.NewTimer(d.by)
	defer timer.Stop()
	for open := true; open || len(held) > 0; {
		// A nil channel turns its case off.
		var input <-chan *stream.StreamChunk
		var output chan<- *stream.StreamChunk
		var first *stream.StreamChunk
		if open && heldBytes < maxBuffered {
			input = stub.Input
		}
		if len(held) > 0 {
			first = held[0]
			if wait := time.Until(first.Timestamp); wait > 0 {
				timer.Reset(wait)
			} else {
				output = stub.Output
			}
		}
		select {
		case <-stub.Interrupt:
			return
		case <-timer.C:
		case output <- first:
			heldBytes -= len(first.Data)
			held[0] = nil
			held = held[1:]
		case chunk := <-input:
			open = chunk != nil
			if open {
				chunk.Timestamp = chunk.Timestamp.Add(d.next())
				held = append(held, chunk)
				heldBytes += len(chunk.Data)
			}
		}
	}
}

// next is the delay of one write.
func (d *delay) next() time.Duration {
	if d.jitter == 0 {
		return d.by
	}
	return d.by - d.jitter + rand.N(2*d.jitter)
}
