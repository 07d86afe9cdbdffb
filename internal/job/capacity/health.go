package capacity

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"fptload/internal/base/clock"
)

const (
	healthEvery = time.Second
	// longestSilence is how long /health may give no answer. A platform restarts an agent soon after.
	longestSilence = 5 * time.Second
)

// watchHealth asks for /health until done is closed, and sets silent if it gives no answer for too long.
// Any status is an answer. An agent that has never given one is not judged, since load is not the cause.
func (s *search) watchHealth(ctx context.Context, done <-chan struct{}, silent *atomic.Bool) {
	if s.Health == nil {
		return
	}
	for since := time.Now(); !silent.Load(); {
		asking, cancel := context.WithDeadline(ctx, since.Add(longestSilence))
		answered := s.Health(asking).HTTPStatus != 0
		cancel()
		if answered {
			s.healthAnswered = true
			since = time.Now().Add(healthEvery)
		} else if time.Since(since) >= longestSilence {
			silent.Store(s.healthAnswered)
			return
		}
		if !clock.Sleep(done, healthEvery) {
			return
		}
	}
}

func silentHealth() symptom {
	const format = "/health gave no answer for over %v, so a platform would restart the agent"
	return symptom{kind: health, detail: fmt.Sprintf(format, longestSilence)}
}
