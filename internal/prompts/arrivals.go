package prompts

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// longestLog keeps milliseconds that are read as seconds, or a wrong year, from becoming a replay without end.
const longestLog = 31 * 24 * time.Hour

// The forms of "at". A file keeps to one, since they have no common zero.
const (
	asSeconds = "seconds"
	asZoned   = "a date with a zone"
	asLocal   = "a date with no zone"
	asClock   = "a time of day"
)

var layouts = []struct{ layout, form string }{
	{time.RFC3339, asZoned}, {"2006-01-02 15:04:05Z07:00", asZoned}, {"2006-01-02 15:04:05Z07", asZoned},
	{"2006-01-02T15:04:05Z0700", asZoned}, {"2006-01-02 15:04:05 Z0700", asZoned},
	{"2006-01-02T15:04:05", asLocal}, {time.DateTime, asLocal}, {"2006/01/02 15:04:05", asLocal}, {time.TimeOnly, asClock},
}

var (
	decimal = regexp.MustCompile(`^\d{1,13}([.,]\d+)?$`)
	// grouped is 1,500: a second and a half in Vietnam, and 25 minutes in America.
	grouped = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)
)

func parseAt(text string) (moment time.Time, form, problem string) {
	switch d, err := time.ParseDuration(text); {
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
	}
	for _, l := range layouts {
		if moment, err := time.Parse(l.layout, text); err == nil {
			return moment, l.form, ""
		}
	}
	return moment, "", "is no time that can be read in only one way; write seconds such as 12.5, or 2030-01-31 09:00:05"
}

// arrivals are the rows' times from the earliest, or nil if the file has none.
func arrivals(rows []row) ([]time.Duration, *lineError) {
	timed := slices.IndexFunc(rows, func(r row) bool { return r.at != "" })
	if timed < 0 {
		return nil, nil
	}
	moments, firstForm := make([]time.Time, len(rows)), ""
	for i, r := range rows {
		moment, form, problem := parseAt(r.at)
		switch {
		case r.input == "" && r.at == "":
			return nil, errAt(r.line, `"input" and "at" are empty; fill them in, or delete the row`)
		case r.at == "":
			return nil, errAt(r.line, `"at" is empty, and line %d has one; give it in every row or in none`, rows[timed].line)
		case problem != "":
			return nil, errAt(r.line, `"at" is %.40q, which %s`, r.at, problem)
		case i > 0 && form != firstForm:
			return nil, errAt(r.line, `"at" is %s, and on line %d it is %s; keep to one form`, form, rows[0].line, firstForm)
		case i > 0 && form == asClock && moments[i-1].Sub(moment) > 12*time.Hour:
			return nil, errAt(r.line, `"at" is %q, which may be past midnight; add the dates, as in 2030-01-31 09:00:05`, r.at)
		}
		moments[i], firstForm = moment, form
	}
	earliest := slices.MinFunc(moments, time.Time.Compare)
	times := make([]time.Duration, len(rows))
	for i, moment := range moments {
		if times[i] = moment.Sub(earliest); times[i] > longestLog {
			return nil, errAt(rows[i].line, `"at" is %.40q, which is over 31 days after the earliest; a plain number is seconds`, rows[i].at)
		}
	}
	return times, nil
}
