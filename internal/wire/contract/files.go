package contract

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"regexp"
	"strings"
)

// files remembers how each file's URL was first sent, to find a file that is sent in two ways (S9).
type files struct {
	channels map[uint64]channel
	image    imageScanner
}

type channel string

const (
	inArtifacts channel = "in artifacts"
	inCustom    channel = `in a CUSTOM "file" frame`
	inMarkdown  channel = "as a Markdown image"
)

// maxFiles bounds memory: a stream of nothing but tiny images could name a million.
const maxFiles = 10_000

// browserURL matches a link that opens on another machine: one with a web host, or the data itself.
var browserURL = regexp.MustCompile(`(?i)^\s*((https?:)?//[^/\s]|data:)`)

func (j *Judge) recordFile(url string, by channel) {
	if url == "" {
		return
	}
	if by != inMarkdown && !browserURL.MatchString(url) {
		j.noteFrame(FileURL, constantProblem("sends a file whose URL does not open in the user's browser"))
	}
	key := maphash.String(hashSeed, url)
	first, seen := j.files.channels[key]
	switch {
	case seen && first != by:
		j.noteFrame(DuplicateFile, func() problem {
			return problem{seen: fmt.Sprintf("sends a file %s that already went out %s, so it shows twice", by, first)}
		})
	case j.files.channels == nil:
		j.files.channels = map[uint64]channel{key: by}
	case len(j.files.channels) < maxFiles:
		j.files.channels[key] = by
	}
}

func (j *Judge) custom(f *fields) {
	if string(unquote(&j.scratch, f[keyName])) == "file" {
		j.transcript.shown = true
		j.recordFile(text(object(f[keyValue])["url"]), inCustom)
	}
}

func (j *Judge) stateSnapshot(f *fields) { j.setState(nil, f[keySnapshot]) }

func (j *Judge) stateDelta(f *fields) {
	for _, raw := range array(f[keyDelta]) {
		op := object(raw)
		if !aString.fits(op["path"]) {
			continue
		}
		var value []byte
		if name := text(op["op"]); name == "add" || name == "replace" {
			value = op["value"]
		}
		var path []string
		if pointer := text(op["path"]); pointer != "" {
			path = strings.SplitN(strings.TrimPrefix(pointer, "/"), "/", 4)
		}
		j.setState(path, value)
	}
}

// setState checks a value that the agent puts at path in the shared state.
// It looks for keys that the Console discards, and for the URLs of artifacts.
func (j *Judge) setState(path []string, value []byte) {
	switch {
	case len(path) == 0:
		for name, member := range object(value) {
			j.setState([]string{name}, member)
		}
	case path[0] == "todos": // allowed, with nothing to check
	case path[0] == "files":
		setsOne := len(path) > 1 && value != nil
		if setsOne || len(array(value)) > 0 || len(object(value)) > 0 {
			j.transcript.shown = true
		}
	case path[0] != "artifacts":
		j.noteFrame(StateKey, constantProblem("sets a state key that the Console discards"))
	case len(path) == 1:
		for _, item := range array(value) {
			j.setState([]string{"artifacts", "-"}, item)
		}
	case len(path) == 2 && value != nil:
		j.transcript.shown = true
		j.recordFile(text(object(value)["url"]), inArtifacts)
	case len(path) == 3 && path[2] == "url":
		j.recordFile(text(value), inArtifacts)
	}
}

func (j *Judge) findImages(delta []byte) {
	s := &j.files.image
	for i := 0; i < len(delta); i++ {
		if s.state == outsideImage {
			skip := bytes.IndexByte(delta[i:], '!')
			if skip < 0 {
				return
			}
			i += skip
		}
		if s.take(delta[i]) {
			j.recordFile(strings.Trim(string(s.url), "<>"), inMarkdown)
		}
	}
}

// imageScanner finds the URL in ![alt](url "title"), however the deltas split it.
type imageScanner struct {
	state  imageState
	parens int
	url    []byte
}

type imageState uint8

const (
	outsideImage imageState = iota
	afterBang
	inAlt
	afterAlt
	inURL
)

const maxImageURL = 8 << 10

func (s *imageScanner) reset() { s.state = outsideImage }

// take reads the next byte of the text, and reports whether it ends an image's URL.
func (s *imageScanner) take(c byte) bool {
	switch {
	case s.state == inURL:
		return s.takeURL(c)
	case s.state == inAlt:
		if c == ']' {
			s.state = afterAlt
		}
	case s.state == afterBang && c == '[':
		s.state = inAlt
	case s.state == afterAlt && c == '(':
		s.state = inURL
		s.parens = 0
		s.url = s.url[:0]
	case c == '!':
		s.state = afterBang
	default:
		s.reset()
	}
	return false
}

func (s *imageScanner) takeURL(c byte) bool {
	switch {
	case c <= ' ' && len(s.url) == 0:
		return false
	case c <= ' ' || (c == ')' && s.parens == 0) || len(s.url) == maxImageURL:
		s.reset()
		return true
	case c == '(':
		s.parens++
	case c == ')':
		s.parens--
	}
	s.url = append(s.url, c)
	return false
}
