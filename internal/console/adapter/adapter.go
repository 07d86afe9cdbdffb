// Package adapter runs a console adapter: a page of JavaScript that says how a console is asked
// for each thing, and what its answers mean. docs/reference/adapter.md is the manual.
//
// It does no I/O but the login. Package browser sends the requests, and times them.
package adapter

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/input"
	"fptload/internal/base/input/js"
	"fptload/internal/base/secret"
	"fptload/internal/script"
	"fptload/internal/wire/client"
)

var (
	// Builtin is the adapter for the routes of the fake console.
	//
	//go:embed builtin/adapter.js
	Builtin string
	// Typings describe an adapter to an editor.
	//
	//go:embed builtin/adapter.d.ts
	Typings string
)

const (
	// BuiltinName stands for Builtin in messages and histories.
	BuiltinName = "built-in"
	// OtherUser is the variable that gives Builtin the X-User-Id of a second user.
	OtherUser = "OTHER_USER_ID"

	format     = 1
	callLimit  = 10 * time.Second
	loginLimit = 2 * time.Minute
)

// Key is a key of an adapter.
type Key string

// The keys. All but the last two are operations.
const (
	Create  Key = "create"
	Start   Key = "start"
	Follow  Key = "follow"
	Read    Key = "read"
	History Key = "history"
	Answer  Key = "answer"
	Stop    Key = "stop"
	Rename  Key = "rename"
	Audit   Key = "audit"
	Trace   Key = "trace"
	Clocks  Key = "clocks"
	Event   Key = "event"
	Login   Key = "login"
)

var (
	required = []Key{Create, Start, Follow, Read, Event}
	optional = []Key{History, Answer, Stop, Rename, Audit, Trace, Clocks, Login}
)

// Config says which adapter to load.
type Config struct {
	// Path is the file. Empty means Builtin.
	Path string
	// Variables are NAME=value, for __ENV. They go on top of our own environment.
	Variables []string
	// Web says how the login reaches servers. Its URL is the console's.
	// Its Masker, if it has one, becomes the adapter's.
	Web client.Config
	// Log gets what the adapter prints.
	Log io.Writer
}

// Adapter is a loaded adapter. It is safe for concurrent use.
type Adapter struct {
	// Name is the file, or BuiltinName.
	Name string
	// Masker knows the headers that the adapter has given.
	Masker *secret.Masker

	library  *script.Library
	runtimes chan *script.Runtime // the idle ones; any of them may serve any call
	given    map[Key]bool
	parses   map[Key]bool
}

// Load compiles an adapter and checks its keys. It sends nothing.
func Load(ctx context.Context, config Config) (*Adapter, error) {
	web, err := client.New(config.Web)
	if err != nil {
		return nil, err
	}
	a := &Adapter{
		Name:     cmp.Or(config.Path, BuiltinName),
		Masker:   web.Config().Masker,
		runtimes: make(chan *script.Runtime, min(2*runtime.GOMAXPROCS(0), 32)),
		given:    map[Key]bool{},
		parses:   map[Key]bool{},
	}
	source := script.Config{Path: a.Name, Env: map[string]string{}, Log: config.Log}
	if config.Path == "" {
		source.Text = Builtin
	}
	for _, pair := range append(os.Environ(), config.Variables...) {
		name, value, _ := strings.Cut(pair, "=")
		source.Env[name] = value
	}
	a.library, err = script.LoadLibrary(ctx, source, web)
	if err != nil {
		return nil, err
	}
	for range cap(a.runtimes) {
		r, err := a.library.NewRuntime(ctx)
		if err != nil {
			return nil, err
		}
		a.runtimes <- r
	}
	if err := a.checkKeys(); err != nil {
		return nil, err
	}
	return a, nil
}

// Has reports whether the adapter gives a key.
func (a *Adapter) Has(key Key) bool { return a.given[key] }

// Parses reports whether an operation has a parse function.
func (a *Adapter) Parses(key Key) bool { return a.parses[key] }

// LeftOut lists the keys that the adapter does not give.
func (a *Adapter) LeftOut() []Key { return slices.DeleteFunc(slices.Clone(optional), a.Has) }

// with runs f on an idle runtime. f gets the value at path, and may throw.
// It takes no context, since turns must still be stopped after an interrupt.
func (a *Adapter) with(f func(*goja.Runtime, js.Value), path ...string) error {
	return a.run(context.Background(), script.Call{Path: path, Limit: callLimit}, f)
}

func (a *Adapter) run(ctx context.Context, call script.Call, f func(*goja.Runtime, js.Value)) error {
	r := <-a.runtimes
	defer func() { a.runtimes <- r }()
	return r.Run(ctx, call, func(rt *goja.Runtime, exported goja.Value) {
		value := js.Named(rt, "adapter", exported)
		for _, key := range call.Path {
			value = value.Get(key)
		}
		f(rt, value)
	})
}

func (a *Adapter) checkKeys() error {
	var keys []string
	err := a.with(func(_ *goja.Runtime, adapter js.Value) {
		if !adapter.Given() {
			adapter.Fail("the file has no default export; `fptload init FILE --from console-adapter` writes an example")
		}
		keys = adapter.Keys()
	})
	if err != nil {
		return err
	}
	err = a.with(func(_ *goja.Runtime, given js.Value) {
		if !given.Given() || !goja.IsNumber(given.Raw) || given.Raw.ToFloat() != format {
			given.Fail(fmt.Sprintf("this fptload reads adapters that say `format: %d`", format))
		}
	}, "format")
	if err != nil {
		return err
	}
	// Unknown keys come first, so that a misspelt one is not reported as missing.
	for _, key := range required {
		keys = append(keys, string(key))
	}
	for _, key := range keys {
		if key == "format" {
			continue
		}
		if err := a.with(func(_ *goja.Runtime, v js.Value) { a.checkKey(Key(key), v) }, key); err != nil {
			return err
		}
	}
	return nil
}

func (a *Adapter) checkKey(key Key, v js.Value) {
	var known []string
	for _, k := range slices.Concat(required, optional) {
		known = append(known, string(k))
	}
	switch {
	case !slices.Contains(known, string(key)):
		v.Must(input.Unknown("key", string(key), known))
	case !v.Given() && slices.Contains(required, key):
		v.Fail("it is missing, and every adapter needs it")
	case !v.Given():
		return
	case key == Event || key == Login:
		v.Func()
	default:
		v.Only("request", "parse").Get("request").Func()
		a.parses[key] = v.Get("parse").Given() || operations[key].read != nil
		if a.parses[key] {
			v.Get("parse").Func()
		}
	}
	a.given[key] = true
}
