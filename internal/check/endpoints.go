package check

import (
	"fmt"
	"net/http"

	"fptload/internal/contract"
)

// endpoints also sends the plain turn that the other probes are compared with.
func endpoints(a *asker) outcome {
	health := a.client.Health(a.ctx)
	switch {
	case health.Code == contract.GeneratorError:
		return a.halt(unknown("GET /health: " + health.Cause))
	case denied(health.HTTPStatus):
		return a.lockedOut("GET /health", health.HTTPStatus)
	case health.Code == contract.EgressRefused || health.Code == contract.ConnectTimeout:
		return a.halt(fail("GET /health: "+health.Cause, "check the scheme, host and port of --url, and that the agent is running and can be reached from here"))
	case health.State == contract.Unavailable:
		return a.halt(fail("GET /health: "+health.Cause,
			`serve {"status":"ok","protocolVersions":["1"]} at the base URL plus /health, with no redirect, and check --url`))
	}

	t := a.send(a.opening(a.Prompt))
	a.plain = t
	const fix = "answer POST at the base URL plus /runs with a 2xx status and Content-Type: text/event-stream"
	switch {
	case denied(t.Status):
		return a.lockedOut("POST /runs", t.Status)
	case t.inconclusive():
		return a.halt(t.provesNothing())
	case t.Has(contract.WrongContentType):
		return a.halt(t.fails("POST /runs: "+t.finding(contract.WrongContentType), fix))
	case t.Status == 0 && t.Code == contract.TTFBTimeout:
		return unknown("/health is well, but POST /runs sent no headers in time")
	case t.Status/100 != 2:
		return a.halt(t.fails("POST /runs: "+t.ended(), fix))
	case health.State == contract.Degraded:
		return warn(`both routes answer, but /health says "degraded"`)
	}
	return pass(fmt.Sprintf("/health is ok in %v, and /runs streams", health.Took))
}

func denied(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// halt ends the whole check at its first cause.
func (a *asker) halt(why outcome) outcome {
	a.halted = "endpoints did not pass"
	return why
}

// lockedOut charges the failure to auth, since the routes themselves may be sound.
func (a *asker) lockedOut(route string, status int) outcome {
	with := "without headers"
	if len(a.credentials()) > 0 {
		with = "to the headers given"
	}
	a.settle("auth", fail(fmt.Sprintf("%s answers HTTP %d %s", route, status, with),
		"give every agreed header in full with -H 'Name: value', a prefix such as Bearer included"))
	a.halted = "the agent refuses our headers"
	return skipped(a.halted)
}
