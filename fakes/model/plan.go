package model

import (
	"cmp"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"fptload/fakes/internal/pace"
	"fptload/fakes/model/internal/api"
	"fptload/fakes/model/internal/fault"
	"fptload/fakes/model/internal/quota"
	"fptload/fakes/model/internal/reply"
	"fptload/fakes/model/internal/wire"
)

// An exchange is one call: the plan of its response, and the record of what has happened.
type exchange struct {
	model *Model
	api   *api.API
	out   wire.Response

	turns      []string     // those that may have made the call, the likeliest last
	again      *reply.Reply // the reply of a model that loops, if it could
	offered    []string     // the names of the request's tools
	answer     api.Answer
	final      bool // whether the answer has words for a fault to spoil
	firstToken time.Duration
	gap        time.Duration
	fault      fault.Spec
	failure    api.Failure // sent in place of the answer, if it has a status
	quota      quota.State
	keep       func() // stores the conversation, on an API that does
	awaited    bool   // whether Model.Close waits for the call

	call Call // guarded by model.mu once the call is admitted
}

// newExchange reads a request, and plans the answer of a healthy model.
func (m *Model) newExchange(a *api.API, r *http.Request, body []byte, started time.Time) *exchange {
	id := m.calls.Add(1)
	request, err := a.Read(r.URL, body)
	request.SetDimensions(m.dimensions)
	earlier, known := m.conversations.Get(cmp.Or(request.Continues, request.Conversation))
	request.Partial = request.Partial || request.Continues != "" && !known
	noticed := reply.Read(request, body, earlier, m.origins.Get)
	e := &exchange{
		model: m,
		api:   a,
		turns: noticed.Candidates(),
		final: a.Generates(),
		answer: api.Answer{
			Format:   request.Format,
			ID:       reply.Spell(m.firstID + id),
			Created:  started.Unix(),
			TokensIn: earlier.Kept.Tokens + request.Tokens(),
		},
		call: Call{
			ID: id, API: a.Name, Streamed: request.Stream, StartedAt: started, End: Open,
			Step: a.Name, Digest: digest(r.URL.Path, body),
			Turns: noticed.Turns, AllTurns: noticed.AllTurns, From: noticed.From,
		},
	}
	if a.Generates() {
		e.call.Step = reply.Step(request, "")
	}

	random := pace.Random(m.seed, id)
	switch {
	case m.upstream != nil:
	case err != nil:
		e.failure = api.Failure{Status: http.StatusBadRequest, Message: "the request is not valid: " + err.Error()}
	case !a.Generates():
		e.firstToken, _ = m.pace.Draw(random)
		e.firstToken /= 10 // nothing is generated
	default:
		e.firstToken, e.gap = m.pace.Draw(random)
		e.firstToken += time.Duration(e.answer.TokensIn) * time.Second / time.Duration(m.prefillRate)
		if e.failure = a.Refuse(request, earlier.Kept, m.window); e.failure.Status == 0 {
			e.compose(request, noticed, random)
		}
	}
	if e.call.Undecided == "" {
		e.call.Refusal = e.failure.Message
	}
	return e
}

// compose decides what the model says.
func (e *exchange) compose(request api.Request, noticed reply.Context, random *rand.Rand) {
	m := e.model
	for _, tool := range request.Tools {
		e.offered = append(e.offered, tool.Name)
	}
	style := m.styleFor(e.turns)
	said, err := style.Compose(request, noticed, e.answer.ID, random)
	if err != nil {
		e.call.Undecided = err.Error()
		e.failure = api.Failure{Status: http.StatusBadRequest, Message: err.Error() + "; give --model-tool NAME"}
		return
	}
	e.say(said)
	e.call.Step = reply.Step(request, said.Tool)
	m.remember(e.call, request, said)
	m.origins.Add(e.answer.ID, noticed.Origin())

	// Only a tool that the user allows is called again, since a history can hold any call.
	if fresh, tool := noticed.Again(); tool != "" && style.Allows(tool) {
		style.OnlyTool = &tool
		if again, err := style.Compose(request, fresh, e.answer.ID, random); err == nil && again.Tool != "" {
			e.again = &again
		}
	}
	if e.api == api.Responses {
		conversation := request.Conversation
		e.keep = func() {
			m.conversations.Add(e.answer.ID, noticed.After(&e.answer))
			if conversation != "" {
				m.conversations.Add(conversation, noticed.After(&e.answer))
			}
		}
	}
}

