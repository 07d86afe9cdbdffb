package fault

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"fptload/internal/base/input"
)

// param is one setting of a fault. Its numbers are in the base of its unit:
// nanoseconds, bytes, or millionths of the turns.
type param struct {
	name, preset string // preset is the default value
	unit         *unit  // nil for text
	least, most  string
	oneOf        []string
	races        Limit // the timeout that this duration is meant to stay under or exceed
}

// Limit names a timeout of the contract.
type Limit int

// The timeouts that a fault's duration can be compared with.
const (
	_ Limit = iota
	_ Limit = iota
	TTFB
	Idle
)

type unit struct {
	example  string
	suffixes []string
	parse    func(string) (int64, error)
}

// everyTurn is a share of 100%, in millionths.
const everyTurn = 1_000_000

var (
	duration = &unit{"500ms or 2s", []string{"ms", "s", "m", "h"}, func(s string) (int64, error) {
		d, err := time.ParseDuration(s)
		return int64(d), err
	}}
	size     = &unit{"200B or 300KiB", []string{"B", "KB", "KiB", "MB", "MiB"}, parseSize}
	byteRate = &unit{"2KB/s", []string{"KB/s", "KiB/s", "MB/s", "MiB/s"}, func(s string) (int64, error) {
		return parseSize(strings.TrimSuffix(s, "/s"))
	}}
	number = &unit{"3", nil, func(s string) (int64, error) { return strconv.ParseInt(s, 10, 64) }}
	share  = &unit{"30% or 0.3", []string{"%"}, func(s string) (int64, error) {
		digits, percent := strings.CutSuffix(s, "%")
		f, err := strconv.ParseFloat(digits, 64)
		if percent {
			f /= 100
		}
		if math.IsNaN(f) {
			err = strconv.ErrSyntax
		}
		return int64(math.Round(min(max(f, -1), 2) * everyTurn)), err
	}}
)

func parseSize(s string) (int64, error) {
	n, err := humanize.ParseBytes(s)
	return int64(min(n, math.MaxInt64)), err
}

// ParseDuration reads a duration, and names the nearest unit to a wrong one.
func ParseDuration(text string) (time.Duration, error) {
	n, err := duration.read(text)
	return time.Duration(n), err
}

var numberAndUnit = regexp.MustCompile(`^[\d.]+\s*([^\d.\s]+)$`)

func (u *unit) read(text string) (int64, error) {
	n, err := u.parse(text)
	if err == nil {
		return n, nil
	}
	m := numberAndUnit.FindStringSubmatch(text)
	if m != nil && u.suffixes != nil && !slices.Contains(u.suffixes, m[1]) {
		// A unit that is spelt out, such as "sec" or "minutes", starts with its short form.
		for _, suffix := range u.suffixes {
			if strings.HasPrefix(m[1], suffix) && !strings.HasPrefix(m[1], "mil") {
				return 0, input.Unknown("unit", m[1], []string{suffix})
			}
		}
		return 0, input.Unknown("unit", m[1], u.suffixes)
	}
	return 0, fmt.Errorf("cannot read %.40q; write it like %s", text, u.example)
}

func (p param) check(text string) error {
	if p.oneOf != nil && !slices.Contains(p.oneOf, text) {
		if p.unit == nil {
			return input.Unknown("value", text, p.oneOf)
		}
		return fmt.Errorf("%.40q is not one of %s", text, strings.Join(p.oneOf, ", "))
	}
	if p.unit == nil {
		return nil
	}
	n, err := p.unit.read(text)
	if err != nil {
		return err
	}
	least := cmp.Or(p.least, "0")
	most := cmp.Or(p.most, "1h")
	if p.oneOf == nil && (n < p.number(least) || n > p.number(most)) {
		return fmt.Errorf("%s is out of range; give %s to %s", text, least, most)
	}
	return nil
}

// number parses text that is known to be valid: a default, a bound, or a checked value.
func (p param) number(text string) int64 {
	n, _ := p.unit.parse(text)
	return n
}
