package agent

import (
	"bufio"
	"context"
	"errors"
	"strings"
	"time"

	"fptload/fakes/agent/internal/chat"
	"fptload/fakes/agent/internal/store"
)

// modelUse says how a turn calls the model. Its times are divided by the agent's speed.
type modelUse struct {
	patience    time.Duration // for the model's next bytes
	deadline    time.Duration // for the whole answer
	tries       int
	backoff     time.Duration // before the second try; it then doubles
	longestWait time.Duration // a longer Retry-After makes the turn give up

	ignoresRetryAfter bool
	split             bufio.SplitFunc
	// batch returns the text to send once a token has come. "" asks for the rest.
	batch func(token string) string
	// forgive may turn a failure into a success, and returns any text to add.
	forgive func(err error) (text string, ok bool)
}

// soundModelUse ends every turn well before the Console's limit of five minutes (L4).
var soundModelUse = modelUse{
	patience:    time.Minute,
	deadline:    4 * time.Minute,
	tries:       3,
	backoff:     500 * time.Millisecond,
	longestWait: 30 * time.Second,
	split:       bufio.ScanLines,
	batch:       func(token string) string { return token },
	forgive:     func(error) (string, bool) { return "", false },
}

var (
	errEmptyAnswer = errors.New("the model's answer is empty")
	errTooLong     = errors.New("the model took too long")
)

// callsModel says whether the model answers this turn. A pause, its answer, and a turn whose
// frames a behavior changes, all need a script.
func (c *call) callsModel() bool {
	r := &c.reply
	scripted := len(c.edits) > 0 || r.ask != "" || r.resume != nil || r.offTopic || r.fillers > 0
	return c.agent.model != nil && !scripted
}

// relay streams the model's answer, and returns the turn's last step, which it has not sent.
func (c *call) relay(ctx context.Context, out *stream, run *store.Run) (string, error) {
	send := func(s step) {
		run.Sent(s.text)
		out.write(s.text)
	}
	started := false
	say := func(text string) {
		if text == "" {
			return
		}
		if !started {
			started = true
			send(frame{Type: textStart, MessageID: "m1", Role: "assistant"}.step())
		}
		send(frame{Type: textContent, MessageID: "m1", Delta: text}.step())
		out.flush()
	}

	use := c.modelUse
	used, failure := c.think(ctx, func(token string) { say(use.batch(token)) })
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if errors.Is(failure, errCrash) {
		return "", errCrash
	}
	say(use.batch(""))
	final := success
	if failure != nil {
		text, forgiven := use.forgive(failure)
		say(text)
		if !forgiven {
			final = runError(failure.Error())
		}
	} else if len(c.reply.files) > 0 {
		say(" " + strings.Join(c.reply.files, " "))
	}
	if started {
		send(frame{Type: textEnd, MessageID: "m1"}.step())
	}
	if failure == nil {
		send(usage(used.In, used.Out))
	}
	send(closing)
	return final.text, nil
}

// think takes the turn through its steps, within its deadline.
func (c *call) think(ctx context.Context, onText func(string)) (chat.Usage, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.agent.scale(c.modelUse.deadline), errTooLong)
	defer cancel()
	if c.agent.steps {
		return c.takeSteps(ctx, onText)
	}
	reply, err := c.askModel(ctx, chat.Ask{Messages: c.conversation()}, onText)
	return reply.Usage, err
}

// askModel calls the model, and again after a refusal that may pass. It never repeats a call
// that has begun to answer, because the user has seen those words.
func (c *call) askModel(ctx context.Context, ask chat.Ask, onText func(string)) (chat.Reply, error) {
	use := c.modelUse
	scale := c.agent.scale
	ask.Patience = scale(use.patience)
	ask.Split = use.split
	for try := 1; ; try++ {
		empty := true
		reply, err := c.agent.model.Stream(ctx, ask, func(text string) {
			empty = empty && strings.TrimSpace(text) == ""
			onText(text)
		})
		if err == nil && empty && reply.Call.ID == "" {
			return reply, errEmptyAnswer
		}
		var refusal *chat.Refusal
		if !errors.As(err, &refusal) || !refusal.Temporary() || try == use.tries {
			return reply, err
		}
		wait := scale(use.backoff << (try - 1))
		if !use.ignoresRetryAfter {
			wait = max(wait, refusal.RetryAfter) // the model's time, which the agent's speed does not change
		}
		if wait > scale(use.longestWait) || sleep(ctx, wait) != nil {
			return reply, err
		}
	}
}

// conversation returns the thread's messages. The agent keeps only the user's side of them.
func (c *call) conversation() []chat.Message {
	var messages []chat.Message
	for _, input := range c.history(c.reply.earlier) {
		messages = append(messages,
			chat.Message{Role: "user", Content: input},
			chat.Message{Role: "assistant", Content: "Vâng."})
	}
	return append(messages, chat.Message{Role: "user", Content: c.input})
}
