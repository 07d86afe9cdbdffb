package prompts

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The forms of "at". A file must use only one, because times of different forms cannot be compared.
const (
	asSeconds = "seconds"
	asZoned   = "a date with a zone"
	asLocal   = "a date with no zone"
	asClock   = "a time of day"
)

// Every layout has seconds. Excel drops them when it saves a date, and a replay of such a file would
// send each minute's turns at once.
var layouts = []struct{ layout, form string }{
	{time.RFC3339, asZoned},
	{"2006-01-02 15:04:05Z07:00", asZoned},
	{"2006-01-02 15:04:05Z07", asZoned},
	{"2006-01-02T15:04:05Z0700", asZoned},
	{"2006-01-02 15:04:05 Z0700", asZoned},
	{"2006-01-02T15:04:05", asLocal},
	{"2006-1-2 15:04:05", asLocal},
	{"2006-1-2 3:04:05 PM", asLocal},
	{"2006/1/2 15:04:05", asLocal},
	{"2 Jan 2006 15:04:05", asLocal},
	{time.TimeOnly, asClock},
	{"3:04:05 PM", asClock},
}

// dateOrder is a replacement for the pattern yearLast. It rewrites the date as year-month-day.
type dateOrder string

const (
	dayFirst   dateOrder = "$3-$2-$1 "
	monthFirst dateOrder = "$3-$1-$2 "
)

const writeTime = "write seconds such as 12.5, or 2030-01-31 09:00:05"

var (
	decimal = regexp.MustCompile(`^\d{1,13}([.,]\d+)?$`)
	// scientific matches 5e-01 and the like. A large exponent does not match: it means that a
	// spreadsheet has rounded a Unix time.
	scientific = regexp.MustCompile(`^\d(\.\d+)?[eE](-\d\d?|\+?0?[0-4])$`)
	// grouped is 1,500: a second and a half in Vietnam, and 25 minutes in America.
	grouped = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)
	// daySerial is a date from 2009 to 2064 in a spreadsheet's cell that has lost its format.
	daySerial = regexp.MustCompile(`^[45]\d{4}([.,]\d+)?$`)
	yearLast  = regexp.MustCompile(`^(\d\d?)[/.-](\d\d?)[/.-](\d{4}) +`)
	minutes   = regexp.MustCompile(`:\d\d`)
	noSeconds = regexp.MustCompile(`(^|[ T])\d\d?:\d\d( [AP]M)?$`)
)

// parseAt reads one value of "at". If it cannot, problem completes the sentence `"at" is X, which …`.
func parseAt(text string, order dateOrder) (moment time.Time, form, problem string) {
	if scientific.MatchString(text) {
		seconds, _ := strconv.ParseFloat(text, 64)
		text = strconv.FormatFloat(seconds, 'f', 9, 64)
	}
	d, err := time.ParseDuration(text)
	switch {
	case grouped.MatchString(text):
		return moment, "", "may have a decimal comma or a thousands separator; write 1.5 or 1500"
	case decimal.MatchString(text):
		whole, fraction, _ := strings.Cut(strings.Replace(text, ",", ".", 1), ".")
		seconds, _ := strconv.ParseInt(whole, 10, 64)
		nanos, _ := strconv.ParseInt((fraction + "000000000")[:9], 10, 64)
		if seconds >= 1e11 { // as seconds that is past the year 5000, so it is Unix time in milliseconds
			return time.UnixMilli(seconds), asSeconds, ""
		}
		return time.Unix(seconds, nanos), asSeconds, ""
	case err == nil && d >= 0:
		return time.Unix(0, 0).Add(d), asSeconds, ""
	case order != "":
		text = yearLast.ReplaceAllString(text, string(order))
	}
	for _, l := range layouts {
		if moment, err := time.Parse(l.layout, text); err == nil {
			return moment, l.form, ""
		}
	}
	if noSeconds.MatchString(text) {
		return moment, "", "has no seconds (in Excel, format the column as yyyy-mm-dd hh:mm:ss); " + writeTime
	}
	return moment, "", "is no time that can be read in only one way; " + writeTime
}
