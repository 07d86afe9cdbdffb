package diagnose

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"fptload/internal/wire/client"
	"fptload/internal/wire/recording"
)

// This file sends the quick probes, which find what every turn suffers from.

// Probe is one turn, and what was varied for it.
type Probe struct {
	Name string
	*recording.Recording
	shape shape
}

// The probes that go one at a time, in their order. The last asks for gzip
// again, so that an agent that has only warmed up is not blamed on compression.
const (
	first = iota
	again
	withoutGzip
	newConnection
)

var variations = []struct {
	name    string
	options client.Options
}{
	first:         {"first turn", client.Options{}},
	again:         {"again", client.Options{}},
	withoutGzip:   {"without gzip", client.Options{Header: http.Header{"Accept-Encoding": {"identity"}}}},
	newConnection: {"new connection", client.Options{NewConnection: true}},
}

func newProbe(name string, rec *recording.Recording) Probe {
	p := Probe{Name: name, Recording: rec}
	p.shape = p.readShape()
	return p
}

// quickProbes gives what the probes show, and their turns.
func (a *liveAgent) quickProbes(ctx context.Context) (Diagnosis, []*turn) {
	var sequential, concurrent []Probe
	var turns []*turn
	for i, v := range variations {
		if ctx.Err() != nil {
			break
		}
		if i == withoutGzip && sequential[first].shape.noStream() && sequential[again].shape.noStream() {
			break // no variation would get further
		}
		a.opts.OnProbe(v.name)
		t := &turn{message: message{input: a.opts.Input}, phase: probing, threadID: a.opts.ThreadID}
		p, _ := a.play(ctx, v.name, t, v.options)
		sequential = append(sequential, p)
		turns = append(turns, t)
	}
	// If single turns are already late, load would only hide their cause.
	if ctx.Err() == nil && a.opts.VUs > 1 && allHaveShape(sequential, onTime, shortBuffered) {
		var loaded []*turn
		concurrent, loaded = a.load(ctx)
		turns = append(turns, loaded...)
	}
	var d Diagnosis
	if ctx.Err() == nil {
		d = decide(sequential, concurrent)
	}
	d.Probes = slices.Concat(sequential, concurrent)
	return d, turns
}

func (a *liveAgent) load(ctx context.Context) ([]Probe, []*turn) {
	name := fmt.Sprintf("%d at once", a.opts.VUs)
	a.opts.OnProbe(name)
	probes := make([]Probe, a.opts.VUs)
	turns := make([]*turn, a.opts.VUs)
	var users sync.WaitGroup
	for i := range probes {
		turns[i] = &turn{message: message{input: a.opts.Input}, phase: underLoad}
		users.Go(func() { probes[i], _ = a.play(ctx, name, turns[i], client.Options{}) })
	}
	users.Wait()
	return probes, turns
}
