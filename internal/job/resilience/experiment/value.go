package experiment

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"fptload/internal/base/spec"
)

// value is one value of the file as it was written, with its line for messages.
type value struct {
	text   string
	line   int // 0 if it is not given
	nested bool
}

// UnmarshalYAML keeps the raw text, so that errors come from our parsers and not from the YAML library.
func (v *value) UnmarshalYAML(node *yaml.Node) error {
	*v = value{text: strings.TrimSpace(node.Value), line: node.Line, nested: node.Kind != yaml.ScalarNode}
	return nil
}

func (v value) given() bool { return v.line > 0 }

// reader converts values to their types, and keeps the first error.
type reader struct {
	source string
	err    error
}

func (r *reader) fail(v value, cause string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s:%d: %s", r.source, max(v.line, 1), cause)
	}
}

// read parses v. It returns fallback if v is missing or invalid, and records the error in r.
func read[T any](r *reader, key string, v value, fallback T, parse func(string) (T, error)) T {
	if v.nested {
		r.fail(v, key+" takes one value, not a list or keys")
	}
	if !v.given() || v.nested {
		return fallback
	}
	parsed, err := parse(v.text)
	if err != nil {
		r.fail(v, key+": "+err.Error())
		return fallback
	}
	return parsed
}

func (r *reader) text(key string, v value) string {
	return read(r, key, v, "", func(text string) (string, error) { return text, nil })
}

func (r *reader) word(key string, v value, known ...string) string {
	return read(r, key, v, "", func(text string) (string, error) { return oneOf("value", text, known) })
}

func (r *reader) words(key string, list []value, known ...string) (words []string) {
	for _, v := range list {
		words = append(words, r.word(key, v, known...))
	}
	return words
}

func (r *reader) yes(key string, v value) bool { return r.word(key, v, "true", "false") == "true" }

const longest = time.Hour

func (r *reader) duration(key string, v value, fallback, least time.Duration) time.Duration {
	return read(r, key, v, fallback, func(text string) (time.Duration, error) {
		d, err := spec.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err == nil && (d < least || d > longest) {
			err = fmt.Errorf("%s is out of range; give %v to 1h", text, least)
		}
		return d, err
	})
}

func (r *reader) number(key string, v value, least, most float64) float64 {
	return read(r, key, v, 0, func(text string) (float64, error) {
		n, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return 0, fmt.Errorf("%.40q is not a number", text)
		}
		if !(n >= least && n <= most) {
			return 0, fmt.Errorf("%s is out of range; give %v to %v", text, least, most)
		}
		return n, nil
	})
}
