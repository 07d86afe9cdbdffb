// Package script runs scripts in k6's dialect: esbuild joins their files, and each
// user gets a goja runtime with our own k6 modules. Turns go through the same engine
// as those of a run with flags alone. docs/reference/scripting.md is the manual.
//
// Load checks a script and sends nothing. Start gives a Session, whose Run plays the
// script's scenarios on an engine.
package script

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/dop251/goja"

	"fptload/internal/base/input"
	"fptload/internal/base/input/js"
	"fptload/internal/base/secret"
	"fptload/internal/record"
	"fptload/internal/wire/client"
)

// Config says which script to load.
type Config struct {
	// Path is the file. If Text is set it only names the script.
	Path string
	Text string
	// Env is __ENV.
	Env map[string]string
	// Overrides outrank the script's own options.
	Overrides Overrides
	// Log gets the console's lines, and each exception once.
	Log io.Writer
	// Masker hides secrets in what the init code prints or throws. It may be nil.
	Masker *secret.Masker
}

// Script is a compiled script, with what its init code declared. It does not change after Load.
type Script struct {
	Name string
	Options

	dir       string
	text      string
	env       map[string]string
	masker    *secret.Masker // for the first user; a Session has that of its client
	program   *goja.Program
	sources   []source
	functions []string
	warnings  []string
	metrics   []metric
	agents    []client.Config
	files     map[string][]byte
	texts     map[string]string   // the files as text, decoded once for all users
	shared    map[string][][]byte // the items of each SharedArray, as JSON

	logging sync.Mutex
	log     io.Writer
}

// initTimeout bounds the init code of one user.
const initTimeout = 30 * time.Second

// compileScript reads a script and compiles it. It runs none of its code.
func compileScript(config Config) (_ *Script, err error) {
	s := &Script{
		Name:    config.Path,
		dir:     filepath.Dir(config.Path),
		text:    config.Text,
		env:     config.Env,
		masker:  config.Masker,
		log:     cmp.Or(config.Log, io.Discard),
		metrics: slices.Clone(builtinMetrics),
		files:   map[string][]byte{},
		texts:   map[string]string{},
		shared:  map[string][][]byte{},
	}
	if s.text == "" {
		s.text, err = readSource(config.Path)
		if err != nil {
			return nil, err
		}
	}
	return s, s.compile()
}

// Load compiles a script, runs its init code once as user 0, and checks its options.
// Its errors are about the script, and name the file and the line.
func Load(ctx context.Context, config Config) (*Script, error) {
	s, err := compileScript(config)
	if err != nil {
		return nil, err
	}
	first := newUser(s, nil, 0)
	if err := first.init(ctx); err != nil {
		return nil, err
	}
	err = first.callWithin(ctx, "the options", initTimeout, func() {
		for _, name := range first.exports.Keys() {
			if _, callable := goja.AssertFunction(first.exports.Get(name)); callable {
				s.functions = append(s.functions, name)
			}
		}
		s.readOptions(js.Named(first.rt, "options", config.Overrides.over(first.rt, first.exports.Get("options"))))
		s.warnOfExports(first.exports.Keys())
	})
	if err != nil {
		return nil, err
	}
	if len(s.Scenarios) == 0 && !s.has("default") {
		return nil, noFunction(s.Name, "default")
	}
	return s, nil
}

var unexportedOptions = regexp.MustCompile(`(?m)^(const|let|var) options\b`)

// warnOfExports warns of a misspelt or missing export, since its thresholds would be silently ignored.
func (s *Script) warnOfExports(exported []string) {
	for _, wanted := range []string{"options", "setup", "teardown", "handleSummary"} {
		near := input.Nearest(wanted, exported)
		switch {
		case slices.Contains(exported, wanted): // it is spelt right
		case levenshtein.ComputeDistance(strings.ToLower(near), strings.ToLower(wanted)) <= 1:
			s.warn("%s exports %q, which is ignored; did you mean %q?", s.Name, near, wanted)
		case wanted == "options" && unexportedOptions.MatchString(s.text):
			s.warn("%s does not export its options, so they are ignored; write `export const options`", s.Name)
		}
	}
}

func (s *Script) warn(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

// Warnings are about a script that loads, but may not do what was meant.
func (s *Script) Warnings() []string { return slices.Clone(s.warnings) }

func (s *Script) has(function string) bool { return slices.Contains(s.functions, function) }

// Mentions reports whether the script's text holds a word, such as the name of a variable.
func (s *Script) Mentions(word string) bool {
	return slices.ContainsFunc(s.sources, func(src source) bool {
		return slices.ContainsFunc(src.lines, func(line string) bool { return strings.Contains(line, word) })
	})
}

// Declare gives a run the script's metrics, but not its Thresholds.
func (s *Script) Declare(c *record.Collector) error {
	replaced := func(m metric) bool { return hasMetric(s.metrics, m.name) }
	return declareAll(c, slices.Concat(s.metrics, slices.DeleteFunc(slices.Clone(optionalMetrics), replaced)))
}

func declareAll(c *record.Collector, metrics []metric) error {
	for _, m := range metrics {
		if err := c.Declare(m.name, m.kind, m.isTime); err != nil {
			return err
		}
	}
	return nil
}

// ReadsData reports whether the script opens or imports a file of data, which may hold the words of customers.
func (s *Script) ReadsData() bool { return len(s.files) > 0 || s.Mentions(".json") }

// secrets are the values of the variables that the script mentions, and whose names say that they are secret.
func (s *Script) secrets() (all []string) {
	for name, value := range s.env {
		if found := secret.InVariable(name, value); len(found) > 0 && s.Mentions(name) {
			all = append(all, found...)
		}
	}
	return all
}

func (s *Script) print(line string) {
	s.logging.Lock()
	defer s.logging.Unlock()
	_, _ = io.WriteString(s.log, line+"\n") // a log that is gone must not stop the load
}
