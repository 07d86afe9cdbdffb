package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/result"
)

// This file writes the top of every report, from which someone who reads nothing else can decide:
// yes or no, the goal, the key figures, why, and what was not tested.

// A question is what a command that is made of checks asks.
type question struct {
	goal string
	// yes and no are the answers, and unit is what the command calls a check.
	yes, no, unit string
	// untested is what the command never tests.
	untested string
}

var questions = map[string]question{
	"check": {
		goal: "the agent does all that the Console expects of it",
		yes:  "the agent is ready for the Console, as far as these checks go",
		no:   "the agent is not ready for the Console",
		unit: "check", untested: "load, and faults",
	},
	"chaos": {
		goal: "each fault has only the effect that it should, and the system recovers from it",
		yes:  "the faults did no lasting harm", no: "the system did not handle its faults as it should",
		unit: "experiment", untested: "other faults, and a heavy load",
	},
	"nightly": {
		goal: "the agent keeps the contract, copes with the faults that it meets, and holds a steady load",
		yes:  "the night found nothing wrong", no: "the night found something wrong",
		unit: "part", untested: "how many users the agent can hold",
	},
	"verify": {
		goal: "the console keeps its guarantees while many browsers use it at once",
		yes:  "the console kept its guarantees", no: "the console broke a guarantee",
		unit: "check", untested: "orders of events that did not happen in this run",
	},
	"compare": {
		goal: "the new run is no worse than the baseline, beyond noise and the tolerance",
		yes:  "there is no regression against the baseline", no: "the new run is worse than the baseline",
		unit: "comparison", untested: "what only one run has; a slow creep, which takes many runs to show",
	},
	"diagnose": {
		goal: "the first frame of each turn reaches the Console within its time limit",
		yes:  "the first frame comes in time", no: "the first frame is late, or at risk",
		unit: "check", untested: "traffic unlike these turns, and the network between the Console and the agent",
	},
}

func questionOf(r *result.Run) question {
	q, known := questions[r.Command]
	switch {
	case !known:
		return question{goal: "every check passes", yes: "nothing failed", no: "something failed", unit: "check"}
	case len(r.Parts) == 0 && (r.Command == "chaos" || r.Command == "nightly"): // one experiment
		q = questions["chaos"]
		q.yes = "the experiment went as expected"
		q.no = "the experiment did not go as expected"
		q.unit = "check"
	}
	return q
}

// isLoad reports whether a run is one load that was judged on its goals.
func isLoad(r *result.Run) bool { return len(r.Settings.Thresholds) > 0 && len(r.Parts) == 0 }

// answer is the headline of any run but a capacity search.
func answer(r *result.Run) string {
	q := questionOf(r)
	failed := idsWith(r, record.Fail)
	switch {
	case r.Result != record.Fail && r.Interrupted:
		return "Not proven: the run was interrupted."
	case r.OnlySkipped() || len(r.Checks) == 0:
		return "Nothing was tried."
	case isLoad(r):
		return loadAnswer(r)
	case r.Result == record.Pass:
		return "Yes: " + q.yes + "."
	case r.Result == record.Fail && r.Cause != "":
		return fmt.Sprintf("No: %s. The cause is %s.", q.no, r.Cause)
	case r.Result == record.Fail:
		return fmt.Sprintf("No: %s (%s).", q.no, fewOf(failed, 3))
	}
	return "Not proven: nothing failed, but " + fewOf(idsWith(r, record.Unknown), 3) + " stayed unclear."
}

// opening is the paragraph under the headline, as sentences.
func opening(r *result.Run) []string {
	switch {
	case r.Capacity != nil:
		return capacityOpening(r.Capacity)
	case isLoad(r):
		return loadOpening(r)
	}
	q := questionOf(r)
	sentences := []string{sentence("The goal: " + q.goal)}
	if len(r.Checks) > 1 {
		sentences = append(sentences, sentence(checkCounts(r, q.unit)))
	}
	for _, part := range r.Parts {
		if isLoad(part) && part.Turns.Started > 0 {
			sentences = append(sentences, sentence("In the "+part.Name+", "+keyFigures(part)))
		}
	}
	if why, found := r.Decisive(); found && (r.Result != record.Pass || r.Cause != "") {
		sentences = append(sentences, sentence("Why: "+reasonOf(r, why)))
	}
	var untested []string
	if skipped := idsWith(r, record.Skipped); len(skipped) > 0 && r.Command != "compare" {
		untested = append(untested, fewOf(skipped, 4)+" (skipped)")
	}
	return append(sentences, notTested(r, append(untested, q.untested))...)
}

