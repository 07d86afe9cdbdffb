package prompts

import (
	"slices"
	"time"
)

// longestLog limits a replay. A longer one most likely has a wrong year, or milliseconds in place of seconds.
const longestLog = 31 * 24 * time.Hour

// arrivals returns each row's time since the earliest row, or nil if the file has no times.
func arrivals(rows []row) ([]time.Duration, *lineError) {
	timed := slices.IndexFunc(rows, func(r row) bool { return r.at != "" })
	if timed < 0 {
		return nil, nil
	}
	if i := slices.IndexFunc(rows, func(r row) bool { return r.at == "" }); i >= 0 {
		return nil, errAt(rows[i].line, `"at" is empty, and line %d has one; give it in every row or in none`,
			rows[timed].line)
	}
	allDaySerials := !slices.ContainsFunc(rows, func(r row) bool { return !daySerial.MatchString(r.at) })
	if allDaySerials {
		return nil, rows[0].badTime("may be a spreadsheet's count of days; " +
			"format the column as yyyy-mm-dd hh:mm:ss, or add s to seconds")
	}
	if yearLast.MatchString(rows[0].at) {
		return offsetsInEitherOrder(rows)
	}
	return offsets(rows, "")
}

// badTime is the error for a row whose "at" has a problem.
func (r row) badTime(problem string) *lineError {
	return errAt(r.line, `"at" is %.40q, which %s`, r.at, problem)
}

// offsetsInEitherOrder reads dates such as 01/02/2030 with the day first, and with the month first.
// It accepts them if only one order works, or if both give the same times.
func offsetsInEitherOrder(rows []row) ([]time.Duration, *lineError) {
	byDay, dayErr := offsets(rows, dayFirst)
	byMonth, monthErr := offsets(rows, monthFirst)
	switch {
	case dayErr != nil && monthErr != nil:
		// The order that got further is more likely the file's.
		if monthErr.line > dayErr.line {
			return nil, monthErr
		}
		return nil, dayErr
	case dayErr != nil:
		return byMonth, nil
	case monthErr != nil:
		return byDay, nil
	}
	for i, r := range rows {
		if byDay[i] != byMonth[i] {
			return nil, r.badTime("may have the day or the month first; " + writeTime)
		}
	}
	return byDay, nil
}

func offsets(rows []row, order dateOrder) ([]time.Duration, *lineError) {
	moments := make([]time.Time, len(rows))
	firstForm := ""
	for i, r := range rows {
		moment, form, problem := parseAt(r.at, order)
		switch {
		case problem != "":
			return nil, r.badTime(problem)
		case i > 0 && form != firstForm:
			return nil, errAt(r.line, `"at" is %s, and on line %d it is %s; keep to one form`,
				form, rows[0].line, firstForm)
		case i > 0 && form == asClock && moments[i-1].Sub(moment) > 12*time.Hour:
			return nil, r.badTime("may be past midnight; add the dates, as in 2030-01-31 09:00:05")
		}
		moments[i] = moment
		firstForm = form
	}
	earliest := slices.MinFunc(moments, time.Time.Compare)
	times := make([]time.Duration, len(rows))
	for i, moment := range moments {
		times[i] = moment.Sub(earliest)
		if times[i] > longestLog {
			return nil, rows[i].badTime("is over 31 days after the earliest; a plain number is seconds")
		}
	}
	return times, nil
}
