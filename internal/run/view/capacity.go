package view

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
)

// capacityBlocks give the answer, the steps that led to it, and the timings at the rate that passed.
func capacityBlocks(r *result.Run) []report.Block {
	c := r.Capacity
	if c == nil { // it stopped before the search began
		return loadBlocks(r)
	}
	// The search's own timings include the overloaded steps.
	timed, suffix := r, ""
	if c.AtPass != nil {
		timed, suffix = c.AtPass, " at "+figure(c.Pass)+" turns a second"
	}
	blocks := []report.Block{
		capacityFacts(c),
		section("Capacity", capacityLines(c), inPage(capacityCharts(c))),
		checks(r),
		section("Steps", stepTable(c)),
		inShared(measurementsOf(r, timed, suffix)...),
	}
	if c.AtPass != nil {
		blocks = append(blocks, inTerminal(headroom(timed.Headrooms(), suffix)))
	}
	return blocks
}

func capacityAnswer(r *result.Run) string {
	c := r.Capacity
	takes := capacityFound(c)
	switch wanted := humanize.Comma(int64(c.WantedUsers)); {
	case c.WantedUsers == 0 && r.Result == record.Fail && c.Pass > 0:
		return takes + " But it missed its goal: " + firstFailure(r) + "."
	case c.WantedUsers == 0:
		return takes
	case r.Result == record.Pass:
		return fmt.Sprintf("Yes: the agent holds %s users, with %s%s.", wanted, c.Headroom(), throughShock(c))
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
		return fmt.Sprintf("The agent takes at least %s turns a second, or %s users%s.",
			figure(c.Pass), whole(c.Users), throughShock(c))
	}
	return fmt.Sprintf("The agent takes %s turns a second, or about %s users%s.",
		figure(c.Pass), whole(c.Users), throughShock(c))
}

func throughShock(c *result.Capacity) string {
	switch {
	case c.Resilient == nil:
		return ""
	case *c.Resilient == 0:
		return ", but no load that was tried survived a bad minute"
	}
	return ", and " + whole(c.ResilientUsers) + " through a bad minute"
}

// modelNeeds is what a team must order from its provider, whose quotas are by the minute.
func modelNeeds(c *result.Capacity) string {
	rough := func(n float64) string { return strings.ReplaceAll(humanize.SIWithDigits(n/60, 1, ""), " ", "") }
	tokens := fmt.Sprintf("%s input and %s output tokens", rough(c.TokensIn), rough(c.TokensOut))
	if c.Calls == 0 {
		return tokens
	}
	return whole(c.Calls) + " calls, " + tokens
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
		sentences = append(sentences, "Each minute, this load needs about "+modelNeeds(c)+" of a model.")
	}
	if len(c.NotTested) > 0 {
		sentences = append(sentences, "Not tested: "+strings.Join(c.NotTested, "; ")+".")
	}
	return sentences
}

// whole formats a count, rounded down. Below 10 it keeps one decimal.
func whole(value float64) string {
	if value < 10 {
		return humanize.FtoaWithDigits(value, 1)
	}
	return humanize.Commaf(math.Floor(value))
}

func capacityFacts(c *result.Capacity) report.Block {
	var facts report.Pairs
	if c.Pass > 0 {
		bound := ""
		if c.AtLeast != "" {
			bound = "≥ "
		}
		facts.Add(fmt.Sprintf("users, who think for %v", c.Think.Duration()), bound+whole(c.Users))
		if c.Resilient != nil {
			facts.Add("users through a bad minute", whole(c.ResilientUsers))
		}
		facts.Add("streams open at once", bound+whole(c.Streams))
		facts.Add("turns a second: passed", figure(c.Pass))
	}
	if c.Fail > 0 {
		facts.Add("turns a second: failed", figure(c.Fail))
	}
	return cards(facts)
}

// capacityLines are the details of a capacity search's answer.
func capacityLines(c *result.Capacity) (lines report.Pairs) {
	if c.Pass > 0 {
		const format = "%s turns a second: %s open streams, or %s users who think for %v between turns"
		lines.Add("passes", fmt.Sprintf(format,
			figure(c.Pass), whole(c.Streams), whole(c.Users), c.Think.Duration()))
	}
	if c.Pass > 0 && c.TurnsPerArrival > 0 && c.TurnsPerArrival != 1 {
		lines.Add("arrivals", fmt.Sprintf("%s conversations a second, of %s turns each",
			figure(c.Pass/c.TurnsPerArrival), figure(c.TurnsPerArrival)))
	}
	if c.Fail > 0 {
		lines.Add("fails", figure(c.Fail)+" turns a second")
	}
	if c.AtLeast != "" {
		lines.Add("at least", "the search stopped short of the agent's limit: "+c.AtLeast)
	}
	if c.Resilient != nil {
		lines.Add("bad minute", fmt.Sprintf("%s turns a second survive, if %s", figure(*c.Resilient), c.Shock))
	}
	return lines
}

// stepTable lists the steps in the order that they ran.
func stepTable(c *result.Capacity) report.Table {
	table := report.NewTable("turns a second", "sent", "for", "good", "p95 wait", "result")
	for _, s := range c.Steps {
		wait := "-"
		if s.WaitP95 > 0 {
			wait = millis(s.WaitP95)
		}
		sent := "-"
		if s.Sent > 0 && s.Kind != result.Shock {
			sent = figure(s.Sent)
		}
		good := fmt.Sprintf("%d of %d", s.Good, s.Turns)
		table.Add(figure(s.Rate), sent, s.Duration.String(), good, wait, s.Verdict())
	}
	return table
}
