package script

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
	"fptload/internal/base/secret"
)

func newJar() *cookiejar.Jar {
	jar, _ := cookiejar.New(nil) // it has no error to return
	return jar
}

// ownJar is the user's jar. It is made when it is first needed.
func (u *user) ownJar() *cookiejar.Jar {
	if u.jar == nil {
		u.jar = newJar()
	}
	return u.jar
}

// requestCookies is the http.CookieJar of one request: a jar, and the cookies of its params.
type requestCookies struct {
	jar    *cookiejar.Jar
	masker *secret.Masker
	// own go only to host, so that a redirect cannot take them elsewhere.
	own  []*http.Cookie
	host string
	// replaced are the names whose cookies in the jar are left out.
	replaced []string
}

func (u *user) readCookies(params js.Value, to *url.URL) *requestCookies {
	c := &requestCookies{jar: u.ownJar(), masker: u.masker, host: to.Host}
	if given := params.Get("jar"); given.Given() {
		jar, found := hiddenIn[cookiejar.Jar](given)
		if !found {
			given.Fail("give the result of http.cookieJar() or new http.CookieJar()")
		}
		c.jar = jar
	}
	given := params.Get("cookies")
	for _, name := range given.Keys() {
		value := given.Get(name)
		if value.IsObject() {
			if value.Get("replace").Bool() {
				c.replaced = append(c.replaced, name)
			}
			value = value.Get("value")
		}
		c.own = append(c.own, &http.Cookie{Name: name, Value: value.Scalar()})
	}
	return c
}

// Cookies implements http.CookieJar.
func (c *requestCookies) Cookies(link *url.URL) []*http.Cookie {
	cookies := c.jar.Cookies(link)
	if link.Host == c.host {
		isReplaced := func(cookie *http.Cookie) bool { return slices.Contains(c.replaced, cookie.Name) }
		cookies = append(slices.DeleteFunc(cookies, isReplaced), c.own...)
	}
	c.learn(cookies)
	return cookies
}

// SetCookies implements http.CookieJar.
func (c *requestCookies) SetCookies(link *url.URL, cookies []*http.Cookie) {
	c.learn(cookies)
	c.jar.SetCookies(link, cookies)
}

func (c *requestCookies) learn(cookies []*http.Cookie) {
	for _, cookie := range cookies {
		c.masker.Learn(cookie.Value)
	}
}

// addCookies does for a turn or a stream what http.Client does for other requests.
func (r *request) addCookies() {
	for _, cookie := range r.cookies.Cookies(r.URL) {
		r.AddCookie(cookie)
	}
}

// setHead takes the head of a turn's or a stream's response, with its cookies.
func (r *request) setHead(status int, header http.Header) {
	r.reply.status = status
	r.reply.header = header
	r.cookies.SetCookies(r.URL, r.reply.cookies())
}

func (r *reply) cookies() []*http.Cookie { return (&http.Response{Header: r.header}).Cookies() }

func (u *user) httpCookieJar(goja.FunctionCall) goja.Value {
	u.requireRunning("http.cookieJar()")
	return u.jarObject(js.NewObject(u.rt), u.ownJar())
}

func cookieJarClass(u *user) goja.Value {
	return u.rt.ToValue(func(call goja.ConstructorCall) *goja.Object {
		return u.jarObject(js.Extend(u.rt, call.This), newJar())
	})
}

func (u *user) jarObject(object js.Object, jar *cookiejar.Jar) *goja.Object {
	linkOf := func(given goja.Value) *url.URL {
		link, _ := readURL(u.named("url", given))
		if link == nil {
			u.named("url", given).Must(errBadURL)
		}
		return link
	}
	object.With("set", func(call goja.FunctionCall) goja.Value {
		cookie := readCookie(u.named("options", call.Argument(3)))
		cookie.Name = u.named("name", call.Argument(1)).Text()
		cookie.Value = u.named("value", call.Argument(2)).Scalar()
		jar.SetCookies(linkOf(call.Argument(0)), []*http.Cookie{cookie})
		return goja.Undefined()
	})
	object.With("cookiesForURL", func(link goja.Value) goja.Value {
		values := map[string][]string{}
		for _, cookie := range jar.Cookies(linkOf(link)) {
			values[cookie.Name] = append(values[cookie.Name], cookie.Value)
		}
		return js.From(u.rt, values)
	})
	object.With("delete", func(link goja.Value, name string) { deleteCookie(jar, linkOf(link), name) })
	object.With("clear", func(link goja.Value) {
		for _, cookie := range jar.Cookies(linkOf(link)) {
			deleteCookie(jar, linkOf(link), cookie.Name)
		}
	})
	return hide(object, jar)
}

// deleteCookie expires a cookie on each path that link is under, since a jar does not say which it has.
func deleteCookie(jar *cookiejar.Jar, link *url.URL, name string) {
	path := link.Path + "/"
	for end := range len(path) {
		jar.SetCookies(link, []*http.Cookie{{Name: name, Path: path[:end+1], MaxAge: -1}})
	}
}

func readCookie(options js.Value) *http.Cookie {
	cookie := &http.Cookie{
		Domain:   options.Get("domain").TextOr(""),
		Path:     options.Get("path").TextOr(""),
		Secure:   options.Get("secure").Bool(),
		HttpOnly: options.Get("http_only").Bool(),
		MaxAge:   int(options.Get("max_age").CountOr(0, -1, 1<<31-1)),
	}
	if expires := options.Get("expires"); expires.Given() {
		var err error
		cookie.Expires, err = time.Parse(time.RFC1123, expires.Text())
		expires.Must(err)
	}
	return cookie
}
