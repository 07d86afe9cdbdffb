package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natefinch/atomic"

	"fptload/internal/input"
	"fptload/internal/plain"
)

const (
	// SummaryFile makes a folder a run folder.
	SummaryFile = "summary.json"
	// MaxSummaryBytes is the size limit of a summary that we read.
	MaxSummaryBytes = 64 << 20
	// summaryFailures is how many failures of each reason the summary repeats.
	summaryFailures = 5
	// maxNesting is how deep parts may lie within parts.
	maxNesting = 4
)

// CheckFolder makes dir, and refuses one that holds a run or cannot be written to.
// It is called before any traffic, so that no measurement is lost to a bad path.
func CheckFolder(dir string) error {
	if holdsRun(dir) {
		return fmt.Errorf("%s already holds a run, which is never overwritten; name a new folder", dir)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, ".probe")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func holdsRun(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, SummaryFile))
	return err == nil
}

// NewFolder makes a folder of that name, or of the first free name like it.
func NewFolder(name string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return "", err
	}
	for dir, n := name, 2; ; dir, n = fmt.Sprintf("%s-%d", name, n), n+1 {
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// Summary is the content of summary.json.
func (r *Run) Summary() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // thresholds hold < and >
	err := encoder.Encode(r.brief())
	return plain.JSON(out.Bytes()), err
}

func (r *Run) brief() *Run {
	brief, seen := *r, map[string]int{}
	brief.setRates()
	brief.Failures, brief.Parts = nil, nil
	for _, f := range r.Failures {
		if seen[f.Reason]++; seen[f.Reason] <= summaryFailures {
			brief.Failures = append(brief.Failures, f)
		}
	}
	for _, part := range r.Parts {
		brief.Parts = append(brief.Parts, part.brief())
	}
	if r.Capacity != nil && r.Capacity.AtPass != nil {
		brief.Capacity = new(*r.Capacity)
		brief.Capacity.AtPass = r.Capacity.AtPass.brief()
	}
	return &brief
}

// Save writes the run folder, each file whole or not at all, and the summary last. If another run
// has taken dir meanwhile it uses a new folder beside it. It returns the folder.
func (r *Run) Save(dir string) (saved string, err error) {
	if holdsRun(dir) {
		if dir, err = NewFolder(filepath.Clean(dir)); err != nil {
			return "", err
		}
	}
	summary, err := r.Summary()
	if err != nil {
		return "", err
	}
	var failures bytes.Buffer
	lines := json.NewEncoder(&failures)
	lines.SetEscapeHTML(false)
	files := map[string][]byte{}
	for _, run := range r.withParts() {
		maps.Copy(files, run.Files)
		for _, f := range run.Failures {
			err = errors.Join(err, lines.Encode(f))
		}
	}
	log, logErr := r.histogramLog()
	files["failures.jsonl"], files["histograms.hlog"] = failures.Bytes(), log
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err = errors.Join(err, WriteFile(filepath.Join(dir, name), files[name]))
	}
	return dir, errors.Join(err, logErr, WriteFile(filepath.Join(dir, SummaryFile), summary))
}

func (r *Run) withParts() []*Run {
	all := []*Run{r}
	for _, part := range r.Parts {
		all = append(all, part.withParts()...)
	}
	return all
}

// WriteFile writes a file whole or not at all, making its folder if need be.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := atomic.WriteFile(path, bytes.NewReader(data)); err != nil {
		return err
	}
	return os.Chmod(path, 0o644) // a temporary file starts private, and CI collects these as another user
}

// Load reads a run folder, or a summary file.
func Load(path string) (*Run, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if !holdsRun(path) {
			return nil, fmt.Errorf("%s: not a run folder: it has no %s", path, SummaryFile)
		}
		path = filepath.Join(path, SummaryFile)
	}
	text, err := input.ReadText(path, MaxSummaryBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads a summary, called name in errors.
func Parse(name, text string) (*Run, error) {
	r := NewRun("", "")
	r.ID, r.Started = "", time.Time{}
	if err := input.Versioned(name, text, "run summary", Format, r); err != nil {
		return nil, err
	}
	if err := r.validate(0); err != nil {
		return nil, fmt.Errorf("%s: not a whole run summary: %w", name, err)
	}
	return r, nil
}

func (r *Run) validate(depth int) error {
	step := r.Timeline.Step
	switch {
	case r.Command == "" || r.Started.IsZero():
		return errors.New(`it lacks "command" or "startedAt"`)
	case slices.Contains(slices.Collect(maps.Values(r.Metrics)), nil) || slices.Contains(r.Timeline.Points, nil) || slices.Contains(r.Parts, nil):
		return errors.New("a metric, a point or a part is null")
	case step < 0 || step > 1<<32 || step&(step-1) != 0 || step == 0 && len(r.Timeline.Points) > 0:
		return errors.New("the timeline's step is not a power of two")
	case len(r.Timeline.Points) > maxPoints || slices.ContainsFunc(r.Timeline.Points, func(p *Point) bool { return p.Unix < 0 || p.Unix > 1<<38 }):
		return fmt.Errorf("the timeline has over %d points, or one with no real time", maxPoints)
	case slices.ContainsFunc(r.sources(), func(s Source) bool { return !s.Shard.valid() }):
		return errors.New("a shard is not one of its count")
	case depth > maxNesting:
		return fmt.Errorf("its parts lie over %d deep", maxNesting)
	}
	r.setRates()
	within := r.Parts
	if r.Capacity != nil && r.Capacity.AtPass != nil {
		within = append(slices.Clone(within), r.Capacity.AtPass)
	}
	for _, part := range within {
		if err := part.validate(depth + 1); err != nil {
			return err
		}
	}
	return nil
}

func (s Shard) valid() bool {
	return s == Shard{} || s.Index >= 1 && s.Index <= s.Count && s.Count <= MaxShards
}
