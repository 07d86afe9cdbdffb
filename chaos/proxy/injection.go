package proxy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"fptload/chaos/fault"
)

// A proxy may run for days, so what it remembers is bounded.
const (
	maxActive     = 100
	maxRemembered = 1000
	maxRunIDs     = 100_000
)

var errNoSuchFault = errors.New("no fault has this id")

// Controller injects and heals a proxy's faults, in this process (*Proxy) or in another (Remote).
type Controller interface {
	// Inject starts the fault that spec describes.
	Inject(ctx context.Context, spec string) (id int, err error)
	// Heal stops a fault from hitting new requests. Healing twice does no harm.
	Heal(ctx context.Context, id int) error
	// Status also works once the fault is healed.
	Status(ctx context.Context, id int) (Status, error)
}

// Status is what a fault has done so far.
type Status struct {
	ID     int      `json:"id"`
	Spec   string   `json:"spec"`
	Active bool     `json:"active"`
	Hits   int      `json:"hits"`             // requests; a fault on new connections sees none
	RunIDs []string `json:"runIds,omitempty"` // of the requests hit, up to maxRunIDs
}

type injection struct {
	id       int
	spec     fault.Spec
	effect   fault.Effect
	selector *fault.Selector
	reopen   func() error
	counter  prometheus.Counter

	mu     sync.Mutex
	hits   int
	runIDs []string
}

func (in *injection) hit(runID string) {
	in.counter.Inc()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.hits++
	if runID != "" && len(in.runIDs) < maxRunIDs {
		in.runIDs = append(in.runIDs, runID)
	}
}

// Inject implements Controller.
func (p *Proxy) Inject(_ context.Context, text string) (int, error) {
	spec, err := fault.Parse(text)
	if err != nil {
		return 0, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	active := *p.active.Load()
	if len(active) == maxActive {
		return 0, fmt.Errorf("%d faults are active, which is the limit; heal some first", maxActive)
	}
	in := &injection{
		id:      p.lastID + 1,
		spec:    spec,
		effect:  spec.Effect(),
		counter: p.metrics.hits.WithLabelValues(spec.Name()),
	}
	in.selector = spec.Selector(p.config.Seed, uint64(in.id))
	if in.effect.Listener != nil {
		in.reopen, err = in.effect.Listener(p.listener)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", spec.Name(), err)
		}
	}
	if len(p.injections) == maxRemembered {
		oldest := slices.IndexFunc(p.injections, func(old *injection) bool {
			return !slices.Contains(active, old)
		})
		p.injections = slices.Delete(p.injections, oldest, oldest+1)
	}
	p.lastID = in.id
	p.injections = append(p.injections, in)
	p.active.Store(new(append(slices.Clone(active), in)))
	p.metrics.active.WithLabelValues(spec.Name()).Inc()
	return in.id, nil
}

// Heal implements Controller.
func (p *Proxy) Heal(_ context.Context, id int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	in, active := p.find(id)
	if in == nil {
		return errNoSuchFault
	}
	if !active {
		return nil
	}
	remaining := slices.Clone(*p.active.Load())
	remaining = slices.DeleteFunc(remaining, func(other *injection) bool { return other == in })
	p.active.Store(&remaining)
	p.metrics.active.WithLabelValues(in.spec.Name()).Dec()
	if in.reopen != nil {
		return in.reopen()
	}
	return nil
}

// Status implements Controller.
func (p *Proxy) Status(_ context.Context, id int) (Status, error) {
	p.mu.Lock()
	in, active := p.find(id)
	p.mu.Unlock()
	if in == nil {
		return Status{}, errNoSuchFault
	}
	return in.status(active), nil
}

func (in *injection) status(active bool) Status {
	in.mu.Lock()
	defer in.mu.Unlock()
	return Status{ID: in.id, Spec: in.spec.String(), Active: active, Hits: in.hits, RunIDs: slices.Clip(in.runIDs)}
}

func (p *Proxy) find(id int) (in *injection, active bool) {
	at := slices.IndexFunc(p.injections, func(in *injection) bool { return in.id == id })
	if at < 0 {
		return nil, false
	}
	return p.injections[at], slices.Contains(*p.active.Load(), p.injections[at])
}
