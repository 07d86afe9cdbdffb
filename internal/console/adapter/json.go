package adapter

import (
	"bytes"
	"strconv"

	"github.com/dop251/goja"
	"github.com/go-faster/jx"
)

// parseJSON is JSON.parse, but for two things. It gives undefined for what is not JSON,
// and an integer past 2^53 stays a string, because ids are often 63-bit numbers.
func parseJSON(rt *goja.Runtime, data []byte) goja.Value {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if !jx.Valid(data) { // this also refuses nesting that would use up the stack
		return goja.Undefined()
	}
	value, err := decode(rt, jx.DecodeBytes(data))
	if err != nil {
		return goja.Undefined()
	}
	return value
}

func decode(rt *goja.Runtime, d *jx.Decoder) (goja.Value, error) {
	switch d.Next() {
	case jx.Object:
		object := rt.NewObject()
		return object, d.Obj(func(d *jx.Decoder, key string) error {
			value, err := decode(rt, d)
			if err != nil {
				return err
			}
			// Set would take the key "__proto__" for the object's prototype.
			return object.DefineDataProperty(key, value, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_TRUE)
		})
	case jx.Array:
		var items []any
		err := d.Arr(func(d *jx.Decoder) error {
			item, err := decode(rt, d)
			items = append(items, item)
			return err
		})
		return rt.NewArray(items...), err
	case jx.String:
		text, err := d.Str()
		return rt.ToValue(text), err
	case jx.Bool:
		truth, err := d.Bool()
		return rt.ToValue(truth), err
	case jx.Number:
		digits, err := d.Raw()
		return number(rt, bytes.TrimSpace(digits)), err
	}
	return goja.Null(), d.Null()
}

func number(rt *goja.Runtime, digits []byte) goja.Value {
	if bytes.ContainsAny(digits, ".eE") {
		n, _ := strconv.ParseFloat(string(digits), 64) // out of range is an infinity, as in JavaScript
		return rt.ToValue(n)
	}
	n, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil {
		return rt.ToValue(string(digits))
	}
	return integer(rt, n)
}

// integer is n as a number, or as a string if a number would lose digits.
func integer(rt *goja.Runtime, n int64) goja.Value {
	if n > maxExact || n < -maxExact {
		return rt.ToValue(strconv.FormatInt(n, 10))
	}
	return rt.ToValue(n)
}
