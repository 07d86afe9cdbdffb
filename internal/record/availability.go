package record

import (
	"cmp"
	"math"
	"net/http"
	"slices"
	"time"

	"fptload/internal/wire/contract"
)

// This file follows, turn by turn, whether each agent stayed available. Totals cannot show that:
// an agent that hangs takes few turns, so it has few failures.

// Outage is a stretch in which no turn of one agent was good.
type Outage struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Turns counts those that were not good. One that the run's end cut off counts only in Waited.
	Turns int64 `json:"turns"`
	// Waited is the time in which at least one of its turns was open.
	Waited contract.Span `json:"waited_ms"`
	// Open says that no good turn followed.
	Open bool `json:"open,omitempty"`
}

// Refused is a row of turns that got 401 or 403.
type Refused struct {
	From  time.Time `json:"from"`
	Turns int64     `json:"turns"`
}

// KeptOutages bounds Facts.Outages.
const KeptOutages = 20

// endpoint is what the collector remembers of one agent.
type endpoint struct {
	breaker       contract.Breaker
	outage        *Outage
	lastGood      time.Time // when the latest good turn ended
	lastGoodStart time.Time
	lastAccepted  time.Time // when the latest turn that was let in started
	refused       Refused
}

// AcceptedBefore says that the agent let earlier runs in with the same credentials.
func (c *Collector) AcceptedBefore() { c.acceptedBefore = true }

func (c *Collector) followAvailability(t *Turn) {
	e := c.endpoints[t.Endpoint]
	if e == nil {
		e = new(endpoint)
		c.endpoints[t.Endpoint] = e
	}
	wasTripped := e.breaker.Tripped
	e.breaker.Turn(t.Verdict)
	if e.breaker.Tripped && !wasTripped {
		c.facts.Breaker.keepWorse(Breaker{Tripped: true, At: t.End(), Turn: c.ended, Warmup: t.Warmup})
		if t.Warmup {
			e.breaker = contract.Breaker{} // so that a trip in the measured time is seen too
		}
	}
	c.followCredentials(e, t)
	if !t.Warmup {
		c.followOutage(e, t)
	}
}

// followCredentials goes by when turns started, since one that was let in may end after later ones were refused.
func (c *Collector) followCredentials(e *endpoint, t *Turn) {
	v := t.Verdict
	before := e.refused
	switch {
	case v.Status == http.StatusUnauthorized || v.Status == http.StatusForbidden:
		everAccepted := c.acceptedBefore || !e.lastAccepted.IsZero()
		if !everAccepted || v.Time.Before(e.lastAccepted) || t.Warmup {
			return
		}
		e.refused.From = cmp.Or(e.refused.From, v.Time)
		e.refused.Turns++
	case v.Status/100 == 2 && v.Time.After(e.lastAccepted):
		e.lastAccepted = v.Time
		if v.Time.After(e.refused.From) {
			e.refused = Refused{}
		}
	}
	if e.refused == before {
		return
	}
	c.facts.Refused = Refused{}
	for _, each := range c.endpoints {
		c.facts.Refused.add(each.refused)
	}
}

func (r *Refused) add(other Refused) {
	if other.Turns > 0 && (r.Turns == 0 || other.From.Before(r.From)) {
		r.From = other.From
	}
	r.Turns += other.Turns
}

func (c *Collector) followOutage(e *endpoint, t *Turn) {
	v := t.Verdict
	if v.Good() {
		e.lastGood = t.End()
		e.lastGoodStart = later(e.lastGoodStart, v.Time)
		if e.outage != nil {
			e.outage.Open = false
			e.outage = nil
			c.facts.trimOutages()
		}
		return
	}
	// If a turn that started later was good, this one was a straggler, and the agent was not down.
	if !v.Counts() && !t.Cut || !v.Time.After(e.lastGoodStart) {
		return
	}
	if e.outage == nil {
		from := later(v.Time, e.lastGood).UTC()
		e.outage = &Outage{From: from, To: from, Open: true}
		c.facts.Outages = append(c.facts.Outages, e.outage)
	}
	o := e.outage
	o.Waited += contract.Span(max(t.End().Sub(later(v.Time, o.To)), 0))
	o.To = later(o.To, t.End()).UTC()
	if !t.Cut {
		o.Turns++
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// trimOutages drops single failures, and then the shortest outages past the bound.
func (f *Facts) trimOutages() {
	f.Outages = slices.DeleteFunc(f.Outages, func(o *Outage) bool { return !o.Open && o.Turns < 2 })
	weight := func(o *Outage) float64 {
		if o.Open {
			return math.Inf(1)
		}
		return float64(o.Turns) + o.Waited.Duration().Seconds()
	}
	slices.SortStableFunc(f.Outages, func(a, b *Outage) int { return cmp.Compare(weight(b), weight(a)) })
	f.Outages = f.Outages[:min(len(f.Outages), KeptOutages)]
}
