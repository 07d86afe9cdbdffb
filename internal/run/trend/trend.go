// Package trend follows many runs over time: each key figure, and each check. It finds the slow
// creep that a comparison of two runs never shows, because each night is within the tolerance of the last.
// It also finds a jump that has lasted, which such a comparison shows only once.
package trend

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
)

// MostRuns is the most runs in one trend.
const MostRuns = 400

// Trend is a series of runs, the oldest first.
type Trend struct {
	// Result is Fail if a figure creeps or jumped, and Unknown if no figure has enough runs to tell.
	Result   record.Status `json:"result"`
	Runs     []*Run        `json:"runs"`
	Figures  []*Figure     `json:"figures"`
	Checks   []*History    `json:"checks"`
	Warnings []string      `json:"warnings,omitempty"`
}

// Run is the little that a trend keeps of a run. A whole night takes hundreds of megabytes once read.
type Run struct {
	Path    string        `json:"path"`
	ID      string        `json:"id"`
	Command string        `json:"command"`
	Target  string        `json:"target"`
	Started time.Time     `json:"startedAt"`
	Result  record.Status `json:"result"`
	Tags    record.Tags   `json:"tags,omitempty"`

	checks   []record.Check
	readings []reading
}

// History is one check over the runs. A status is nil where a run had no such check.
type History struct {
	ID       string           `json:"id"`
	Statuses []*record.Status `json:"statuses"`
}

// Count is how many runs gave the check that status.
func (h *History) Count(status record.Status) (n int) {
	for _, s := range h.Statuses {
		if s != nil && *s == status {
			n++
		}
	}
	return n
}

// Load reads run folders or summaries, in any order.
func Load(paths []string) (*Trend, error) {
	if len(paths) > MostRuns {
		return nil, fmt.Errorf("a trend has up to %d runs; give the latest ones", MostRuns)
	}
	var runs []*Run
	for _, path := range paths {
		run, err := folder.Load(path)
		if err != nil {
			return nil, err
		}
		runs = append(runs, Reduce(path, run))
	}
	return Of(runs)
}

// Reduce keeps what a trend needs of a run.
func Reduce(path string, r *result.Run) *Run {
	return &Run{
		Path: path, ID: r.ID, Command: r.Command, Target: r.Target, Started: r.Started,
		Result: r.Result, Tags: r.Settings.Tags, checks: r.Checks, readings: readingsOf(r, ""),
	}
}

// Of orders the runs by time, and looks for a creep in each figure.
func Of(runs []*Run) (*Trend, error) {
	if len(runs) < 2 {
		return nil, errors.New("a trend needs two runs or more")
	}
	t := &Trend{Runs: slices.Clone(runs)}
	slices.SortStableFunc(t.Runs, func(a, b *Run) int { return a.Started.Compare(b.Started) })
	for i, run := range t.Runs {
		same := func(other *Run) bool { return other.ID == run.ID && other.Started.Equal(run.Started) }
		if earlier := slices.IndexFunc(t.Runs[:i], same); earlier >= 0 {
			return nil, fmt.Errorf("%s and %s are the same run; give each once", t.Runs[earlier].Path, run.Path)
		}
	}
	t.collectChecks()
	t.collectFigures()
	for _, f := range t.Figures {
		if f.Status == record.Fail || f.Status == record.Pass && t.Result == record.Unknown {
			t.Result = f.Status
		}
	}
	return t, nil
}

// collectChecks puts the checks that failed most first.
func (t *Trend) collectChecks() {
	byID := map[string]*History{}
	for i, run := range t.Runs {
		for _, check := range run.checks {
			h := byID[check.ID]
			if h == nil {
				h = &History{ID: check.ID, Statuses: make([]*record.Status, len(t.Runs))}
				byID[check.ID] = h
				t.Checks = append(t.Checks, h)
			}
			h.Statuses[i] = new(check.Status)
		}
	}
	slices.SortStableFunc(t.Checks, func(a, b *History) int {
		return cmp.Or(b.Count(record.Fail)-a.Count(record.Fail), b.Count(record.Unknown)-a.Count(record.Unknown))
	})
}

// collectFigures judges each figure on the runs that had the same plan as the latest one with that figure.
func (t *Trend) collectFigures() {
	unlike := map[int]bool{}
	byName := map[string]*Figure{}
	for i, run := range slices.Backward(t.Runs) {
		for _, r := range run.readings {
			f := byName[r.name]
			if f == nil {
				f = &Figure{Name: r.name, Unit: r.kind.unit, kind: r.kind, plan: r.plan}
				f.Values = make([]*float64, len(t.Runs))
				byName[r.name] = f
				t.Figures = append(t.Figures, f)
			}
			if r.plan == f.plan {
				f.Values[i] = new(r.value)
			} else {
				unlike[i] = true
			}
		}
	}
	for _, f := range t.Figures {
		f.judge()
	}
	if len(unlike) > 0 {
		const format = "%d of the runs had another plan than the latest, so their figures are left out"
		t.Warnings = append(t.Warnings, fmt.Sprintf(format, len(unlike)))
	}
}
