package report

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/record"
)

type junitCounts struct {
	Tests    int64 `xml:"tests,attr"`
	Failures int64 `xml:"failures,attr"`
	Errors   int64 `xml:"errors,attr"`
	Skipped  int64 `xml:"skipped,attr"`
}

func (c *junitCounts) count(status record.Status) {
	c.Tests++
	switch status {
	case record.Fail:
		c.Failures++
	case record.Unknown:
		c.Errors++
	case record.Skipped:
		c.Skipped++
	}
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Time   string       `xml:"time,attr"`
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Time      string      `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr,omitempty"`
	Cases     []junitCase `xml:"testcase"`
	Out       string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Time    string     `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
	Out     string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit has a suite for each block of checks, and a test case for each check. An unknown check is an
// error, so that no CI server shows green for a run that proved nothing.
// Any other blocks become the output of one last suite, which has no cases.
func JUnit(name string, took time.Duration, blocks ...Block) ([]byte, error) {
	all := junitSuites{Name: plain.Line(name), Time: seconds(took)}
	var rest strings.Builder
	NewTerminal(&rest, false).Print(all.take(visible(blocks, InJUnit))...)
	if rest.Len() > 0 {
		all.Suites = append(all.Suites, junitSuite{Name: all.Name, Time: seconds(0), Out: rest.String()})
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	return slices.Concat([]byte(xml.Header), data, []byte("\n")), err
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }

// take makes suites of the checks among blocks, and returns the other blocks.
func (all *junitSuites) take(blocks []Block) (rest []Block) {
	for _, block := range blocks {
		switch b := block.(type) {
		case Checks:
			all.addSuite(b)
		case Section:
			b.Blocks = all.take(b.Blocks)
			rest = append(rest, b)
		default:
			rest = append(rest, b)
		}
	}
	return rest
}

func (all *junitSuites) addSuite(b Checks) {
	suite := junitSuite{
		Name:      plain.Line(b.Name),
		Time:      seconds(b.Took),
		Timestamp: b.Started.UTC().Format("2006-01-02T15:04:05"),
		Out:       plain.Text(strings.Join(b.Warnings, "\n")),
	}
	for _, c := range b.List {
		suite.Cases = append(suite.Cases, newCase(c, "fptload."+suite.Name))
		suite.count(c.Status)
		all.count(c.Status)
	}
	all.Suites = append(all.Suites, suite)
}

func newCase(c record.Check, class string) junitCase {
	// Readers expect a time on each case. A check has none of its own; the suite has the run's.
	test := junitCase{Name: plain.Line(c.ID), Class: class, Time: "0.000"}
	advice := nextSteps(c)
	if c.Detail != "" {
		advice = slices.Insert(advice, 0, c.Detail)
	}
	note := &junitNote{Message: plain.Line(c.Detail), Text: plain.Text(strings.Join(advice, "\n"))}
	switch c.Status {
	case record.Pass:
		test.Out = note.Message
	case record.Fail:
		test.Failure = note
	case record.Skipped:
		test.Skipped = note
	default:
		test.Error = note
	}
	return test
}
