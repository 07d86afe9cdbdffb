package agent_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"fptload/fakes/agent"
)

func Example() {
	a, err := agent.New(agent.Config{Speed: 100})
	if err != nil {
		log.Fatal(err)
	}
	defer a.Close()

	body := `{"protocolVersion":"1","runId":"r1","threadId":"1","agentId":"2","workspaceId":"3","input":"Xin chào"}`
	response := httptest.NewRecorder()
	a.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/fpt/runs", strings.NewReader(body)))

	stream, _ := io.ReadAll(response.Body)
	frames := strings.Split(strings.TrimSpace(string(stream)), "\n\n")
	fmt.Println(frames[0])
	fmt.Println(frames[len(frames)-1])
	// Output:
	// data: {"type":"STEP_STARTED","stepName":"Xử lý yêu cầu"}
	// data: {"type":"RUN_FINISHED","outcome":{"type":"success"}}
}
