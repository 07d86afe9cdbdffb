package conformance

import (
	"encoding/json"
	"net/http/httptest"
	"strings"
	"testing"

	"fptload/fakes/model"
)

const answerTokens = 12

// question has a code word, which the model repeats, and a turn marker.
var question = "Mã của tôi là BADEKOLIMU " + model.NewTurnMarker()

// orderSchema is used for tools and for responses.
var orderSchema = map[string]any{
	"type":     "object",
	"required": []string{"answer", "count", "state"},
	"properties": map[string]any{
		"answer": map[string]any{"type": "string"},
		"count":  map[string]any{"type": "integer", "minimum": 3},
		"state":  map[string]any{"type": "string", "enum": []string{"open", "closed"}},
	},
}

// startModel returns the URL of a model on loopback that answers at once.
func startModel(t *testing.T, cfg model.Config) string {
	t.Helper()
	cfg.FirstToken = "0s"
	cfg.TokenRate = "1e6"
	cfg.Tokens = answerTokens
	m, err := model.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(m)
	t.Cleanup(func() {
		m.Close()
		server.Close()
	})
	return server.URL
}

func faulty(spec string) model.Config { return model.Config{Faults: []string{spec}} }

// streamedAndNot runs a test both ways.
func streamedAndNot(t *testing.T, test func(t *testing.T, streamed bool)) {
	t.Run("whole", func(t *testing.T) { test(t, false) })
	t.Run("streamed", func(t *testing.T) { test(t, true) })
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// wantAnswer checks that text is a whole answer to question.
func wantAnswer(t *testing.T, text string) {
	t.Helper()
	markers := model.CallMarkers(text)
	whole := len(markers) == 2 && strings.HasSuffix(text, markers[1]) && len(strings.Fields(text)) == answerTokens
	if !whole || !strings.Contains(text, "BADEKOLIMU") {
		t.Errorf("%q is not a whole answer", text)
	}
}

// wantOrder checks that value fits orderSchema, and returns its answer.
func wantOrder(t *testing.T, value string) string {
	t.Helper()
	var order struct {
		Answer, State string
		Count         int
	}
	if err := json.Unmarshal([]byte(value), &order); err != nil || order.Count < 3 || order.State != "open" {
		t.Errorf("%s does not fit the schema: %v", value, err)
	}
	return order.Answer
}

var callsTools = model.Config{ToolShare: "100%"}
