package console_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"fptload/fakes/console"
	"fptload/fakes/console/internal/store"
	"fptload/fakes/console/internal/turn"
	"fptload/internal/wire/contract"
)

type storedConversation struct {
	Title string
	Turns []storedTurn
}

func (w *world) conversation(path string) storedConversation {
	w.Helper()
	return decode[storedConversation](w.do("GET "+path, ""))
}

func (w *world) audit(path string) []store.Audit {
	w.Helper()
	return decode[struct{ Rows []store.Audit }](w.do("GET "+path+"/audit", "")).Rows
}

func checksRunInOrder(t *testing.T, storage setup) {
	w := newWorld(t, storage, settings(t, `
onlyDefaultAgent: true
agents:
  - {name: assistant, model: small}
  - {name: other, model: small, id: "77"}
  - {name: payroll, model: small, departments: [HR]}
models: [{name: small}, {name: large}, {name: old, retired: true}, {name: vectors, kind: embedding}]
departments: [{name: HR, blockedModels: [large]}]
users: [{id: 1, admin: true}, {id: 2, department: HR}]
`))
	const unindexed = `"attachments":[{"name":"a.pdf","state":"unindexed"}]`
	// Each request also fails every later check, so its code shows the order.
	for _, c := range []struct {
		user, fields string
		status       int
		code         string
	}{
		{"3", `"agent":"nobody","model":"old"`, 404, "AGENT_NOT_FOUND"},
		{"3", `"agent":"payroll","model":"old"`, 404, "AGENT_NOT_FOUND"},
		{"2", `"agent":"payroll","model":"old"`, 403, "DEFAULT_AGENT_ONLY"},
		{"2", `"model":"old"`, 422, "MODEL_UNAVAILABLE"},
		{"2", `"model":"vectors"`, 422, "MODEL_UNAVAILABLE"},
		{"2", `"model":"large"`, 403, "MODEL_BLOCKED"},
		{"2", `"model":"small"`, 403, "BUDGET_UNDETERMINED"},
		{"3", `"model":"large"`, 422, "ATTACHMENT_NOT_INDEXED"},
	} {
		w.header.Set("X-User-Id", c.user)
		conversation := w.newConversation()
		w.do("POST "+conversation+"/turns", `{"input":"hi",`+c.fields+`,`+unindexed+`}`).is(c.status, c.code)
		equal(t, w.conversation(conversation), storedConversation{Turns: []storedTurn{}})
	}

	w.header.Set("X-User-Id", "1")
	stream, run := w.start(w.newConversation(), `{"input":"hi","agent":"other","model":"large","attachments":[
		{"id":"d1","name":"a.pdf","url":"https://files.example.com/secret","state":"reading"},{"name":"b.pdf"}]}`)
	equal(t, []string{run.AgentID, run.UserID, run.Input}, []string{
		"77", "1", "hi\n[system] The file \"b.pdf\" could not be attached.",
	})
	equal(t, run.Attachments, []contract.Attachment{{ID: "d1", Name: "a.pdf", URL: "https://files.example.com/secret"}})
	stored := w.read(stream.turn)
	equal(t, []string{stored.Department, stored.Model, stored.Input}, []string{"General", "large", "hi"})
	w.do("GET /turns/"+stream.turn, "", "X-User-Id", "2").is(404, "no turn")
}

func storedBeforeTheCall(t *testing.T, storage setup) {
	w := newWorld(t, storage)
	conversation := w.newConversation()
	w.do("GET /ready", "").is(200, "true")
	equal(t, len(w.runs), 0)

	stream, run := w.start(conversation, `{"input":"Xin chào","model":"fake-chat"}`)
	stored := w.read(stream.turn)
	equal(t, []string{string(stored.Status), stored.Input, stored.Model, stored.Thread, stored.Runs[0]},
		[]string{"running", "Xin chào", "", run.ThreadID, run.RunID})
	w.do("POST "+conversation+"/turns", `{"input":"again"}`).is(409, "CONVERSATION_BUSY")

	// Two instances that both found the conversation idle.
	rival := stored.Turn
	rival.ID = "rival"
	if _, err := w.db().StartTurn(t.Context(), rival, ""); !errors.Is(err, turn.ErrBusy) {
		t.Fatalf("a second turn in the same place gave %v", err)
	}
}

func forkCarriesMemory(t *testing.T, storage setup) {
	w := newWorld(t, storage)
	conversation := w.newConversation()
	play := func(input, forkOf string) (string, contract.Request) {
		stream, run := w.start(conversation, fmt.Sprintf(`{"input":%q,"forkOf":%q}`, input, forkOf))
		run.say("m", "re "+input)
		run.send(success)
		stream.expectStored("block#1 re "+input, "done succeeded")
		return stream.turn, run.Request
	}
	_, first := play("one", "")
	second, plain := play("two", "")
	_, fork := play("two, edited", second)
	third, after := play("three", "")
	_, deeper := play("three, edited", third)

	equal(t, []string{plain.ThreadID, fork.ThreadID, after.ThreadID}, []string{
		first.ThreadID, first.ThreadID + ":2", first.ThreadID + ":2",
	})
	equal(t, len(plain.History)+len(after.History), 0)
	equal(t, fmt.Sprint(fork.History), "[{user one} {assistant re one}]")
	equal(t, fmt.Sprint(deeper.History),
		"[{user one} {assistant re one} {user two, edited} {assistant re two, edited}]")
}

