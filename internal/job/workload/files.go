package workload

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"fptload/internal/base/secret"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/script"
	"fptload/internal/traffic/engine"
)

// This file writes the outputs that k6 users know: --out json=FILE and --summary-export.

// openFiles finds out, before any traffic, whether the files can be written.
// Its result is nil if no samples are wanted.
func (j *runJob) openFiles(ctx context.Context) (_ *sampleFile, err error) {
	j.export, err = openOutput(ctx, j.SummaryFile)
	if err != nil {
		return nil, fmt.Errorf("--summary-export: %w", err)
	}
	file, err := openOutput(ctx, j.SamplesFile)
	if err != nil {
		return nil, fmt.Errorf("--out json: %w", err)
	}
	if file == nil {
		return nil, nil
	}
	return &sampleFile{file: file, masker: j.Engine.Client.Config().Masker}, nil
}

func (j *runJob) exportSummary(run *result.Run) error {
	if j.SummaryFile == "" {
		return nil
	}
	data, err := script.Export(&run.Facts, verdict.Of(run), j.session.script)
	if err != nil {
		return err
	}
	masked := j.Engine.Client.Config().Masker.MaskDocument(string(data))
	_, err = fmt.Fprintln(j.export, masked)
	return errors.Join(err, j.export.Close())
}

// sampleFile has a line of JSON for each sample, and one for each metric before its first sample.
// A nil sampleFile writes nothing.
type sampleFile struct {
	file    *output
	masker  *secret.Masker
	metrics map[string]metricData // those that have no line yet
	// queue keeps a slow disk from holding up the users, as long as it has room.
	queue chan line[pointData]
	done  chan error
	// detach stops the engine from sending samples.
	detach func()
}

const queuedSamples = 1 << 14

type line[T metricData | pointData] struct {
	Type   string `json:"type"`
	Metric string `json:"metric"`
	Data   T      `json:"data"`
}

type metricData struct {
	Name       string      `json:"name"`
	Type       record.Kind `json:"type"`
	Contains   string      `json:"contains"`
	Thresholds []string    `json:"thresholds"`
}

type pointData struct {
	Time  time.Time   `json:"time"`
	Value float64     `json:"value"`
	Tags  record.Tags `json:"tags"`
}

// follow starts to write the samples of an engine that has had none yet.
func (f *sampleFile) follow(e *engine.Engine) {
	if f == nil {
		return
	}
	f.metrics = map[string]metricData{}
	e.With(func(r *record.Facts) {
		for name, m := range r.Metrics {
			data := metricData{name, m.Kind, script.Contains(name, m), []string{}}
			for _, t := range r.Settings.Thresholds {
				if t.Series() == name {
					data.Thresholds = append(data.Thresholds, t.Goal())
				}
			}
			f.metrics[name] = data
		}
	})
	f.queue = make(chan line[pointData], queuedSamples)
	f.done = make(chan error, 1)
	e.OnSample = func(metric string, value float64, tags record.Tags) {
		f.queue <- line[pointData]{"Point", metric, pointData{time.Now(), value, tags}}
	}
	f.detach = func() { e.With(func(*record.Facts) { e.OnSample = nil }) }
	go func() { f.done <- f.writeAll() }()
}

// writeAll empties the queue until it is closed, even after an error, so that no user waits on it.
func (f *sampleFile) writeAll() (err error) {
	buffered := bufio.NewWriterSize(f.file, 64<<10)
	var to io.Writer = buffered
	var packed *gzip.Writer
	if strings.HasSuffix(f.file.Name(), ".gz") {
		packed = gzip.NewWriter(buffered)
		to = packed
	}
	lines := json.NewEncoder(to)
	lines.SetEscapeHTML(false)
	for point := range f.queue {
		if data, isFirst := f.metrics[point.Metric]; isFirst {
			delete(f.metrics, point.Metric)
			err = cmp.Or(err, lines.Encode(line[metricData]{"Metric", point.Metric, data}))
		}
		point.Data.Tags = f.masked(point.Data.Tags)
		err = cmp.Or(err, lines.Encode(point))
	}
	if packed != nil {
		err = cmp.Or(err, packed.Close())
	}
	return cmp.Or(err, buffered.Flush())
}

// masked is a copy of tags with no secret. It leaves out the query of a request's URL, which may hold one.
func (f *sampleFile) masked(tags record.Tags) record.Tags {
	all := make(record.Tags, len(tags))
	for name, value := range tags {
		if name == record.URLTag || name == record.NameTag {
			value = secret.WithoutCredentials(value)
		}
		all[name] = f.masker.Mask(value)
	}
	return all
}

func (f *sampleFile) close() error {
	if f == nil {
		return nil
	}
	f.detach()
	close(f.queue)
	return errors.Join(<-f.done, f.file.Close())
}
