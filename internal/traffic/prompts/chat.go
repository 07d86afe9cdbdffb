package prompts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// This file reads a record or a cell that holds messages: OpenAI's, ShareGPT's, or a plain list of turns.

// message has OpenAI's fields, and then ShareGPT's.
type message struct {
	Role    string
	Content json.RawMessage
	From    string
	Value   json.RawMessage
	Type    string // LangChain's word for the role
}

func (m *message) role() string {
	if m.Content == nil && m.Value == nil { // any object may have a type
		return strings.ToLower(trim(cmp.Or(m.Role, m.From)))
	}
	return strings.ToLower(trim(cmp.Or(m.Role, m.From, m.Type)))
}

// contentPart is one of a message's parts. All but text parts are images, files or results of tools.
type contentPart struct{ Type, Text string }

// messages returns the record's list of messages, or nil if it has none.
func (r record) messages() []message {
	for _, name := range []string{"messages", "conversations", "conversation", "input", "body", "turns"} {
		if messages := messagesIn(r[name]); messages != nil {
			return messages
		}
	}
	var turns []string
	if json.Unmarshal(r["turns"], &turns) == nil && turns != nil {
		return saidByUser(turns)
	}
	return nil
}

// messagesIn reads a list of messages, or a model's request that has one. It returns nil for other JSON.
func messagesIn(raw []byte) (messages []message) {
	var request struct{ Messages, Input json.RawMessage }
	lists := []json.RawMessage{raw}
	if json.Unmarshal(raw, &request) == nil {
		lists = []json.RawMessage{request.Messages, request.Input}
	}
	for _, list := range lists {
		if json.Unmarshal(list, &messages) == nil && messages != nil {
			return messages
		}
		messages = nil
	}
	return nil
}

func saidByUser(turns []string) []message {
	messages := []message{}
	for _, turn := range turns {
		content, _ := json.Marshal(turn) // a string cannot fail
		messages = append(messages, message{Role: "user", Content: content})
	}
	return messages
}

// holdsJSON reports whether the input is one whole cell, and that is a JSON object or list.
func (r *row) holdsJSON() bool {
	isCell := r.field != "" && r.field != "instruction"
	return isCell && (strings.HasPrefix(r.input, "{") || strings.HasPrefix(r.input, "[")) && json.Valid([]byte(r.input))
}

// openRequests puts the user's words in the place of each cell that holds a chat request.
func (s *Set) openRequests(rows []row) (opened []row, _ *lineError) {
	otherJSON := 0
	for i, r := range rows {
		if r.leftOut != "" || !r.holdsJSON() {
			opened = append(opened, r)
			continue
		}
		messages := messagesIn([]byte(r.input))
		if !slices.ContainsFunc(messages, func(m message) bool { return m.role() != "" }) {
			otherJSON++
			opened = append(opened, r)
			continue
		}
		if r.inThread() {
			messages = fromLastQuestion(messages) // the earlier ones have rows of their own
		} else {
			r.conversation = ownThread("row", i)
			r.timestamp = "" // its turns are in order already
		}
		turns, bad := chatRows(r, messages)
		if bad != nil {
			return nil, bad
		}
		opened = append(opened, turns...)
		if len(opened) > maxLines {
			return nil, errAt(r.line, "the file is over the limit of %d prompts", maxLines)
		}
	}
	if otherJSON > 0 {
		const format = "%s: prompts that are JSON, but no chat request, are sent as they are (%d)"
		s.Warnings = append(s.Warnings, fmt.Sprintf(format, s.Name, otherJSON))
	}
	return opened, nil
}

func fromLastQuestion(messages []message) []message {
	for i, m := range slices.Backward(messages) {
		if slices.Contains(userRoles, m.role()) {
			return messages[i:]
		}
	}
	return messages
}

// chatRows gives a row like thread for each message of the user.
func chatRows(thread row, messages []message) (rows []row, bad *lineError) {
	for i, m := range messages {
		role := m.role()
		if slices.Contains(otherRoles, role) {
			continue
		}
		if !slices.Contains(userRoles, role) {
			return nil, errAt(thread.line, `message %d has the role %.40q; a "role" is "user" or "assistant", `+
				`and a "from" is "human" or "gpt"`, i+1, role)
		}
		text, onlyText, ok := m.text()
		if !ok {
			return nil, errAt(thread.line, `message %d has no "content" or "value" with text or a list of parts`, i+1)
		}
		turn := thread
		if !onlyText {
			turn.leftOut = notText
			rows = append(rows, turn)
		}
		if text != "" {
			turn.leftOut = ""
			turn.input = text
			rows = append(rows, turn)
		}
	}
	if len(rows) == 0 { // public sets have a few such records, which should not cost the whole file
		thread.leftOut = noUserText
		rows = append(rows, thread)
	}
	return rows, nil
}

// text joins the text parts of a message.
func (m *message) text() (text string, onlyText, ok bool) {
	content := m.Content
	if content == nil {
		content = m.Value
	}
	if content == nil {
		return "", false, false
	}
	if text, ok := scalar(content); ok {
		return text, true, true
	}
	var parts []contentPart
	if json.Unmarshal(content, &parts) != nil {
		return "", false, false
	}
	var texts []string
	for _, part := range parts {
		if part.Type == "text" || part.Type == "input_text" {
			texts = append(texts, trim(part.Text))
		}
	}
	onlyText = len(texts) == len(parts)
	return paragraphs(texts...), onlyText, true
}
