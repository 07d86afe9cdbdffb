package script

import (
	"cmp"
	"context"
	"net/http"
	"sync"

	"github.com/dop251/goja"
	"golang.org/x/sync/semaphore"

	"fptload/internal/base/input/js"
)

// This file has the calls of k6/http. A request goes through three steps: newRequest reads the
// script's values, send does the I/O, and finish measures it. Only send may leave the user's goroutine.

const (
	maxBatch            = 10_000
	defaultBatch        = 20
	defaultBatchPerHost = 6
)

var httpModule = module{
	"get":                 verbWithoutBody(http.MethodGet),
	"head":                verbWithoutBody(http.MethodHead),
	"post":                verb(http.MethodPost),
	"put":                 verb(http.MethodPut),
	"patch":               verb(http.MethodPatch),
	"del":                 verb(http.MethodDelete),
	"options":             verb(http.MethodOptions),
	"request":             function((*user).httpRequest),
	"asyncRequest":        function((*user).httpAsyncRequest),
	"batch":               function((*user).httpBatch),
	"url":                 function((*user).httpURL),
	"file":                function((*user).httpFile),
	"cookieJar":           function((*user).httpCookieJar),
	"CookieJar":           cookieJarClass,
	"expectedStatuses":    function((*user).expectedStatuses),
	"setResponseCallback": function((*user).setResponseCallback),
	"TLS_1_2":             field(func(*user) string { return "tls1.2" }),
	"TLS_1_3":             field(func(*user) string { return "tls1.3" }),
}

func verb(method string) func(*user) goja.Value {
	return function(func(u *user, call goja.FunctionCall) goja.Value {
		return u.fetch(u.httpCall(method, call.Argument(0), call.Argument(1), call.Argument(2)))
	})
}

func verbWithoutBody(method string) func(*user) goja.Value {
	return function(func(u *user, call goja.FunctionCall) goja.Value {
		return u.fetch(u.httpCall(method, call.Argument(0), nil, call.Argument(1)))
	})
}

func (u *user) httpCall(method string, link, body, given goja.Value) *request {
	u.requireRunning("k6/http")
	params := u.named("params", given)
	u.warnOfUnknown(params, requestParams)
	return u.newRequest(method, u.named("url", link), u.named("body", body), params)
}

// requestOf reads the arguments (method, url, body, params).
func (u *user) requestOf(call goja.FunctionCall) *request {
	method := u.named("method", call.Argument(0)).Text()
	return u.httpCall(method, call.Argument(1), call.Argument(2), call.Argument(3))
}

func (u *user) httpRequest(call goja.FunctionCall) goja.Value { return u.fetch(u.requestOf(call)) }

func (u *user) fetch(r *request) goja.Value {
	u.Wait(r.send)
	return u.finish(r)
}

func (u *user) httpAsyncRequest(call goja.FunctionCall) goja.Value {
	r := u.requestOf(call)
	promise, resolve, reject := u.rt.NewPromise()
	u.inBackground(r.send, func() {
		var response goja.Value
		var err error
		if thrown := u.rt.Try(func() { response = u.finish(r) }); thrown != nil {
			err = reject(thrown.Value())
		} else {
			err = resolve(response)
		}
		if err != nil {
			panic(err)
		}
	})
	return u.rt.ToValue(promise)
}

// httpBatch takes an array or an object of requests, and gives the responses in the same shape.
func (u *user) httpBatch(call goja.FunctionCall) goja.Value {
	given := u.named("batch", call.Argument(0))
	var items []js.Value
	var names []string
	if given.IsArray() {
		items = given.Items(maxBatch)
	} else {
		names = given.Keys()
		for _, name := range names {
			items = append(items, given.Get(name))
		}
	}
	requests := make([]*request, len(items))
	for i, item := range items {
		requests[i] = u.batchItem(item)
	}
	u.Wait(func(ctx context.Context) { u.script.web.sendAll(ctx, requests) })

	for _, r := range requests { // all are measured before one of them can throw
		u.measureRequest(r)
	}
	responses := make([]any, len(requests))
	for i, r := range requests {
		responses[i] = u.response(r)
	}
	if given.IsArray() {
		return u.rt.NewArray(responses...)
	}
	byName := js.NewObject(u.rt)
	for i, name := range names {
		byName.With(name, responses[i])
	}
	return byName.Object
}

// batchItem reads a URL, [method, url, body, params], or an object with those four names.
func (u *user) batchItem(item js.Value) *request {
	if _, named := hiddenIn[namedURL](item); named || !item.IsObject() {
		return u.httpCall(http.MethodGet, item.Raw, nil, nil)
	}
	if item.IsArray() {
		return u.httpCall(item.Get("0").Text(), item.Get("1").Raw, item.Get("2").Raw, item.Get("3").Raw)
	}
	method := item.Get("method").TextOr(http.MethodGet)
	return u.httpCall(method, item.Get("url").Raw, item.Get("body").Raw, item.Get("params").Raw)
}

// sendAll sends requests side by side, within the options batch and batchPerHost.
func (o *webOptions) sendAll(ctx context.Context, requests []*request) {
	all := semaphore.NewWeighted(cmp.Or(o.batch, defaultBatch))
	hosts := map[string]*semaphore.Weighted{}
	var sending sync.WaitGroup
	for _, r := range requests {
		if hosts[r.URL.Host] == nil {
			hosts[r.URL.Host] = semaphore.NewWeighted(cmp.Or(o.batchPerHost, defaultBatchPerHost))
		}
		host := hosts[r.URL.Host]
		sending.Go(func() {
			for _, places := range []*semaphore.Weighted{host, all} {
				if places.Acquire(ctx, 1) != nil {
					return
				}
				defer places.Release(1)
			}
			r.send(ctx)
		})
	}
	sending.Wait()
}

// hiddenKey is where an object of ours, such as a cookie jar, keeps its Go value.
var hiddenKey = goja.NewSymbol("fptload")

func hide[T any](object js.Object, value *T) *goja.Object {
	_ = object.SetSymbol(hiddenKey, value) // a new object takes any property
	return object.Object
}

// hiddenIn gives the value that hide put in v, if it is a T.
func hiddenIn[T any](v js.Value) (value *T, found bool) {
	if object, ok := v.Raw.(*goja.Object); ok && object.GetSymbol(hiddenKey) != nil {
		value, found = object.GetSymbol(hiddenKey).Export().(*T)
	}
	return value, found
}
