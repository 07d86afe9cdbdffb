package fault

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"fptload/chaos/internal/wire"
	"fptload/internal/base/spec"
)

var table = spec.Table[*kind]{
	Noun:  "fault",
	Kinds: kinds,
	// These choose which requests a fault hits.
	Common: []spec.Setting{
		{Name: "share", Default: "100%", Unit: spec.Share, Least: "0.01%"},
		{Name: "first", Default: "0", Unit: spec.Count},
		{Name: "path"},
	},
}

// Spec is a fault with its settings, all of them checked.
type Spec struct {
	kind   *kind
	values spec.Values
}

// Parse reads NAME[=VALUE][,SETTING=VALUE]…, where the first VALUE is that of the fault's main setting.
func Parse(text string) (Spec, error) {
	k, values, err := table.Parse(text)
	if err == nil && k.listener != nil && len(values.Given()) > 0 {
		return Spec{}, fmt.Errorf("%s: it hits every new connection, and has no settings", k.name)
	}
	return Spec{k, values}, err
}

func (s Spec) text(name string) string { return s.values.Get(name).Text }

func (s Spec) number(name string) int64 { return s.values.Get(name).Number }

func (s Spec) duration(name string) time.Duration { return s.values.Get(name).Duration() }

// Name is the fault's name, without its settings.
func (s Spec) Name() string { return s.kind.name }

// String formats s so that Parse reads it back.
func (s Spec) String() string {
	return strings.Join(append([]string{s.kind.name}, s.values.Given()...), ",")
}

// Limit names a timeout of the contract.
type Limit int

// The timeouts that a fault's duration can be compared with.
const (
	noLimit Limit = iota
	TTFB
	Idle
)

// Faster returns s for an experiment that runs speed times as fast. Rates are
// multiplied by speed, and scale gives each duration its new length.
func (s Spec) Faster(speed float64, scale func(time.Duration, Limit) time.Duration) Spec {
	races := s.kind.races
	for _, setting := range s.kind.settings {
		switch setting.Unit {
		case spec.Duration:
			if d := s.duration(setting.Name); d > 0 {
				d = max(scale(d, races), time.Millisecond)
				s.values = s.values.With(setting.Name, d.Round(time.Millisecond).String())
			}
			races = noLimit // a second duration, such as a jitter, races nothing
		case spec.ByteRate:
			rate := int64(float64(s.number(setting.Name)) * speed)
			rate = min(rate, spec.ByteRate.Value(setting.Most).Number)
			s.values = s.values.With(setting.Name, strconv.FormatInt(rate, 10)+"B/s")
		}
	}
	return s
}

// Effect is a fault ready to act, with any state that its turns share.
type Effect struct {
	Turn     TurnFault
	Gate     GateFault
	After    int // how many frames pass before Gate acts
	Listener func(*wire.Listener) (reopen func() error, err error)
}

// Effect makes a fresh effect, of which one of Turn, Gate and Listener is set.
func (s Spec) Effect() Effect {
	switch {
	case s.kind.turn != nil:
		return Effect{Turn: s.kind.turn(s)}
	case s.kind.gate != nil:
		return Effect{Gate: s.kind.gate(s), After: int(s.number("after"))}
	}
	return Effect{Listener: s.kind.listener}
}

// OnConnections says whether s hits new connections, before any runId is sent.
func (s Spec) OnConnections() bool { return s.kind.listener != nil }

// RacesConnect says whether s has an effect only if it outlasts the connect timeout (L1).
func (s Spec) RacesConnect() bool { return s.kind == noConnect }

// OnHealth says whether s hits the operator's check, and no turn.
func (s Spec) OnHealth() bool { return s.kind == health }

// Supported says whether this system can inject s.
func (s Spec) Supported() bool { return s.kind != noConnect || wire.CanIgnore }

// Names lists the faults.
func Names() []string { return table.Names() }

// Help lists every fault with its settings at their defaults.
func Help() string { return spec.Help(kinds) }
