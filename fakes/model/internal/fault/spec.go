// Package fault reads the fake model's faults, and picks the calls that they hit.
package fault

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"fptload/internal/base/spec"
)

// A Kind is what a fault does. It is also the fault's name.
type Kind string

// The kinds of fault.
const (
	Slow         Kind = "slow"
	Stall        Kind = "stall"
	Drip         Kind = "drip"
	Hang         Kind = "hang"
	Error        Kind = "error"
	RateLimit    Kind = "rate-limit"
	Cut          Kind = "cut"
	Reset        Kind = "reset"
	Empty        Kind = "empty"
	StreamError  Kind = "stream-error"
	Split        Kind = "split"
	BadArguments Kind = "bad-arguments"
	ToolLoop     Kind = "tool-loop"
	Hold         Kind = "hold"
)

// OnAnswer says whether the fault spoils an answer's words, and so needs a call that has some.
func (k Kind) OnAnswer() bool { return k.Interrupts() || k == Drip || k == Empty }

// Interrupts says whether the fault acts at one place in the answer; see Spec.After.
func (k Kind) Interrupts() bool {
	return k == Stall || k == Cut || k == Reset || k == StreamError || k == Hold
}

type entry struct {
	kind     Kind
	settings []spec.Setting
	about    string
}

// Form implements spec.Kind.
func (e entry) Form() spec.Form {
	return spec.Form{Name: string(e.kind), About: e.about, Settings: e.settings}
}

func duration(name, preset string) spec.Setting {
	return spec.Setting{Name: name, Default: preset, Unit: spec.Duration, Least: "1ns", Most: "24h"}
}

var (
	status = spec.Setting{Name: "status", Default: "503", Unit: spec.Count, Least: "400", Most: "599"}
	// place is a share of the answer or a count of tokens, so readPlace checks it.
	place = spec.Setting{Name: "after", Default: "50%"}
)

var table = spec.Table[entry]{
	Noun: "fault", Loose: true,
	Kinds: []entry{
		{Slow, []spec.Setting{duration("delay", "12s")}, "the first token comes this late"},
		{Stall, []spec.Setting{duration("for", "70s"), place}, "a pause in the middle of the answer"},
		{Drip, []spec.Setting{duration("for", "6s")}, "the answer's tokens are spread over this time"},
		{Hang, nil, "no answer, ever"},
		{Error, []spec.Setting{status}, "this status, with the provider's error body"},
		{RateLimit, []spec.Setting{duration("retry-after", "2s")}, "429, with Retry-After"},
		{Cut, []spec.Setting{place}, "the response ends early, and cleanly"},
		{Reset, []spec.Setting{place}, "the connection is reset in the middle of the answer"},
		{Empty, nil, "a successful answer with no text"},
		{StreamError, []spec.Setting{place}, "the provider's error event, in a stream that began with 200"},
		{Split, []spec.Setting{duration("delay", "5ms")}, "each event comes in two writes, split inside a letter"},
		{BadArguments, nil, "a call of a tool whose JSON is broken"},
		{ToolLoop, nil, "after a tool's result, the model asks for that tool again"},
		{Hold, []spec.Setting{place}, "the answer waits in its middle, until the fault is switched off"},
	},
	Common: []spec.Setting{
		{Name: "share", Default: "100%", Unit: spec.Share},
		{Name: "first", Default: "0", Unit: spec.Count},
		{Name: "per-turn", Default: "0", Unit: spec.Count},
	},
}

// Help lists the faults, with their settings at their defaults.
func Help() string { return spec.Help(table.Kinds) }

// A Spec is a fault with its settings. The zero Spec is no fault.
type Spec struct {
	Kind Kind
	// Time is the delay, the pause, the length of a drip or the Retry-After.
	Time   time.Duration
	Status int

	afterShare     float64 // 0 if afterTokens is given
	afterTokens    int
	share          float64
	first, perTurn int
}

// After returns how many tokens of an answer go out before the fault acts. At least one is left.
func (s Spec) After(tokens int) int {
	after := s.afterTokens
	if s.afterShare > 0 {
		after = max(int(s.afterShare*float64(tokens)), 1)
	}
	return max(min(after, tokens-1), 0)
}

// Parse reads NAME[=VALUE][,SETTING=VALUE]….
func Parse(text string) (Spec, error) {
	e, values, err := table.Parse(text)
	if err != nil {
		return Spec{}, err
	}
	s := Spec{
		Kind:    e.kind,
		Time:    cmp.Or(values.Get("delay"), values.Get("for"), values.Get("retry-after")).Duration(),
		Status:  values.Get("status").Int(),
		share:   values.Get("share").Share(),
		first:   values.Get("first").Int(),
		perTurn: values.Get("per-turn").Int(),
	}
	if s.Kind.Interrupts() {
		if err := s.readPlace(values.Get("after").Text); err != nil {
			return Spec{}, fmt.Errorf("%s: after: %w", s.Kind, err)
		}
	}
	return s, nil
}

func (s *Spec) readPlace(text string) (err error) {
	if strings.HasSuffix(text, "%") {
		s.afterShare, err = spec.ParseShare(text)
		return err
	}
	tokens, err := spec.Setting{Unit: spec.Count}.Read(text)
	s.afterTokens = tokens.Int()
	return err
}
