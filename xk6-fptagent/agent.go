package fptagent

import (
	"context"
	"fmt"
	"maps"
	"math"
	"net/http"
	"strings"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// agent is a script's Agent. Its headers go with each turn and not into the client, so
// that thousands of users with a token each still share one pool of connections.
type agent struct {
	host Host
	own  client.Config // the settings that the script gave; the rest come from the flags
}

func agentClass(host Host) goja.Value {
	rt := host.Runtime()
	return rt.ToValue(func(call goja.ConstructorCall) *goja.Object {
		options := js.Named(rt, "Agent", call.Argument(0)).Only("url", "headers", "limits", "agentId", "workspaceId")
		a := &agent{host: host, own: client.Config{
			URL:         baseURL(options),
			Header:      readHeaders(host, options.Get("headers")),
			Limits:      limits(options.Get("limits")),
			AgentID:     options.Get("agentId").TextOr(""),
			WorkspaceID: options.Get("workspaceId").TextOr(""),
		}}
		host.Declare(a.own)
		return js.Extend(rt, call.This).With("conversation", a.conversation).With("health", a.health).Object
	})
}

func baseURL(options js.Value) string {
	url := options.Get("url")
	if url.Raw == nil {
		return ""
	}
	// A missing CI secret must not turn into a green run on the fake agent.
	if strings.TrimSpace(url.TextOr("")) == "" {
		url.Fail("it is empty (is a variable not set?); give a base URL, or leave url out to use --url")
	}
	_, err := client.ParseBase(url.Text())
	url.Must(err)
	return url.Text()
}

// readHeaders reads the headers that a script has agreed with its agent (E4).
func readHeaders(host Host, v js.Value) http.Header {
	header := host.Header(v)
	for name, values := range header {
		if name == "Content-Length" || name == "Transfer-Encoding" {
			v.Fail(fmt.Sprintf("%s is set for you; leave it out", name))
		}
		if values[0] == "" {
			v.Fail(fmt.Sprintf("%s has no value (is a variable not set?)", name))
		}
	}
	return header
}

// limits leaves zero those that the script does not set.
func limits(v js.Value) contract.Limits {
	v.Only("connectTimeout", "ttfbTimeout", "idleTimeout", "turnTimeout",
		"maxFrameBytes", "maxStreamBytes", "maxFrames")
	return contract.Limits{
		Connect:     v.Get("connectTimeout").DurationOr(0, 1),
		TTFB:        v.Get("ttfbTimeout").DurationOr(0, 1),
		Idle:        v.Get("idleTimeout").DurationOr(0, 1),
		Turn:        v.Get("turnTimeout").DurationOr(0, 1),
		FrameBytes:  int(v.Get("maxFrameBytes").CountOr(0, 1, 1<<30)),
		StreamBytes: int(v.Get("maxStreamBytes").CountOr(0, 1, 1<<30)),
		Frames:      int(v.Get("maxFrames").CountOr(0, 1, math.MaxInt32)),
	}
}

// merged is the headers of both. Where both have a name, over wins.
func merged(under, over http.Header) http.Header {
	if len(over) == 0 {
		return under
	}
	all := http.Header{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

func (a *agent) conversation(call goja.FunctionCall) goja.Value {
	options := js.Named(a.host.Runtime(), "conversation", call.Argument(0)).Only("threadId", "userId")
	c := &conversation{agent: a, threadID: options.Get("threadId").TextOr(client.NewThreadID())}
	if user := options.Get("userId"); user.Given() {
		c.userID = new(user.Text())
	}
	return c.object()
}

func (a *agent) health(goja.FunctionCall) goja.Value {
	rt := a.host.Runtime()
	_, checker := a.host.Open("health()", a.own)
	if a.own.Header != nil {
		config := checker.Config()
		config.Header = merged(config.Header, a.own.Header)
		checker, _ = client.New(config) // it cannot fail: the URL is that of an existing client
		defer checker.Close()
	}
	var health contract.Health
	a.host.Wait(func(ctx context.Context) { health = checker.Health(ctx) })
	return js.From(rt, health)
}
