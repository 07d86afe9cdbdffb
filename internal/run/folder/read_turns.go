package folder

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"fptload/internal/base/input"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// The limits of ReadTurns lie above what turnLog writes, unless nearly every failed turn has a huge input.
const (
	maxReadBytes     = 256 << 20
	maxReadLines     = 200_000
	maxReadLineBytes = 8 << 20
	longestTurn      = contract.Span(24 * time.Hour)
)

// ReadTurns reads the turns.jsonl of a run folder, or that file itself. An error names the file and the line.
func ReadTurns(path string) (record.Turns, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		dir := path
		path = filepath.Join(dir, TurnsFile)
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("%s has no %s; give the folder of a run that sent turns", dir, TurnsFile)
		}
	}
	text, err := input.ReadText(path, maxReadBytes)
	if err != nil {
		return nil, err
	}
	var turns record.Turns
	number := 0
	for line := range strings.Lines(input.LF(text)) {
		number++
		if number > maxReadLines {
			return nil, fmt.Errorf("%s is over the limit of %d lines", path, maxReadLines)
		}
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")) // files that were joined keep their marks
		if line == "" {
			continue
		}
		turn, err := parseTurn(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: not a turn of a run: %w", path, number, err)
		}
		turns = append(turns, turn)
	}
	if len(turns) == 0 {
		return nil, fmt.Errorf("%s holds no turn", path)
	}
	return turns, nil
}

func parseTurn(line string) (*record.Turn, error) {
	turn := new(record.Turn)
	if len(line) > maxReadLineBytes {
		return turn, errors.New("the line is over the limit of 8 MiB")
	}
	if err := json.Unmarshal([]byte(line), turn); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("unexpected %s at %q", mismatch.Value, "."+mismatch.Field)
		}
		return turn, fmt.Errorf("%w; each line must be one JSON object, as fptload wrote it", err)
	}
	switch {
	case turn.Verdict == nil || turn.ThreadID == "" || turn.Time.IsZero():
		return turn, errors.New(`it lacks "threadId" or "startedAt"`)
	case max(turn.Timings.Total, turn.Timings.TTFB) > longestTurn:
		return turn, errors.New("it lasts over a day")
	}
	return turn, nil
}
