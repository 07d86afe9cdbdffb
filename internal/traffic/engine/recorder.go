package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"fptload/internal/record"
	"fptload/internal/wire/client"
	"fptload/internal/wire/recording"
)

const (
	recordingsPerReason = 3
	// tapeBytes is shared by all open turns, beyond the 2 KiB that each always has.
	tapeBytes = 16 << 20
)

// recorder keeps the first few failures of each reason as recordings. A nil recorder keeps none.
type recorder struct {
	listenOn  time.Duration
	budget    *recording.Budget
	ctx       context.Context
	cancel    context.CancelFunc
	listening sync.WaitGroup

	mu    sync.Mutex
	taken map[string]int
	files map[string]*recording.Recording
}

func newRecorder(listenOn time.Duration) *recorder {
	r := &recorder{listenOn: listenOn, budget: recording.NewBudget(tapeBytes)}
	r.taken = map[string]int{}
	r.files = map[string]*recording.Recording{}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	return r
}

func (r *recorder) tapes() *recording.Budget {
	if r == nil {
		return nil
	}
	return r.budget
}

// consider takes the turn over if it is wanted, and then gives its recording's path.
// Listening on happens aside, so that the user moves on when the Console's would.
func (r *recorder) consider(turn *client.Turn) (path string) {
	v := &turn.Verdict
	if r == nil || v.Good() || !v.Counts() || v.Timings.Stream == 0 {
		return ""
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	reason := v.Reason()
	if r.taken[reason] == recordingsPerReason {
		return ""
	}
	r.taken[reason]++
	path = fmt.Sprintf("recordings/%s-%d.json", reason, r.taken[reason])
	r.listening.Go(func() {
		kept := turn.Keep(r.ctx, r.listenOn)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.files[path] = kept
	})
	return path
}

func (r *recorder) finish(ctx context.Context, run *record.Facts) {
	defer r.cancel()
	defer context.AfterFunc(ctx, r.cancel)()
	r.listening.Wait()
	for path, kept := range r.files {
		data, err := kept.Encode()
		if err != nil {
			run.Warn(fmt.Sprintf("%s could not be kept: %v", path, err))
			continue
		}
		run.Files[path] = data
	}
}
