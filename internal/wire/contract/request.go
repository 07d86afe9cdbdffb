package contract

import "encoding/json"

// ProtocolVersion is the only version of the contract.
const ProtocolVersion = "1"

// Request is the body of POST /runs (Q1). Ids are strings, since JSON numbers lose bits past 2^53 (Q2).
type Request struct {
	ProtocolVersion string       `json:"protocolVersion"`
	RunID           string       `json:"runId"`
	ThreadID        string       `json:"threadId"`
	AgentID         string       `json:"agentId"`
	WorkspaceID     string       `json:"workspaceId"`
	UserID          string       `json:"userId,omitempty"`
	Input           string       `json:"input"`
	Attachments     []Attachment `json:"attachments,omitempty"`
	Resume          *Resume      `json:"resume,omitempty"`
	History         []Message    `json:"history,omitempty"`
}

// Attachment is a file that the user sent (Q6). Its URL is a secret.
type Attachment struct {
	ID        string `json:"id"`
	URL       string `json:"url"`
	Name      string `json:"name"`
	MIME      string `json:"mime"`
	SizeBytes int64  `json:"sizeBytes"`
}

// Message is an item of the history that a fork carries (Q3).
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Resume is the user's answer to an interrupt (I3).
type Resume struct {
	Decision     string          `json:"decision"`
	Message      string          `json:"message,omitempty"`
	Answers      []string        `json:"answers,omitempty"`
	EditedAction json.RawMessage `json:"editedAction,omitempty"`
}
