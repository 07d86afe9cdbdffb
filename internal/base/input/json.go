package input

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Versioned decodes one of our own JSON files, and refuses one whose "format" is above newest.
// what names the kind of file. encoding/json refuses nesting past 10,000 levels.
func Versioned[T any](name, text, what string, newest int, out *T) error {
	var head struct {
		Format int `json:"format"`
	}
	if strings.TrimSpace(text) == "" {
		return fmt.Errorf("%s: not a whole %s: the file is empty", name, what)
	}
	if err := new(Density).Add(text); err != nil {
		return fmt.Errorf("%s: not a %s: %w", name, what, err)
	}
	data := []byte(text)
	// The format is read first, so that a newer file is not called damaged.
	err := json.Unmarshal(data, &head)
	switch {
	case err != nil: // explained below
	case head.Format < 1:
		return fmt.Errorf(`%s: not a %s: it has no "format"`, name, what)
	case head.Format > newest:
		return fmt.Errorf("%s: the %s has format %d, and this fptload reads up to %d; upgrade fptload",
			name, what, head.Format, newest)
	default:
		err = json.Unmarshal(data, out)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: not a whole %s: %w", name, lineAt(text, syntax.Offset), what, err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// No line is given: inside a type with its own UnmarshalJSON, the offset is not the file's.
		return fmt.Errorf("%s: not a %s: unexpected %s at %q", name, what, mismatch.Value, "."+mismatch.Field)
	}
	if err != nil {
		return fmt.Errorf("%s: damaged %s: %w", name, what, err)
	}
	return nil
}

func lineAt(text string, offset int64) int {
	return 1 + strings.Count(text[:min(int(offset), len(text))], "\n")
}
