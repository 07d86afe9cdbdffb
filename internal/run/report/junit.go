package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"fptload/internal/base/plain"
	"fptload/internal/record"
	"fptload/internal/run/result"
)

type junitCounts struct {
	Tests    int64 `xml:"tests,attr"`
	Failures int64 `xml:"failures,attr"`
	Errors   int64 `xml:"errors,attr"`
	Skipped  int64 `xml:"skipped,attr"`
}

func (c *junitCounts) addCounts(more junitCounts) {
	c.Tests += more.Tests
	c.Failures += more.Failures
	c.Errors += more.Errors
	c.Skipped += more.Skipped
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
	Timestamp string      `xml:"timestamp,attr"`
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

// JUnit has a test case for each check, and a suite for each part. An unknown check is an
// error, so that no CI server shows green for a run that proved nothing.
func JUnit(r *result.Run) ([]byte, error) {
	r = r.Shared()
	all := junitSuites{Name: "fptload " + plain.Line(r.Command), Time: seconds(r)}
	all.add(r, cmp.Or(r.Name, r.Command))
	if r.Result != record.Pass && all.Failures+all.Errors == 0 {
		// No check shows why the run did not pass, so add one that does.
		whole := *r
		whole.Parts = nil
		whole.Checks = []record.Check{{ID: "result", Status: r.Result, Detail: headline(r)}}
		all.add(&whole, "result")
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	return slices.Concat([]byte(xml.Header), data, []byte("\n")), err
}

func seconds(r *result.Run) string { return fmt.Sprintf("%.3f", r.Duration.Duration().Seconds()) }

func (all *junitSuites) add(r *result.Run, name string) {
	checks := slices.DeleteFunc(slices.Clone(r.Checks), func(c record.Check) bool {
		// Leave out a check that only repeats the result of a part, which has a suite of its own.
		part := r.Part(c.ID)
		return part != nil && (part.Result == c.Status || c.Status == record.Skipped)
	})
	suite := junitSuite{
		Name:      plain.Line(name),
		Time:      seconds(r),
		Timestamp: r.Started.UTC().Format("2006-01-02T15:04:05"),
		Out:       plain.Text(strings.Join(r.Warnings, "\n")),
		junitCounts: junitCounts{
			Tests:    int64(len(checks)),
			Failures: countStatus(checks, record.Fail),
			Errors:   countStatus(checks, record.Unknown),
			Skipped:  countStatus(checks, record.Skipped),
		},
	}
	for _, c := range checks {
		suite.Cases = append(suite.Cases, newCase(c, "fptload."+suite.Name))
	}
	if len(checks) > 0 {
		all.Suites = append(all.Suites, suite)
		all.addCounts(suite.junitCounts)
	}
	for _, part := range r.Parts {
		all.add(part, cmp.Or(part.Name, part.Command))
	}
}

func newCase(c record.Check, class string) junitCase {
	// Readers expect a time on each case. A check has none of its own; the suite has the run's.
	test := junitCase{Name: plain.Line(c.ID), Class: class, Time: "0.000"}
	note := &junitNote{Message: plain.Line(c.Detail), Text: plain.Text(advice(c))}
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
