package dependency

import (
	"context"
	"sync/atomic"
	"time"
)

// The kinds of fault.
const (
	// Slow carries a request out, and holds its reply back for the Delay.
	Slow = "slow"
	// Hang passes nothing on.
	Hang = "hang"
	// Down is HTTP 500. On plain TCP it refuses new connections, and resets the open ones.
	Down = "down"
	// LostReply carries one request out, and then resets its connection.
	LostReply = "lost-reply"
	// Idle makes the connections that are open swallow what is written, as a firewall does that forgot them.
	Idle = "idle"
)

// Kinds lists them all.
func Kinds() []string { return []string{Slow, Hang, Down, LostReply, Idle} }

// Fault is what goes wrong with a service.
type Fault struct {
	Kind  string
	Delay time.Duration
	// Step is the route that it hits, on HTTP.
	Step string
	// Once limits it to one request.
	Once bool
}

// Injected is a fault that has been switched on.
type Injected struct {
	Fault
	proxy  *Proxy
	hits   atomic.Int64
	healed chan struct{}
	reopen func() error
}

// Inject switches a fault on, in place of any other.
func (p *Proxy) Inject(f Fault) (_ *Injected, err error) {
	in := &Injected{Fault: f, proxy: p, healed: make(chan struct{}), reopen: func() error { return nil }}
	in.Once = f.Once || f.Kind == LostReply
	switch {
	case f.Kind == Idle:
		for _, c := range p.open() {
			c.dead.Store(in)
		}
		return in, nil
	case f.Kind == Down && !p.HTTP():
		if in.reopen, err = p.listener.Refuse(); err != nil {
			return nil, err
		}
		for _, c := range p.open() {
			c.reset()
		}
		in.hits.Add(1) // nobody sees a connection that is refused
		return in, nil
	}
	p.update(func() { p.fault = in })
	return in, nil
}

// Hits is how often the agent has met the fault.
func (in *Injected) Hits() int { return int(in.hits.Load()) }

// Heal switches the fault off. What it holds is passed on, unless the agent has given up on it.
// Dead connections stay dead, until Clear.
func (in *Injected) Heal() error {
	in.proxy.update(func() { in.proxy.fault = nil })
	close(in.healed)
	return in.reopen()
}

// Clear closes the dead connections, so that the next test does not meet them.
func (p *Proxy) Clear() {
	for _, c := range p.open() {
		if c.dead.Load() != nil {
			c.Close()
		}
	}
}

// meets gives the active fault if it is of this kind and hits this step, and counts the hit.
func (p *Proxy) meets(kind, step string) (in *Injected) {
	p.update(func() {
		if f := p.fault; f != nil && f.Kind == kind && f.Step == step && (!f.Once || f.Hits() == 0) {
			f.hits.Add(1)
			in = f
		}
	})
	return in
}

// hold waits while a fault of this kind holds a step. It reports false if the agent gave up first.
func (p *Proxy) hold(agent context.Context, kind, step string) bool {
	in := p.meets(kind, step)
	if in == nil {
		return true
	}
	var due <-chan time.Time
	if kind == Slow {
		due = time.After(in.Delay)
	}
	select {
	case <-due:
	case <-in.healed:
	case <-agent.Done():
	}
	return agent.Err() == nil
}
