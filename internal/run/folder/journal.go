// Package folder is a run on the disk. It keeps the folder up to date while the run goes on, so that what
// was measured survives a kill, a full disk or a lost terminal. results/README.md describes the folder.
package folder

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/base/secret"
	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/run/verdict"
	"fptload/internal/wire/contract"
)

const (
	saveEvery = 5 * time.Second
	// reserveFile holds room on the disk, and an open file, for the last save.
	reserveFile  = ".reserve"
	reserveBytes = 4 << 20
)

// Journal is one run folder. Give it to every engine as an observer, call Open before any traffic,
// and end with Close or Abandon. Until Open, it ignores what it hears.
type Journal struct {
	// Masker, if set before Open, hides secrets in all that is saved.
	Masker *secret.Masker

	dir      string
	wasEmpty bool // whether the folder held nothing before the run
	tags     record.Tags
	reserve  *os.File
	turns    turnLog
	stop     chan struct{}
	saving   sync.WaitGroup

	endedTurns atomic.Int64

	mu sync.Mutex
	// ended names the run, and has the sum of the engines that have closed, and the parts so far.
	ended   *result.Run
	running []*record.Collector
	source  func() *result.Run
}

// Dir is the folder.
func (j *Journal) Dir() string { return j.dir }

// Open claims dir for the run that empty names. It refuses a folder that holds a run, or that has no room for one.
func (j *Journal) Open(dir string, empty *result.Run) error {
	found, _ := os.ReadDir(dir)
	j.wasEmpty = len(found) == 0
	if err := Claim(dir); err != nil {
		return err
	}
	j.dir = dir
	j.Masker = cmp.Or(j.Masker, new(secret.Masker))
	j.turns.mask = j.Masker.Mask
	j.ended = empty
	j.tags = empty.Settings.Tags
	j.stop = make(chan struct{})
	if err := j.reserveRoom(); err != nil {
		j.Abandon()
		return err
	}
	if err := SaveSummary(dir, j.snapshot()); err != nil {
		j.Abandon()
		return err
	}
	j.saving.Go(j.saveRegularly)
	return nil
}

func (j *Journal) reserveRoom() (err error) {
	j.reserve, err = CreatePrivate(filepath.Join(j.dir, reserveFile))
	if err != nil {
		return err
	}
	// Random bytes take their full room on a file system that compresses, too.
	if _, err := io.CopyN(j.reserve, rand.NewChaCha8([32]byte{}), reserveBytes); err != nil {
		return fmt.Errorf("%s has no room for a run: %w", j.dir, err)
	}
	return j.turns.open(filepath.Join(j.dir, TurnsFile))
}

func (j *Journal) saveRegularly() {
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for {
		select {
		case <-j.stop:
			return
		case <-ticker.C:
			j.turns.flush()
			_ = SaveSummary(j.dir, j.snapshot()) // the one before stays, and the last save has the reserve
		}
	}
}

// snapshot is the run so far, marked as partial.
func (j *Journal) snapshot() *result.Run {
	j.mu.Lock()
	defer j.mu.Unlock()
	run := result.New(j.ended.Command, j.ended.Target)
	if j.source != nil {
		run = j.source()
	}
	run.ID = j.ended.ID
	run.Version = j.ended.Version
	run.Started = j.ended.Started
	run.Duration = contract.Took(time.Since(run.Started))
	run.Partial = true
	run.Parts = j.ended.Parts
	run.Settings = j.ended.Settings
	run.Add(&j.ended.Facts)
	for _, collector := range j.running {
		collector.Snapshot(&run.Facts)
	}
	// No goal is judged on a part of a plan, and least of all on the sum of steps and faults.
	run.Settings.Thresholds = nil
	run.Settings.Tags = j.tags
	run.Own = j.ended.Own
	verdict.Decide(run)
	return j.Masked(run)
}

// Follow includes what an engine measures in the saves from now on.
func (j *Journal) Follow(collector *record.Collector) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.running = append(j.running, collector)
}

// Release keeps what an engine has measured, and does not read from it again.
func (j *Journal) Release(collector *record.Collector) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.running = slices.DeleteFunc(j.running, func(other *record.Collector) bool { return other == collector })
	if j.ended != nil {
		collector.Snapshot(&j.ended.Facts)
	}
}

// FollowRun is Follow for a job that has no engine. soFar gives a new run each time.
func (j *Journal) FollowRun(soFar func() *result.Run) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.source = soFar
}

// Masked is a copy of a run with no secret in its texts.
func (j *Journal) Masked(run *result.Run) *result.Run { return plain.Rewrite(run, j.Masker.Mask) }

// AddPart saves the files of a finished part, and includes it in the saves with the check that stands for it.
func (j *Journal) AddPart(summary record.Check, part *result.Run) {
	copied := j.Masked(part)           // the job goes on using its own
	_ = SaveFiles(j.dir, copied.Files) // the last save tries again, and reports what fails

	j.mu.Lock()
	defer j.mu.Unlock()
	j.ended.Parts = append(j.ended.Parts, copied)
	j.ended.Own = append(j.ended.Own, summary)
}

// TurnStarted implements engine.Observer.
func (*Journal) TurnStarted() {}

// Dropped implements engine.Observer.
func (*Journal) Dropped(int64) {}

// TurnEnded implements engine.Observer.
func (j *Journal) TurnEnded(t *record.Turn) {
	j.endedTurns.Add(1)
	j.turns.add(t)
}

// Ended is how many turns have ended since Open.
func (j *Journal) Ended() int64 { return j.endedTurns.Load() }

// Close stops the regular saves and frees the reserve, so that the finished run can be saved.
// It warns in run of what turns.jsonl lacks.
func (j *Journal) Close(run *result.Run) {
	close(j.stop)
	j.saving.Wait()
	if warning := j.turns.close(); warning != "" {
		run.Warn(warning)
	}
	if j.reserve != nil {
		_ = j.reserve.Close() // its content is of no use
		_ = os.Remove(j.reserve.Name())
	}
}

// Abandon removes the journal's files, when the job has given no run at all.
func (j *Journal) Abandon() {
	j.Close(j.ended)
	_ = os.Remove(filepath.Join(j.dir, SummaryFile)) // what cannot be removed is marked as partial
	if j.turns.file != nil && j.turns.lines == 0 {
		_ = os.Remove(filepath.Join(j.dir, TurnsFile))
	}
	if left, _ := os.ReadDir(j.dir); len(left) == 1 && j.wasEmpty {
		_ = os.Remove(filepath.Join(j.dir, IgnoreFile))
		_ = os.Remove(j.dir)
	}
}
