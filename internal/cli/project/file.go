// Package project reads fptload.yaml, and sets a command's flags from it.
// The file's keys are the names of flags, so it has no list of settings of its own.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"fptload/internal/base/input"
)

const (
	// Name is the file that is read from the working folder.
	Name = "fptload.yaml"
	// format is the newest version of the file. A file need not say it.
	format   = "1"
	maxBytes = 1 << 20
)

// Commands gives the flags of each command that reads the file.
type Commands map[string]*pflag.FlagSet

// File is a project file whose keys are all known.
type File struct {
	Path string
	// Secrets are the values that came from the environment, once the file has been applied.
	Secrets []string

	top      settings
	sections map[string]settings
	applied  settings
}

// settings are the entries of the file's top, or of one section, by their keys.
type settings map[string]entry

type entry struct {
	line      int
	value     *yaml.Node
	inSection bool
}

// Find gives the name of the working folder's file, or "" if it has none.
func Find() (string, error) {
	if _, err := os.Lstat(Name); !errors.Is(err, fs.ErrNotExist) {
		return Name, nil
	}
	// Passing it over would turn a test of the user's agent into a green run on the fake.
	if _, err := os.Lstat("fptload.yml"); err == nil {
		return "", errors.New("fptload.yml is not read; rename it to " + Name + ", or name it with --config")
	}
	return "", nil
}

// Read reads a file. An error about its content starts with "path:line:".
func Read(path string, commands Commands) (*File, error) {
	text, err := input.ReadText(path, maxBytes)
	if err != nil {
		return nil, err
	}
	top, err := input.YAMLNode(path, text)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, sections: map[string]settings{}, applied: settings{}}
	if f.top, err = f.entries(top, false); err != nil {
		return nil, err
	}
	if version, given := f.top["format"]; given && version.value.Value != format {
		return nil, f.errorAt(version.line, fmt.Errorf("this fptload reads format %s only; upgrade it", format))
	}
	delete(f.top, "format")

	known := slices.Collect(maps.Keys(commands))
	for name, flags := range commands {
		known = append(known, keysOf(flags)...)
		if section, given := f.top[name]; given {
			if f.sections[name], err = f.entries(section.value, true); err != nil {
				return nil, err
			}
			delete(f.top, name)
		}
	}
	if err := f.refuseUnknown(f.top, known, "key"); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(f.sections)) {
		if err := f.refuseUnknown(f.sections[name], keysOf(commands[name]), "key of "+name); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *File) entries(n *yaml.Node, inSection bool) (settings, error) {
	if n.Kind != yaml.MappingNode && !isNull(n) {
		return nil, f.errorAt(n.Line, errors.New(`expected keys and values, such as "max-turns: 500"`))
	}
	all := settings{}
	for pair := range slices.Chunk(n.Content, 2) {
		all[pair[0].Value] = entry{pair[0].Line, pair[1], inSection}
	}
	return all, nil
}

func keysOf(flags *pflag.FlagSet) (keys []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "config" && flag.Name != "help" {
			keys = append(keys, flag.Name)
		}
	})
	return keys
}

func (f *File) refuseUnknown(given settings, known []string, what string) error {
	slices.Sort(known)
	for _, key := range given.keys() {
		if !slices.Contains(known, key) {
			return f.errorAt(given[key].line, input.Unknown(what, key, slices.Compact(known)))
		}
	}
	return nil
}

// keys are in the order of the file.
func (s settings) keys() []string {
	return slices.SortedFunc(maps.Keys(s), func(a, b string) int {
		return cmp.Or(s[a].line-s[b].line, strings.Compare(a, b))
	})
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

func (f *File) errorAt(line int, err error) error { return fmt.Errorf("%s:%d: %w", f.Path, line, err) }

// Dir is the file's folder.
func (f *File) Dir() string { return filepath.Dir(f.Path) }
