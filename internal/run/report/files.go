package report

import (
	"errors"

	"fptload/internal/run/result"
)

// The files that are drawn for a run folder.
const (
	HTMLFile  = "report.html"
	JUnitFile = "junit.xml"
)

// Files returns a run's report files, by name. If one fails, it returns the others and the error.
func Files(r *result.Run) (files map[string][]byte, err error) {
	files = map[string][]byte{}
	for name, draw := range map[string]func(*result.Run) ([]byte, error){HTMLFile: HTML, JUnitFile: JUnit} {
		if data, drawErr := draw(r); drawErr != nil {
			err = errors.Join(err, drawErr)
		} else {
			files[name] = data
		}
	}
	return files, err
}
