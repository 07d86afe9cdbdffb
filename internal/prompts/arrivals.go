package prompts

import (
	"fmt"
	"slices"
	"time"
)

// longestLog keeps milliseconds that are read as seconds, or a wrong year, from becoming a replay without end.
const longestLog = 31 * 24 * time.Hour

// arrivals are the rows' times from the earliest, or nil if the file has none.
// Dates that end in the year are read both ways, and stand if that leaves one answer.
func arrivals(rows []row) ([]time.Duration, *lineError) {
	timed := slices.IndexFunc(rows, func(r row) bool { return r.at != "" })
	if timed < 0 {
		return nil, nil
	}
	if i := slices.IndexFunc(rows, func(r row) bool { return r.at == "" }); i >= 0 {
		return nil, errAt(rows[i].line, fmt.Sprintf(`"at" is empty, and line %d has one; give it in every row or in none`, rows[timed].line))
	}
	if !slices.ContainsFunc(rows, func(r row) bool { return !daySerial.MatchString(r.at) }) {
		return nil, errAt(rows[0].line, fmt.Sprintf(`"at" is %.40q, which may be a spreadsheet's count of days; format the column as yyyy-mm-dd hh:mm:ss, or add s to seconds`, rows[0].at))
	}
	if !yearLast.MatchString(rows[0].at) {
		return offsets(rows, "")
	}
	times, bad := offsets(rows, dayFirst)
	others, otherBad := offsets(rows, monthFirst)
	switch {
	case bad != nil && (otherBad == nil || otherBad.line > bad.line):
		return others, otherBad
	case bad != nil || otherBad != nil:
		return times, bad
	}
	for i, r := range rows {
		if times[i] != others[i] {
			return nil, errAt(r.line, fmt.Sprintf(`"at" is %.40q, which may have the day or the month first; %s`, r.at, writeTime))
		}
	}
	return times, nil
}

func offsets(rows []row, order dateOrder) ([]time.Duration, *lineError) {
	moments, firstForm := make([]time.Time, len(rows)), ""
	for i, r := range rows {
		moment, form, problem := parseAt(r.at, order)
		switch {
		case problem != "":
			return nil, errAt(r.line, fmt.Sprintf(`"at" is %.40q, which %s`, r.at, problem))
		case i > 0 && form != firstForm:
			return nil, errAt(r.line, fmt.Sprintf(`"at" is %s, and on line %d it is %s; keep to one form`, form, rows[0].line, firstForm))
		case i > 0 && form == asClock && moments[i-1].Sub(moment) > 12*time.Hour:
			return nil, errAt(r.line, fmt.Sprintf(`"at" is %q, which may be past midnight; add the dates, as in 2030-01-31 09:00:05`, r.at))
		}
		moments[i], firstForm = moment, form
	}
	earliest := slices.MinFunc(moments, time.Time.Compare)
	times := make([]time.Duration, len(rows))
	for i, moment := range moments {
		if times[i] = moment.Sub(earliest); times[i] > longestLog {
			return nil, errAt(rows[i].line, fmt.Sprintf(`"at" is %.40q, which is over 31 days after the earliest; a plain number is seconds`, rows[i].at))
		}
	}
	return times, nil
}
