package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"fptload/fakes/console/internal/org"
	"fptload/fakes/console/internal/store"
	"fptload/fakes/console/internal/turn"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

const maxTitleRunes = 200

func (a *API) createConversation(w http.ResponseWriter, r *http.Request) error {
	if _, err := decode[struct{}](w, r); err != nil {
		return err
	}
	user, err := a.user(r)
	if err != nil {
		return err
	}
	c := store.Conversation{ID: client.NewThreadID(), User: user}
	if err := a.Runner.DB.CreateConversation(r.Context(), c.ID, c.User); err != nil {
		return err
	}
	return reply(w, http.StatusCreated, c)
}

// conversation loads the conversation named in the path. Another user's is reported as not found.
func (a *API) conversation(r *http.Request) (store.Conversation, error) {
	user, err := a.user(r)
	if err != nil {
		return store.Conversation{}, err
	}
	c, err := a.Runner.DB.Conversation(r.Context(), r.PathValue("id"))
	if errors.Is(err, turn.ErrNotFound) || err == nil && c.User != user {
		return c, notFound("conversation", r.PathValue("id"))
	}
	return c, err
}

// reopen returns a conversation's turns, after ending one that was abandoned (T10).
func (a *API) reopen(ctx context.Context, conversation string) ([]turn.Turn, error) {
	turns, err := a.Runner.DB.Turns(ctx, conversation)
	if last := len(turns) - 1; err == nil && last >= 0 {
		turns[last], _, err = a.Reader.EndIfSilent(ctx, turns[last])
	}
	return turns, err
}

func (a *API) getConversation(w http.ResponseWriter, r *http.Request) error {
	c, err := a.conversation(r)
	if err != nil {
		return err
	}
	turns, err := a.reopen(r.Context(), c.ID)
	if err != nil {
		return err
	}
	views := make([]turnView, len(turns))
	for i, t := range turns {
		views[i], err = a.view(r.Context(), t)
		if err != nil {
			return err
		}
	}
	return reply(w, http.StatusOK, struct {
		store.Conversation
		Turns []turnView `json:"turns"`
	}{c, views})
}

func (a *API) rename(w http.ResponseWriter, r *http.Request) error {
	c, err := a.conversation(r)
	if err != nil {
		return err
	}
	body, err := decode[struct{ Title string }](w, r)
	if err != nil {
		return err
	}
	c.Title = strings.TrimSpace(body.Title)
	if c.Title == "" || utf8.RuneCountInString(c.Title) > maxTitleRunes {
		return badRequest(fmt.Sprintf(`"title" must have 1 to %d characters`, maxTitleRunes))
	}
	if err := a.Runner.DB.Rename(r.Context(), c.ID, c.Title); err != nil {
		return err
	}
	return reply(w, http.StatusOK, c)
}

type startBody struct {
	Input       *string        `json:"input"`
	Agent       string         `json:"agent"`
	Model       string         `json:"model"`
	Attachments []org.Document `json:"attachments"`
	// ForkOf names an earlier turn that this one replaces, on a new branch (Q3).
	ForkOf string `json:"forkOf"`
}

func (a *API) startTurn(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	c, err := a.conversation(r)
	if err != nil {
		return err
	}
	body, err := decode[startBody](w, r)
	if err != nil {
		return err
	}
	if body.Input == nil {
		return badRequest(`the body has no "input"; send {"input": "your message"}`)
	}
	request := org.Request{User: c.User, Agent: body.Agent, Model: body.Model, Documents: body.Attachments}
	grant, err := a.Runner.Org.Admit(request, a.Runner.Spent(ctx))
	if err != nil {
		return err
	}
	t := turn.Turn{
		ID:           client.NewRunID(),
		Conversation: c.ID,
		Thread:       c.ID,
		User:         c.User,
		Department:   grant.Department,
		Agent:        grant.Agent.Name,
		Input:        *body.Input,
		Status:       turn.Running,
		Runs:         []string{client.NewRunID()},
	}
	if grant.Model != grant.Agent.Model {
		t.Model = grant.Model
	}
	memory, err := a.place(ctx, &t, body.ForkOf)
	if err != nil {
		return err
	}
	req := a.Runner.Request(t)
	req.History = memory
	attach(&req, body.Attachments)

	// Watch before starting, so that even a very short turn keeps its buffer until it is read.
	watch := a.Runner.Buffer.Watch(t.ID)
	defer watch.Close(ctx)
	if err := a.Runner.Start(ctx, t, req); err != nil {
		return err
	}
	a.stream(w, r, t, 0)
	return nil
}

// place puts t after the conversation's last turn, or on a new branch. For a
// branch it returns the short-term memory, which the agent lacks (T2, Q3).
func (a *API) place(ctx context.Context, t *turn.Turn, forkOf string) ([]contract.Message, error) {
	turns, err := a.reopen(ctx, t.Conversation)
	if err != nil {
		return nil, err
	}
	t.Position = len(turns)
	if t.Position > 0 {
		last := turns[t.Position-1]
		if !last.Status.Ended() {
			return nil, turn.ErrBusy
		}
		t.Parent = last.ID
		t.Thread = last.Thread
	}
	if forkOf == "" {
		return nil, nil
	}
	i := slices.IndexFunc(turns, func(old turn.Turn) bool { return old.ID == forkOf })
	if i < 0 {
		return nil, notFound("turn in this conversation with the id", forkOf)
	}
	t.Parent = turns[i].Parent
	t.Thread = fmt.Sprintf("%s:%d", t.Conversation, t.Position)
	var memory []contract.Message
	ancestor := t.Parent
	for _, old := range slices.Backward(turns) {
		if old.ID != ancestor {
			continue
		}
		blocks, err := a.Runner.Ledger.Blocks(ctx, old.ID, 0, old.LastSeq)
		if err != nil {
			return nil, err
		}
		memory = append(exchange(old.Input, blocks), memory...)
		ancestor = old.Parent
	}
	return memory, nil
}

// exchange returns a turn as history messages: the question, and the last text block if any.
func exchange(input string, blocks []turn.Block) []contract.Message {
	messages := []contract.Message{{Role: "user", Content: input}}
	for _, b := range slices.Backward(blocks) {
		if b.Kind == turn.Text {
			return append(messages, contract.Message{Role: "assistant", Content: b.Text})
		}
	}
	return messages
}

// attach passes links on without storing them. A file with none is named in the input instead (Q6).
func attach(req *contract.Request, documents []org.Document) {
	for _, d := range documents {
		if d.URL == "" {
			req.Input += fmt.Sprintf("\n[system] The file %q could not be attached.", d.Name)
		} else {
			req.Attachments = append(req.Attachments, d.Attachment)
		}
	}
}
