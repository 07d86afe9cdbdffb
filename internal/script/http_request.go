package script

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/input"
	"fptload/internal/base/input/js"
	"fptload/internal/base/secret"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
)

const (
	defaultRedirects = 10
	maxRedirects     = 100
)

// The values of responseType.
const (
	textBody   = "text"
	binaryBody = "binary"
	noBody     = "none"
)

var requestParams = []string{
	"headers", "tags", "timeout", "redirects", "cookies", "jar", "auth", "responseType", "responseCallback",
	"compression",
}

// request is a request that k6/http or k6/x/sse sends. It holds no value of the script's runtime.
type request struct {
	*http.Request
	session     *Session
	engine      *engine.Engine
	transport   *http.Transport
	inIteration bool
	// turn is set if the request is a POST to /runs.
	turn *engine.Turn
	// late is how far the user was behind its plan when it made the turn.
	late time.Duration

	body         []byte
	name         string // for the tags name and url, if http.url gave one
	tags         record.Tags
	timeout      time.Duration
	redirects    int
	responseType string
	expected     *statuses
	cookies      *requestCookies

	reply reply
}

func (u *user) newRequest(method string, link, body, params js.Value) *request {
	options := &u.script.web
	r := &request{
		session:     u.session,
		engine:      u.engine,
		inIteration: u.scenario != nil,
		transport:   u.transport(),
		tags:        u.Tags(params.Get("tags")),
		timeout:     params.Get("timeout").DurationOr(0, 1),
		redirects:   int(params.Get("redirects").CountOr(options.redirectLimit(), 0, maxRedirects)),
		expected:    u.expected,
	}
	r.responseType = choice(params.Get("responseType"), options.responseType(), textBody, binaryBody, noBody)
	if callback := params.Get("responseCallback"); callback.Raw != nil && !goja.IsUndefined(callback.Raw) {
		r.expected = readStatuses(callback)
	}
	choice(params.Get("auth"), "basic", "basic") // the URL gives the user and the password

	var to *url.URL
	to, r.name = readURL(link)
	if to == nil {
		to = new(url.URL)
		r.name = "invalid URL" // not quoted, since it may hold a secret
		r.reply.err = errBadURL
		u.warn("a request failed: " + errBadURL.Error())
	}
	header := u.Header(params.Get("headers"))
	if header == nil {
		header = http.Header{}
	}
	plain := u.encodeBody(body, header)
	r.body = compressBody(plain, params.Get("compression"), header)
	var err error
	r.Request, err = http.NewRequestWithContext(u.ctx, strings.ToUpper(method), to.String(), bytes.NewReader(r.body))
	if err != nil {
		link.Fail(fmt.Sprintf("%.40q is not an HTTP method", method))
	}
	header.Set("User-Agent", cmp.Or(header.Get("User-Agent"), options.userAgent, "fptload"))
	r.Header = header
	r.Host = cmp.Or(header.Get("Host"), r.Host)
	if to.User != nil && header.Get("Authorization") == "" {
		password, _ := to.User.Password()
		r.SetBasicAuth(to.User.Username(), password)
		u.masker.Learn(secret.InHeader(header)...)
	}
	r.cookies = u.readCookies(params, to)
	if r.isTurn(plain) {
		u.makeTurn(r, plain)
	}
	return r
}

// choice reads one of the allowed words.
func choice(v js.Value, fallback string, allowed ...string) string {
	word := v.TextOr(fallback)
	if !slices.Contains(allowed, word) {
		v.Fail(fmt.Sprintf("give %s, not %.40q", strings.Join(allowed, " or "), word))
	}
	return word
}

// warnOfUnknown warns of each key that we ignore. k6 ignores them too, so scripts do have them.
func (u *user) warnOfUnknown(params js.Value, known []string) {
	for _, key := range params.Keys() {
		if !slices.Contains(known, key) {
			u.warn("a request's params: " + input.Unknown("key", key, known).Error() + " It is ignored.")
		}
	}
}

// warn adds a warning to the run. A script cannot add more than a screenful.
func (u *user) warn(warning string) {
	const most = 30
	warning = u.masker.Mask(warning)
	u.engine.With(func(r *record.Facts) {
		if len(r.Warnings) < most {
			r.Warn(warning)
		}
	})
}

var errBadURL = errors.New("give a URL that starts with http:// or https://")

// namedURL is the result of http.url. Its name has ${} in place of each value.
type namedURL struct{ link, name string }

// httpURL is a tag for template strings.
func (u *user) httpURL(call goja.FunctionCall) goja.Value {
	const mostParts = 1000
	named := &namedURL{}
	for i, part := range u.named("http.url", call.Argument(0)).Items(mostParts) {
		if i > 0 {
			named.link += call.Argument(i).String()
			named.name += "${}"
		}
		named.link += part.Text()
		named.name += part.Text()
	}
	object := js.NewObject(u.rt).With("url", named.link).With("name", named.name)
	return hide(object.With("toString", func() string { return named.link }), named)
}

// readURL takes a string, a URL object or the result of http.url, which alone has a name.
// The link is nil if it is not one of HTTP.
func readURL(v js.Value) (link *url.URL, name string) {
	var text string
	if named, found := hiddenIn[namedURL](v); found {
		text = named.link
		name = named.name
	} else if href := v.Get("href"); href.Given() {
		text = href.Text()
	} else {
		text = v.Text()
	}
	link, err := url.Parse(strings.TrimSpace(text))
	if err != nil || link.Hostname() == "" || link.Scheme != "http" && link.Scheme != "https" {
		return nil, name
	}
	link.RawQuery = strings.ReplaceAll(link.RawQuery, " ", "%20") // a space would break the request line
	return link, name
}

// statuses are those that count as expected, as ranges from least to most.
type statuses struct {
	ranges [][2]int64
	// unjudged says that the script has turned http_req_failed off.
	unjudged bool
}

var usualStatuses = &statuses{ranges: [][2]int64{{200, 399}}}

func (s *statuses) has(status int) bool {
	n := int64(status)
	return slices.ContainsFunc(s.ranges, func(r [2]int64) bool { return r[0] <= n && n <= r[1] })
}

func (u *user) expectedStatuses(call goja.FunctionCall) goja.Value {
	const most = 999
	expected := &statuses{}
	for _, argument := range call.Arguments {
		from := u.named("expectedStatuses", argument)
		to := from
		if from.IsObject() {
			to = from.Get("max")
			from = from.Get("min")
		}
		least := from.Count(0, most)
		expected.ranges = append(expected.ranges, [2]int64{least, to.Count(least, most)})
	}
	if len(expected.ranges) == 0 {
		js.Throw(u.rt, "expectedStatuses: give statuses, such as 200, or ranges, such as { min: 200, max: 299 }")
	}
	return hide(js.NewObject(u.rt), expected)
}

func (u *user) setResponseCallback(call goja.FunctionCall) goja.Value {
	u.expected = readStatuses(u.named("setResponseCallback", call.Argument(0)))
	return goja.Undefined()
}

func readStatuses(v js.Value) *statuses {
	if !v.Given() {
		return &statuses{unjudged: true}
	}
	expected, found := hiddenIn[statuses](v)
	if !found {
		v.Fail("give the result of http.expectedStatuses(), or null")
	}
	return expected
}