func (e *exchange) say(said reply.Reply) {
	e.final = said.Final
	e.answer.Tool = said.Tool
	e.answer.Tokens = said.Tokens
	e.answer.AtLimit = said.AtLimit
	e.call.Tool = said.Tool
	e.call.Marker = said.Marker
	e.call.EndMarker = said.EndMarker
	e.call.Said = said.Said
}

func digest(path string, body []byte) string {
	hash := fnv.New64a()
	hash.Write([]byte(path))
	hash.Write(body)
	return strconv.FormatUint(hash.Sum64(), 16)
}

// admit applies the speed, the quotas and the faults to a call, and opens it in the log.
func (m *Model) admit(e *exchange) {
	m.mu.Lock()
	defer m.mu.Unlock()
	slowdown := max(m.slowdown, 1)
	e.firstToken = m.scale(time.Duration(slowdown * float64(e.firstToken)))
	e.gap = m.scale(time.Duration(slowdown * float64(e.gap)))
	if e.failure.Status == 0 && !m.faultsOff {
		m.chargeQuota(e)
	}
	if e.failure.Status == 0 && !m.faultsOff {
		m.pickFault(e)
	}
	if e.failure.Status == 0 {
		e.call.TokensIn = e.answer.TokensIn
	} else {
		e.dropAnswer()
	}
	e.again = nil
	e.call.RetryAfter = int(e.failure.RetryAfter / time.Second)
	m.log.start(e)
	if m.closed {
		e.out.Abort()
		return
	}
	m.playing.Add(1)
	e.awaited = true
}

func (m *Model) scale(d time.Duration) time.Duration { return time.Duration(float64(d) / m.speed) }

func (m *Model) chargeQuota(e *exchange) {
	e.quota = m.quota.Admit(time.Now(), m.scale(time.Minute), e.answer.TokensIn+len(e.answer.Tokens))
	if e.quota.Wait > 0 {
		e.call.Fault = "quota"
		e.failure = rateLimited(e.quota.Wait, e.quota.OfTokens)
	}
}

// pickFault applies the oldest fault that hits the call.
func (m *Model) pickFault(e *exchange) {
	for _, active := range m.faults {
		applies := e.call.Admits(string(active.Kind)) && (e.final || active.Step != "" || !active.Kind.OnAnswer())
		if active.Kind == fault.ToolLoop {
			applies = e.again != nil
		}
		if applies && active.Pick(e.turns, e.call.Step) {
			e.call.Fault = string(active.Kind)
			e.call.FaultID = active.ID
			e.applyFault(active.Spec)
			return
		}
	}
}

// isActive reports whether a fault is still switched on.
func (m *Model) isActive(id int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.faults, func(active *fault.Active) bool { return active.ID == id })
}

func (e *exchange) applyFault(spec fault.Spec) {
	const forever = 100 * 365 * 24 * time.Hour
	e.fault = spec
	switch spec.Kind {
	case fault.Slow:
		e.firstToken = spec.Time
	case fault.Drip:
		e.gap = spec.Time / time.Duration(max(len(e.answer.Tokens)-1, 1))
	case fault.Hang:
		e.firstToken = forever
	case fault.Error:
		e.failure = api.Failure{Status: spec.Status, Message: "The fake model failed this call on purpose."}
	case fault.RateLimit:
		e.failure = rateLimited(spec.Time, false)
	case fault.Empty:
		e.dropAnswer()
	case fault.BadArguments:
		whole := strings.Join(e.answer.Tokens, "")
		e.answer.Tokens = []string{strings.TrimSuffix(whole, "}") + `,"`}
	case fault.ToolLoop:
		e.say(*e.again)
	}
}

func (e *exchange) dropAnswer() { e.say(reply.Reply{}) }

// rateLimited returns a 429. Retry-After holds whole seconds, so the wait is rounded up.
func rateLimited(wait time.Duration, ofTokens bool) api.Failure {
	wait = (wait + time.Second - 1).Truncate(time.Second)
	unit := "requests"
	if ofTokens {
		unit = "tokens"
	}
	return api.Failure{
		Status:     http.StatusTooManyRequests,
		Message:    "Rate limit reached for " + unit + " per minute. Please try again in " + wait.String() + ".",
		RetryAfter: wait,
		OfTokens:   ofTokens,
	}
}
