package browser

import (
	"sync"
	"time"

	"fptload/internal/console/history"
)

const progressEvery = 2 * time.Second

// reportProgress calls OnProgress at once, and then regularly until stop is called.
func (s *session) reportProgress() (stop func()) {
	if s.OnProgress == nil {
		return func() {}
	}
	setup := s.setup()
	setup.Partial = true
	s.OnProgress(history.History{Setup: setup})

	var reporting sync.WaitGroup
	done := make(chan struct{})
	reporting.Go(func() {
		ticker := time.NewTicker(progressEvery)
		defer ticker.Stop()
		for reported := 0; ; {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			part := history.History{Setup: setup, Ops: s.copyOps(reported)}
			reported += len(part.Ops)
			part.Mask(s.mask)
			s.OnProgress(part)
		}
	})
	return func() {
		close(done)
		reporting.Wait()
	}
}

// copyOps copies the operations after the first n, since browsers still read the originals.
func (s *session) copyOps(n int) []history.Op {
	s.mu.Lock()
	recent := s.ops[n:]
	s.mu.Unlock()
	copies := make([]history.Op, len(recent))
	for i, op := range recent {
		copies[i] = op.Clone()
	}
	return copies
}
