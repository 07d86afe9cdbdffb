package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	einoopenai "github.com/cloudwego/eino-ext/components/model/openai"
	"github.com/cloudwego/eino/components/tool"
	"github.com/cloudwego/eino/components/tool/utils"
	"github.com/cloudwego/eino/compose"
	"github.com/cloudwego/eino/flow/agent/react"
	"github.com/cloudwego/eino/schema"

	"fptload/internal/testkit"
)

// asAgent makes the test binary serve an agent on Eino, so that fptload can start it as a command.
const asAgent = "SERVE_EINO_AGENT"

func TestMain(m *testing.M) {
	if os.Getenv(asAgent) != "" {
		log.Fatal(serveEino(context.Background()))
	}
	os.Exit(m.Run())
}

type parcelQuery struct {
	Code string `json:"code" jsonschema:"required"`
}

// trackParcel leaves a file behind, which shows that it ran with a code that it accepts.
func trackParcel(_ context.Context, query parcelQuery) (string, error) {
	if query.Code != "VN42" {
		return "", errors.New("no such parcel")
	}
	return "on its way", os.WriteFile("tracked", nil, 0o600)
}

// einoAgent is a small handler of the contract, around Eino's agent that calls tools.
type einoAgent struct {
	*react.Agent
	threads, runs sync.Map
}

func serveEino(ctx context.Context) error {
	chat, err := einoopenai.NewChatModel(ctx, &einoopenai.ChatModelConfig{
		BaseURL: os.Getenv("OPENAI_BASE_URL"), APIKey: os.Getenv("OPENAI_API_KEY"), Model: "gpt-4o",
	})
	if err != nil {
		return err
	}
	track, err := utils.InferTool("track_parcel", "Says where a parcel is", trackParcel)
	if err != nil {
		return err
	}
	tools := compose.ToolsNodeConfig{Tools: []tool.BaseTool{track}}
	agent, err := react.NewAgent(ctx, &react.AgentConfig{ToolCallingModel: chat, ToolsConfig: tools})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("POST /runs", &einoAgent{Agent: agent})
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status":"ok","protocolVersions":["1"]}`)
	})
	return http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), mux)
}

func (a *einoAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var turn struct{ RunID, ThreadID, Input string }
	if json.NewDecoder(r.Body).Decode(&turn) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if frames, finished := a.runs.Load(turn.RunID); finished {
		fmt.Fprint(w, frames)
		return
	}
	var sent strings.Builder
	send := func(fields string) {
		fmt.Fprintf(io.MultiWriter(w, &sent), "data: {\"type\":%s}\n\n", fields)
		w.(http.Flusher).Flush()
	}

	send(`"TEXT_MESSAGE_START","messageId":"m"`)
	kept, _ := a.threads.LoadOrStore(turn.ThreadID, []*schema.Message{})
	messages := append(slices.Clone(kept.([]*schema.Message)), schema.UserMessage(turn.Input))
	answer, err := a.stream(r.Context(), messages, func(text string) {
		delta, _ := json.Marshal(text)
		send(`"TEXT_MESSAGE_CONTENT","messageId":"m","delta":` + string(delta))
	})
	send(`"TEXT_MESSAGE_END","messageId":"m"`)
	if err != nil {
		send(`"RUN_ERROR","message":"no answer"`)
		return
	}
	a.threads.Store(turn.ThreadID, append(messages, schema.AssistantMessage(answer, nil)))
	const finished = `"RUN_FINISHED","outcome":{"type":"success"}`
	a.runs.Store(turn.RunID, sent.String()+`data: {"type":`+finished+"}\n\n")
	send(finished)
}

func (a *einoAgent) stream(ctx context.Context, messages []*schema.Message, say func(string)) (string, error) {
	stream, err := a.Stream(ctx, messages)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	var answer strings.Builder
	for {
		chunk, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return answer.String(), nil
		case err != nil:
			return "", err
		case chunk.Content != "":
			answer.WriteString(chunk.Content)
			say(chunk.Content)
		}
	}
}

func TestAnAgentOnEinoGoesThroughInitAndCheck(t *testing.T) {
	dir := t.TempDir()
	fptload := func(args ...string) string {
		t.Helper()
		cmd := testkit.Command(t, args...)
		cmd.Dir = dir
		got := testkit.Wait(t, cmd)
		if got.Status != 0 {
			t.Fatalf("%s exits %d\n%s%s", args[0], got.Status, got.Stdout, got.Stderr)
		}
		return got.Stdout
	}
	self, err := os.Executable()
	noError(t, err)
	fptload("init", "--agent-cmd", asAgent+"=1 "+self, "--model-first-token", "50ms", "--model-token-rate", "500")
	if _, err := os.Stat(filepath.Join(dir, "tracked")); err == nil {
		t.Error("init ran a tool that nobody had named")
	}

	// The user switches the tool on.
	path := filepath.Join(dir, "fptload.yaml")
	file, err := os.ReadFile(path)
	noError(t, err)
	edited := strings.NewReplacer("# - tool", "- tool", "#   arguments: {}", "  arguments: {code: VN42}")
	noError(t, os.WriteFile(path, []byte(edited.Replace(string(file))), 0o600))

	fptload("check")
	_, err = os.Stat(filepath.Join(dir, "tracked"))
	noError(t, err)
	if out := fptload("run"); !strings.Contains(out, "2 calls") {
		t.Error(out)
	}
}
