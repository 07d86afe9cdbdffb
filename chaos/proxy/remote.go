package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// Remote is the Controller of a proxy in another process: the base URL of its --control.
type Remote string

var remoteClient = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// Inject implements Controller.
func (r Remote) Inject(ctx context.Context, spec string) (int, error) {
	body, _ := json.Marshal(injectRequest{spec}) // a string always encodes
	status, err := r.call(ctx, http.MethodPost, "/faults", bytes.NewReader(body))
	return status.ID, err
}

// Heal implements Controller.
func (r Remote) Heal(ctx context.Context, id int) error {
	_, err := r.call(ctx, http.MethodDelete, "/faults/"+strconv.Itoa(id), nil)
	return err
}

// Status implements Controller.
func (r Remote) Status(ctx context.Context, id int) (Status, error) {
	return r.call(ctx, http.MethodGet, "/faults/"+strconv.Itoa(id), nil)
}

func (r Remote) call(ctx context.Context, method, path string, body io.Reader) (Status, error) {
	request, err := http.NewRequestWithContext(ctx, method, string(r)+path, body)
	if err != nil {
		return Status{}, err
	}
	reply, err := remoteClient.Do(request)
	if err != nil {
		return Status{}, fmt.Errorf("the fault proxy does not answer: %w", err)
	}
	defer reply.Body.Close()
	var answer struct {
		Status
		refusal
	}
	if err := json.NewDecoder(reply.Body).Decode(&answer); err != nil {
		return Status{}, fmt.Errorf("the fault proxy answered %s: %w", reply.Status, err)
	}
	if answer.Error != "" {
		return Status{}, fmt.Errorf("the fault proxy: %s", answer.Error)
	}
	return answer.Status, nil
}
