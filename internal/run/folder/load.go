package folder

import (
	"fmt"
	"os"
	"path/filepath"

	"fptload/internal/base/input"
	"fptload/internal/run/result"
)

// Load reads a run folder, or a summary file.
func Load(path string) (*result.Run, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if !exists(filepath.Join(path, SummaryFile)) {
			return nil, fmt.Errorf("%s: not a run folder: it has no %s", path, SummaryFile)
		}
		path = filepath.Join(path, SummaryFile)
	}
	text, err := input.ReadText(path, MaxSummaryBytes)
	if err != nil {
		return nil, err
	}
	return result.Parse(path, text)
}

// MaxSummaryBytes is the size limit of a summary that we read.
const MaxSummaryBytes = 64 << 20
