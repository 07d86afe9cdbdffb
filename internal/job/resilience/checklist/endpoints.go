package checklist

import (
	"fmt"
	"net/http"

	"fptload/internal/wire/contract"
)

// endpoints checks that /health and /runs answer (E1, H1, H2). It also saves its turn as the
// session's plain turn, which other probes compare their own turns with.
func endpoints(p *prober) outcome {
	const (
		fixAddress = "check the scheme, host and port of --url, " +
			"and that the agent is running and can be reached from here"
		fixHealth = `serve {"status":"ok","protocolVersions":["1"]} at the base URL plus /health, ` +
			"with no redirect, and check --url"
		fixRuns = "answer POST at the base URL plus /runs with a 2xx status and Content-Type: text/event-stream"
	)
	health := p.client.Health(p.ctx)
	switch {
	case health.Code == contract.GeneratorError:
		return p.skipRest(unknown("GET /health: " + health.Cause))
	case denied(health.HTTPStatus):
		return p.failAuth("GET /health", health.HTTPStatus)
	case health.Code == contract.EgressRefused || health.Code == contract.ConnectTimeout:
		return p.skipRest(fail("GET /health: "+health.Cause, fixAddress))
	case health.State == contract.Unavailable:
		return p.skipRest(fail("GET /health: "+health.Cause, fixHealth))
	}

	t := p.send(p.newThreadRequest(p.Prompt))
	p.plainTurn = t
	switch {
	case denied(t.Status):
		return p.failAuth("POST /runs", t.Status)
	case t.inconclusive():
		return p.skipRest(t.provesNothing())
	case t.Has(contract.WrongContentType):
		return p.skipRest(t.fail("POST /runs: "+t.describeFinding(contract.WrongContentType), fixRuns))
	case t.Status == 0 && t.Code == contract.TTFBTimeout:
		return unknown("/health is ok, but POST /runs sent no headers in time")
	case t.Status/100 != 2:
		return p.skipRest(t.fail("POST /runs: "+t.describeEnd(), fixRuns))
	case health.State == contract.Degraded:
		return warn(`both routes answer, but /health says "degraded"`)
	}
	return pass(fmt.Sprintf("/health is ok in %v, and /runs streams", health.Took))
}

func denied(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// skipRest makes the session skip all later probes, and returns cause unchanged.
func (p *prober) skipRest(cause outcome) outcome {
	p.skipReason = "endpoints did not pass"
	return cause
}

// failAuth fails the auth check and skips all others. The endpoints check is skipped too, because
// the routes may work with the right headers.
func (p *prober) failAuth(route string, status int) outcome {
	const fix = "give every agreed header in full with -H 'Name: value', a prefix such as Bearer included"
	headers := "without headers"
	if len(p.credentials()) > 0 {
		headers = "to the headers given"
	}
	failure := fail(fmt.Sprintf("%s answers HTTP %d %s", route, status, headers), fix)
	p.skipReason = "the agent refuses our headers"
	o := skipped(p.skipReason)
	o.authFailure = &failure
	return o
}
