package prompts

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// This file puts a thread's turns in the order of their timestamps. Exports often have the newest first.

// inTimeOrder sorts the rows of each thread among the places that they have. A file with "at" stays as it is.
func inTimeOrder(rows []row) ([]row, *lineError) {
	if !slices.ContainsFunc(rows, func(r row) bool { return r.timestamp != "" }) {
		return rows, nil
	}
	var names []string
	threads := map[string][]int{}
	for i, r := range rows {
		if !r.inThread() || r.at != "" {
			continue
		}
		if threads[r.conversation] == nil {
			names = append(names, r.conversation)
		}
		threads[r.conversation] = append(threads[r.conversation], i)
	}
	timed := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.timestamp == "" })
	backwards := newestFirst(timed, dayFirst) || newestFirst(timed, monthFirst)
	for _, name := range names {
		var thread []row
		for _, i := range threads[name] {
			thread = append(thread, rows[i])
		}
		// Turns with equal times follow the direction of their file, or else of their thread.
		if thread[0].timestamp != "" && backwards || newestFirst(thread, dayFirst) || newestFirst(thread, monthFirst) {
			slices.Reverse(thread)
		}
		sorted, bad := sortThread(thread)
		if bad != nil {
			return nil, bad
		}
		for nth, i := range threads[name] {
			rows[i] = sorted[nth]
		}
	}
	return rows, nil
}

// sortThread accepts dates such as 01/02/2030 if only one order of day and month works, or if both sort alike.
func sortThread(thread []row) ([]row, *lineError) {
	if !slices.ContainsFunc(thread, func(r row) bool { return r.timestamp != thread[0].timestamp }) {
		return thread, nil
	}
	byDay, dayErr := sortedByTime(thread, dayFirst)
	byMonth, monthErr := sortedByTime(thread, monthFirst)
	switch {
	case dayErr != nil:
		return byMonth, monthErr
	case monthErr == nil && !slices.Equal(byDay, byMonth):
		return nil, errAt(thread[0].line, "the timestamps of this conversation may have the day or the month first; "+
			"write them as 2030-01-31 09:00:05")
	}
	return byDay, nil
}

func sortedByTime(thread []row, order dateOrder) ([]row, *lineError) {
	times := map[string]float64{}
	for _, r := range thread {
		at, readable := sortKey(r.timestamp, order)
		if !readable {
			return nil, errAt(r.line, "the timestamp %.40q cannot be read; write it as 2030-01-31 09:00:05; "+
				"rename the column to keep the file's order", r.timestamp)
		}
		times[r.timestamp] = at
	}
	earlier := func(a, b row) int { return cmp.Compare(times[a.timestamp], times[b.timestamp]) }
	return slices.SortedStableFunc(slices.Values(thread), earlier), nil
}

// newestFirst reports whether the timestamps of rows fall, and never rise.
func newestFirst(rows []row, order dateOrder) (fell bool) {
	var before float64
	for i, r := range rows {
		at, readable := sortKey(r.timestamp, order)
		if !readable || i > 0 && at > before {
			return false
		}
		fell = fell || i > 0 && at < before
		before = at
	}
	return fell
}

// sortKey is less strict than parseAt, since an order needs neither a unit nor seconds.
func sortKey(text string, order dateOrder) (key float64, readable bool) {
	if number, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil {
		return number, number >= 0 && !roundedID.MatchString(text)
	}
	text = strings.TrimSuffix(text, " UTC")
	if noSeconds.MatchString(text) {
		text = minutes.ReplaceAllString(text, "$0:00")
	} else if !strings.Contains(text, ":") {
		text += " 00:00:00"
	}
	moment, _, problem := parseAt(text, order)
	return float64(moment.UnixMicro()), problem == ""
}
