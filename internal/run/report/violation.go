package report

import (
	"slices"
	"time"

	"fptload/internal/record"
)

// A violation is a slice of history as a timeline: time runs down, and each browser has a lane.
type violation struct {
	Check, Detail string
	Lanes         []string
	Moments       []moment
}

type moment struct {
	At, Since string
	// Cells has the event in its browser's lane, and is empty in the others.
	Cells []string
}

func newViolation(v record.Violation) violation {
	timeline := violation{Check: v.Check, Detail: v.Detail}
	for _, e := range v.Events {
		if !slices.Contains(timeline.Lanes, e.Who) {
			timeline.Lanes = append(timeline.Lanes, e.Who)
		}
	}
	for i, e := range v.Events {
		m := moment{At: e.At.Duration().Round(time.Millisecond).String(), Cells: make([]string, len(timeline.Lanes))}
		if i > 0 {
			m.Since = "+" + (e.At - v.Events[i-1].At).String()
		}
		m.Cells[slices.Index(timeline.Lanes, e.Who)] = e.What
		timeline.Moments = append(timeline.Moments, m)
	}
	return timeline
}
