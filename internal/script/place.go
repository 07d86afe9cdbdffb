package script

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/file"

	"fptload/internal/base/input/js"
	"fptload/internal/base/plain"
)

// This file finds the user's own file and line for whatever went wrong.

const programName = "bundle"

// source is one of the user's files. Our own modules have no name.
type source struct {
	name  string
	lines []string
}

func (s *Script) newSource(name, text string) source {
	if strings.HasPrefix(name, nativeSpace+":") {
		return source{}
	}
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	return source{filepath.Join(s.dir, name), strings.Split(text, "\n")}
}

// place is a line of a source; line 0 is the file as a whole.
type place struct {
	file string
	line int
	text string
}

func (p place) String() string {
	if p.line == 0 {
		return p.file
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

// scriptError is an error in the user's script.
type scriptError struct {
	at      place
	message string
}

func (p place) newError(message string) *scriptError { return &scriptError{p, message} }

// wholeFile is the place of an error that has no line.
func (s *Script) wholeFile() place { return place{file: s.Name} }

// brief is for a summary. It leaves out the source line, which may hold a secret.
func (f *scriptError) brief() string {
	return fmt.Sprintf("%v: %s", f.at, plain.Excerpt(f.message, 400))
}

func (f *scriptError) Error() string {
	if text := strings.TrimSpace(f.at.text); text != "" {
		return fmt.Sprintf("%s\n%5d | %s", f.brief(), f.at.line, plain.Excerpt(text, 160))
	}
	return f.brief()
}

// placeOf finds a position of goja's, whose file name is an index into sources.
func (s *Script) placeOf(position file.Position) (place, bool) {
	i, err := strconv.Atoi(position.Filename)
	if err != nil || i < 0 || i >= len(s.sources) {
		return place{}, false
	}
	src := s.sources[i]
	if position.Line < 1 || position.Line > len(src.lines) {
		return place{}, false
	}
	return place{src.name, position.Line, src.lines[position.Line-1]}, true
}

// innermost is the latest frame of a stack that is in the user's code.
func (s *Script) innermost(stack []goja.StackFrame) place {
	for _, frame := range stack {
		if at, found := s.placeOf(frame.Position()); found {
			return at
		}
	}
	return place{file: s.Name}
}

var (
	commentLine  = regexp.MustCompile(`^\s*(//|/?\*)`)
	optionsStart = regexp.MustCompile(`\boptions\b\s*[:=]`)
)

// findOption finds the line where a path into the options, such as options.scenarios.a, is written.
// Options come from running code and carry no position, so this searches the text.
func (s *Script) findOption(path []string) place {
	best := s.wholeFile()
	bestScore := 0
	for _, src := range slices.Backward(s.sources) { // the main file is last, and wins a tie
		index, score := src.findPath(path)
		if score > bestScore {
			best = place{src.name, index + 1, src.lines[index]}
			bestScore = score
		}
	}
	return best
}

// findPath looks for each name of path in turn, from the line of the name before. It returns the
// index of the last line found, and a score in which deeper names count more.
func (src source) findPath(path []string) (index, score int) {
	for depth, name := range path {
		if _, err := strconv.Atoi(name); err == nil {
			continue // an array's index is not written in the code
		}
		key := optionsStart
		if depth > 0 {
			quoted := regexp.QuoteMeta(strings.ToValidUTF8(name, ""))
			key = regexp.MustCompile(`(^|[^\w$])` + quoted + `['"]?\s*([:,}=(]|$)`)
		}
		matches := func(line string) bool { return key.MatchString(line) && !commentLine.MatchString(line) }
		if below := slices.IndexFunc(src.lines[index:], matches); below >= 0 {
			index += below
		} else if anywhere := slices.IndexFunc(src.lines, matches); anywhere >= 0 {
			index = anywhere
		} else {
			continue
		}
		score += 1 << depth
	}
	return index, score
}

// explain turns an error from the runtime into one that names the user's file and line.
func (u *user) explain(err error) *scriptError {
	s := u.script
	if overflow, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		message := fmt.Sprintf("calls nest over %d deep; is this an endless recursion?", maxCalls)
		return s.innermost(overflow.Stack()).newError(message)
	}
	thrown, ok := errors.AsType[*goja.Exception](err)
	if !ok {
		return s.wholeFile().newError(err.Error())
	}
	at := s.innermost(thrown.Stack())
	message := "an exception that cannot be printed"
	// Printing a value runs the script's own toString, which may throw too.
	_ = js.Try(u.rt, func() {
		message = u.show(thrown.Value())
		if path := js.Path(thrown.Value()); len(path) > 0 {
			message = strings.TrimPrefix(message, "TypeError: ")
			if path[0] == "options" {
				at = s.findOption(path)
			}
		}
	})
	at.text = u.masker.Mask(at.text)
	return at.newError(u.masker.Mask(message))
}

func noFunction(file, name string) error {
	if name == "default" {
		return fmt.Errorf("%s: the script has no default function; add `export default function () { … }`", file)
	}
	return fmt.Errorf("%s: the script exports no function %q", file, name)
}
