package fault

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
)

func TestLatencyDelaysEveryWriteEqually(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const writes = 3000
		in := make(chan *stream.StreamChunk)
		out := make(chan *stream.StreamChunk)
		go (&delay{by: 5 * time.Second}).Pipe(toxics.NewToxicStub(in, out))
		go func() {
			defer close(in)
			for range writes {
				in <- &stream.StreamChunk{Data: []byte("x"), Timestamp: time.Now()}
				time.Sleep(time.Millisecond)
			}
		}()
		start := time.Now()
		for i := range writes {
			<-out
			if got, want := time.Since(start), 5*time.Second+time.Duration(i)*time.Millisecond; got != want {
				t.Errorf("write %d came after %v, want %v", i, got, want)
			}
		}
	})
}
