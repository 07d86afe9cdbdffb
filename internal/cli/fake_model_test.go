package cli_test

import (
	"strings"
	"testing"

	"fptload/fakes/model"
	"fptload/internal/testkit"
)

func TestTheFakeAgentAnswersWithTheFakeModelsWords(t *testing.T) {
	t.Parallel()
	url := testkit.Fake(t, "model", "--first-token", "0s", "--tokens", "5", "--fault", "error=400,first=1")
	cmd := testkit.Command(t, "fake", "agent", "--model", "env")
	cmd.Env = append(cmd.Env, "OPENAI_BASE_URL="+url+"/v1")
	agent := testkit.Serve(t, cmd)

	input := "Xin chào " + model.NewTurnMarker()
	if first := testkit.Run(t, "send", "--url", agent, input); first.Status != 99 {
		t.Errorf("the fault did not fail the first turn: %+v", first)
	}
	second := testkit.Run(t, "send", "--url", agent, "--json", input)
	if second.Status != 0 || len(model.CallMarkers(second.Stdout)) != 2 {
		t.Errorf("the second turn lacks the model's whole answer: %+v", second)
	}
}

func TestFakeModelRefusesAWrongFault(t *testing.T) {
	t.Parallel()
	got := testkit.Run(t, "fake", "model", "--fault", "slow=soon")
	if got.Status != 2 || !strings.Contains(got.Stderr, `delay: cannot read "soon"; write it like`) {
		t.Errorf("%+v", got)
	}
}
