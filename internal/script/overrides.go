package script

import (
	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
)

// Overrides are options from the command line or the environment, as JSON by their names.
type Overrides map[string]string

// over lays the overrides over a copy of a script's options.
func (o Overrides) over(rt *goja.Runtime, options goja.Value) goja.Value {
	own := js.Named(rt, "options", options)
	if len(o) == 0 {
		return options
	}
	joined := rt.NewObject()
	for _, name := range own.Keys() {
		_ = joined.Set(name, own.Get(name).Raw) // a plain object takes any property
	}
	for name, text := range o {
		value, _ := js.Parse(rt, []byte(text)) // it is JSON of our own making
		_ = joined.Set(name, value)
	}
	return joined
}
