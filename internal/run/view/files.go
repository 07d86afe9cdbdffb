package view

import (
	"cmp"
	"errors"
	"slices"

	"fptload/internal/record"
	"fptload/internal/run/report"
	"fptload/internal/run/result"
)

// This file draws what people share. It starts from result.Run.Shared, which holds no customer's words.

// The files that are drawn for a run folder, and for a trend.
const (
	HTMLFile  = "report.html"
	JUnitFile = "junit.xml"
	TrendFile = "trend.html"
)

// Markdown is a run for a comment on a pull request.
func Markdown(r *result.Run) string { return report.Markdown(Run(r.Shared())...) }

// Files returns a run's report files, by name. If one fails, it returns the other and the error.
func Files(r *result.Run) (map[string][]byte, error) {
	r = r.Shared()
	files := map[string][]byte{}
	page, pageErr := report.HTML(Run(r)...)
	if pageErr == nil {
		files[HTMLFile] = page
	}
	junit, junitErr := report.JUnit("fptload "+r.Command, r.Duration.Duration(), junitBlocks(r)...)
	if junitErr == nil {
		files[JUnitFile] = junit
	}
	return files, errors.Join(pageErr, junitErr)
}

// junitBlocks have a suite for the run, and one for each part.
func junitBlocks(r *result.Run) (blocks []report.Block) {
	explained := r.Result == record.Pass
	for _, suite := range suitesOf(r) {
		blocks = append(blocks, suite)
		explained = explained || countStatus(suite.List, record.Fail)+countStatus(suite.List, record.Unknown) > 0
	}
	if explained {
		return blocks
	}
	// No check shows why the run did not pass, so add one that does.
	why := record.Check{ID: "result", Status: r.Result, Detail: layoutOf(r).answer(r)}
	return append(blocks, suite(r, "result", []record.Check{why}))
}

func suitesOf(r *result.Run) (all []report.Checks) {
	own := slices.DeleteFunc(slices.Clone(r.Checks), func(c record.Check) bool {
		// Leave out a check that only repeats the result of a part, which has a suite of its own.
		part := r.Part(c.ID)
		return part != nil && (part.Result == c.Status || c.Status == record.Skipped)
	})
	if len(own) > 0 {
		all = append(all, suite(r, cmp.Or(r.Name, r.Command), own))
	}
	for _, part := range r.Parts {
		all = append(all, suitesOf(part)...)
	}
	return all
}

func suite(r *result.Run, name string, list []record.Check) report.Checks {
	return report.Checks{Name: name, Started: r.Started, Took: r.Duration.Duration(), List: list, Warnings: r.Warnings}
}
