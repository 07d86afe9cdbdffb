package script

import (
	"fmt"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
)

const maxShared = 5_000_000

// sharedArrayClass runs an array's function for the first user alone, and keeps each item as JSON.
func sharedArrayClass(u *user) goja.Value {
	return u.rt.ToValue(func(call goja.ConstructorCall) *goja.Object {
		u.requireInit("new SharedArray()")
		name := u.named("SharedArray", call.Argument(0))
		items, made := u.script.shared[name.Text()]
		if !made {
			if u.session != nil {
				name.Fail(fmt.Sprintf("%q was not made when __VU was 0; every user must make the same arrays",
					name.Text()))
			}
			array := u.named("SharedArray", call.Argument(1)).Func()()
			for _, item := range u.named("the result of a SharedArray's function", array).Items(maxShared) {
				items = append(items, []byte(item.JSON()))
			}
			u.script.shared[name.Text()] = items
		}
		return u.rt.NewDynamicArray(sharedArray{u.rt, items})
	})
}

// sharedArray is read-only, and gives a copy of an item at each read.
type sharedArray struct {
	rt    *goja.Runtime
	items [][]byte
}

func (a sharedArray) Len() int               { return len(a.items) }
func (sharedArray) Set(int, goja.Value) bool { return false }
func (sharedArray) SetLen(int) bool          { return false }

func (a sharedArray) Get(i int) goja.Value {
	if i < 0 || i >= len(a.items) {
		return nil
	}
	item, _ := js.Parse(a.rt, a.items[i])
	return item
}
