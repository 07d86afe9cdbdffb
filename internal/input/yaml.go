package input

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

const (
	// MaxYAMLBytes is the size limit of a YAML file.
	MaxYAMLBytes = 256 << 10
	maxYAMLDepth = 32
)

// YAML decodes one document into out. An unknown key is refused with the
// nearest known one, and every error starts with "name:line:".
func YAML[T any](name, text string, out *T) error {
	text = LF(text)
	if line, cause := screenYAML(text); cause != "" {
		return fmt.Errorf("%s:%d: %s", name, line, cause)
	}
	err := yaml.UnmarshalWithOptions([]byte(text), out, yaml.Strict())
	if err == nil {
		return nil
	}
	if unknown, ok := errors.AsType[*yaml.UnknownFieldError](err); ok {
		known := yamlKeys(reflect.TypeFor[T](), map[reflect.Type]bool{})
		return fmt.Errorf("%s:%d: %w", name, unknown.Token.Position.Line, Unknown("key", unknown.Token.Value, known))
	}
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		return fmt.Errorf("%s:%d: %s", name, located.GetToken().Position.Line, yamlCause(err, located))
	}
	return fmt.Errorf("%s: %w", name, err)
}

// yamlCause rewords the one library message that speaks of Go types.
func yamlCause(err error, located yaml.Error) string {
	mismatch, ok := errors.AsType[*yaml.TypeError](err)
	if !ok {
		return located.GetMessage()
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
	return fmt.Sprintf("expected %s, found %.40q", want, located.GetToken().Value)
}

// screenYAML finds what would make decoding slow (aliases multiply, depth is
// quadratic) or would be ignored in silence (a second document).
func screenYAML(text string) (line int, cause string) {
	depth, dashes, content := 0, 0, false
	for _, t := range lexer.Tokenize(text) {
		if t.Position.Line != line {
			line, dashes = t.Position.Line, 0
		}
		switch t.Type {
		case token.AliasType:
			return line, "YAML aliases (*name) are not supported; write the value out"
		case token.DocumentHeaderType:
			if content {
				return line, "a second YAML document starts here; keep one to a file"
			}
			continue
		case token.CommentType:
			continue
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		}
		if content = true; depth+dashes > maxYAMLDepth {
			return line, fmt.Sprintf("nested deeper than the limit of %d levels", maxYAMLDepth)
		}
	}
	return 0, ""
}

func yamlKeys(t reflect.Type, seen map[reflect.Type]bool) (keys []string) {
	if seen[t] {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return yamlKeys(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			key, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			if !field.IsExported() || key == "-" {
				continue
			}
			if key == "" && options != "inline" {
				key = strings.ToLower(field.Name)
			}
			if key != "" {
				keys = append(keys, key)
			}
			keys = append(keys, yamlKeys(field.Type, seen)...)
		}
	}
	return keys
}
