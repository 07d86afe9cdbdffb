package model

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"fptload/fakes/model/internal/api"
	"fptload/fakes/model/internal/fault"
	"fptload/fakes/model/internal/wire"
)

const (
	maxAnswerBytes = 64 << 20
	// assumedTokens stands for the length of a real answer, which is not known until it ends.
	// It is small, so that a fault at a share of the answer hits short answers too.
	assumedTokens = 10
)

// These find the same things in the JSON of every provider.
var (
	hasToken  = regexp.MustCompile(`"(content|text|delta|arguments|partial_json)":\s*"[^"]|"functionCall":`)
	usedIn    = regexp.MustCompile(`"(?:prompt_tokens|input_tokens|promptTokenCount)":\s*(\d+)`)
	usedOut   = regexp.MustCompile(`"(?:completion_tokens|output_tokens|candidatesTokenCount)":\s*(\d+)`)
	hopFields = []string{
		"Connection", "Keep-Alive", "Proxy-Authorization", "Te", "Upgrade", "Expect", "Content-Length",
		"Accept-Encoding", // the transport asks for gzip by itself, and then unpacks it
	}
)

// An upstream is a real model. The caller's key goes to it in the request's own headers or query,
// and is kept nowhere.
type upstream struct {
	base      *url.URL
	transport *http.Transport
}

func newUpstream(baseURL string) (*upstream, error) {
	base, err := url.Parse(strings.TrimRight(strings.TrimSpace(baseURL), "/"))
	// The URL is not quoted, because a wrong one may hold a key.
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Host == "" {
		return nil, errors.New("the upstream is not a base URL, such as https://api.openai.com/v1")
	}
	if base.User != nil || base.RawQuery != "" {
		return nil, errors.New("the upstream's URL may not hold a password or a query; the agent sends its own key")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &upstream{base, transport}, nil
}

// target returns where a request goes. The base URL is what the provider's own SDK would be given:
// OpenAI's includes the version, and the others' do not.
func (u *upstream) target(r *http.Request) string {
	route := r.URL.Path
	version, rest, _ := strings.Cut(strings.TrimPrefix(route, "/"), "/")
	provider := api.ProviderOf(r)
	if found := api.Find(route); found != nil {
		provider = found.Provider
	}
	baseHasVersion := provider == api.OpenAI{} && u.base.Path != "" && version == "v1"
	if baseHasVersion || version == path.Base(u.base.Path) {
		route = "/" + rest
	}
	target := *u.base
	target.Path += route
	target.RawQuery = r.URL.RawQuery
	return target.String()
}

// send passes a request on. It follows no redirect, so that the key goes nowhere else.
func (u *upstream) send(r *http.Request, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(r.Context(), r.Method, u.target(r), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the request's path is not valid")
	}
	request.Header = endToEnd(r.Header)
	return u.transport.RoundTrip(request)
}

func endToEnd(header http.Header) http.Header {
	header = header.Clone()
	for _, name := range hopFields {
		header.Del(name)
	}
	return header
}

// pass relays a request that is not a call to a model. It is neither counted nor faulted.
func (u *upstream) pass(w http.ResponseWriter, r *http.Request, body []byte) {
	response, err := u.send(r, body)
	if err != nil {
		refuse(w, r, http.StatusBadGateway, "the upstream did not answer: "+err.Error())
		return
	}
	defer response.Body.Close()
	maps.Copy(w.Header(), endToEnd(response.Header))
	w.WriteHeader(response.StatusCode)
	if _, err := io.Copy(w, response.Body); err != nil {
		panic(http.ErrAbortHandler)
	}
}

// relay answers a call with the upstream's response.
func (e *exchange) relay(r *http.Request, body []byte) error {
	if e.failure.Status != 0 || e.fault.Kind == fault.Empty {
		return e.play()
	}
	if err := e.out.Wait(e.call.StartedAt.Add(e.firstToken)); err != nil {
		return err
	}
	response, err := e.model.upstream.send(r, body)
	if err != nil {
		if cause := context.Cause(r.Context()); cause != nil {
			return cause
		}
		e.failure = api.Failure{Status: http.StatusBadGateway, Message: "the upstream did not answer: " + err.Error()}
		e.noteRefusal()
		return e.sendFailure()
	}
	defer response.Body.Close()

	retryAfter, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	e.record(func(c *Call) {
		c.Status = response.StatusCode
		c.RetryAfter = retryAfter
	})
	if response.StatusCode != http.StatusOK {
		e.noteRefusal()
	}
	e.out.Head(response.StatusCode, endToEnd(response.Header))
	if e.answer.Stream && response.StatusCode == http.StatusOK {
		return e.relayStream(r.Context(), response.Body)
	}
	whole, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswerBytes))
	if err != nil {
		return upstreamBroke(r.Context())
	}
	if e.fault.Kind == fault.Drip {
		if err := e.out.Wait(time.Now().Add(e.fault.Time)); err != nil {
			return err
		}
	}
	e.noteUsage(usedIn, whole, &e.call.TokensIn)
	tokens, _ := lastNumber(usedOut, whole)
	return e.sendBody(string(whole), tokens)
}