func breakerNeedsAnOperator(t *testing.T, storage setup) {
	w := newWorld(t, storage)
	for range 3 {
		w.do("POST "+w.newConversation()+"/turns", `{"input":"refuse"}`).expect("error failed UPSTREAM_UNAVAILABLE")
	}
	other := w.another() // the state is stored, so it holds everywhere
	refused := other.do("POST "+w.newConversation()+"/turns", `{"input":"hello"}`)
	refused.expect("error failed ENDPOINT_UNAVAILABLE")
	equal(t, w.read(refused.turn).Code, "ENDPOINT_UNAVAILABLE")
	equal(t, len(w.runs), 0)
	w.do("GET /endpoint", "").is(200, `"available":false`)

	validation := make(chan *agentRun, 1)
	go func() {
		run := <-w.runs
		run.send(content("m", "Hi"))
		validation <- run
	}()
	w.do("POST /endpoint/check", "").is(200, `"passed":true,"available":true`)
	if run := receive(t, validation); run.Input != "Hello" || !strings.HasPrefix(run.ThreadID, "validate-") {
		t.Fatalf("the validation turn was %+v", run.Request)
	}
	other.hello()
}

func titles(t *testing.T, storage setup) {
	w := newWorld(t, storage, settings(t, "titling: {model: titler, delay: 50ms}"))
	conversation := w.newConversation()
	w.start(conversation, `{"input":"one two three four five six seven"}`)
	eventually(t, "the model's title", func() bool {
		return w.conversation(conversation).Title == "About: one two three four five six"
	})
	rows := w.audit(conversation)
	equal(t, []string{fmt.Sprint(len(rows)), rows[0].Model, rows[0].Agent}, []string{"1", "titler", ""})

	w.do("PATCH "+conversation, `{"title":"Mine"}`).is(200, "Mine")
	check(t, w.db().Retitle(t.Context(), strings.TrimPrefix(conversation, "/conversations/"), "late"))
	equal(t, w.conversation(conversation).Title, "Mine")

	named := w.newConversation()
	w.do("PATCH "+named, `{"title":"Before"}`).is(200, "Before")
	w.start(named, `{"input":"hello"}`)
	equal(t, w.conversation(named).Title, "Before")
}

func failingTitleModel(t *testing.T, storage setup) {
	w := newWorld(t, storage, settings(t, "titling: {model: titler, fail: true}"))
	conversation := w.newConversation()
	_, run := w.start(conversation, `{"input":"  Đặt vé\n đi SGN "}`)
	run.send(success)
	check(t, w.console.Shutdown(t.Context())) // waits for the titling too
	other := w.another()
	equal(t, other.conversation(conversation).Title, "Đặt vé đi SGN")
	equal(t, len(other.audit(conversation)), 0)
}

func badInput(t *testing.T, storage setup) {
	w := newWorld(t, storage)
	conversation := w.newConversation()
	stream, run := w.hello()
	run.send(ask)
	stream.expect("pause#1 Sure?")
	turns := "POST " + conversation + "/turns"
	paused := "/turns/" + stream.turn
	for _, c := range []struct {
		route, body string
		status      int
		mention     string
	}{
		{turns, `{"input":`, 400, "not valid JSON"},
		{turns, `{"input":"a"} trailing`, 400, "not valid JSON"},
		{turns, `{"input":5}`, 400, "input must not be of type number"},
		{turns, `[]`, 400, "body must not be of type array"},
		{turns, `{}`, 400, `no \"input\"`},
		{turns, `{"input":"` + strings.Repeat("a", 1<<20) + `"}`, 413, "1 MiB"},
		{turns, `{"input":"a","attachments":[{"state":"odd"}]}`, 400, "state"},
		{turns, `{"input":"a","forkOf":"nope"}`, 404, "nope"},
		{"POST /conversations", `{`, 400, "not valid JSON"},
		{"POST /conversations/nope/turns", `{"input":"a"}`, 404, "no conversation"},
		{"GET /conversations/%00%ff", "", 404, "no conversation"},
		{"GET /turns/%00'--/events", "", 404, "no turn"},
		{"POST /turns/nope/stop", "", 404, "no turn"},
		{"PATCH " + conversation, `{"title":" "}`, 400, "title"},
		{"POST " + paused + "/answer", `{"decision":"maybe"}`, 400, "approve or reject"},
		{"POST " + paused + "/answer", `{"decision":"approve","requestId":"old"}`, 409, "NOT_AWAITING"},
	} {
		w.do(c.route, c.body).is(c.status, c.mention)
	}
	for _, cursor := range []string{"x", "-1", "2", "1-0", "99999999999999999999"} {
		w.do("GET "+paused+"/events", "", "Last-Event-ID", cursor).is(400, "BAD_CURSOR")
	}
	w.do("POST /conversations", "", "X-User-Id", "me").is(400, "X-User-Id")
	w.do("POST /conversations", "", "Sec-Fetch-Site", "cross-site").is(403, "cross-origin")
	equal(t, w.read(stream.turn).Status, turn.Awaiting)
}

func newerFormatIsRefused(t *testing.T, storage setup) {
	w := newWorld(t, storage)
	_, err := w.db().SQL.ExecContext(t.Context(),
		`INSERT INTO console_schema (version_id, is_applied) VALUES (99, TRUE)`)
	check(t, err)
	_, err = console.New(t.Context(), w.config)
	if !errors.Is(err, console.ErrConfig) || !strings.Contains(err.Error(), "format 99") {
		t.Fatalf("got %v", err)
	}
}
