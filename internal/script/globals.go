package script

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dop251/goja"

	"fptload/internal/base/input"
	"fptload/internal/base/input/js"
	"fptload/internal/base/plain"
)

const (
	maxOpened = 256 << 20
	// bundledFiles is the global in which a Bundle holds the files that it opens, in base64.
	bundledFiles = "__FPTLOAD_FILES_1"
)

func (u *user) setGlobals() {
	js.LimitJSON(u.rt)
	console := js.NewObject(u.rt)
	for _, level := range []string{"log", "info", "debug", "warn", "error"} {
		console.With(level, func(call goja.FunctionCall) goja.Value {
			words := make([]string, len(call.Arguments))
			for i, argument := range call.Arguments {
				words[i] = u.show(argument)
			}
			line := plain.Text(u.masker.Mask(strings.Join(words, " ")))
			u.script.print(fmt.Sprintf("%-8s%s", level, line))
			return goja.Undefined()
		})
	}
	js.Extend(u.rt, u.rt.GlobalObject()).
		With("console", console.Object).
		With("open", u.open).
		With("__ENV", u.rt.NewDynamicObject(u.env)).
		With("__VU", u.id).
		WithGetter("__ITER", func() int64 { return u.done }).
		With("setTimeout", u.setTimeout).
		With("clearTimeout", u.clearTimeout)
	_ = u.rt.GlobalObject().SetPrototype(js.Lazy(u.rt, u, rareGlobals)) // a new runtime is not frozen
}

// rareGlobals are made when a script first reads them, so that they take no memory in other scripts.
var rareGlobals = []js.Field[*user]{
	rareGlobal("setInterval", timersModule["setInterval"]),
	rareGlobal("clearInterval", timersModule["clearInterval"]),
	rareGlobal("crypto", webCrypto),
	classInFile("URL"),
	classInFile("URLSearchParams"),
	classInFile("TextEncoder"),
	classInFile("TextDecoder"),
}

func rareGlobal(name string, create func(*user) goja.Value) js.Field[*user] {
	return js.Field[*user]{Name: name, Make: func(_ *goja.Runtime, u *user) goja.Value { return create(u) }}
}

// classInFile is a global whose file in lib is a function, which takes nativeHelp and returns the class.
func classInFile(name string) js.Field[*user] {
	compile := sync.OnceValue(func() *goja.Program {
		text, _ := libraries.ReadFile("lib/" + strings.ToLower(name) + "_class.js") // it is embedded
		return goja.MustCompile(name, string(text), true)
	})
	return rareGlobal(name, func(u *user) goja.Value {
		create, err := u.rt.RunProgram(compile())
		if err != nil {
			panic(err)
		}
		return u.named(name, create).Func()(u.nativeHelp())
	})
}

// nativeHelp is what the classes in lib leave to Go.
func (u *user) nativeHelp() goja.Value {
	return js.NewObject(u.rt).
		With("toBytes", func(text string) goja.ArrayBuffer { return u.rt.NewArrayBuffer([]byte(text)) }).
		With("toText", func(data goja.Value) string { return string(u.named("decode", data).Bytes()) }).
		With("resolve", func(link, base string) string { // empty if either is not a URL
			from, err := url.Parse(base)
			if err == nil {
				from, err = from.Parse(link)
			}
			if err != nil {
				return ""
			}
			return from.String()
		}).Object
}

// show prints an object as JSON where it can, and anything else as JavaScript does.
func (u *user) show(value goja.Value) (text string) {
	if object, ok := value.(*goja.Object); ok && object.ClassName() != "Error" {
		thrown := u.rt.Try(func() { text = u.named("value", value).JSON() }) // as on a cycle
		if thrown != nil && object.ClassName() == "Array" {
			return "[object Array]" // its string would follow it to any depth
		}
	}
	if text == "" {
		return value.String()
	}
	return text
}

func (u *user) open(call goja.FunctionCall) goja.Value {
	u.requireInit("open()")
	given := u.named("open", call.Argument(0))
	path := given.Text()
	data, known := u.script.files[path]
	if !known {
		// Only the first user reads files, so that all users get the same bytes and a Bundle misses none.
		if u.session != nil {
			given.Fail(fmt.Sprintf("%s was not opened when __VU was 0; every user must open the same files", path))
		}
		var err error
		data, err = u.read(path)
		given.Must(err)
		u.script.files[path] = data
	}
	if u.named("open", call.Argument(1)).TextOr("") == "b" {
		return u.rt.ToValue(u.rt.NewArrayBuffer(slices.Clone(data)))
	}
	text, decoded := u.script.texts[path]
	if !decoded {
		var err error
		text, err = input.Text(path, data)
		given.Must(err)
		if u.session == nil {
			u.script.texts[path] = text
		}
	}
	return u.rt.ToValue(text)
}

// read takes a file from the Bundle if the script is one, or else from beside the script.
func (u *user) read(path string) ([]byte, error) {
	if carried := u.named(bundledFiles, u.rt.Get(bundledFiles)).Get(path); carried.Given() {
		return base64.StdEncoding.DecodeString(carried.Text())
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.script.dir, path)
	}
	return input.ReadBytes(path, maxOpened)
}

// env is __ENV. All users share its layers, so that a large environment is not copied for each.
// A later layer wins, and what the script sets itself wins over all.
type env struct {
	rt     *goja.Runtime
	layers []map[string]string
	own    map[string]string
}

func (e *env) Get(key string) goja.Value {
	if value, set := e.own[key]; set {
		return e.rt.ToValue(value)
	}
	for _, layer := range slices.Backward(e.layers) {
		if value, set := layer[key]; set {
			return e.rt.ToValue(value)
		}
	}
	return nil
}

func (e *env) Set(key string, value goja.Value) bool {
	if e.own == nil {
		e.own = map[string]string{}
	}
	e.own[key] = value.String()
	return true
}

func (e *env) Has(key string) bool { return e.Get(key) != nil }
func (e *env) Delete(string) bool  { return false }

func (e *env) Keys() []string {
	keys := slices.Collect(maps.Keys(e.own))
	for _, layer := range e.layers {
		keys = slices.AppendSeq(keys, maps.Keys(layer))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
