package job

import (
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// AssumedTurn is how long a turn is taken to last, before any has been sent.
const AssumedTurn = 5 * time.Second

// Cost is what a job expects to take. A figure that it cannot tell is zero.
type Cost struct {
	Turns    int64
	Duration time.Duration
	// AtMost says that Turns is a bound, and not an estimate.
	AtMost bool
	// These say which figure rests on AssumedTurn.
	TurnsGuessed, DurationGuessed bool
	// Assumes is anything else that the figures rest on, such as "an iteration is one turn".
	Assumes string
}

// String gives the cost in words, such as "about 1,500 turns in 5 minutes". The zero Cost has none.
func (c Cost) String() string {
	text := "about "
	if c.AtMost {
		text = "at most "
	}
	text += humanize.Comma(c.Turns) + " " + english.PluralWord(int(c.Turns), "turn", "")
	switch {
	case c.Turns == 0 && c.Duration == 0:
		return ""
	case c.Turns == 0:
		text = "about " + inWords(c.Duration)
	case c.Duration > 0 && c.AtMost:
		text += ", in about " + inWords(c.Duration)
	case c.Duration > 0:
		text += " in " + inWords(c.Duration)
	}
	var conditions []string
	if c.TurnsGuessed || c.DurationGuessed {
		conditions = append(conditions, fmt.Sprint("a turn takes ", AssumedTurn))
	}
	if c.Assumes != "" {
		conditions = append(conditions, c.Assumes)
	}
	if len(conditions) > 0 {
		text += ", if " + english.WordSeries(conditions, "and")
	}
	return text
}

func inWords(d time.Duration) string {
	if d < time.Minute {
		return english.Plural(int(math.Ceil(d.Seconds())), "second", "")
	}
	if minutes := math.Round(d.Minutes()*10) / 10; minutes < 10 && minutes != math.Trunc(minutes) {
		return fmt.Sprintf("%g minutes", minutes)
	}
	minutes := int64(math.Round(d.Minutes()))
	return humanize.Comma(minutes) + " " + english.PluralWord(int(minutes), "minute", "")
}

// Left is how much longer a job will take, after so many turns have ended in the time elapsed.
// It is negative once the job has taken longer than expected.
func (c Cost) Left(elapsed time.Duration, ended int64) time.Duration {
	if c.DurationGuessed && ended > 0 { // the agent's real pace is known by now
		left := float64(elapsed) * float64(c.Turns-ended) / float64(ended)
		return time.Duration(min(left, math.MaxInt64/2))
	}
	return c.Duration - elapsed
}
