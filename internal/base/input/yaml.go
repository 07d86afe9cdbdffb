package input

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
)

// MaxYAMLBytes is the size limit of a YAML file.
const MaxYAMLBytes = 256 << 10

var formatLine = regexp.MustCompile(`(?m)^format:[ \t]*["']?(\d+)`)

// YAML decodes one document, whose "format" may be up to newest, into out. An unknown
// key is refused with the nearest known one, and an error starts with "name:line:".
func YAML[T any](name, text string, newest int, out *T) error {
	text = LF(text) + "\n" // without one, the lexer drops a tag that ends the file
	// The format is looked at first, since a newer file may have keys that we do not know.
	if at := formatLine.FindStringSubmatchIndex(text); at != nil {
		if format, _ := strconv.Atoi(text[at[2]:at[3]]); format > newest {
			return fmt.Errorf("%s:%d: the file has format %d, and this fptload reads up to %d; upgrade fptload",
				name, lineAt(text, int64(at[0])), format, newest)
		}
	}
	keys := yamlKeys{}
	keys.add(reflect.TypeFor[T]())
	if line, cause := screenYAML(text, keys); cause != "" {
		return fmt.Errorf("%s:%d: %s", name, line, cause)
	}
	err := yaml.UnmarshalWithOptions([]byte(text), out, yaml.Strict())
	if err == nil {
		return nil
	}
	located, ok := errors.AsType[yaml.Error](err)
	if !ok || located.GetToken() == nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return fmt.Errorf("%s:%d: %s", name, located.GetToken().Position.Line, yamlCause(located, keys))
}

// yamlCause rewords the library's messages that speak of Go.
func yamlCause(err yaml.Error, keys yamlKeys) string {
	found := err.GetToken().Value
	if _, unknown := errors.AsType[*yaml.UnknownFieldError](err); unknown {
		if keys[found] != nil {
			return fmt.Sprintf("the key %q does not belong here; check its indentation", found)
		}
		return Unknown("key", found, slices.Sorted(maps.Keys(keys))).Error()
	}
	mismatch, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return err.GetMessage()
	}
	want := "a number"
	switch mismatch.DstType.Kind() {
	case reflect.String:
		want = "text"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice:
		want = "a list"
	case reflect.Struct, reflect.Map:
		want = "keys and values"
	}
	if mismatch.DstType == reflect.TypeFor[time.Duration]() {
		want = "a duration with its unit, such as 2s"
	}
	return fmt.Sprintf("expected %s, found %.40q", want, found)
}

// yamlKeys maps each known key, at any depth, to the type of its value, or of its items if it is a list.
type yamlKeys map[string]reflect.Type

func (keys yamlKeys) add(t reflect.Type) {
	if t.Kind() != reflect.Struct {
		return
	}
	for field := range t.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" {
			item := field.Type
			for item.Kind() == reflect.Pointer || item.Kind() == reflect.Slice {
				item = item.Elem()
			}
			keys[key] = item
			keys.add(item)
		}
	}
}
