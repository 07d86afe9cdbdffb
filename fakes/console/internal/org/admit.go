package org

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/text/unicode/norm"

	"fptload/internal/wire/contract"
)

// Refusal is why a request was turned down, as the browser is told.
type Refusal struct {
	Status int    `json:"-"`
	Code   string `json:"code"`
	Reason string `json:"error"`
}

func (r *Refusal) Error() string { return r.Reason }

func refuse(status int, code, reason string) error {
	return &Refusal{Status: status, Code: code, Reason: reason}
}

// Document is an attachment with the state of its indexing: "indexed" (the
// default), "reading" or "unindexed". The fake console keeps no documents, so
// the request says it.
type Document struct {
	contract.Attachment
	State string `json:"state"`
}

// Request is what a user asks for in starting a turn. Agent and Model may be empty.
type Request struct {
	User, Agent, Model string
	Documents          []Document
}

// Grant is what the checks allowed.
type Grant struct {
	Department string
	Agent      Agent
	Model      string
}

// Admit runs the five checks before a turn (T1), in order. spent gives a department's tokens so far.
func (s *Settings) Admit(req Request, spent func(department string) (int64, error)) (Grant, error) {
	// Names in the settings are in Unicode's composed form too.
	req.Agent = norm.NFC.String(req.Agent)
	req.Model = norm.NFC.String(req.Model)
	user, _ := find(s.Users, req.User)
	department, _ := find(s.Departments, cmp.Or(user.Department, General))
	agent, err := s.agentFor(user, department, cmp.Or(req.Agent, s.DefaultAgent))
	if err != nil {
		return Grant{}, err
	}
	grant := Grant{Department: department.Name, Agent: agent, Model: cmp.Or(req.Model, agent.Model)}
	if err := s.checkModel(department, grant.Model); err != nil {
		return Grant{}, err
	}
	if err := s.CheckBudget(department.Name, spent); err != nil {
		return Grant{}, err
	}
	return grant, checkDocuments(req.Documents)
}

// Agent returns the agent of that name, which a restart with other settings may have removed.
func (s *Settings) Agent(name string) Agent {
	agent, _ := find(s.Agents, name)
	return agent
}

func (s *Settings) agentFor(user User, department Department, name string) (Agent, error) {
	agent, ok := find(s.Agents, name)
	// Missing and invisible get the same answer, so that nobody learns what exists.
	if !ok || len(agent.Departments) > 0 && !slices.Contains(agent.Departments, department.Name) {
		return agent, refuse(http.StatusNotFound, "AGENT_NOT_FOUND", fmt.Sprintf("there is no agent %.60q", name))
	}
	if s.OnlyDefaultAgent && !user.Admin && name != s.DefaultAgent {
		return agent, refuse(http.StatusForbidden, "DEFAULT_AGENT_ONLY",
			fmt.Sprintf("only admins may use another agent than %q", s.DefaultAgent))
	}
	return agent, nil
}

func (s *Settings) checkModel(department Department, name string) error {
	model, ok := find(s.Models, name)
	if !ok || model.Retired || cmp.Or(model.Kind, "chat") != "chat" {
		return refuse(http.StatusUnprocessableEntity, "MODEL_UNAVAILABLE",
			fmt.Sprintf("%.60q is not a chat model that is being served", name))
	}
	if slices.Contains(department.BlockedModels, name) {
		return refuse(http.StatusForbidden, "MODEL_BLOCKED",
			fmt.Sprintf("the department %s blocks the model %q", department.Name, name))
	}
	return nil
}

// CheckBudget returns a *Refusal if the department has no policy or has used its tokens up.
func (s *Settings) CheckBudget(name string, spent func(department string) (int64, error)) error {
	department, _ := find(s.Departments, name)
	budget, ok := find(s.Budgets, department.Budget)
	if !ok {
		return refuse(http.StatusForbidden, "BUDGET_UNDETERMINED", "the department "+name+" has no budget policy")
	}
	if budget.Tokens == nil {
		return nil
	}
	used, err := spent(name)
	if err == nil && used >= *budget.Tokens {
		return refuse(http.StatusPaymentRequired, "BUDGET_EXCEEDED",
			fmt.Sprintf("the department %s has used %d of its %d tokens", name, used, *budget.Tokens))
	}
	return err
}

func checkDocuments(documents []Document) error {
	for _, d := range documents {
		switch d.State {
		case "", "indexed", "reading":
		case "unindexed":
			return refuse(http.StatusUnprocessableEntity, "ATTACHMENT_NOT_INDEXED",
				fmt.Sprintf("the document %.60q has no indexed version", d.Name))
		default:
			return refuse(http.StatusBadRequest, "BAD_REQUEST",
				fmt.Sprintf("an attachment's state is indexed, reading or unindexed, not %.60q", d.State))
		}
	}
	return nil
}
