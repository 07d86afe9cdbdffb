package script

import (
	"fmt"
	"strings"

	"fptload/internal/base/input"
)

// The parsers recurse, so without these limits a file could take them past Go's stack.
const (
	maxSource    = 8 << 20
	maxNesting   = 2000
	maxOperators = 100_000
)

// readSource gives a script or an import as UTF-8 with line feeds.
func readSource(path string) (string, error) {
	text, err := input.ReadText(path, maxSource)
	text = input.LF(text)
	line, depth, operators := 1, 0, 0
	for _, c := range []byte(text) {
		switch {
		case c == '\n':
			line++
		case c == ';' || c == ',':
			operators = 0
		case c == '(' || c == '[' || c == '{':
			depth++
			operators++
		case c == ')' || c == ']' || c == '}':
			depth = max(depth-1, 0)
		case strings.IndexByte("!~+-*/%&|^<=?:.`", c) >= 0:
			operators++
		}
		if depth > maxNesting || operators > maxOperators {
			return "", fmt.Errorf("%s:%d: the code nests too deep: "+
				"the limits are %d brackets, and %d operators in a row", path, line, maxNesting, maxOperators)
		}
	}
	return text, err
}
