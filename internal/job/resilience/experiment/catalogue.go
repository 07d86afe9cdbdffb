package experiment

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"fptload/chaos"
	"fptload/internal/base/input"
)

// Names are those of the catalogue, in order.
func Names() (names []string) {
	files, _ := fs.Glob(chaos.Experiments, "experiments/*.yaml") // the pattern is a constant
	for _, file := range files {
		names = append(names, strings.TrimSuffix(path.Base(file), ".yaml"))
	}
	slices.Sort(names)
	return names
}

// Catalogue is the experiments that fptload ships, in order of name.
func Catalogue() (all []Experiment, err error) {
	for _, name := range Names() {
		text, _ := Text(name)
		e, err := Parse(name, text)
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	return all, nil
}

// Text is the file of an experiment in the catalogue.
func Text(name string) (string, error) {
	text, err := chaos.Experiments.ReadFile("experiments/" + name + ".yaml")
	if err != nil {
		return "", input.Unknown("experiment", name, Names())
	}
	return string(text), nil
}

// Read takes an experiment from the catalogue, or else from a file. The catalogue
// comes first, so that a run folder or a file with its name cannot take its place.
func Read(nameOrFile string) (Experiment, error) {
	text, err := Text(nameOrFile)
	if err != nil {
		_, statErr := os.Stat(nameOrFile)
		looksLikePath := strings.ContainsAny(nameOrFile, `./\`)
		if errors.Is(statErr, fs.ErrNotExist) && !looksLikePath {
			return Experiment{}, fmt.Errorf("%w (--list shows them all)", err)
		}
		text, err = input.ReadText(nameOrFile, input.MaxYAMLBytes)
		if err != nil {
			return Experiment{}, err
		}
	}
	return Parse(nameOrFile, text)
}
