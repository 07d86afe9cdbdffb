package browser

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fptload/internal/console/adapter"
	"fptload/internal/console/history"
	"fptload/internal/record"
	"fptload/internal/testkit"
	"fptload/internal/traffic/budget"
	"fptload/internal/wire/client"
)

// load gives the built-in adapter after some statements, which call it adapter.
func load(t testing.TB, changes string) *adapter.Adapter {
	path := filepath.Join(t.TempDir(), "mine.js")
	if err := os.WriteFile(path, []byte(adapter.Builtin+changes), 0o600); err != nil {
		t.Fatal(err)
	}
	a, err := adapter.Load(t.Context(), adapter.Config{Path: path, Web: client.Config{URL: "http://127.0.0.1:1"}})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func oneTurn(t *testing.T, action history.Action, changes string, routes map[string]http.HandlerFunc) history.History {
	return play(t, Config{
		Consoles: []string{stub(t, routes)}, Adapter: load(t, changes), Budget: budget.New(1), Mix: Mix{action: 1},
		Header: http.Header{"X-Who": {"flag"}, "X-Team": {"flag"}, "X-Flag": {"flag"}},
	})
}

func TestAStartThatIsNoStreamGoesOnWithFollow(t *testing.T) {
	t.Parallel()
	const changes = `adapter.start.parse = ({ json }) => ({ turn: json.id });`
	h := oneTurn(t, history.Watch, changes, map[string]http.HandlerFunc{
		startRoute: func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"id":9007199254740993}`) },
	})
	follow := h.Ops[2]
	if follow.Kind != history.OpFollow || follow.Turn != "9007199254740993" || len(follow.Events) != 3 {
		t.Errorf("%+v", follow)
	}
}

func TestHeadersOutrankEachOtherAndReachNoHistory(t *testing.T) {
	t.Parallel()
	const changes = `
		adapter.login = ({ user }) => ({ 'X-Who': 'login', 'X-Team': 'token-of-user-' + user });
		adapter.read.request = () => ({ path: '/me', headers: { 'X-Who': 'request' } });`
	h := oneTurn(t, history.Watch, changes, map[string]http.HandlerFunc{
		"GET /me": func(w http.ResponseWriter, r *http.Request) {
			sent := strings.Join([]string{r.Header.Get("X-Who"), r.Header.Get("X-Team"), r.Header.Get("X-Flag")}, " ")
			if sent != "request token-of-user-0 flag" {
				t.Errorf("the headers were %q", sent)
			}
			fmt.Fprintf(w, `{"status":"succeeded","blocks":[{"seq":1,"kind":"text","text":"you sent %s"}]}`, sent)
		},
	})
	if saved := string(h.Encode()); strings.Contains(saved, "token-of") || !strings.Contains(saved, "you sent") {
		t.Error(saved)
	}
}

func TestARefusalInA2xxCountsAsItsStatus(t *testing.T) {
	t.Parallel()
	h := oneTurn(t, history.Rename, `adapter.rename.parse = () => ({ refused: 409 });`,
		map[string]http.HandlerFunc{"PATCH /conversations/{id}": status(200)})
	if rename := h.Ops[2]; rename.Outcome != history.Failed || rename.HTTP != 409 {
		t.Errorf("%+v", rename)
	}
}

func TestAMistakeEndsTheRunAndNamesTheAnswer(t *testing.T) {
	t.Parallel()
	h := play(t, Config{Consoles: []string{stub(t, nil)}, Adapter: load(t, `adapter.event = (e) => e.json.a.b;`)})
	checks, _ := h.Judge()
	line := fmt.Sprintf("mine.js:%d:", strings.Count(adapter.Builtin, "\n")+1)
	said := checks[0].Detail
	named := strings.Contains(said, line) && strings.Contains(said, `"text":"hi"`)
	if record.Overall(checks) != record.Unknown || !named {
		t.Errorf("%+v", checks)
	}
}

func TestAnotherUserMustSeeNothing(t *testing.T) {
	t.Parallel()
	const twoUsers = `adapter.login = ({ user }) => ({ 'X-Who': user });`
	if got := statuses(oneTurn(t, history.OtherUser, twoUsers, nil))["chats-private"]; got != record.Fail {
		t.Errorf("on a console that shows everything to everyone, chats-private is %v", got)
	}
	const oneUser = `adapter.login = () => ({ 'X-Who': 1 });`
	if got := statuses(oneTurn(t, history.OtherUser, oneUser, nil))["chats-private"]; got != record.Skipped {
		t.Errorf("with the same login twice, chats-private is %v", got)
	}
}

func TestALateStreamShowsWithoutTheAgent(t *testing.T) {
	testkit.Slow(t, "it waits for seconds")
	t.Parallel()
	late := func(w http.ResponseWriter, r *http.Request) {
		openStream(w, r)
		_ = http.NewResponseController(w).Flush()
		time.Sleep(3 * time.Second)
		fmt.Fprint(w, "data: {\"type\":\"done\"}\n\n")
	}
	h := oneTurn(t, history.Watch, "", map[string]http.HandlerFunc{startRoute: late})
	h.Setup.MaxLag = 100
	h.Setup.Pauses = nil // a busy machine would excuse the wait
	if got := statuses(h)["lag-bounded"]; got != record.Fail {
		t.Errorf("lag-bounded is %v", got)
	}
}
