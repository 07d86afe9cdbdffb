package folder

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"fptload/internal/run/result"
)

const (
	// SummaryFile makes a folder a run folder.
	SummaryFile = "summary.json"
	// Experiments, in a run folder, has a folder for each experiment.
	Experiments = "experiments"
)

// Save writes the run into its folder, each file whole or not at all.
// The summary comes first, since it matters most if the disk is nearly full.
func Save(dir string, r *result.Run) error {
	err := SaveSummary(dir, r)
	var failures bytes.Buffer
	lines := json.NewEncoder(&failures)
	lines.SetEscapeHTML(false)
	files := map[string][]byte{}
	for _, run := range withParts(r) {
		maps.Copy(files, run.Files)
		for _, f := range run.Failures {
			err = errors.Join(err, lines.Encode(f))
		}
	}
	log, logErr := histogramLog(r)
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
func SaveSummary(dir string, r *result.Run) error {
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

func withParts(r *result.Run) []*result.Run {
	all := []*result.Run{r}
	for _, part := range r.Parts {
		all = append(all, withParts(part)...)
	}
	return all
}