// relayStream passes a stream on line by line. A line with text counts as a token, until the
// upstream gives its own count.
func (e *exchange) relayStream(ctx context.Context, body io.Reader) error {
	lines := bufio.NewReader(http.MaxBytesReader(nil, io.NopCloser(body), maxAnswerBytes))
	seen := 0
	for {
		line, readErr := lines.ReadBytes('\n')
		tokens := 0
		if hasToken.Match(line) {
			tokens = 1
			if err := e.beforeToken(seen); err != nil {
				return err
			}
			seen++
		}
		if err := e.send(string(line), tokens); err != nil {
			return err
		}
		e.noteUsage(usedIn, line, &e.call.TokensIn)
		e.noteUsage(usedOut, line, &e.call.TokensOut)
		if errors.Is(readErr, io.EOF) {
			if seen <= e.fault.After(assumedTokens) {
				e.withdrawFault()
			}
			return nil
		}
		if readErr != nil {
			return upstreamBroke(ctx)
		}
	}
}

// beforeToken acts out the call's fault, if it is due before the i-th token of a real answer.
func (e *exchange) beforeToken(i int) error {
	switch {
	case e.fault.Kind == fault.Drip && i > 0 && i <= assumedTokens:
		return e.out.Wait(time.Now().Add(e.fault.Time / assumedTokens))
	case i == e.fault.After(assumedTokens) && e.fault.Kind == fault.StreamError:
		return cmp.Or(e.send("\n"+e.api.Fail(&e.answer, i), 0), errCut)
	case i == e.fault.After(assumedTokens):
		return e.interrupt(time.Now())
	}
	return nil
}

// upstreamBroke explains a failed read from the upstream: the caller hung up, or else the upstream did.
func upstreamBroke(ctx context.Context) error { return cmp.Or(context.Cause(ctx), wire.ErrAborted) }

func (e *exchange) noteRefusal() {
	e.record(func(c *Call) { c.TokensIn = 0 })
	e.withdrawFault()
}

// withdrawFault corrects the log when a fault on the answer found no answer long enough to hit.
func (e *exchange) withdrawFault() {
	if !e.fault.Kind.OnAnswer() {
		return
	}
	e.record(func(c *Call) {
		for _, active := range e.model.faults {
			if active.ID == c.FaultID {
				active.Hits--
			}
		}
		e.fault = fault.Spec{}
		c.Fault = ""
		c.FaultID = 0
	})
}

// noteUsage sets a count of the call's record, if text gives it.
func (e *exchange) noteUsage(field *regexp.Regexp, text []byte, count *int) {
	if n, ok := lastNumber(field, text); ok {
		e.record(func(*Call) { *count = n })
	}
}

func lastNumber(field *regexp.Regexp, text []byte) (int, bool) {
	matches := field.FindAllSubmatch(text, -1)
	if len(matches) == 0 {
		return 0, false
	}
	n, err := strconv.Atoi(string(matches[len(matches)-1][1]))
	return n, err == nil
}
