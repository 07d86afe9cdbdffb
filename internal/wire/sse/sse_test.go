package sse

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// tokens parses stream in pieces of size bytes. It returns a word for each token, and the offset at which it ended.
func tokens(stream string, size, maxData int) (out []string, offsets []int) {
	p := Parser{MaxData: maxData}
	offset := 0
	for piece := range slices.Chunk([]byte(stream), size) {
		for len(piece) > 0 {
			token, n := p.Next(piece)
			piece = piece[n:]
			offset += n
			words := map[Token]string{
				Frame: "=" + string(p.Data()), Comment: ":", Overflow: "overflow", Skipped: "skipped",
			}
			if token != More {
				out = append(out, words[token])
				offsets = append(offsets, offset)
			}
		}
	}
	return out, offsets
}

func TestFormat(t *testing.T) {
	for stream, want := range map[string][]string{
		"data: a\n\ndata:b\r\n\r\ndata:  c\r\r":  {"=a", "=b", "= c"},
		"\ufeffdata: a\n\n\ufeffdata: b\n\n":     {"=a"},
		"\ufeff\ufeffdata: a\n\n":                nil,
		"data: a\ndata\n: c\ndata: b\n\n":        {":", "=a\n\nb"},
		"data:\n\ndata\n\nid: 1\n\n":             nil,
		"event: x\nid: 1\nretry: 2\ndata: a\n\n": {"=a"},
		"Data: a\n\n data: b\n\ndata : c\n\n":    nil,
		"data: a\n":                              nil,
		": unfinished":                           nil,
		"data: 12345678\n\n":                     {"=12345678"},
		"data: 123456789":                        {"overflow"},
		"data: 12345678\ndata\n\ndata: a\n\n":    {"overflow", "skipped", "=a"},
	} {
		for _, size := range []int{1, 2, 1000} {
			if got, _ := tokens(stream, size, 8); !slices.Equal(got, want) {
				t.Errorf("%q in pieces of %d: got %q, want %q", stream, size, got, want)
			}
		}
	}
}

func TestAFrameEndsAtTheCROfACRLF(t *testing.T) {
	if _, offsets := tokens("data: a\r\n\r\n", 100, 8); !slices.Equal(offsets, []int{10}) {
		t.Errorf("offsets are %v", offsets)
	}
}

func TestOnlyDataIsBuffered(t *testing.T) {
	p := Parser{MaxData: 8}
	long := []byte(strings.Repeat("x", 1<<20))
	for _, start := range []string{": ", "\nevent: ", "\n", "\ndata: "} {
		for _, in := range [][]byte{[]byte(start), long} {
			for len(in) > 0 {
				_, n := p.Next(in)
				in = in[n:]
			}
		}
	}
	if held := cap(p.data) + cap(p.id) + cap(p.event); held > 16 {
		t.Errorf("the parser holds %d bytes", held)
	}
}

func TestScanner(t *testing.T) {
	const stream = "id: 7\nevent: e\ndata: a\n\n: c\nevent: lost\n\ndata: b\n\ndata: cut"
	s := NewScanner(iotest.OneByteReader(strings.NewReader(stream)), 8)
	for _, want := range []string{"7 e a", "  b"} {
		if event, err := s.Next(); err != nil || event.ID+" "+event.Name+" "+string(event.Data) != want {
			t.Fatalf("got %+v, %v; want %q", event, err, want)
		}
	}
	if _, err := s.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
	if _, err := NewScanner(strings.NewReader("data: 123456789\n\n"), 8).Next(); err == nil || errors.Is(err, io.EOF) {
		t.Errorf("over the limit: %v", err)
	}
}

var anyLineEnd = regexp.MustCompile("\r\n|\r|\n")

// reference is the format's algorithm on a whole stream, with no limit.
func reference(stream string) (out []string) {
	lines := anyLineEnd.Split(strings.TrimPrefix(stream, bom), -1)
	var data []string
	for _, line := range lines[:len(lines)-1] {
		switch name, value, _ := strings.Cut(line, ":"); {
		case line == "":
			if joined := strings.Join(data, "\n"); joined != "" {
				out = append(out, "="+joined)
			}
			data = nil
		case name == "":
			out = append(out, ":")
		case name == "data":
			data = append(data, strings.TrimPrefix(value, " "))
		}
	}
	return out
}

// One byte at a time never takes the fast path, so this also checks the fast path against the slow one.
func FuzzParser(f *testing.F) {
	f.Add("\ufeffdata: {}\n\n: c\r\ndata: a\rdata:b\r\r\nid: 1\ndata: 123456789\n\n", uint8(7), uint8(8))
	f.Fuzz(func(t *testing.T, stream string, size, limit uint8) {
		if got, _ := tokens(stream, int(size)+1, len(stream)); !slices.Equal(got, reference(stream)) {
			t.Errorf("got %q, want %q", got, reference(stream))
		}
		whole, wholeAt := tokens(stream, len(stream)+1, int(limit))
		dripped, drippedAt := tokens(stream, 1, int(limit))
		if !slices.Equal(whole, dripped) || !slices.Equal(wholeAt, drippedAt) {
			t.Errorf("whole: %q at %v; dripped: %q at %v", whole, wholeAt, dripped, drippedAt)
		}
	})
}
