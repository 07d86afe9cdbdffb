package script

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"fptload/internal/base/input/js"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// POST /runs is a turn, whichever module sends it. So the engine plays it as it plays
// Agent.send: otherwise a script could pass on turns that the Console would fail.

var errTimeout = errors.New("the request's timeout ran out")

// contractIDs are fields that only the contract's request has.
var contractIDs = []string{"protocolVersion", "runId", "threadId", "agentId", "workspaceId"}

// isTurn reports whether the request is the contract's POST /runs (E1). Other APIs have such a route too,
// so unless it is the target's, the body must have a field of the contract.
func (r *request) isTurn(body []byte) bool {
	base, toRuns := strings.CutSuffix(strings.TrimRight(r.URL.EscapedPath(), "/"), "/runs")
	if r.Method != http.MethodPost || !toRuns {
		return false
	}
	toTarget := r.engine.Config().Client.Target() == r.URL.Scheme+"://"+r.URL.Host+base
	return toTarget || gjson.GetBytes(body, "input").Type == gjson.String ||
		slices.ContainsFunc(gjson.GetManyBytes(body, contractIDs...), gjson.Result.Exists)
}

// makeTurn readies r to be played as a turn. The script's own URL, headers and body are sent as they are.
func (u *user) makeTurn(r *request, uncompressed []byte) {
	origin, err := u.session.originClient(r.URL)
	if err != nil {
		js.Throw(u.rt, err.Error())
	}
	r.addCookies()
	r.turn = &engine.Turn{Client: origin.At(r.URL), Tags: r.tags}
	r.turn.Options = client.Options{
		Body:        append([]byte{}, r.body...), // not nil, even when it is empty
		CancelAfter: r.timeout,
		DropAnswer:  true,
	}
	// The judge needs the ids. A body that is not a request has none, and the agent may refuse it.
	_ = json.Unmarshal(uncompressed, &r.turn.Request)
	r.late = u.prepareTurn(r.turn)
}

// playTurn plays r's turn, whose callbacks the caller has set. It returns nil if the turn was not sent.
func (r *request) playTurn(ctx context.Context) *contract.Verdict {
	r.turn.Options.Header = r.Header.Clone()
	r.turn.Options.Header["Content-Type"] = r.Header["Content-Type"] // none, unless the script gives one
	r.session.pace(ctx, r.engine.Config().Shard.Count)
	r.turn.Planned = time.Now().Add(-r.late)
	verdict, err := r.engine.Play(ctx, r.turn)
	if err != nil {
		r.reply.unsent = true
		return nil
	}
	at := verdict.Timings
	untilHead := cmp.Or(at.Headers, at.Stream)
	r.reply.address = verdict.Address
	r.reply.received = byteCount(verdict.Bytes)
	r.reply.timings = timings{
		Blocked:    at.Total - at.Stream,
		Connecting: at.Connect,
		Waiting:    untilHead,
		Receiving:  max(at.Stream-untilHead, 0),
		Duration:   cmp.Or(at.Stream, at.Total),
	}
	return verdict.Verdict
}

// turnError is the error that a script sees for a failed turn.
func turnError(verdict *contract.Verdict) error {
	return fmt.Errorf("%s: %s", verdict.Code, verdict.Cause)
}

// sendTurn is http.post to /runs.
func (r *request) sendTurn(ctx context.Context) {
	got := &r.reply
	r.turn.Options.OnHead = func(status int, header http.Header) bool {
		r.setHead(status, header)
		return true
	}
	if r.responseType != noBody {
		r.turn.Options.OnBody = func(data []byte) { got.body = append(got.body, data...) }
	}
	verdict := r.playTurn(ctx)
	switch {
	case verdict == nil:
	case got.status != 0 && got.status/100 != 2:
		// As for any other request, the status says what went wrong.
	case verdict.Outcome == contract.Failed:
		got.err = turnError(verdict)
	case verdict.Outcome == contract.Cancelled:
		got.err = errTimeout
	}
}
