package resilience

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// progress follows the parts of a job, which run one after another.
type progress struct {
	// lengths are the planned times of the parts, in their order.
	lengths []time.Duration

	mu      sync.Mutex
	done    int
	started time.Time // of the part that is running
	cells   string    // how far that part has got with the fault map
}

// advance notes that so many parts have ended.
func (p *progress) advance(done int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done = done
	p.started = time.Now()
	p.cells = ""
}

func (p *progress) countCells(done, all int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cells = fmt.Sprintf("%d of %d cells", done, all)
}

// Progress implements job.Progresser. The number of turns would mislead, since parts differ so much in their pace.
func (p *progress) Progress() (text string, left time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.done >= len(p.lengths) {
		return "", 0
	}
	left = max(p.lengths[p.done]-time.Since(p.started), 0)
	for _, length := range p.lengths[p.done+1:] {
		left += length
	}
	if len(p.lengths) == 1 {
		return p.cells, left
	}
	return strings.TrimSuffix(fmt.Sprintf("part %d of %d, %s", p.done+1, len(p.lengths), p.cells), ", "), left
}
