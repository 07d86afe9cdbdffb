package input

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"
)

// This file fits YAML nodes to a struct. It words a misfit itself, since the library's messages
// speak of Go, suggest no key, and cut a value to seven letters.

var (
	formatLine  = regexp.MustCompile(`(?m)^format:[ \t]*["']?(\d+)`)
	plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)([eE]\d+)?$`)
)

// YAML decodes one document, whose "format" may be up to newest, into out. An unknown
// key is refused with the nearest known one, and an error starts with "name:line:".
func YAML[T any](name, text string, newest int, out *T) error {
	text = LF(text)
	// The format is looked at first, since a newer file may have keys that we do not know.
	if at := formatLine.FindStringSubmatchIndex(text); at != nil {
		if format, _ := strconv.Atoi(text[at[2]:at[3]]); format > newest {
			return fmt.Errorf("%s:%d: the file has format %d, and this fptload reads up to %d; upgrade fptload",
				name, lineAt(text, int64(at[0])), format, newest)
		}
	}
	top, err := YAMLNode(name, text)
	if err != nil {
		return err
	}
	keys := yamlKeys{}
	keys.add(reflect.TypeFor[T]())
	if bad, cause := keys.fit("", top, reflect.TypeFor[T]()); bad != nil {
		return fmt.Errorf("%s:%d: %s", name, bad.Line, cause)
	}
	if err := top.Decode(out); err != nil {
		return named(name, err)
	}
	return nil
}

// yamlKeys maps each struct in a file, at any depth, to its keys and their types.
type yamlKeys map[reflect.Type]map[string]reflect.Type

func (keys yamlKeys) add(t reflect.Type) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		keys.add(t.Elem())
	case reflect.Struct:
		keys[t] = map[string]reflect.Type{}
		for field := range t.Fields() {
			if key := field.Tag.Get("yaml"); key != "" {
				keys[t][key] = field.Type
				keys.add(field.Type)
			}
		}
	}
}

// fit gives the first node, in the value of a key, that does not fit the type t, or nil.
func (keys yamlKeys) fit(key string, n *yaml.Node, t reflect.Type) (bad *yaml.Node, cause string) {
	switch {
	case isNull(n) || reflect.PointerTo(t).Implements(reflect.TypeFor[yaml.Unmarshaler]()):
	case t.Kind() == reflect.Pointer:
		return keys.fit(key, n, t.Elem())
	case t.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			if bad, cause := keys.fit(key, item, t.Elem()); bad != nil {
				return bad, cause
			}
		}
	case t.Kind() == reflect.Struct && n.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			field, known := keys[t][pair[0].Value]
			if !known {
				return pair[0], keys.unknown(pair[0].Value)
			}
			if bad, cause := keys.fit(pair[0].Value, pair[1], field); bad != nil {
				return bad, cause
			}
		}
	default:
		if cause := fitValue(key, n, t); cause != "" {
			return n, cause
		}
	}
	return nil, ""
}

func (keys yamlKeys) unknown(key string) string {
	var all []string
	for _, fields := range keys {
		all = slices.AppendSeq(all, maps.Keys(fields))
	}
	if slices.Contains(all, key) {
		return fmt.Sprintf("the key %q does not belong here; check its indentation", key)
	}
	slices.Sort(all)
	return Unknown("key", key, all).Error()
}

func fitValue(key string, n *yaml.Node, t reflect.Type) (cause string) {
	want := "a number"
	switch {
	case t == reflect.TypeFor[time.Duration]():
		want = "a duration with its unit, such as 2s"
	case t.Kind() == reflect.String:
		want = "text"
	case t.Kind() == reflect.Bool:
		want = "true or false"
	case t.Kind() == reflect.Slice:
		want = "a list"
	case t.Kind() == reflect.Struct:
		want = "keys and values"
	case plainNumber.MatchString(n.Value):
		*n = yaml.Node{Kind: n.Kind, Value: n.Value, Line: n.Line} // a number may stand in quotes
	}
	if n.Decode(reflect.New(t).Interface()) != nil {
		found := map[yaml.Kind]string{yaml.SequenceNode: "a list", yaml.MappingNode: "keys and values"}[n.Kind]
		return fmt.Sprintf("expected %s, found %s", want, cmp.Or(found, fmt.Sprintf("%.40q", n.Value)))
	}
	// 1.000 would be read as 1, and 010 as 8.
	isNumber := n.ShortTag() == "!!int" || n.ShortTag() == "!!float" && t.Kind() != reflect.String
	if isNumber && !plainNumber.MatchString(n.Value) {
		return fmt.Sprintf("%s: %.40s can be read in more than one way; "+
			"write a whole number in digits alone, or put text in quotes", key, n.Value)
	}
	return ""
}
