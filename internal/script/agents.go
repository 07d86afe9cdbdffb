package script

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/input"
	"fptload/internal/base/input/js"
	"fptload/internal/base/secret"
	"fptload/internal/record"
	"fptload/internal/traffic/engine"
	"fptload/internal/traffic/prompts"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// This file gives a script its clients, and implements fptagent.Host.

const maxAgents = 100

// agentKey holds the settings that make two agents need different clients.
type agentKey struct {
	url, agentID, workspaceID string
	limits                    contract.Limits
	// noHeaders leaves out the headers of the flags, which are secrets of the agent at --url.
	noHeaders bool
}

// client is the flags' client, with the settings that an Agent changes.
func (s *Session) client(own client.Config) (*client.Client, error) {
	key := agentKey{url: own.URL, agentID: own.AgentID, workspaceID: own.WorkspaceID, limits: own.Limits}
	if key == (agentKey{}) {
		return s.host.Client, nil
	}
	if own.URL != "" {
		base, err := client.ParseBase(own.URL)
		if err != nil {
			return nil, err
		}
		key.noHeaders = !s.getsHeaders(base)
	}
	return s.clientFor(key)
}

// originClient is the client for turns that a script posts to the server of link by itself.
// Such a request carries only the script's own headers.
func (s *Session) originClient(link *url.URL) (*client.Client, error) {
	origin := url.URL{Scheme: link.Scheme, Host: link.Host}
	return s.clientFor(agentKey{url: origin.String(), noHeaders: true})
}

// clientFor makes a client once, so that all users share its connections.
func (s *Session) clientFor(key agentKey) (*client.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.clients[key]; known != nil {
		return known, nil
	}
	if len(s.clients) == maxAgents {
		return nil, fmt.Errorf("the script has over %d agents with different settings", maxAgents)
	}
	config := s.host.Client.Config()
	config.URL = cmp.Or(key.url, config.URL)
	config.AgentID = cmp.Or(key.agentID, config.AgentID)
	config.WorkspaceID = cmp.Or(key.workspaceID, config.WorkspaceID)
	config.Limits = limitsOr(key.limits, config.Limits)
	if key.noHeaders {
		config.Header = nil
	}
	made, err := client.New(config)
	if err != nil {
		return nil, err
	}
	s.clients[key] = made
	return made, nil
}

// limitsOr takes from fallback each limit that own leaves zero.
func limitsOr(own, fallback contract.Limits) contract.Limits {
	return contract.Limits{
		Connect:     cmp.Or(own.Connect, fallback.Connect),
		TTFB:        cmp.Or(own.TTFB, fallback.TTFB),
		Idle:        cmp.Or(own.Idle, fallback.Idle),
		Turn:        cmp.Or(own.Turn, fallback.Turn),
		FrameBytes:  cmp.Or(own.FrameBytes, fallback.FrameBytes),
		StreamBytes: cmp.Or(own.StreamBytes, fallback.StreamBytes),
		Frames:      cmp.Or(own.Frames, fallback.Frames),
	}
}

// Targets are the agents that have had turns or, before any, those that the init code names.
// For a script with no turn they are the servers that it has called.
func (s *Session) Targets() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.reached) > 0 {
		return slices.Sorted(slices.Values(s.reached))
	}
	if len(s.servers) > 0 {
		return slices.Sorted(slices.Values(s.servers))
	}
	if s.host.Builtin && !s.script.Mentions(agentModuleName) { // it cannot reach our fake
		return []string{"the URLs in the script"}
	}
	var targets []string
	for _, agent := range s.declared {
		targets = append(targets, agent.Target())
	}
	return targets
}

// Agents are those that the init code names.
func (s *Session) Agents() []*client.Client { return s.declared }

// reach notes that an agent gets a turn.
func (s *Session) reach(target string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.reached) < maxAgents && !slices.Contains(s.reached, target) {
		s.reached = append(s.reached, target)
	}
}

// requested notes that the server of link gets a request.
func (s *Session) requested(link *url.URL) {
	origin := link.Scheme + "://" + link.Host
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.servers) < maxAgents && !slices.Contains(s.servers, origin) {
		s.servers = append(s.servers, origin)
	}
}

// prepareTurn comes before every turn of a script, and returns how late the turn is. It counts a
// late start of the iteration once, and does not count the script's own sleeps and requests.
func (u *user) prepareTurn(turn *engine.Turn) (late time.Duration) {
	u.requireJudged("a turn")
	u.session.reach(turn.Client.Target())
	if u.script.web.noReuseAcrossIterations && !u.hadTurn {
		turn.Options.NewConnection = true
	}
	u.hadTurn = true
	late = u.late
	u.late = 0
	return late
}

// Runtime implements fptagent.Host.
func (u *user) Runtime() *goja.Runtime { return u.rt }

// Declare implements fptagent.Host.
func (u *user) Declare(own client.Config) {
	if u.session == nil && len(u.script.agents) < maxAgents {
		u.script.agents = append(u.script.agents, own)
	}
}

// Open implements fptagent.Host.
func (u *user) Open(what string, own client.Config) (*engine.Engine, *client.Client) {
	u.requireRunning(what)
	agent, err := u.session.client(own)
	if err != nil {
		js.Throw(u.rt, err.Error())
	}
	return u.engine, agent
}

// Header implements fptagent.Host.
func (u *user) Header(v js.Value) http.Header {
	header := v.Header()
	for _, values := range header {
		values[0] = input.Pasted(values[0]) // a script gives each name one value
	}
	u.masker.Learn(secret.InHeader(header)...)
	return header
}

// Play implements fptagent.Host. It does not return if the iteration is over.
func (u *user) Play(chat *engine.Conversation, turn *engine.Turn) contract.Verdict {
	late := u.prepareTurn(turn)
	var ended *record.Turn
	var err error
	u.Wait(func(ctx context.Context) {
		u.session.pace(ctx, u.engine.Config().Shard.Count)
		turn.Planned = time.Now().Add(-late)
		ended, err = chat.Play(ctx, turn)
	})
	if err != nil {
		u.halt()
	}
	return *ended.Verdict
}

// Prompts implements fptagent.Host.
func (u *user) Prompts(turns int) []prompts.Prompt {
	u.requireRunning("a prompt")
	u.session.prompted.Store(true)
	return u.session.host.Prompts.Pick(u.iteration.Number, turns)
}

// Prompted reports whether the script has taken any prompt.
func (s *Session) Prompted() bool { return s.prompted.Load() }
