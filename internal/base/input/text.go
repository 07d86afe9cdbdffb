// Package input reads the files that users give us, as their editors save them,
// and words what is wrong with one as "file:line: cause".
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadBytes returns a file of at most limit bytes.
func ReadBytes(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, named(path, err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, named(path, err)
	}
	if info.Size() > limit {
		return nil, tooLarge(path, limit)
	}
	noteUsed(info)
	return ReadAll(path, file, limit)
}

// ReadAll is ReadBytes for a stream, called name in errors.
func ReadAll(name string, r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, named(name, err)
	}
	if int64(len(data)) > limit {
		return nil, tooLarge(name, limit)
	}
	return data, nil
}

// ReadText returns the text of a file of at most limit bytes; see Text.
func ReadText(path string, limit int64) (string, error) {
	data, err := ReadBytes(path, limit)
	if err != nil {
		return "", err
	}
	return Text(path, data)
}

// Text decodes UTF-8, or UTF-16 with a byte order mark. It leaves line ends alone.
func Text(name string, data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", named(name, err)
	}
	text := string(decoded)
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			const advice = `save the file as UTF-8 (in Excel, "CSV UTF-8")`
			return "", fmt.Errorf("%s:%d: this is not Unicode text; %s", name, number, advice)
		}
	}
	return text, nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// LF turns every kind of line end into a line feed.
func LF(text string) string { return lineEnds.Replace(text) }

// named puts name before err, in place of the operation and the path that os puts there.
func named(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

func tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s: the file is over the limit of %s", name, humanize.IBytes(uint64(limit)))
}
