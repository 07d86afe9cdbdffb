package checklist

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"fptload/internal/base/plain"
	"fptload/internal/base/secret"
	"fptload/internal/wire/client"
)

// credentials returns the sorted names of the request headers that may hold a credential.
func (s *session) credentials() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(s.setup.Client.Header)) {
		if len(s.setup.Client.Header[name]) > 0 && !secret.HarmlessHeader(name) {
			names = append(names, name)
		}
	}
	return names
}

// auth checks that both routes answer 401 when any agreed header is missing or wrong (E4).
func auth(p *prober) outcome {
	const fix = "on both routes, compare every agreed header in constant time, " +
		"and answer 401 when any is missing or wrong"
	names := p.credentials()
	anyName := plain.Line(strings.Join(names, " or "))
	verdict := pass(fmt.Sprintf("both routes answer 401 when %s is missing or wrong", anyName))
	for _, name := range names {
		for _, bad := range badHeaders(p.config.Header, name) {
			for _, reply := range p.tryBothRoutes(bad.header) {
				request := fmt.Sprintf("%s with %s %s", reply.route, plain.Line(name), bad.flaw)
				switch {
				case reply.status == 0 || reply.status == http.StatusTooManyRequests:
					verdict = unknown(request + " proves nothing: " + reply.cause)
				case reply.status != http.StatusUnauthorized:
					return fail(fmt.Sprintf("%s answers HTTP %d, not 401", request, reply.status), fix)
				}
			}
		}
	}
	return verdict
}

// A badHeader is a set of request headers that the agent must refuse.
type badHeader struct {
	flaw   string
	header http.Header
}

// badHeaders returns two copies of good: one without the named header, and one with a wrong value.
func badHeaders(good http.Header, name string) []badHeader {
	missing := good.Clone()
	delete(missing, name)
	wrong := good.Clone()
	wrong[name] = []string{nearMiss(good[name][0])}
	return []badHeader{{"missing", missing}, {"wrong", wrong}}
}

// A routeReply is how one route answered. The status is 0 if it did not answer.
type routeReply struct {
	route  string
	status int
	cause  string
}

// tryBothRoutes calls /health and /runs with these headers. If the agent accepts the turn, it is
// closed at the first frame.
func (p *prober) tryBothRoutes(header http.Header) []routeReply {
	config := p.client.Config()
	config.Header = header
	other, err := client.New(config)
	if err != nil {
		return []routeReply{{route: "a request", cause: err.Error()}}
	}
	defer other.Close()
	unauthorized := &prober{session: p.session, ctx: p.ctx, client: other, probe: p.probe, refusalExpected: true}
	health := other.Health(p.ctx)
	t := unauthorized.sendUntil(p.newThreadRequest(p.Prompt), anyFrame)
	return []routeReply{
		{"GET /health", health.HTTPStatus, health.Cause},
		{"POST /runs", t.Status, t.describeEnd()},
	}
}

// nearMiss changes one letter or digit of a header's value. The result keeps its scheme, length and
// alphabet, so only a real comparison refuses it. It changes the last but one, because in base64 the
// last character has unused bits.
func nearMiss(value string) string {
	runes := []rune(value)
	skippedLast := false
	for i, r := range slices.Backward(runes) {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			continue
		}
		if !skippedLast {
			skippedLast = true
			continue
		}
		if r == '1' {
			runes[i] = '2'
		} else {
			runes[i] = '1'
		}
		return string(runes)
	}
	return value + "1"
}
