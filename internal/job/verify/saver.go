package verify

import (
	"bufio"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"fptload/internal/base/plain"
	"fptload/internal/console/history"
	"fptload/internal/record"
	"fptload/internal/run/folder"
	"fptload/internal/run/result"
)

// saver keeps a run while it goes on, so that it survives kill -9. It appends to history.jsonl and
// counts the turns that have ended. It judges nothing, so its work does not grow with the run.
type saver struct {
	dir, target string
	file        *os.File

	mu      sync.Mutex
	turns   record.TurnCounts
	counted map[string]bool
}

func newSaver(j *folder.Journal, target string) *saver {
	s := &saver{dir: j.Dir(), target: target, turns: result.New(command, target).Turns, counted: map[string]bool{}}
	j.FollowRun(s.soFar)
	return s
}

// add takes the operations that have ended since the last call. The first call has none.
// A write that fails is left at that: the whole history is saved again at the end.
func (s *saver) add(part history.History) {
	s.count(part.Ops)
	if s.file == nil {
		part.Setup.Target = s.target
		s.file, _ = folder.CreatePrivate(filepath.Join(s.dir, history.File))
		_, _ = s.file.Write(part.Encode())
		return
	}
	out := bufio.NewWriter(s.file)
	_ = history.WriteOps(out, part.Ops)
	_ = out.Flush()
}

func (s *saver) count(ops []history.Op) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, op := range ops {
		if op.Stored != nil && op.Stored.Ended() && !s.counted[op.Turn] {
			s.counted[op.Turn] = true
			history.CountTurn(&s.turns, op.Stored.Status, op.Stored.Code)
		}
	}
}

func (s *saver) soFar() *result.Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	run := result.New(command, s.target)
	run.Turns = s.turns
	run.Turns.Outcomes = maps.Clone(s.turns.Outcomes)
	run.Turns.Codes = maps.Clone(s.turns.Codes)
	run.Warn("to judge the requests that were saved, run: " + plain.Command("fptload", command, "--history", s.dir))
	return run
}

func (s *saver) close() { _ = s.file.Close() }
