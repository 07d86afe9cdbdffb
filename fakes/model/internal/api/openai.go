package api

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"fptload/fakes/model/internal/quota"
)

// OpenAI is the provider of chat completions, Responses and embeddings.
type OpenAI struct{}

// Error implements Provider.
func (OpenAI) Error(f Failure) string {
	kind := "invalid_request_error"
	code := f.Code
	switch {
	case f.Status == http.StatusTooManyRequests:
		kind = "requests"
		if f.OfTokens {
			kind = "tokens"
		}
		code = "rate_limit_exceeded"
	case f.Status == http.StatusUnauthorized:
		code = "invalid_api_key"
	case f.Status >= 500:
		kind = "server_error"
	}
	return fmt.Sprintf(`{"error":{"message":%s,"type":"%s","param":%s,"code":%s}}`,
		quote(f.Message), kind, quoteOrNull(f.Param), quoteOrNull(code))
}

func quoteOrNull(text string) string {
	if text == "" {
		return "null"
	}
	return quote(text)
}

// Header implements Provider.
func (OpenAI) Header(id string, state quota.State) http.Header {
	h := http.Header{"X-Request-Id": {"req_" + id}}
	for name, meter := range state.Meters() {
		h.Set("X-Ratelimit-Limit-"+name, strconv.Itoa(meter.Limit))
		h.Set("X-Ratelimit-Remaining-"+name, strconv.Itoa(meter.Remaining))
		h.Set("X-Ratelimit-Reset-"+name, meter.Reset.Round(time.Millisecond).String())
	}
	return h
}
