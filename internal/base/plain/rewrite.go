package plain

import "reflect"

// Rewrite returns a copy of value in which change has been applied to each free text: each exported
// field, item and key of the plain type string. A word of a fixed set has a type of its own, and stays.
// Parts with no text in them are shared with value.
func Rewrite[T any](value T, change func(string) string) T {
	rewrite(reflect.ValueOf(&value).Elem(), change)
	return value
}

// rewrite changes v, after it has copied whatever v shares with others.
func rewrite(v reflect.Value, change func(string) string) {
	if !v.CanSet() {
		return
	}
	rewritten := func(old reflect.Value) reflect.Value {
		copied := reflect.New(old.Type()).Elem()
		copied.Set(old)
		rewrite(copied, change)
		return copied
	}

	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(change(v.String()))
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			rewrite(field, change)
		}
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(rewritten(v.Elem()).Addr())
	case kind == reflect.Slice && v.Len() > 0 && v.Type().Elem().Kind() != reflect.Uint8:
		items := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		for i := range v.Len() {
			items.Index(i).Set(rewritten(v.Index(i)))
		}
		v.Set(items)
	case kind == reflect.Map && v.Len() > 0:
		entries := reflect.MakeMap(v.Type())
		for key, item := range v.Seq2() {
			entries.SetMapIndex(rewritten(key), rewritten(item))
		}
		v.Set(entries)
	}
}
