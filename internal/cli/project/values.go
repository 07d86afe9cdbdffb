package project

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"fptload/internal/base/secret"
)

// This file turns an entry of the file into the values of its flag.

// Inline is the value of a flag that names a file, whose content may stand in the project file instead.
type Inline interface {
	SetInline(file string, content *yaml.Node) error
}

// separators are those of the flags whose values are pairs. YAML reads an unquoted "Name: value" as a mapping.
var separators = map[string]string{
	"header": ": ", "threshold": ": ",
	"agent-env": "=", "console-env": "=", "env": "=", "tag": "=", "dependency": "=",
}

// byName are the lists in which the command line replaces only the items that it names.
var byName = []string{"header", "agent-env", "env"}

// ownVariables are the keys in which ${NAME} is for a shell or a container to fill in.
var ownVariables = []string{"agent-cmd", "console-env", "console-args"}

func (f *File) set(flags *pflag.FlagSet, flag *pflag.Flag, e entry) error {
	onCommandLine := flag.Changed
	if onCommandLine && !slices.Contains(byName, flag.Name) {
		return nil
	}
	if !slices.Contains(ownVariables, flag.Name) {
		if err := f.expand(e.value); err != nil {
			return err
		}
	}
	if inline, ok := flag.Value.(Inline); ok && (e.value.Kind != yaml.ScalarNode || isNull(e.value)) {
		if isNull(e.value) {
			return nil
		}
		f.applied[flag.Name] = e
		flag.Changed = true
		return inline.SetInline(f.Path, e.value)
	}

	values, err := valuesOf(flag, e.value)
	if err != nil {
		return f.errorAt(e.line, fmt.Errorf("%s: %w", flag.Name, err))
	}
	if onCommandLine {
		given := flag.Value.(pflag.SliceValue).GetSlice()
		values = slices.DeleteFunc(values, func(value string) bool {
			return slices.ContainsFunc(given, func(other string) bool { return nameOf(other) == nameOf(value) })
		})
	} else {
		f.applied[flag.Name] = e
	}
	for _, value := range values {
		if err := flags.Set(flag.Name, f.relative(flag, value)); err != nil {
			return f.errorAt(e.line, errors.New(f.masked(err.Error())))
		}
	}
	return nil
}

func nameOf(pair string) string {
	name, _, _ := strings.Cut(strings.ReplaceAll(pair, ":", "="), "=")
	return strings.ToLower(strings.TrimSpace(name))
}

func isList(flag *pflag.Flag) bool {
	_, isSlice := flag.Value.(pflag.SliceValue)
	return isSlice || strings.Contains(flag.Usage, "repeatable") || flag.Value.Type() == "REGEXP"
}

// valuesOf gives a value for each time that the flag would be given.
func valuesOf(flag *pflag.Flag, n *yaml.Node) (values []string, _ error) {
	separator, ofPairs := separators[flag.Name]
	switch {
	case isNull(n) && isList(flag): // each item is a comment
	case isNull(n):
		return nil, errors.New("it has no value")
	case n.Kind == yaml.ScalarNode && flag.Value.Type() == "bool":
		var on bool
		if n.Decode(&on) == nil { // yes and no are booleans too
			return []string{fmt.Sprint(on)}, nil
		}
		return []string{n.Value}, nil
	case n.Kind == yaml.ScalarNode:
		return []string{n.Value}, nil
	case n.Kind == yaml.SequenceNode && isList(flag):
		for _, item := range n.Content {
			more, err := valuesOf(flag, item)
			if err != nil {
				return nil, err
			}
			values = append(values, more...)
		}
	case n.Kind == yaml.MappingNode && ofPairs:
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[1].Kind != yaml.ScalarNode {
				return nil, errors.New("write each item as text in quotes")
			}
			values = append(values, pair[0].Value+separator+pair[1].Value)
		}
	default:
		return nil, errors.New(`expected one value; put text that has ": " or starts with a bracket in quotes`)
	}
	return values, nil
}

// relative makes a path start at the file's folder. A flag takes a path if its help says so.
func (f *File) relative(flag *pflag.Flag, value string) string {
	prefix := ""
	switch kind, _ := pflag.UnquoteUsage(flag); {
	case flag.Name == "header" && strings.HasPrefix(value, "@"):
		prefix = "@"
	case flag.Name == "out" && strings.HasPrefix(value, "json="):
		prefix = "json="
	case kind != "file" && kind != "folder":
		return value
	}
	path := strings.TrimPrefix(value, prefix)
	if path == "" || filepath.IsAbs(path) {
		return value
	}
	return prefix + filepath.Join(f.Dir(), path)
}

var variable = regexp.MustCompile(`\$\{([A-Za-z_]\w*)\}`)

// expand fills in ${NAME} from the environment. It works on parsed values, so that none can add a key.
func (f *File) expand(n *yaml.Node) (err error) {
	for _, child := range n.Content {
		err = cmp.Or(err, f.expand(child))
	}
	n.Value = variable.ReplaceAllStringFunc(n.Value, func(reference string) string {
		name := strings.Trim(reference, "${}")
		value := os.Getenv(name)
		if value == "" {
			err = cmp.Or(err, f.errorAt(n.Line, fmt.Errorf("%s is not set; export it", name)))
		}
		f.Secrets = append(f.Secrets, value)
		return value
	})
	return err
}

func (f *File) masked(text string) string {
	masker := new(secret.Masker)
	masker.Add(f.Secrets...)
	return masker.Mask(text)
}
