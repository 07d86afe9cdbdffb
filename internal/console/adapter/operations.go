package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"golang.org/x/net/http/httpguts"

	"fptload/internal/base/input/js"
	"fptload/internal/base/plain"
	"fptload/internal/base/secret"
	"fptload/internal/console/history"
	"fptload/internal/script"
)

// ErrNoPauseID says that the adapter's answer needs a pauseId, and that its read gave none.
var ErrNoPauseID = errors.New("no pauseId was read")

// Args are what an operation is about. Each operation gets only those that the manual lists for it.
type Args struct {
	Conversation, Turn string
	Input, Key         string
	PauseID, Title     string
	Cursor             int
}

// Request is what to send. Its Path follows the console's base URL.
type Request struct {
	Method, Path string
	Header       http.Header
	Body         []byte
}

// Response is a 2xx. The Body of a stream is empty.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Reply is what a response means. Each operation fills in its own fields.
type Reply struct {
	// Refused, if not 0, is the status that the response stands for. Nothing else is set then.
	Refused int

	Conversation, Turn string
	Stored             *history.Stored
	PauseID            string
	Turns              []string
	Title              *string
	Rows               []int
	Clocks             history.Deadlines
}

// An operation says which fields its functions get in c, and how to read what its parse returns.
type operation struct {
	args []string
	read func(js.Value, *Reply) // nil if parse is optional
}

var ofTurn = []string{"conversation", "turn"}

var operations = map[Key]operation{
	Create:  {nil, readConversation},
	Start:   {[]string{"conversation", "input", "key"}, readTurn},
	Follow:  {[]string{"conversation", "turn", "cursor"}, nil},
	Read:    {ofTurn, readStored},
	History: {[]string{"conversation"}, readHistory},
	Answer:  {[]string{"conversation", "turn", "pauseId"}, nil},
	Stop:    {ofTurn, nil},
	Rename:  {[]string{"conversation", "title"}, nil},
	Audit:   {ofTurn, readRows},
	Trace:   {ofTurn, readRows},
	Clocks:  {nil, readClocks},
}

// object is the c of an operation. A pauseId that is not known is left out.
func (args Args) object(rt *goja.Runtime, key Key) *goja.Object {
	texts := map[string]string{
		"conversation": args.Conversation, "turn": args.Turn, "input": args.Input,
		"key": args.Key, "pauseId": args.PauseID, "title": args.Title,
	}
	c := js.NewObject(rt)
	for _, name := range operations[key].args {
		switch {
		case name == "cursor":
			c.With(name, integer(rt, int64(args.Cursor)))
		case texts[name] != "":
			c.With(name, texts[name])
		}
	}
	return c.Object
}

// Request gives the request of an operation. Its error is ErrNoPauseID, or a mistake in the adapter.
func (a *Adapter) Request(key Key, args Args) (r Request, err error) {
	neededPauseID := false
	err = a.with(func(rt *goja.Runtime, request js.Value) {
		c := args.object(rt, key)
		if key == Answer && args.PauseID == "" {
			// Some consoles take an answer with no id. Only the adapter's own code shows whether this one does.
			getter := rt.ToValue(func(goja.FunctionCall) goja.Value {
				neededPauseID = true
				return goja.Undefined()
			})
			request.Must(c.DefineAccessorProperty("pauseId", getter, nil, goja.FLAG_FALSE, goja.FLAG_FALSE))
		}
		r = readRequest(js.Named(rt, "result", request.Func()(c)))
	}, string(key), "request")
	if neededPauseID {
		return r, ErrNoPauseID
	}
	if err != nil {
		return r, fmt.Errorf("%w (in %s.request)", err, key)
	}
	a.Masker.Learn(secret.InHeader(r.Header)...)
	return r, nil
}

