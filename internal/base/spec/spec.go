// Package spec is the grammar in which users name a fault or a behavior: NAME[=VALUE][,SETTING=VALUE]…,
// such as "latency=2s,share=30%". Whoever has faults brings a Table of them.
package spec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fptload/internal/base/input"
)

// MaxBytes is the length of the longest spec.
const MaxBytes = 1024

// Form says how one fault is written, and what it does.
type Form struct {
	Name, About string
	// Settings are the fault's own. The first takes the value that follows the name.
	Settings []Setting
}

// Kind is a row of a Table.
type Kind interface{ Form() Form }

// Table is the faults that one part of fptload knows.
type Table[K Kind] struct {
	// Noun is what messages call a row, such as "fault".
	Noun  string
	Kinds []K
	// Common are the settings that every kind has besides its own.
	Common []Setting
	// Loose ignores case and all spaces, and lets a setting replace an earlier one of its name.
	// It suits a table in which no value is a path or other free text.
	Loose bool
}

var (
	spaceAroundEquals = regexp.MustCompile(`\s*=\s*`)
	nameAndRest       = regexp.MustCompile(`^([^=:,\s]*)[=:]?(.*)$`)
)

// Split cuts a spec into its name and the fields after it, each a VALUE or a SETTING=VALUE.
// A colon may follow the name, and spaces may separate the fields.
func Split(text string) (name string, fields []string) {
	text = spaceAroundEquals.ReplaceAllString(strings.Join(strings.Fields(text), " "), "=")
	parts := nameAndRest.FindStringSubmatch(text)
	return parts[1], strings.FieldsFunc(parts[2], func(r rune) bool { return r == ',' || r == ' ' })
}

// Squeeze gives text as a Loose table reads it: in lower case, and with no spaces.
func Squeeze(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), "")) }

// Parse reads a spec, and checks each of its values.
func (t Table[K]) Parse(text string) (K, Values, error) {
	var none K
	if len(text) > MaxBytes {
		return none, Values{}, fmt.Errorf("a %s is at most %d bytes long", t.Noun, MaxBytes)
	}
	if t.Loose {
		text = Squeeze(text)
	}
	name, fields := Split(text)
	kind, err := t.find(name)
	if err != nil {
		return none, Values{}, err
	}
	form := kind.Form()
	if t.Loose && text == name+"=" {
		fields = []string{""} // most likely an unset variable, which must not pass for the default
	}
	values, err := t.read(form, fields)
	if err != nil {
		return none, Values{}, fmt.Errorf("%s: %w", form.Name, err)
	}
	return kind, values, nil
}

func (t Table[K]) find(name string) (kind K, _ error) {
	if name == "" {
		return kind, fmt.Errorf("no %s is named; write it like %s", t.Noun, t.Kinds[0].Form().usage())
	}
	names := t.Names()
	at := slices.Index(names, strings.ToLower(name))
	if at < 0 {
		return kind, input.Unknown(t.Noun, name, names)
	}
	return t.Kinds[at], nil
}

func (t Table[K]) read(form Form, fields []string) (Values, error) {
	v := Values{settings: slices.Concat(form.Settings, t.Common), given: map[string]string{}}
	for i, field := range fields {
		name, text, named := strings.Cut(field, "=")
		if !named && i == 0 {
			if len(form.Settings) == 0 {
				return v, errors.New("it takes no value")
			}
			name = form.Settings[0].Name
			text = field
		}
		if _, twice := v.given[name]; twice && !t.Loose {
			return v, fmt.Errorf("%s is given twice", name)
		}
		if err := v.check(name, text); err != nil {
			return v, err
		}
		v.given[name] = text
	}
	return v, nil
}

// Names lists the kinds.
func (t Table[K]) Names() []string {
	names := make([]string, len(t.Kinds))
	for i, kind := range t.Kinds {
		names[i] = kind.Form().Name
	}
	return names
}
