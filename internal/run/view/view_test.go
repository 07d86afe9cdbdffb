package view

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/wire/contract"
)

// fixture is a real run of format 1, in which 13 of 120 turns were not good. It must never be edited.
const fixture = "testdata/format1"

func load(t testing.TB) *result.Run {
	t.Helper()
	r, err := folder.Load(fixture)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

const hostile = `</td></style></pre></svg><script src=//a.test/x></script><img src=x onerror="f()">` +
	` ]]> &lt; {{.}} ![i](http://a.test) | ` +
	"`c` *b* _i_ @all #1 www.a.test \x1b[2J\u202e\x00\xff\n# heading"

// runWithText is a run of a command, with text wherever an agent, a script or a user can put some.
func runWithText(t *testing.T, command, text string) *result.Run {
	r := load(t)
	r.Command = command
	r.Target = text
	r.Name = text
	r.Settings.Plan = text
	r.Settings.Options = map[string]string{text: text}
	r.Warnings = []string{text}
	r.Checks = append(r.Checks, record.Check{
		ID: text, Status: record.Fail, Detail: text, Rule: text, Fix: text, Command: text,
	})
	r.Failures = append(r.Failures, record.Failure{
		RunID: text, ThreadID: text, Reason: text, Cause: text, Command: text, Recording: text,
	})
	r.Timeline.Points[0].Bad = map[string]int64{text: 99}
	r.Marks = []record.Mark{{Label: text, From: r.Started, To: r.Started.Add(time.Second)}}
	r.Violations = []record.Violation{{Check: text, Detail: text, Events: []record.Event{{Who: text, What: text}}}}
	r.Metrics[strings.ReplaceAll(text, "{", "")] = r.Metrics[record.Wait]
	r.Examples[contract.MissingTerminal] = text
	r.Settings.Tags = record.Tags{text: text}
	r.Answers = record.Answers{1: {Key: 1, Excerpt: text, Tally: record.Tally{Turns: 99, Good: 99}}}
	r.ByPrompt = record.PromptGroups{1: {Key: 1, Excerpt: text}, 2: {Key: 2, Excerpt: text}}
	r.Capacity = &result.Capacity{
		Pass: 1, Fail: 2, Broke: text, AtLeast: text, Steps: []result.Step{{Rate: 1, Turns: 1, Detail: text}},
	}
	r.Diagnosis = &result.Diagnosis{
		Meaning: text, Evidence: []string{text, text}, Fixer: text, Fixes: []result.Fix{{Platform: text, Text: text}},
		Turns: []result.DiagnosedTurn{{RunID: text, About: text}}, Repro: text,
	}
	return r
}

// everyCommand has the commands with a layout, and one without.
var everyCommand = append(slices.Sorted(maps.Keys(layouts)), "later")

// markup returns a page's elements in order, and its text. It fails the test if the page could run or load anything.
func markup(t *testing.T, r *result.Run) (elements []string, text string) {
	t.Helper()
	files, err := Files(r)
	if err != nil {
		t.Fatal(err)
	}
	root, err := html.Parse(bytes.NewReader(files[HTMLFile]))
	if err != nil {
		t.Fatal(err)
	}
	inert := strings.Fields("html head meta title style body header section div span p b i small " +
		"h1 h2 h3 pre dl dt dd ul li " +
		"table tbody tr th td details summary figure figcaption svg path circle text")
	loads := regexp.MustCompile(`(?i)^(on.*|src.*|.*href|action|data|poster|background)$|url\(|@import`)
	var words strings.Builder
	for n := range root.Descendants() {
		switch {
		case n.Type == html.ElementNode:
			elements = append(elements, n.Data)
			active := slices.ContainsFunc(n.Attr, func(a html.Attribute) bool {
				return loads.MatchString(a.Key) || (a.Key == "style" && loads.MatchString(a.Val))
			})
			if active || !slices.Contains(inert, n.Data) {
				t.Errorf("the page has <%s %v>", n.Data, n.Attr)
			}
		case n.Parent.Data != "style":
			words.WriteString(n.Data + " ")
		case loads.MatchString(n.Data):
			t.Errorf("the style loads something: %s", loads.FindString(n.Data))
		}
	}
	return elements, words.String()
}

func TestHostileTextAddsNothingToThePage(t *testing.T) {
	inParts := func(text string) *result.Run {
		whole := result.New("chaos", text)
		whole.Cause = text
		for _, command := range everyCommand {
			whole.Parts = append(whole.Parts, runWithText(t, command, text))
		}
		return whole
	}
	harmless, _ := markup(t, inParts("A"))
	elements, text := markup(t, inParts(hostile))
	if !slices.Equal(elements, harmless) {
		t.Errorf("%d elements, and %d with harmless text", len(elements), len(harmless))
	}
	printable, _, _ := strings.Cut(hostile, "\x1b")
	if strings.Count(text, printable) < 20*len(everyCommand) || strings.ContainsAny(text, "\x1b\u202e\x00") {
		t.Errorf("the text is not shown as it is:\n%s", text)
	}
}

func TestThePageOfFormat1(t *testing.T) {
	r := load(t)
	elements, text := markup(t, r)
	rest := text
	first := r.Failures[0]
	for _, want := range []string{
		"FAIL", "No: the share of good turns was 89.16%, and the goal is at least 99%.",
		"The commonest failure was", "Not tested: ",
		"89.16%", "rate is 0.8917 (107 of 120)",
		"Open streams", "limit for first frame (L2): 10s",
		"× 6", first.RunID, first.ThreadID, "2026-12-25T20:06:52.084Z", "UPSTREAM_UNAVAILABLE", first.Command,
		"40 arrivals a second", "kept up",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("%q is missing, or out of order:\n%s", want, text)
		}
	}
	if charts := strings.Count(strings.Join(elements, " "), "svg"); charts != 8 {
		t.Errorf("%d charts", charts)
	}
}

