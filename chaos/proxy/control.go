package proxy

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const maxControlBytes = 4096

type injectRequest struct {
	Spec string `json:"spec"`
}

type refusal struct {
	Error string `json:"error"`
}

// Control serves the Controller and the metrics over HTTP. It has no
// authentication, but it rejects cross-origin requests from browsers.
func (p *Proxy) Control() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(p.metrics.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /faults", p.serveActive)
	mux.HandleFunc("POST /faults", p.serveInject)
	mux.HandleFunc("GET /faults/{id}", p.serveFault)
	mux.HandleFunc("DELETE /faults/{id}", p.serveFault)
	return http.NewCrossOriginProtection().Handler(mux)
}

func (p *Proxy) serveActive(w http.ResponseWriter, _ *http.Request) {
	list := []Status{}
	for _, in := range *p.active.Load() {
		status := in.status(true)
		status.RunIDs = nil
		list = append(list, status)
	}
	respond(w, http.StatusOK, list)
}

func (p *Proxy) serveInject(w http.ResponseWriter, r *http.Request) {
	var request injectRequest
	body := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxControlBytes))
	body.DisallowUnknownFields()
	if err := body.Decode(&request); err != nil {
		respond(w, http.StatusBadRequest, refusal{fmt.Sprintf(`%v; send JSON like {"spec": "latency=2s"}`, err)})
		return
	}
	id, err := p.Inject(r.Context(), request.Spec)
	if err != nil {
		respond(w, http.StatusBadRequest, refusal{err.Error()})
		return
	}
	status, _ := p.Status(r.Context(), id) // an active fault is never forgotten
	respond(w, http.StatusCreated, status)
}

func (p *Proxy) serveFault(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("id")) // no fault has the id 0
	var healErr error
	if r.Method == http.MethodDelete {
		healErr = p.Heal(r.Context(), id)
	}
	status, err := p.Status(r.Context(), id)
	switch {
	case errors.Is(err, errNoSuchFault):
		respond(w, http.StatusNotFound, refusal{err.Error()})
	case healErr != nil:
		respond(w, http.StatusInternalServerError, refusal{healErr.Error()})
	default:
		respond(w, http.StatusOK, status)
	}
}

func respond[T Status | []Status | refusal](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}
