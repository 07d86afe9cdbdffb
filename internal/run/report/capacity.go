package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"fptload/internal/record"
	"fptload/internal/run/result"
)

func capacityVerdict(r *result.Run) string {
	c := r.Capacity
	takes := capacityFound(c)
	switch wanted := humanize.Comma(int64(c.WantedUsers)); {
	case c.WantedUsers == 0 && r.Result == record.Fail && c.Pass > 0:
		return takes + " But it missed its goal: " + firstFailure(r) + "."
	case c.WantedUsers == 0:
		return takes
	case r.Result == record.Pass:
		return fmt.Sprintf("Yes: the agent holds %s users, with %s.", wanted, c.Headroom())
	case r.Result == record.Fail && c.Users >= float64(c.WantedUsers):
		return fmt.Sprintf("No: the agent has room for %s users, but %s.", wanted, firstFailure(r))
	case r.Result == record.Fail:
		return fmt.Sprintf("No: the agent does not hold %s users. %s", wanted, takes)
	default:
		return fmt.Sprintf("It is not proven that the agent holds %s users. %s", wanted, takes)
	}
}

func firstFailure(r *result.Run) string {
	why, _ := r.Decisive()
	return why.Detail
}

func capacityFound(c *result.Capacity) string {
	switch {
	case c.Pass == 0 && c.Fail > 0:
		return fmt.Sprintf("The agent missed the goal at %s turns a second, and no rate passed.", figure(c.Fail))
	case c.Pass == 0:
		return "No rate was shown to meet the goal."
	case !c.Confirmed:
		return fmt.Sprintf("%s turns a second, or %s users, passed a short step, but that is not confirmed.",
			figure(c.Pass), whole(c.Users))
	case c.AtLeast != "":
		return fmt.Sprintf("The agent takes at least %s turns a second, or %s users.", figure(c.Pass), whole(c.Users))
	}
	return fmt.Sprintf("The agent takes %s turns a second, or about %s users.", figure(c.Pass), whole(c.Users))
}

// capacityOpening follows the verdict, and is all that a manager needs to decide.
func capacityOpening(c *result.Capacity) (sentences []string) {
	if c.Goal != "" {
		sentences = append(sentences, "The goal: "+c.Goal+".")
	}
	if c.Pass > 0 {
		sentences = append(sentences, fmt.Sprintf("It held %s users, who each pause for %v between turns, for %v.",
			whole(c.Users), c.Think.Duration(), c.Hold))
	}
	if c.Broke != "" {
		broke := fmt.Sprintf("What broke first, at %s turns a second: %s.", figure(c.Fail), c.Broke)
		sentences = append(sentences, broke)
	}
	if c.TokensIn > 0 {
		sentences = append(sentences, "On a real model this load would use "+tokensAnHour(c)+".")
	}
	if len(c.NotTested) > 0 {
		sentences = append(sentences, "Not tested: "+strings.Join(c.NotTested, "; ")+".")
	}
	return sentences
}

func tokensAnHour(c *result.Capacity) string {
	rough := func(n float64) string { return strings.ReplaceAll(humanize.SIWithDigits(n, 1, ""), " ", "") }
	return fmt.Sprintf("about %s input and %s output tokens an hour", rough(c.TokensIn), rough(c.TokensOut))
}

// whole formats a count, rounded down. Below 10 it keeps one decimal.
func whole(value float64) string {
	if value < 10 {
		return humanize.FtoaWithDigits(value, 1)
	}
	return humanize.Commaf(math.Floor(value))
}

func capacityFacts(c *result.Capacity) (all []fact) {
	if c.Pass > 0 {
		bound := ""
		if c.AtLeast != "" {
			bound = "≥ "
		}
		all = []fact{
			{bound + whole(c.Users), fmt.Sprintf("users, who think for %v", c.Think.Duration())},
			{bound + whole(c.Streams), "streams open at once"},
			{figure(c.Pass), "turns a second: passed"},
		}
	}
	if c.Fail > 0 {
		all = append(all, fact{figure(c.Fail), "turns a second: failed"})
	}
	return all
}

// capacityLines are the details of a capacity search's answer.
func capacityLines(c *result.Capacity) (lines []result.Setting) {
	add := func(name, format string, args ...any) {
		lines = append(lines, result.Setting{Name: name, Value: fmt.Sprintf(format, args...)})
	}
	if c.Pass > 0 {
		add("passes", "%s turns a second: %s open streams, or %s users who think for %v between turns",
			figure(c.Pass), whole(c.Streams), whole(c.Users), c.Think.Duration())
	}
	if c.Pass > 0 && c.TurnsPerArrival > 0 && c.TurnsPerArrival != 1 {
		add("arrivals", "%s conversations a second, of %s turns each",
			figure(c.Pass/c.TurnsPerArrival), figure(c.TurnsPerArrival))
	}
	if c.Fail > 0 {
		add("fails", "%s turns a second", figure(c.Fail))
	}
	if c.AtLeast != "" {
		add("at least", "the search stopped short of the agent's limit: %s", c.AtLeast)
	}
	for _, rate := range []float64{c.Pass, c.Fail} {
		step := c.StepAt(rate)
		if rate <= 0 || step == nil || step.Turns <= 0 {
			continue
		}
		if rate == c.Pass || step.Failed > 0 {
			add("breaker", "%s", breakerOutlook(step))
		}
	}
	return lines
}

