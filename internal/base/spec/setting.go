package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"fptload/internal/base/input"
)

// Setting is one thing that can be said of a fault.
type Setting struct {
	Name, Default string
	// Unit is nil for text.
	Unit *Unit
	// Least and Most are written as a value is. They default to 0, and to the unit's own bound.
	Least, Most string
	// OneOf, if it is set, has every value that is allowed.
	OneOf []string
}

// Value is what was given for a setting.
type Value struct {
	Text string
	// Number is in the base of the unit: nanoseconds, bytes, or millionths of a whole.
	Number int64
}

// Duration is the value of a setting whose unit is Duration.
func (v Value) Duration() time.Duration { return time.Duration(v.Number) }

// Int is the value of a setting whose unit is Count.
func (v Value) Int() int { return int(v.Number) }

// Share is the value, from 0 to 1, of a setting whose unit is Share.
func (v Value) Share() float64 { return float64(v.Number) / Whole }

// mostListed is how many choices a message lists. Of more, it names only the nearest.
const mostListed = 8

// Read checks text as a value of the setting.
func (s Setting) Read(text string) (Value, error) {
	switch {
	case s.OneOf == nil && s.Unit != nil:
		return s.readNumber(text)
	case s.OneOf == nil || slices.Contains(s.OneOf, text):
		return s.Unit.Value(text), nil
	case len(s.OneOf) > mostListed:
		return Value{}, input.Unknown("value", text, s.OneOf)
	}
	return Value{}, fmt.Errorf("%.40q is not one of %s", text, strings.Join(s.OneOf, ", "))
}

func (s Setting) readNumber(text string) (Value, error) {
	n, err := s.Unit.read(text)
	if err != nil {
		return Value{}, err
	}
	least := cmp.Or(s.Least, "0")
	most := cmp.Or(s.Most, s.Unit.most)
	if n < s.Unit.Value(least).Number || n > s.Unit.Value(most).Number {
		return Value{}, fmt.Errorf("%.40s is out of range; give %s to %s", text, least, most)
	}
	return Value{text, n}, nil
}

// Values are the settings of one spec, all of them checked.
type Values struct {
	settings []Setting
	given    map[string]string
}

func (v Values) check(name, text string) error {
	var names []string
	for _, setting := range v.settings {
		names = append(names, setting.Name)
	}
	at := slices.Index(names, name)
	if at < 0 {
		return input.Unknown("setting", name, names)
	}
	if text == "" {
		return fmt.Errorf("%s has no value", name)
	}
	if _, err := v.settings[at].Read(text); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Get gives a setting's value, or else its default. For a setting that the kind lacks, it is zero.
func (v Values) Get(name string) Value {
	for _, setting := range v.settings {
		if setting.Name == name {
			return setting.Unit.Value(cmp.Or(v.given[name], setting.Default))
		}
	}
	return Value{}
}

// With is a copy in which a setting has another value. The caller vouches for that value.
func (v Values) With(name, text string) Values {
	v.given = maps.Clone(v.given)
	v.given[name] = text
	return v
}

// Given lists SETTING=VALUE for each setting that was given, in the order of the table.
func (v Values) Given() (fields []string) {
	for _, setting := range v.settings {
		if text, ok := v.given[setting.Name]; ok {
			fields = append(fields, setting.Name+"="+text)
		}
	}
	return fields
}
