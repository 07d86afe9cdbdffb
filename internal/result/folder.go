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

	"github.com/natefinch/atomic"

	"fptload/internal/plain"
)

const (
	// SummaryFile makes a folder a run folder.
	SummaryFile = "summary.json"
	// ExperimentsFolder, in a run folder, has a folder for each experiment.
	ExperimentsFolder = "experiments"
	// summaryFailures is how many failures of each reason the summary repeats.
	summaryFailures = 5
)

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
	brief.Failures = nil
	brief.Parts = nil
	for _, f := range r.Failures {
		seen[f.Reason]++
		if seen[f.Reason] <= summaryFailures {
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

// Save writes the run into its folder, each file whole or not at all.
// The summary comes first, since it matters most if the disk is nearly full.
func (r *Run) Save(dir string) error {
	err := r.SaveSummary(dir)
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
	files["failures.jsonl"] = failures.Bytes()
	files["histograms.hlog"] = log
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err = errors.Join(err, WriteFile(filepath.Join(dir, name), files[name]))
	}
	return errors.Join(err, logErr)
}

// SaveSummary writes summary.json alone.
func (r *Run) SaveSummary(dir string) error {
	summary, err := r.Summary()
	if err != nil {
		return err
	}
	return WriteFile(filepath.Join(dir, SummaryFile), summary)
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
	old, _ := os.Stat(path)
	if old != nil && !old.Mode().IsRegular() { // a rename would replace it
		return fmt.Errorf("%s is not a regular file", path)
	}
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = atomic.WriteFile(path, bytes.NewReader(data))
	}
	if err == nil && old == nil {
		err = os.Chmod(path, 0o644) // a temporary file starts private, and CI collects these as another user
	}
	if err != nil {
		return fmt.Errorf("%s could not be written: %w", path, err)
	}
	return nil
}
