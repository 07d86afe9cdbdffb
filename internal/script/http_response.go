package script

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/dop251/goja"
	"github.com/tidwall/gjson"

	"fptload/internal/base/input/js"
	"fptload/internal/record"
)

// reply is how a request ended. Its status is 0 if no response came.
type reply struct {
	status   int
	proto    string
	header   http.Header
	body     []byte
	received byteCount // of the body
	lastURL  *url.URL  // after any redirects
	address  string
	timings  timings
	err      error
	// unsent says that the run had stopped, or had no turn left.
	unsent bool
	// held says that a stream gave an event. A feed has no end, so the end of the run does not cut it.
	held bool
}

// cause leaves out the URL that net/http puts in its errors, whose query may be a secret.
func (r *reply) cause() string {
	if wrapped, ok := errors.AsType[*url.Error](r.err); ok {
		return wrapped.Err.Error()
	}
	if r.err != nil {
		return r.err.Error()
	}
	return ""
}

// errorCode is the number that k6's manual gives to the failure, or 0.
func (r *reply) errorCode() int {
	const general, badURL, timeout, lookup = 1000, 1020, 1050, 1100
	const refused, reset, unknownAuthority = 1212, 1220, 1310
	network, isNetwork := errors.AsType[net.Error](r.err)
	switch {
	case r.status >= http.StatusBadRequest:
		return general + r.status
	case r.err == nil:
		return 0
	case errors.Is(r.err, errBadURL):
		return badURL
	case errors.Is(r.err, errTimeout) || isNetwork && network.Timeout():
		return timeout
	case errors.As(r.err, new(*net.DNSError)):
		return lookup
	case errors.Is(r.err, syscall.ECONNREFUSED):
		return refused
	case errors.Is(r.err, syscall.ECONNRESET):
		return reset
	case errors.As(r.err, new(x509.UnknownAuthorityError)):
		return unknownAuthority
	}
	return general
}

// count adds a request that has just ended, or that ctx has cut, to those of the load.
func (r *request) count(ctx context.Context) {
	if !r.inIteration || r.engine.WarmingUp(time.Now()) {
		return
	}
	if r.URL.Host != "" {
		r.session.requested(r.URL)
	}
	r.engine.With(func(run *record.Facts) {
		run.Iterations.Requests++
		if ctx.Err() != nil && !r.reply.held {
			run.Iterations.CutRequests++
		}
	})
}

// finish measures a request that has ended, and gives its response.
func (u *user) finish(r *request) goja.Value {
	u.measureRequest(r)
	return u.response(r)
}

// measureRequest records the http_req metrics of a request that has ended.
func (u *user) measureRequest(r *request) {
	got := &r.reply
	if got.unsent {
		return
	}
	// A stream that breaks is never expected, whatever its status.
	broke := got.err != nil && got.status != 0 && got.status < http.StatusBadRequest
	expected := r.expected.has(got.status) && !broke
	tags := r.systemTags()
	if !r.expected.unjudged {
		tags["expected_response"] = strconv.FormatBool(expected)
		u.measure(httpFailed, oneIf(!expected), tags)
	}
	u.measure(httpRequests, 1, tags)
	t := got.timings
	u.measure(httpDuration, t.Duration.Millis(), tags)
	u.measureOptional(httpBlocked, t.Blocked.Millis(), tags)
	u.measureOptional(httpConnecting, t.Connecting.Millis(), tags)
	u.measureOptional(httpHandshaking, t.Handshaking.Millis(), tags)
	if got.address == "" && got.status == 0 { // there was no connection
		return
	}
	u.measureOptional(httpSending, t.Sending.Millis(), tags)
	u.measureOptional(httpWaiting, t.Waiting.Millis(), tags)
	u.measureOptional(httpReceiving, t.Receiving.Millis(), tags)
	u.measureOptional(dataSent, float64(headerSize(r.Header)+byteCount(len(r.body))), r.tags)
	u.measureOptional(dataReceived, float64(headerSize(got.header)+got.received), r.tags)
}

func headerSize(header http.Header) (size byteCount) {
	_ = header.Write(&size) // counting cannot fail
	return size
}

// systemTags are the request's own tags, with those that k6 gives every request.
func (r *request) systemTags() record.Tags {
	got := &r.reply
	link := *r.URL
	link.User = nil
	name := clipTag(cmp.Or(r.tags[record.NameTag], r.name, link.String()))
	tags := record.Tags{record.NameTag: name, record.URLTag: clipTag(cmp.Or(r.name, link.String()))}
	if got.proto != "" {
		tags["proto"] = got.proto
	}
	if code := got.errorCode(); code != 0 {
		tags["error_code"] = strconv.Itoa(code)
	}
	maps.Copy(tags, r.tags)
	tags["method"] = clipTag(r.Method)
	tags["status"] = strconv.Itoa(got.status)
	return tags
}

