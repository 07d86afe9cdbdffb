package fptagent

import (
	"encoding/json"
	"fmt"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
	"fptload/internal/traffic/attachment"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

const (
	maxAttachments = 100
	maxAnswers     = 1000
)

type conversation struct {
	*agent
	threadID string
	userID   *string // nil means the user id of the flags
	chat     *engine.Conversation
	playing  bool
}

func (c *conversation) object() goja.Value {
	o := js.NewObject(c.host.Runtime()).With("send", c.send).With("resume", c.resume).With("fork", c.fork)
	threadID := c.host.Runtime().ToValue(c.threadID)
	_ = o.DefineDataProperty("threadId", threadID, goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_TRUE) // read-only
	return o.Object
}

// open joins the engine at first use, since a conversation may be made in init code, before there is a run.
func (c *conversation) open(what string) *engine.Conversation {
	e, agent := c.host.Open(what, c.own)
	if c.playing {
		js.Throw(c.host.Runtime(), fmt.Sprintf("%s cannot be called from the onFrame of the same conversation", what))
	}
	if c.chat == nil {
		c.chat = e.Conversation(agent)
		c.chat.ThreadID = c.threadID
	}
	return c.chat
}

func (c *conversation) send(call goja.FunctionCall) goja.Value {
	rt := c.host.Runtime()
	turn := c.open("send()").Turn(js.Named(rt, "send", call.Argument(0)).Text())
	return c.play(turn, js.Named(rt, "send", call.Argument(1)))
}

func (c *conversation) resume(call goja.FunctionCall) goja.Value {
	rt := c.host.Runtime()
	chat := c.open("resume()")
	given := js.Named(rt, "resume", call.Argument(0)).Only("decision", "message", "answers", "editedAction")
	var answer contract.Resume
	if given.Given() {
		answer.Decision = given.Get("decision").Text()
		answer.Message = given.Get("message").TextOr("")
	} else if chat.Pending != nil {
		answer = chat.Pending.Agree()
	}
	if answers := given.Get("answers"); answers.Given() {
		for _, item := range answers.Items(maxAnswers) {
			answer.Answers = append(answer.Answers, item.Text())
		}
	}
	if edited := given.Get("editedAction").JSON(); edited != "" {
		answer.EditedAction = json.RawMessage(edited)
	}
	turn, err := chat.Resume(answer)
	given.Must(err)
	return c.play(turn, js.Named(rt, "resume", call.Argument(1)))
}

func (c *conversation) fork(goja.FunctionCall) goja.Value {
	branch := c.open("fork()").Fork()
	return (&conversation{agent: c.agent, threadID: branch.ThreadID, userID: c.userID, chat: branch}).object()
}

func (c *conversation) play(turn *engine.Turn, options js.Value) goja.Value {
	rt := c.host.Runtime()
	options.Only("attachments", "tags", "cancelAfter", "onFrame", "runId", "headers", "newConnection")
	turn.Tags = c.host.Tags(options.Get("tags"))
	turn.Request.RunID = options.Get("runId").TextOr(turn.Request.RunID)
	turn.Request.Attachments = attachments(options.Get("attachments"))
	for _, file := range turn.Request.Attachments {
		if attachment.IsSample(file.URL) && !turn.Client.Loopback() {
			options.Get("attachments").Fail("only an agent on this machine can fetch sampleAttachment(); give a url")
		}
	}
	turn.Options.NewConnection = options.Get("newConnection").Bool()
	turn.Options.Header = merged(c.own.Header, readHeaders(c.host, options.Get("headers")))
	turn.Options.CancelAfter = options.Get("cancelAfter").DurationOr(0, 1)
	if c.userID != nil {
		turn.Request.UserID = *c.userID
	}
	// An exception in onFrame waits until the turn is closed and recorded.
	guard := js.NewGuard(rt, c.host.Callback)
	if onFrame := options.Get("onFrame"); onFrame.Given() {
		call := onFrame.Func()
		turn.Options.OnFrame = func(frame contract.Frame) (goOn bool) {
			guard.Run(func() {
				returned := call(frameArguments(rt, frame)...)
				goOn = !returned.StrictEquals(rt.ToValue(false))
			})
			return goOn
		}
	}
	c.playing = true
	defer func() { c.playing = false }()
	defer guard.Rethrow()
	verdict := c.host.Play(c.chat, turn)
	return js.Lazy(rt, &verdict, turnFields)
}

func attachments(v js.Value) (all []contract.Attachment) {
	if !v.Given() {
		return nil
	}
	for _, item := range v.Items(maxAttachments) {
		item.Only("id", "url", "name", "mime", "sizeBytes")
		all = append(all, contract.Attachment{
			ID:        item.Get("id").TextOr(client.NewRunID()),
			URL:       item.Get("url").Text(),
			Name:      item.Get("name").Text(),
			MIME:      item.Get("mime").TextOr("application/octet-stream"),
			SizeBytes: item.Get("sizeBytes").CountOr(0, 0, 1<<53),
		})
	}
	return all
}
