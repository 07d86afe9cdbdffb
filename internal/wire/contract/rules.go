// Package contract is the External Agent contract as pure code: the request, the
// limits, and a Judge that turns a response's bytes and times into the Console's
// verdict. It does no I/O and reads no clock. docs/reference/contract.md defines the rule names.
package contract

import (
	"regexp"
	"time"
)

// Limits are the Console's limits on time and size, L1 to L7.
type Limits struct {
	Connect     time.Duration `json:"connect_ns"`
	TTFB        time.Duration `json:"ttfb_ns"`
	Idle        time.Duration `json:"idle_ns"`
	Turn        time.Duration `json:"turn_ns"`
	FrameBytes  int           `json:"frameBytes"`
	StreamBytes int           `json:"streamBytes"`
	Frames      int           `json:"frames"`
}

// DefaultLimits are the limits of a Console that no operator has changed.
func DefaultLimits() Limits {
	return Limits{
		Connect:     5 * time.Second,
		TTFB:        10 * time.Second,
		Idle:        30 * time.Second,
		Turn:        5 * time.Minute,
		FrameBytes:  256 << 10,
		StreamBytes: 8 << 20,
		Frames:      20_000,
	}
}

// Heartbeat is the longest silence that an agent may leave (L3). It owes a heartbeat every 15 s
// however long the idle limit is, and sooner if that limit is short.
func (l *Limits) Heartbeat() time.Duration { return min(15*time.Second, l.Idle/2) }

// Profile picks between the two consoles, where they differ. The zero value is EOS.
type Profile string

// The profiles.
const (
	EOS    Profile = "eos"
	Portal Profile = "portal"
)

// Rules are the settings that a turn is judged under.
type Rules struct {
	Limits  Limits
	Profile Profile
	// Redact, when set, hides secrets in text from the agent before a cause or finding quotes it.
	Redact func(string) string
	// RedactStart is Redact for the start of a longer text, whose end may cut a secret in two.
	RedactStart func(string) string
	// BadAnswer, when set, matches the answers that are not good, in Unicode's composed form (NFC).
	// The judge then holds each answer whole until its turn ends.
	BadAnswer *regexp.Regexp
}