// breakerOutlook says how soon the Console's breaker would trip at a step's rate.
func breakerOutlook(s *result.Step) string {
	seconds, atLeast := s.SecondsToTrip()
	span := roughDuration(seconds)
	rate := figure(s.Rate)
	turns := counted(s.Turns, "turn")
	if atLeast {
		return fmt.Sprintf("at %s a second none of %s failed, so on average it would hold for %s or more",
			rate, turns, span)
	}
	return fmt.Sprintf("at %s a second %d of %s failed, so on average it would trip after %s, "+
		"and sooner if failures come in bursts", rate, s.Failed, turns, span)
}

// roughDuration gives a time in words, such as "3 hours".
func roughDuration(seconds float64) string {
	const year = 365 * 24 * 3600
	if seconds < year {
		var start time.Time
		end := start.Add(time.Duration(max(seconds, 1) * float64(time.Second)))
		return strings.TrimSpace(humanize.RelTime(start, end, "", ""))
	}
	return "over a year"
}

// stepRows lists the steps in the order that they ran.
func stepRows(c *result.Capacity) [][]string {
	rows := [][]string{{"turns a second", "for", "good", "p95 wait", "result"}}
	for _, s := range c.Steps {
		wait := "-"
		if s.WaitP95 > 0 {
			wait = millis(s.WaitP95)
		}
		rows = append(rows, []string{
			figure(s.Rate), s.Duration.String(), fmt.Sprintf("%d of %d", s.Good, s.Turns), wait, s.Verdict(),
		})
	}
	return rows
}

func (t *Terminal) capacity(r *result.Run) {
	t.Opening(r)
	t.Checks(r.Checks)
	t.Warnings(r.Warnings)
	t.Line("")
	for _, line := range capacityLines(r.Capacity) {
		t.Line(fmt.Sprintf("%-13s%s", line.Name, line.Value))
	}
	t.Table(stepRows(r.Capacity)...)
	if at := r.Capacity.AtPass; at != nil {
		t.Table(roomRows(at.Headrooms())...)
	}
}

// capacityCharts draw the last step at each rate, and the light loads before them.
func capacityCharts(c *result.Capacity) []chart {
	var steps []*result.Step
	for _, s := range c.Steps {
		drawn := c.StepAt(s.Rate)
		// Past the limit, a ramp's waits are those of its own backlog.
		if drawn == nil && s.Kind != "" && s.Kind != result.Hold && s.Rate < cmp.Or(c.Pass, c.Fail) {
			drawn = &s
		}
		if drawn != nil && drawn.Turns > 0 && !slices.Contains(steps, drawn) {
			steps = append(steps, drawn)
		}
	}
	if len(steps) == 0 {
		return nil
	}
	slices.SortFunc(steps, func(a, b *result.Step) int { return cmp.Compare(a.Rate, b.Rate) })
	median := series{name: "median", color: blue, dots: true}
	p95 := series{name: "p95", color: purple, dots: true}
	bad := series{name: "not good", color: red, dots: true}
	for _, s := range steps {
		if s.WaitP95 > 0 {
			median.add(s.Rate, s.WaitP50)
			p95.add(s.Rate, s.WaitP95)
		}
		bad.add(s.Rate, 100*(1-float64(s.Good)/float64(s.Turns)))
	}
	x := linearAxis(steps[len(steps)-1].Rate, figure)
	x.name = "turns a second"
	var bands []band
	if c.Pass > 0 {
		bands = append(bands, band{name: "meets the goal", color: green, to: c.Pass})
	}
	if c.Fail > 0 {
		bands = append(bands, band{name: "misses it", color: red, from: c.Fail, to: x.to})
	}
	waitAxis := linearAxis(p95.most(), clock)
	percentAxis := linearAxis(max(bad.most(), 4), func(v float64) string { return figure(v) + "%" })
	return slices.Concat(waitPartsChart(steps, x, bands), []chart{
		{title: "Wait for text, by load", x: x, y: waitAxis, series: []series{median, p95}, bands: bands},
		{title: "Turns that were not good, by load", x: x, y: percentAxis, series: []series{bad}, bands: bands},
	})
}

// waitPartsChart shows where the mean wait goes. With a fake model it tells the agent's part from the model's.
func waitPartsChart(steps []*result.Step, x axis, bands []band) []chart {
	withModel := slices.ContainsFunc(steps, func(s *result.Step) bool { return s.Wait.Model > 0 })
	parts := []series{
		{name: "connecting", color: green, dots: true},
		{name: "until the first frame", color: purple, dots: true},
		{name: "from there to the first text", color: blue, dots: true},
	}
	if withModel {
		parts[1].name = "inside the agent"
		parts[2].name = "inside the model"
	}
	for _, s := range steps {
		w := s.Wait
		if w == (result.WaitParts{}) {
			continue
		}
		second, third := w.FirstFrame, w.AfterFrame
		if withModel {
			second, third = w.Agent, w.Model
		}
		parts[0].add(s.Rate, w.Connect.Millis())
		parts[1].add(s.Rate, second.Millis())
		parts[2].add(s.Rate, third.Millis())
	}
	most := max(parts[0].most(), parts[1].most(), parts[2].most())
	if most <= 0 {
		return nil
	}
	const title = "Where the mean wait goes, by load"
	return []chart{{title: title, x: x, y: linearAxis(most, clock), series: parts, bands: bands}}
}