func readRequest(v js.Value) Request {
	requireObject(v).Only("method", "path", "headers", "json", "body")
	r := Request{
		Method: strings.ToUpper(v.Get("method").TextOr(http.MethodGet)),
		Path:   v.Get("path").Text(),
		Header: readHeader(v.Get("headers")),
	}
	if !httpguts.ValidHeaderFieldName(r.Method) { // both are HTTP tokens
		v.Get("method").Fail("it is not an HTTP method")
	}
	if _, err := url.ParseRequestURI(r.Path); err != nil || !strings.HasPrefix(r.Path, "/") {
		v.Get("path").Fail("give a path that starts with /, and use encodeURIComponent on text in it")
	}
	r.Path = strings.ReplaceAll(r.Path, " ", "%20") // as browsers do; net/url leaves those of a query
	json, body := v.Get("json"), v.Get("body")
	switch {
	case json.Given() && body.Given():
		v.Fail("give json or body, not both")
	case json.Given():
		r.Body = []byte(json.JSON())
		r.Header.Set("Content-Type", cmp.Or(r.Header.Get("Content-Type"), "application/json"))
	case body.Given():
		r.Body = []byte(body.Text())
	}
	return r
}

// readHeader never gives nil. It leaves out a header whose value is undefined.
func readHeader(v js.Value) http.Header {
	header := http.Header{}
	for _, name := range v.Keys() {
		value := v.Get(name)
		if !value.Given() {
			continue
		}
		text := strings.TrimSpace(value.Raw.String())
		if value.IsObject() || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(text) {
			v.Fail("give the names of headers, each with one line of text") // not quoted, since it may be a secret
		}
		header.Set(name, text)
	}
	return header
}

// Parse says what a response means. Its error is a mistake in the adapter, and quotes the response.
func (a *Adapter) Parse(key Key, args Args, response Response) (reply Reply, err error) {
	if !a.Parses(key) {
		return reply, nil
	}
	err = a.with(func(rt *goja.Runtime, parse js.Value) {
		headers := js.NewObject(rt)
		for name, values := range response.Header {
			headers.With(strings.ToLower(name), strings.Join(values, ", "))
		}
		answer := js.NewObject(rt).
			With("status", response.Status).
			With("headers", headers.Object).
			With("body", string(response.Body)).
			With("json", parseJSON(rt, response.Body))
		result := js.Named(rt, "result", parse.Func()(answer.Object, args.object(rt, key)))
		read := operations[key].read
		if read != nil || result.Given() {
			reply.Refused = int(requireObject(result).Get("refused").CountOr(0, 300, 599))
		}
		if read != nil && reply.Refused == 0 {
			read(result, &reply)
		}
	}, string(key), "parse")
	if err != nil {
		answer := "HTTP " + strconv.Itoa(response.Status) + " " + a.quote(response.Body)
		return Reply{}, fmt.Errorf("%w (in %s.parse, on the answer %s)", err, key, strings.TrimSpace(answer))
	}
	return reply, nil
}

// quote is the start of something that a console sent, with no secret.
func (a *Adapter) quote(sent []byte) string {
	const masked, shown = 16 << 10, 400 // a secret that is cut at the first limit is not within the second
	return plain.Excerpt(a.Masker.Mask(strings.TrimSpace(string(sent[:min(len(sent), masked)]))), shown)
}

// Login gives the headers of user 0 or 1. They are nil if there is no user 1.
// Its error is a mistake in the adapter, or that of ctx.
func (a *Adapter) Login(ctx context.Context, base string, user int) (header http.Header, err error) {
	if !a.Has(Login) {
		return nil, nil
	}
	defer a.library.Close()
	call := script.Call{Path: []string{string(Login)}, Limit: loginLimit, MaySend: true}
	err = a.run(ctx, call, func(rt *goja.Runtime, login js.Value) {
		c := js.NewObject(rt).With("base", strings.TrimRight(base, "/")).With("user", user)
		result := js.Named(rt, "result", login.Func()(c.Object))
		if user == 1 && goja.IsNull(result.Raw) {
			return
		}
		if !result.IsObject() { // not quoted, since it may be a token
			result.Fail("give an object of headers, such as { Authorization: `Bearer ${token}` }")
		}
		header = readHeader(requireObject(result))
	})
	if err != nil {
		return nil, fmt.Errorf("%w (in login, for user %d)", err, user)
	}
	a.Masker.Add(secret.InHeader(header)...)
	return header, nil
}
