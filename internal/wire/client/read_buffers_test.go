package client

import "testing"

func TestAStreamHoldsOnlyTheBufferThatItsLastReadCallsFor(t *testing.T) {
	var buffers readBuffers
	for _, c := range []struct{ last, want int }{
		{0, smallBuffer},
		{smallBuffer, largeBuffer},
		{largeBuffer, hugeBuffer},
		{hugeBuffer, hugeBuffer},
		{largeBuffer / 2, largeBuffer},
		{100, smallBuffer},
	} {
		got := len(buffers.after(c.last))
		if holds := buffers.borrowed != nil; got != c.want || holds != (c.want > smallBuffer) {
			t.Errorf("after %d bytes: a buffer of %d, want %d; one is borrowed: %v", c.last, got, c.want, holds)
		}
	}
}
