package js

import (
	"slices"

	"github.com/dop251/goja"
)

// Field is a property of an object that shows a T to scripts. Make returns nil if that T lacks it.
type Field[T any] struct {
	Name string
	Make func(rt *goja.Runtime, of T) goja.Value
}

// Lazy is an object whose fields are made when they are first read. A script reads few of
// a turn's, and making them all would cost as much as judging its frames.
func Lazy[T any](rt *goja.Runtime, of T, fields []Field[T]) *goja.Object {
	return rt.NewDynamicObject(&lazy[T]{rt: rt, of: of, fields: fields})
}

type lazy[T any] struct {
	rt     *goja.Runtime
	of     T
	fields []Field[T]
	known  []property // those that the script has read, set or deleted
}

type property struct {
	name  string
	value goja.Value
}

func (l *lazy[T]) index(name string) int {
	return slices.IndexFunc(l.known, func(p property) bool { return p.name == name })
}

func (l *lazy[T]) Get(name string) goja.Value {
	if i := l.index(name); i >= 0 {
		return l.known[i].value
	}
	i := slices.IndexFunc(l.fields, func(f Field[T]) bool { return f.Name == name })
	if i < 0 {
		return nil
	}
	value := l.fields[i].Make(l.rt, l.of)
	l.Set(name, value)
	return value
}

func (l *lazy[T]) Set(name string, value goja.Value) bool {
	if i := l.index(name); i >= 0 {
		l.known[i].value = value
	} else {
		l.known = append(l.known, property{name, value})
	}
	return true
}

func (l *lazy[T]) Has(name string) bool    { return l.Get(name) != nil }
func (l *lazy[T]) Delete(name string) bool { return l.Set(name, nil) }

func (l *lazy[T]) Keys() (names []string) {
	for _, f := range l.fields {
		names = append(names, f.Name)
	}
	for _, p := range l.known {
		if !slices.Contains(names, p.name) {
			names = append(names, p.name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !l.Has(name) })
}