func TestTheLatencyLineBreaksOnlyWhereNoTurnEnded(t *testing.T) {
	r := load(t)
	r.Timeline.Points = nil
	for second := range 200 {
		if second != 100 {
			r.Timeline.At(r.Started.Add(time.Duration(second) * time.Second)).TTFB = record.Sketch{1: 1}
		}
	}
	if breaks := strings.Count(fmt.Sprint(timeCharts(r)[2].Series[0].Ys), "NaN"); breaks != 1 {
		t.Errorf("%d breaks", breaks)
	}
}

func TestHostileTextStaysTextInMarkdown(t *testing.T) {
	var harmless, got string
	for _, command := range everyCommand {
		harmless += Markdown(runWithText(t, command, "A"))
		got += Markdown(runWithText(t, command, hostile))
	}
	escaped := regexp.MustCompile(`\\.|.&#8288;|&(amp|lt|gt);|\pL_\pL`)
	for sign := range strings.SplitSeq("\n|<>[]`*_@#&\x1b\u202e", "") {
		n := strings.Count(escaped.ReplaceAllString(got, ""), sign)
		want := strings.Count(escaped.ReplaceAllString(harmless, ""), sign)
		if n != want {
			t.Errorf("%q has a meaning %d times, and %d with harmless text", sign, n, want)
		}
	}
	hasLink := strings.Contains(got, "://") || strings.Contains(got, "www.")
	if hasLink || !strings.HasPrefix(got, "## FAIL: ") || !strings.Contains(got, "&lt;script src") {
		t.Error(got)
	}
}

func TestHostileTextReachesNoTerminal(t *testing.T) {
	for _, command := range everyCommand {
		r := runWithText(t, command, hostile)
		var out strings.Builder
		for _, r.Capacity = range []*result.Capacity{r.Capacity, nil} {
			report.NewTerminal(&out, false).Print(Run(r)...)
		}
		if strings.ContainsAny(out.String(), "\x1b\u202e\x00") || strings.Contains(out.String(), "\n# heading") {
			t.Errorf("%q", &out)
		}
	}
}

type junitNote struct {
	Message string `xml:"message,attr"`
}

// junit reads junit.xml as a CI server does: by its elements, which must agree with its totals.
func junit(t *testing.T, r *result.Run) (status record.Status, messages []string) {
	t.Helper()
	var file struct {
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Errors   int         `xml:"errors,attr"`
		Failed   []junitNote `xml:"testsuite>testcase>failure"`
		Unknown  []junitNote `xml:"testsuite>testcase>error"`
	}
	files, err := Files(r)
	data := files[JUnitFile]
	if err == nil {
		err = xml.Unmarshal(data, &file)
	}
	totalsAgree := file.Failures == len(file.Failed) &&
		file.Errors == len(file.Unknown) &&
		file.Tests == bytes.Count(data, []byte("<testcase "))
	if err != nil || !totalsAgree {
		t.Fatalf("%v\n%s", err, data)
	}
	for _, note := range file.Failed {
		messages = append(messages, note.Message)
	}
	switch {
	case file.Failures > 0:
		return record.Fail, messages
	case file.Errors > 0:
		return record.Unknown, nil
	}
	return record.Pass, nil
}

func TestHostileTextStaysTextInJUnit(t *testing.T) {
	escape := strings.NewReplacer("\x1b", `\x1b`, "\u202e", `\u202e`, "\x00", `\x00`, "\xff", `\xff`, "\n", `\n`)
	want := escape.Replace(hostile)
	if _, messages := junit(t, runWithText(t, "run", hostile)); !slices.Contains(messages, want) {
		t.Errorf("%q", messages)
	}
}

func TestJUnitSaysWhatTheExitStatusSays(t *testing.T) {
	all := []record.Status{record.Pass, record.Fail, record.Unknown, record.Skipped}
	for _, first := range all {
		for _, second := range all {
			flat := result.New("check", "")
			whole := result.New("chaos", "")
			checks := []record.Check{{ID: "a", Status: first}, {ID: "b", Status: second}}
			for _, c := range checks {
				part := result.New("chaos", "")
				part.Name = c.ID
				whole.Parts = append(whole.Parts, part)
				part.Own = []record.Check{c}
				verdict.Decide(part)
			}
			for _, r := range []*result.Run{flat, whole} {
				r.Own = checks
				verdict.Decide(r)
				if got, _ := junit(t, r); got != r.Result {
					t.Errorf("%s with %v and %v is %v, and junit.xml says %v", r.Command, first, second, r.Result, got)
				}
			}
		}
	}
}
