package target

import (
	"net/http/httptest"

	"fptload/chaos/dependency"
	"fptload/fakes/agent"
	"fptload/fakes/model"
	"fptload/internal/target/rules"
)

// FakeService is the name of the built-in fake agent's one dependency.
const FakeService = "SERVICE_URL"

// addFakeSteps gives the built-in fake agent what a project file gives a real one: a service, and the rules that
// lead past its guardrail and to its tool.
func (t *Target) addFakeSteps() error {
	service := httptest.NewServer(agent.Service())
	t.OnClose(service.Close)
	address, err := dependency.ParseAddress(service.URL)
	t.Spec.Dependencies = []Dependency{{Name: FakeService, Value: service.URL, Address: address}}
	t.Spec.Writes = []dependency.Write{{Path: agent.WriteRoute, Key: "Idempotency-Key"}}
	t.Spec.Model.Rules = rules.List{
		{Rule: model.Rule{When: model.When{Schema: agent.GuardSchema}, JSON: []byte(`{"allowed":true}`)}},
		{Rule: model.Rule{Tool: agent.Tool}},
	}
	return err
}
