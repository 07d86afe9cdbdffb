package fault

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"fptload/chaos/internal/wire"
	"fptload/internal/base/input"
)

const maxSpecBytes = 1024

// selectionParams are the settings that choose which requests a fault hits.
var selectionParams = []param{
	{name: "share", preset: "100%", unit: share, least: "0.01%", most: "100%"},
	{name: "first", preset: "0", unit: number, most: "1000000000"},
	{name: "path"},
}

// Spec is a fault with its settings, all of them checked.
type Spec struct {
	kind  *kind
	given map[string]string
}

var (
	spaceAroundEquals = regexp.MustCompile(`\s*=\s*`)
	specName          = regexp.MustCompile(`^([^=:,\s]*)([=:]?)(.*)$`)
)

// Parse reads NAME[=VALUE][,SETTING=VALUE]…, where the first VALUE is that of
// the fault's main setting. A colon may follow NAME, and spaces may separate settings.
func Parse(text string) (Spec, error) {
	if len(text) > maxSpecBytes {
		return Spec{}, fmt.Errorf("a fault is at most %d bytes long", maxSpecBytes)
	}
	text = spaceAroundEquals.ReplaceAllString(strings.Join(strings.Fields(text), " "), "=")
	parts := specName.FindStringSubmatch(text)
	if parts[1] == "" {
		return Spec{}, errors.New("no fault is named; write it like latency=2s,share=30%")
	}
	at := slices.IndexFunc(kinds, func(k *kind) bool { return k.name == strings.ToLower(parts[1]) })
	if at < 0 {
		return Spec{}, input.Unknown("fault", parts[1], Names())
	}
	s := Spec{kinds[at], map[string]string{}}
	settings := strings.FieldsFunc(parts[3], func(r rune) bool { return r == ',' || r == ' ' })
	for i, setting := range settings {
		name, value, named := strings.Cut(setting, "=")
		if !named && i == 0 && len(s.kind.params) > 0 {
			name = s.kind.params[0].name
			value = setting
		}
		if err := s.set(name, value); err != nil {
			return Spec{}, fmt.Errorf("%s: %w", s.kind.name, err)
		}
	}
	return s, nil
}

func (s Spec) set(name, value string) error {
	if s.kind.listener != nil {
		return errors.New("it hits every new connection, and has no settings")
	}
	p, known := s.param(name)
	if !known {
		var names []string
		for _, p := range s.params() {
			names = append(names, p.name)
		}
		return input.Unknown("setting", name, names)
	}
	if _, twice := s.given[name]; twice {
		return fmt.Errorf("%s is given twice", name)
	}
	if value == "" {
		return fmt.Errorf("%s has no value", name)
	}
	if err := p.check(value); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s.given[name] = value
	return nil
}

func (s Spec) params() []param { return slices.Concat(s.kind.params, selectionParams) }

func (s Spec) param(name string) (param, bool) {
	for _, p := range s.params() {
		if p.name == name {
			return p, true
		}
	}
	return param{}, false
}

func (s Spec) text(name string) string {
	if value, ok := s.given[name]; ok {
		return value
	}
	p, _ := s.param(name)
	return p.preset
}

func (s Spec) number(name string) int64 {
	p, _ := s.param(name)
	return p.number(s.text(name))
}

func (s Spec) duration(name string) time.Duration { return time.Duration(s.number(name)) }

// Name is the fault's name, without its settings.
func (s Spec) Name() string { return s.kind.name }

// String formats s so that Parse reads it back.
func (s Spec) String() string {
	parts := []string{s.kind.name}
	for _, p := range s.params() {
		if value, ok := s.given[p.name]; ok {
			parts = append(parts, p.name+"="+value)
		}
	}
	return strings.Join(parts, ",")
}

// Faster returns s for an experiment that runs speed times as fast. Rates are
// multiplied by speed, and scale gives each duration its new length.
func (s Spec) Faster(speed float64, scale func(time.Duration, Limit) time.Duration) Spec {
	faster := Spec{s.kind, maps.Clone(s.given)}
	for _, p := range s.kind.params {
		switch p.unit {
		case duration:
			if d := s.duration(p.name); d > 0 {
				d = max(scale(d, p.races), time.Millisecond)
				faster.given[p.name] = d.Round(time.Millisecond).String()
			}
		case byteRate:
			rate := int64(float64(s.number(p.name)) * speed)
			rate = min(rate, p.number(p.most))
			faster.given[p.name] = strconv.FormatInt(rate, 10) + "B/s"
		}
	}
	return faster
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
func Names() []string {
	names := make([]string, len(kinds))
	for i, k := range kinds {
		names[i] = k.name
	}
	return names
}

// Help lists every fault with its settings at their defaults.
func Help() string {
	var b strings.Builder
	for _, k := range kinds {
		b.WriteString("  " + k.name)
		for i, p := range k.params {
			if i > 0 {
				b.WriteString("," + p.name)
			}
			b.WriteString("=" + p.preset)
		}
		b.WriteString("\n      " + k.summary + "\n")
	}
	return b.String()
}
