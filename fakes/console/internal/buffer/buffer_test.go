package buffer

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// The client retries for about a second, so a call can outlast the outage that made it fail.
func TestALateFailureOfAPastOutageDoesNotLoseRedisAgain(t *testing.T) {
	b, err := Open(t.Context(), Config{URL: "redis://" + miniredis.RunT(t).Addr(), Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()

	late := b.call(t.Context(), func(ctx context.Context) error {
		// While this call is under way, another one fails, and the probe finds Redis again.
		_ = b.call(ctx, func(context.Context) error { return io.EOF })
		for ctx.Err() == nil && b.Ping(ctx) != nil {
			time.Sleep(10 * time.Millisecond)
		}
		return io.EOF
	})
	if !errors.Is(late, ErrUnavailable) {
		t.Errorf("the late call gave %v", late)
	}
	if err := b.Ping(t.Context()); err != nil {
		t.Errorf("Redis is back, but: %v", err)
	}
}
