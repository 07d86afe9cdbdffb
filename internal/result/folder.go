package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"fptload/internal/base/plain"
)

const (
	// SummaryFile makes a folder a run folder.
	SummaryFile = "summary.json"
	// ExperimentsFolder, in a run folder, has a folder for each experiment.
	ExperimentsFolder = "experiments"
	// summaryFailures is how many failures of each reason the summary repeats.
	summaryFailures = 5
)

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
	return errors.Join(err, SaveFiles(dir, files), logErr)
}

// SaveFiles writes files into a run folder, by their paths in it.
func SaveFiles(dir string, files map[string][]byte) (err error) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		err = errors.Join(err, writePrivate(filepath.Join(dir, name), files[name], time.Time{}))
	}
	return err
}

// SaveSummary writes summary.json alone.
//
// A partial run keeps the time of its start as the file's time. A file watcher such as nodemon
// restarts an agent when the time of any .json file in its folder changes.
func (r *Run) SaveSummary(dir string) error {
	summary, err := r.Summary()
	if err != nil {
		return err
	}
	var modified time.Time
	if r.Partial {
		modified = r.Started
	}
	return writePrivate(filepath.Join(dir, SummaryFile), summary, modified)
}

func (r *Run) withParts() []*Run {
	all := []*Run{r}
	for _, part := range r.Parts {
		all = append(all, part.withParts()...)
	}
	return all
}
