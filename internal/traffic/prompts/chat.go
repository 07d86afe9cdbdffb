package prompts

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// This file reads a record that holds a whole conversation: OpenAI's messages, or ShareGPT's.

// message has OpenAI's fields, and then ShareGPT's.
type message struct {
	Role    string
	Content json.RawMessage
	From    string
	Value   json.RawMessage
}

// contentPart is one of a message's parts. All but text parts are images, files or results of tools.
type contentPart struct{ Type, Text string }

// messages returns the record's list of messages, or nil if it has none.
func (r record) messages() []message {
	lists := []json.RawMessage{r["messages"], r["conversations"], r["conversation"], r["input"]}
	var body struct{ Messages, Input json.RawMessage } // of a request in OpenAI's batch files
	if json.Unmarshal(r["body"], &body) == nil {
		lists = append(lists, body.Messages, body.Input)
	}
	for _, list := range lists {
		var messages []message
		if json.Unmarshal(list, &messages) == nil && messages != nil {
			return messages
		}
	}
	return nil
}

// chatRows gives a row like thread for each message of the user.
func chatRows(thread row, messages []message) (rows []row, bad *lineError) {
	for i, m := range messages {
		role := strings.ToLower(trim(cmp.Or(m.Role, m.From)))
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
