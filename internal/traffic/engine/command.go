package engine

import (
	"encoding/json"
	"strings"

	"fptload/internal/base/repeat"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// SendCommand is the command that sends req again.
// It has no runId, since an agent answers a finished one from its store (Q5), which would show nothing.
func SendCommand(again repeat.Command, req *contract.Request) string {
	const longest = 16 << 10
	for _, id := range []struct{ flag, value, usual string }{
		{"agent-id", req.AgentID, client.DefaultAgentID},
		{"workspace-id", req.WorkspaceID, client.DefaultWorkspaceID},
		{"user-id", req.UserID, client.DefaultUserID},
	} {
		again = again.Without(id.flag)
		if id.value != id.usual {
			again = again.With(id.flag, id.value)
		}
	}
	again = again.With("thread-id", req.ThreadID)
	if resume, err := json.Marshal(req.Resume); req.Resume != nil && err == nil {
		again = again.With("resume", string(resume))
	}

	if len(req.Input) > longest {
		return again.Line("send", strings.ToValidUTF8(req.Input[:longest], "")) + " # the input is cut"
	}
	return again.Line("send", req.Input)
}

// repeatFor words the commands for the agent that a turn went to.
func (e *Engine) repeatFor(t *Turn) repeat.Command {
	if e.isOwn(t) {
		return e.config.Repeat
	}
	return e.config.Repeat.At(t.Client.Target())
}
