package js

import (
	"reflect"

	"github.com/dop251/goja"
)

func (v Value) isBuffer() bool {
	return v.IsObject() && v.Raw.ExportType() == reflect.TypeFor[goja.ArrayBuffer]()
}

// IsBinary reports whether the value is an ArrayBuffer, or a view of one such as a Uint8Array.
func (v Value) IsBinary() bool {
	return v.isBuffer() || v.Get("buffer").isBuffer() && v.Get("byteOffset").Given()
}

// Bytes reads a string as UTF-8, or else a binary value, whose memory the result shares.
func (v Value) Bytes() []byte {
	switch {
	case v.isBuffer():
		return v.Raw.Export().(goja.ArrayBuffer).Bytes()
	case v.IsBinary():
		all := v.Get("buffer").Bytes()
		start := v.Get("byteOffset").Count(0, int64(len(all)))
		return all[start:][:v.Get("byteLength").Count(0, int64(len(all))-start)]
	case !v.Given() || !goja.IsString(v.Raw):
		v.want("a string or an ArrayBuffer")
	}
	return []byte(v.Raw.String())
}
