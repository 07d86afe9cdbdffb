package input

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

const (
	maxYAMLDepth = 32
	// maxYAMLKeys is the most keys that one indented mapping may have.
	maxYAMLKeys = 100
)

var (
	plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)$`)
	// Text from a web page or a chat has these where it shows spaces.
	pastedSpace = regexp.MustCompile(`^[ -]*(\w+:)?\x{a0}`)
)

// screenYAML checks a text before the library decodes it, and returns the first problem.
// The library is slow on aliases, deep nesting and many keys, panics on tags, and silently
// misreads some numbers.
func screenYAML(text string, keys yamlKeys) (line int, cause string) {
	for i, line := range strings.Split(text, "\n") {
		if pastedSpace.MatchString(line) {
			return i + 1, "this line has a no-break space, as pasted text often does; type a plain space"
		}
	}
	s := screen{keys: keys}
	for _, t := range lexer.Tokenize(text) {
		if cause := s.next(t); cause != "" {
			return t.Position.Line, cause
		}
	}
	return 0, ""
}

// screen is the state of screenYAML between tokens.
type screen struct {
	keys     yamlKeys
	key      string // the latest key
	started  bool   // the first document has content
	ended    bool   // a document marker has followed that content
	brackets int    // how many [ and { are open
	indents  []indent
}

// indent is one open level of indentation, and how many keys it has so far.
type indent struct{ column, keys int }

func (s *screen) next(t *token.Token) (cause string) {
	switch t.Type {
	case token.CommentType:
		return ""
	case token.DocumentHeaderType, token.DocumentEndType:
		s.ended = s.started
		return ""
	case token.AliasType, token.AnchorType, token.TagType:
		return "YAML aliases, anchors and tags (*a, &a, !a) are not supported; " +
			"write the value out, and quote text that starts so"
	case token.SequenceStartType, token.MappingStartType:
		s.brackets++
	case token.SequenceEndType, token.MappingEndType:
		s.brackets = max(s.brackets-1, 0)
	case token.SequenceEntryType, token.MappingKeyType:
		s.indentTo(t.Position.Column)
	case token.MappingValueType:
		if t.Prev == nil {
			break
		}
		s.key = t.Prev.Value
		if s.brackets == 0 {
			level := s.indentTo(t.Prev.Position.Column)
			level.keys++
			if level.keys > maxYAMLKeys {
				return fmt.Sprintf("over the limit of %d keys side by side", maxYAMLKeys)
			}
		}
	case token.IntegerType, token.BinaryIntegerType, token.OctetIntegerType, token.HexIntegerType, token.FloatType:
		// 1.000 would be read as 1, and 010 as 8. A struct type parses the text itself, so it is safe.
		if want := s.keys[s.key]; want != nil && want.Kind() != reflect.Struct && !plainNumber.MatchString(t.Value) {
			return fmt.Sprintf("%s: %.40s can be read in more than one way; "+
				"write a whole number in digits alone, or put text in quotes", s.key, t.Value)
		}
	}
	s.started = true
	if s.ended {
		return "a second YAML document starts here; keep one to a file"
	}
	if s.brackets+len(s.indents) > maxYAMLDepth {
		return fmt.Sprintf("nested deeper than the limit of %d levels", maxYAMLDepth)
	}
	return ""
}

// indentTo closes the levels deeper than column, and returns the level at column.
func (s *screen) indentTo(column int) *indent {
	for len(s.indents) > 0 && s.indents[len(s.indents)-1].column > column {
		s.indents = s.indents[:len(s.indents)-1]
	}
	if len(s.indents) == 0 || s.indents[len(s.indents)-1].column < column {
		s.indents = append(s.indents, indent{column: column})
	}
	return &s.indents[len(s.indents)-1]
}
