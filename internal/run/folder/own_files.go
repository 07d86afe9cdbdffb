package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natefinch/atomic"

	"fptload/internal/base/input"
)

// This file decides which files we may write, and who may read them.

// ownNames are all that a run may put in its folder.
var ownNames = []string{
	SummaryFile, "report.html", "junit.xml", "turns.jsonl", "failures.jsonl", "histograms.hlog", "agent.log",
	"repro.js", "history.jsonl", "recordings", Experiments, ".reserve",
}

// IgnoreFile keeps a run's files out of git. They hold the users' words.
const IgnoreFile = ".gitignore"

const (
	privateFile   = 0o600
	privateFolder = 0o700
	publicFile    = 0o644
	publicFolder  = 0o755
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// holdsRun tells a run's summary.json from another tool's, such as the one that k6 scripts often write.
func holdsRun(dir string) bool {
	path := filepath.Join(dir, SummaryFile)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return true // it may be one
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 256))
	return summaryStart.Match(start)
}

// New makes a folder of that name, or of the first free name like it.
func New(name string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(name), publicFolder); err != nil {
		return "", err
	}
	for dir, n := name, 2; ; dir, n = fmt.Sprintf("%s-%d", name, n), n+1 {
		if err := os.Mkdir(dir, privateFolder); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// Claim takes dir for a new run. It refuses a folder in which the run would overwrite anything.
func Claim(dir string) error {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(dir)), publicFolder); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, privateFolder); err != nil {
		return err
	}
	taken := fmt.Errorf("%s already holds a run, which is never overwritten; name a new folder", dir)
	if holdsRun(dir) {
		return taken
	}
	for _, name := range ownNames {
		if exists(filepath.Join(dir, name)) {
			return fmt.Errorf("%s already holds %s, which is never overwritten; name a new folder", dir, name)
		}
	}

	// Of two runs that are given one folder, only one can create this file.
	summary, err := CreatePrivate(filepath.Join(dir, SummaryFile))
	if errors.Is(err, fs.ErrExist) {
		return taken
	}
	if err != nil {
		return err
	}
	return errors.Join(summary.Close(), ignoreInGit(dir))
}

// ignoreInGit names each of our files, since the folder may hold others. It only adds to a file that exists.
func ignoreInGit(dir string) error {
	path := filepath.Join(dir, IgnoreFile)
	names := ownNames
	if !exists(path) {
		names = append(slices.Clone(names), IgnoreFile)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, publicFile)
	if err != nil {
		return err
	}
	const heading = "# The files of an fptload run may hold users' words."
	_, err = fmt.Fprintf(file, "\n%s\n/%s\n", heading, strings.Join(names, "\n/"))
	return errors.Join(err, file.Close())
}

// CreatePrivate makes a new file that only its owner can read.
func CreatePrivate(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateFile)
}

// CheckOutput refuses a path that the user named for an output, if writing there would lose
// an input of this command or a part of a run.
func CheckOutput(path string) error {
	if input.WasRead(path) {
		return fmt.Errorf("%s is an input of this run, which is never overwritten; name another file", path)
	}
	full, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	linked, _ := filepath.EvalSymlinks(full) // it is empty for a new file
	for at := cmp.Or(linked, full); at != filepath.Dir(at); at = filepath.Dir(at) {
		if slices.Contains(ownNames, strings.ToLower(filepath.Base(at))) && holdsRun(filepath.Dir(at)) {
			return fmt.Errorf("%s belongs to a run, which is never overwritten; name another file", path)
		}
	}
	return nil
}

// WriteFile writes an output that the user named, whole or not at all. It makes its folder if need be.
func WriteFile(path string, data []byte) error {
	if err := CheckOutput(path); err != nil {
		return err
	}
	mode := os.FileMode(publicFile)
	if old, err := os.Stat(path); err == nil {
		mode = old.Mode().Perm()
	}
	return replace(path, data, publicFolder, func(temporary string) error { return os.Chmod(temporary, mode) })
}

// writePrivate is WriteFile for a file of a run folder. modified is its time, unless that is zero.
func writePrivate(path string, data []byte, modified time.Time) error {
	return replace(path, data, privateFolder, func(temporary string) error {
		return os.Chtimes(temporary, time.Now(), modified)
	})
}

// replace writes a hidden, private file, lets finish change it, and then renames it to path.
func replace(path string, data []byte, folderMode os.FileMode, finish func(temporary string) error) (err error) {
	if old, _ := os.Stat(path); old != nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s could not be written: %w", path, err)
		}
	}()

	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".saving-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close(), finish(file.Name())); err != nil {
		return err
	}
	return atomic.ReplaceFile(file.Name(), path)
}