// longestReason is how much of a check's detail the opening quotes, in characters.
const longestReason = 200

// reasonOf words the check that decided a run. A long detail is cut at the end of a sentence, if it has one.
func reasonOf(r *result.Run, c record.Check) string {
	detail := plain.Excerpt(strings.TrimPrefix(c.Detail, r.Cause+": "), longestReason)
	if end := strings.LastIndex(detail, ". "); end > 0 && strings.HasSuffix(detail, "…") {
		detail = detail[:end]
	}
	switch {
	case r.Cause != "":
		return detail
	case c.RuleMeaning != "":
		return fmt.Sprintf("%s (%s): %s", c.ID, c.RuleMeaning, detail)
	}
	return c.ID + ": " + detail
}

// checkCounts sums up a run's checks. Of a night it counts as passed only what tested the agent.
func checkCounts(r *result.Run, unit string) string {
	notOfAgent := func(c record.Check) bool { return c.Section != record.SectionAgent }
	checks := slices.DeleteFunc(slices.Clone(r.Checks), notOfAgent)
	total := counted(int64(len(checks)), "test") + " of the agent"
	if len(checks) == 0 {
		checks = r.Checks
		total = counted(int64(len(checks)), unit)
	}
	parts := []string{fmt.Sprintf("%d of %s passed", countStatus(checks, record.Pass), total)}
	add := func(status record.Status, words string) {
		if n := countStatus(checks, status); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", words))
		}
	}
	add(record.Fail, "failed")
	add(record.Unknown, "not proven")
	add(record.Skipped, "skipped")
	if r.Turns.Started > 0 {
		parts = append(parts, "over "+counted(r.Turns.Started, "turn"))
	}
	return strings.Join(parts, ", ")
}

// notTested is the last sentence of an opening. To what is given it adds the fakes that stood in for real things.
func notTested(r *result.Run, things []string) []string {
	if r.FakeAnswered {
		things = slices.Insert(things, 0, "a real model, since a fake one answered")
	}
	if _, unused := toolNames(r); len(unused) > 0 {
		things = append(things, "the "+english.PluralWord(len(unused), "tool", "")+" "+listOfNames(unused)+
			", which only --model-tool lets the model call")
	}
	if r.OnFake() {
		things = slices.Insert(things, 0, "your own system, since this ran on a built-in fake")
	}
	things = slices.DeleteFunc(things, func(thing string) bool { return thing == "" })
	if len(things) == 0 {
		return nil
	}
	return []string{sentence("Not tested: " + strings.Join(things, "; "))}
}

func idsWith(r *result.Run, status record.Status) (ids []string) {
	for _, c := range r.Checks {
		if c.Status == status {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// fewOf names up to most things, and counts the rest.
func fewOf(names []string, most int) string {
	var shown []string
	for _, name := range names[:min(len(names), most)] {
		shown = append(shown, plain.Excerpt(name, 60))
	}
	if more := len(names) - most; more > 0 {
		shown = append(shown, fmt.Sprint(more, " more"))
	}
	return cmp.Or(english.WordSeries(shown, "and"), "the run")
}

// sentence gives text a capital and a full stop.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	text = string(unicode.ToUpper(first)) + strings.TrimRight(text[size:], ".: ")
	if strings.HasSuffix(text, "…") {
		return text
	}
	return text + "."
}

// terminalWidth is where the terminal's opening wraps.
const terminalWidth = 100

// Opening prints the verdict of a run, its first paragraph, and what it ran on.
func (t *Terminal) Opening(r *result.Run) {
	t.Headline(r.Result, headline(r))
	t.paragraph(opening(r))
	about := title(r) + " on " + r.Target
	if r.Settings.Seed != 0 {
		about += fmt.Sprintf(" (seed %d)", r.Settings.Seed)
	}
	t.Line(indent + about + ", " + when(r))
	t.Line("")
}

const indent = "      "

// paragraph prints each sentence on a line, or on several if it is long.
func (t *Terminal) paragraph(sentences []string) {
	for _, text := range sentences {
		line := ""
		for word := range strings.FieldsSeq(plain.Line(text)) {
			if line != "" && len(indent)+utf8.RuneCountInString(line+word) > terminalWidth {
				t.Line(indent + strings.TrimSuffix(line, " "))
				line = "  "
			}
			line += word + " "
		}
		t.Line(indent + strings.TrimSuffix(line, " "))
	}
}