// response is what the script gets. It does not return if the request could not be sent.
func (u *user) response(r *request) goja.Value {
	if r.reply.unsent {
		u.halt()
	}
	if r.reply.err != nil && u.script.web.throws {
		js.Throw(u.rt, "the request failed: "+r.cause())
	}
	return js.Lazy(u.rt, r, responseFields)
}

func (r *request) cause() string { return r.cookies.masker.Mask(r.reply.cause()) }

func responseField[T any](name string, get func(*request) T) js.Field[*request] {
	return js.Field[*request]{
		Name: name,
		Make: func(rt *goja.Runtime, r *request) goja.Value { return js.From(rt, get(r)) },
	}
}

var responseFields = []js.Field[*request]{
	{Name: "status", Make: func(rt *goja.Runtime, r *request) goja.Value { return rt.ToValue(r.reply.status) }},
	{Name: "body", Make: responseBody},
	{Name: "json", Make: func(rt *goja.Runtime, r *request) goja.Value {
		return rt.ToValue(func(call goja.FunctionCall) goja.Value {
			return r.selectJSON(rt, js.Named(rt, "json", call.Argument(0)).TextOr(""))
		})
	}},
	responseField("url", func(r *request) string { return cmp.Or(r.reply.lastURL, r.URL).String() }),
	responseField("status_text", func(r *request) string {
		if r.reply.status == 0 {
			return ""
		}
		return fmt.Sprint(r.reply.status, " ", http.StatusText(r.reply.status))
	}),
	responseField("proto", func(r *request) string { return r.reply.proto }),
	responseField("headers", func(r *request) map[string]string {
		joined := map[string]string{}
		for name, values := range r.reply.header {
			joined[name] = strings.Join(values, ", ")
		}
		return joined
	}),
	responseField("cookies", responseCookies),
	responseField("error", (*request).cause),
	responseField("error_code", func(r *request) int { return r.reply.errorCode() }),
	responseField("timings", func(r *request) timings { return r.reply.timings }),
	responseField("remote_ip", func(r *request) string {
		host, _, _ := net.SplitHostPort(r.reply.address) // empty if there was no connection
		return host
	}),
	responseField("remote_port", func(r *request) uint16 {
		address, _ := netip.ParseAddrPort(r.reply.address) // zero if there was no connection
		return address.Port()
	}),
	responseField("request", func(r *request) sentRequest {
		return sentRequest{r.Method, r.URL.String(), r.Header, string(r.body)}
	}),
}

type sentRequest struct {
	Method  string      `json:"method"`
	URL     string      `json:"url"`
	Headers http.Header `json:"headers"`
	Body    string      `json:"body"`
}

func responseBody(rt *goja.Runtime, r *request) goja.Value {
	switch r.responseType {
	case noBody:
		return goja.Null()
	case binaryBody:
		return rt.ToValue(rt.NewArrayBuffer(r.reply.body))
	}
	return rt.ToValue(string(r.reply.body))
}

type responseCookie struct {
	Name     string `json:"name"`
	Value    string `json:"value"`
	Domain   string `json:"domain"`
	Path     string `json:"path"`
	HTTPOnly bool   `json:"http_only"`
	Secure   bool   `json:"secure"`
	MaxAge   int    `json:"max_age"`
	Expires  int64  `json:"expires"`
}

func responseCookies(r *request) map[string][]responseCookie {
	all := map[string][]responseCookie{}
	for _, c := range r.reply.cookies() {
		cookie := responseCookie{c.Name, c.Value, c.Domain, c.Path, c.HttpOnly, c.Secure, c.MaxAge, 0}
		cookie.Expires = max(c.Expires.UnixMilli(), 0)
		all[c.Name] = append(all[c.Name], cookie)
	}
	return all
}

// selectJSON follows a path such as "data.items.0.id" into the body. A path may also be a query in
// GJSON's syntax, such as "items.#.id".
func (r *request) selectJSON(rt *goja.Runtime, path string) goja.Value {
	if r.responseType == noBody {
		js.Throw(rt, "json(): the body was discarded; give this request responseType: 'text'")
	}
	body := bytes.TrimPrefix(r.reply.body, []byte("\ufeff"))
	parsed, ok := js.Parse(rt, body)
	if !ok { // the body is not quoted, since it may hold a token
		why := cmp.Or(r.cause(), "status "+strconv.Itoa(r.reply.status))
		js.Throw(rt, fmt.Sprintf("json(): the response is not JSON (%s)", why))
	}
	value := js.Named(rt, "json", parsed)
	for key := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		value = value.Get(key)
	}
	if value.Raw != nil {
		return value.Raw
	}
	found, _ := js.Parse(rt, []byte(gjson.GetBytes(body, path).Raw)) // undefined if nothing matches
	return found
}
