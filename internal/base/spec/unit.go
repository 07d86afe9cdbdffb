package spec

import (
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

// Unit is a kind of number.
type Unit struct {
	example  string
	suffixes []string
	// most bounds a setting that has no bound of its own.
	most  string
	parse func(string) (int64, error)
}

// Whole is a share of 100%, in millionths.
const Whole = 1_000_000

// The units.
var (
	Duration = &Unit{"500ms or 2s", []string{"ms", "s", "m", "h"}, "1h", parseDuration}
	Size     = &Unit{"200B or 300KiB", []string{"B", "KB", "KiB", "MB", "MiB"}, "1GiB", parseSize}
	ByteRate = &Unit{"2KB/s", []string{"KB/s", "KiB/s", "MB/s", "MiB/s"}, "1GB/s", parseByteRate}
	Count    = &Unit{"3", nil, "1000000000", parseCount}
	Share    = &Unit{"30% or 0.3", []string{"%"}, "100%", parseShare}
)

func parseDuration(text string) (int64, error) {
	d, err := time.ParseDuration(text)
	return int64(d), err
}

func parseSize(text string) (int64, error) {
	n, err := humanize.ParseBytes(text)
	return int64(min(n, math.MaxInt64)), err
}

func parseByteRate(text string) (int64, error) { return parseSize(strings.TrimSuffix(text, "/s")) }

func parseCount(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }

func parseShare(text string) (int64, error) {
	digits, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(digits, 64)
	if percent {
		share /= 100
	}
	if math.IsNaN(share) {
		err = strconv.ErrSyntax
	}
	share = min(max(share, -1), 2) // still out of range, and now sure to fit an int64
	return int64(math.Round(share * Whole)), err
}

// Value reads text that is known to be valid: a default, a bound, or a value that has been checked.
// A nil unit is that of text.
func (u *Unit) Value(text string) Value {
	if u == nil {
		return Value{Text: text}
	}
	n, _ := u.parse(text)
	return Value{text, n}
}

var numberAndUnit = regexp.MustCompile(`^[\d.]+\s*([^\d.\s]+)$`)

func (u *Unit) read(text string) (int64, error) {
	n, err := u.parse(text)
	if err == nil {
		return n, nil
	}
	m := numberAndUnit.FindStringSubmatch(text)
	if m == nil || u.suffixes == nil || slices.Contains(u.suffixes, m[1]) {
		return 0, fmt.Errorf("cannot read %.40q; write it like %s", text, u.example)
	}
	// A unit that is spelt out, such as "sec" or "minutes", starts with its short form.
	for _, suffix := range u.suffixes {
		if strings.HasPrefix(m[1], suffix) && !strings.HasPrefix(m[1], "mil") {
			return 0, input.Unknown("unit", m[1], []string{suffix})
		}
	}
	return 0, input.Unknown("unit", m[1], u.suffixes)
}

// ParseDuration reads a duration of any length, and names the nearest unit to a wrong one.
func ParseDuration(text string) (time.Duration, error) {
	n, err := Duration.read(text)
	return time.Duration(n), err
}

// ParseShare reads a part of a whole, written as "30%" or "0.3".
func ParseShare(text string) (float64, error) {
	value, err := Setting{Unit: Share}.Read(text)
	return value.Share(), err
}
