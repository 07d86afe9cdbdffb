package folder

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"fptload/internal/base/input"
	"fptload/internal/run/result"
)

// MaxLogBytes is the size limit of a log that we search for summaries.
const MaxLogBytes = 512 << 20

var summaryStart = regexp.MustCompile(`\{\s*"format"\s*:\s*\d+\s*,\s*"result"`)

// ReadLog calls each for every summary in a log, with its place as "name:line". It passes over
// other lines, and over whatever stands before a summary on its own, such as a pod's name.
func ReadLog(name, text string, each func(place string, r *result.Run) error) error {
	found := summaryStart.FindStringIndex(text)
	if found == nil && !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return fmt.Errorf("%s: holds no run summary; a shard prints one with --json, when it ends", name)
	}
	if found == nil { // one summary with its keys in another order, or a file whose fault Parse can name
		r, err := result.Parse(name, text)
		if err != nil {
			return err
		}
		return each(name, r)
	}
	for line := 1; found != nil; found = summaryStart.FindStringIndex(text) {
		line += strings.Count(text[:found[0]], "\n")
		text = text[found[0]:]
		place := fmt.Sprintf("%s:%d", name, line)
		var summary json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(text[:min(len(text), MaxSummaryBytes)]))
		if err := decoder.Decode(&summary); err != nil {
			return fmt.Errorf("%s: not a whole run summary: %w", place, err)
		}
		r, err := result.Parse(place, string(summary))
		if err == nil {
			err = each(place, r)
		}
		if err != nil {
			return err
		}
		line += strings.Count(text[:len(summary)], "\n")
		text = text[len(summary):]
	}
	return nil
}

// ReadRuns calls each for the run in a folder, or for the runs in a log. The name "-" stands for stdin.
func ReadRuns(name string, stdin io.Reader, each func(place string, r *result.Run) error) error {
	var data []byte
	info, err := os.Stat(name)
	switch {
	case name == "-":
		name = "stdin"
		data, err = input.ReadAll(name, stdin, MaxLogBytes)
	case err == nil && info.IsDir():
		run, err := Load(name)
		if err != nil {
			return err
		}
		return each(name, run)
	default:
		data, err = input.ReadBytes(name, MaxLogBytes)
	}
	if err != nil {
		return err
	}
	text, err := input.Text(name, data)
	if err != nil {
		return err
	}
	return ReadLog(name, text, each)
}
