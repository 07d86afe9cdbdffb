package js

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dop251/goja"
)

// number reads a number, or a string since that is what __ENV holds. Anything else is NaN.
func (v Value) number() float64 {
	if !v.Given() {
		return math.NaN()
	}
	isText := goja.IsString(v.Raw) && strings.TrimSpace(v.Raw.String()) != ""
	if isText || goja.IsNumber(v.Raw) {
		return v.Raw.ToFloat()
	}
	return math.NaN()
}

// Number reads a number from least to most.
func (v Value) Number(least, most float64) float64 {
	n := v.number()
	if math.IsNaN(n) || n < least || n > most {
		v.want(fmt.Sprintf("a number from %.10g to %.10g", least, most))
	}
	return n
}

// Count reads a whole number from least to most.
func (v Value) Count(least, most int64) int64 {
	n := v.number()
	if math.IsNaN(n) || n < float64(least) || n > float64(most) || n != math.Trunc(n) {
		v.want(fmt.Sprintf("a whole number from %d to %d", least, most))
	}
	return int64(n)
}

// CountOr is Count, or fallback when the value is not given.
func (v Value) CountOr(fallback, least, most int64) int64 {
	if !v.Given() {
		return fallback
	}
	return v.Count(least, most)
}

// Year is the longest duration.
const Year = 365 * 24 * time.Hour

// Duration reads a string with its unit, or a number of milliseconds.
// least is 0 to allow a duration of zero, and 1 to refuse it.
func (v Value) Duration(least time.Duration) time.Duration {
	d := time.Duration(-1)
	if v.Given() && goja.IsString(v.Raw) {
		if parsed, err := time.ParseDuration(strings.TrimSpace(v.Raw.String())); err == nil {
			d = parsed
		}
	} else if ms := v.number(); ms >= 0 && ms <= float64(Year.Milliseconds()) {
		d = time.Duration(ms * float64(time.Millisecond))
	}
	if d < 0 || d > Year {
		v.want("a duration with its unit, such as '500ms', '30s' or '5m', of up to a year")
	}
	if d < least {
		v.want("a duration above zero")
	}
	return d
}

// DurationOr is Duration, or fallback when the value is not given.
func (v Value) DurationOr(fallback, least time.Duration) time.Duration {
	if !v.Given() {
		return fallback
	}
	return v.Duration(least)
}
