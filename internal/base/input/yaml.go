package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// This file reads a YAML text into nodes, which keep their lines.

const (
	// MaxYAMLBytes is the size limit of a YAML file.
	MaxYAMLBytes = 256 << 10
	maxYAMLDepth = 32
	// maxYAMLKeys is the most keys of one mapping. The library compares each with every other.
	maxYAMLKeys = 100

	noAliases = "YAML aliases, anchors and tags (*a, &a, !a) are not supported; " +
		"write the value out, and quote text that starts so"

	// The library ends a value at a question mark inside brackets, as in {input: Where is it?}.
	// So it is shown this stand-in, which Unicode reserves for a program's own use.
	questionMark = "\ufdd0"
)

var (
	// Text from a web page or a chat has these where it shows spaces.
	pastedSpace = regexp.MustCompile(`(?m)^[ -]*([\w-]+:)?\x{a0}`)
	// The library refuses a line that looks empty, if it has a tab.
	blankLine     = regexp.MustCompile(`(?m)^[ \t]+$`)
	jsonString    = regexp.MustCompile(`"(\\.|[^"\\])*"`)
	libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
)

// plainerCauses replace the library's messages that do not say what to change.
var plainerCauses = map[string]string{
	"found character that cannot start any token": "a tab, @, ` or % cannot start a key or a value; " +
		"indent with spaces, and quote text that starts so",
	"did not find expected alphabetic or numeric character": noAliases,
	"did not find expected key":                             "this line does not fit; check its indentation and quotes",
	"found unexpected end of stream":                        "a quote is not closed",
}

// YAMLNode gives the top node of the one document in a text. That of an empty text is null.
// No node is an alias, and no key is there twice. An error starts with "name:line:".
func YAMLNode(name, text string) (*yaml.Node, error) {
	text = blankLine.ReplaceAllString(LF(text), "")
	if json.Valid([]byte(text)) {
		text = jsonString.ReplaceAllStringFunc(text, requoted)
	}
	text = strings.ReplaceAll(text, "?", questionMark)
	if at := pastedSpace.FindStringIndex(text); at != nil {
		const cause = "this line has a no-break space, as pasted text often does; type a plain space"
		return nil, fmt.Errorf("%s:%d: %s", name, lineAt(text, int64(at[0])), cause)
	}
	top, cause := parseYAML(text)
	if cause != "" {
		return nil, fmt.Errorf("%s:%d: %s", name, firstLineWith(cause, text), cmp.Or(plainerCauses[cause], cause))
	}
	mend(top)
	if bad, cause := screenYAML(top, 1); bad != nil {
		return nil, fmt.Errorf("%s:%d: %s", name, bad.Line, cause)
	}
	return top, nil
}

// parseYAML passes over empty documents, such as the one that a "---" at the end starts.
func parseYAML(text string) (top *yaml.Node, cause string) {
	top = new(yaml.Node)
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return top, ""
		case err == nil && isNull(document.Content[0]):
		case err != nil && strings.Contains(err.Error(), "unknown anchor"):
			return nil, noAliases
		case !top.IsZero():
			return nil, "a second YAML document starts here; keep one to a file"
		case err != nil:
			return nil, libraryPrefix.ReplaceAllString(err.Error(), "")
		default:
			top = document.Content[0]
		}
	}
}

// requoted writes a string of JSON without the escapes that the library lacks: \/, and pairs such as \ud83d\ude00.
func requoted(quoted string) string {
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // the whole file is valid
	return strconv.Quote(text)
}

// mend restores question marks, and reads {key:value} as users mean it, though it lacks a space.
func mend(n *yaml.Node) {
	n.Value = strings.ReplaceAll(n.Value, questionMark, "?")
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && n.Style == yaml.FlowStyle && i%2 == 0 && child.Style == 0
		if key, value, joined := strings.Cut(child.Value, ":"); isKey && joined && isNull(n.Content[i+1]) {
			child.Value = key
			n.Content[i+1] = &yaml.Node{Kind: yaml.ScalarNode, Value: value, Line: child.Line}
		}
		mend(n.Content[i])
	}
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// firstLineWith finds the shortest start of a text that fails for this cause. The library names no
// line for some causes, and for a wrong indentation it names the one above the whole block.
func firstLineWith(cause, text string) int {
	lines := slices.Collect(strings.Lines(text))
	return sort.Search(len(lines), func(n int) bool {
		_, found := parseYAML(strings.Join(lines[:n], ""))
		return found == cause
	})
}

// screenYAML gives the first node that none of our files may have, or nil.
func screenYAML(n *yaml.Node, depth int) (bad *yaml.Node, cause string) {
	switch {
	case n.Anchor != "" || n.Style&yaml.TaggedStyle != 0: // every alias comes after its anchor
		return n, noAliases
	case n.Kind != yaml.ScalarNode && depth > maxYAMLDepth:
		return n, fmt.Sprintf("nested deeper than the limit of %d levels", maxYAMLDepth)
	case n.Kind == yaml.MappingNode && len(n.Content) > 2*maxYAMLKeys:
		return n.Content[2*maxYAMLKeys], fmt.Sprintf("over the limit of %d keys side by side", maxYAMLKeys)
	}
	lineOfKey := map[string]int{}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			if line, twice := lineOfKey[child.Value]; twice {
				return child, fmt.Sprintf("the key %.40q is already on line %d", child.Value, line)
			}
			lineOfKey[child.Value] = child.Line
		}
		if bad, cause := screenYAML(child, depth+1); bad != nil {
			return bad, cause
		}
	}
	return nil, ""
}
