package contract

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Head records the response's status and headers.
func (j *Judge) Head(at time.Duration, status int, header http.Header) {
	if j.Done() {
		return
	}
	j.advance(at)
	j.verdict.Status = status
	j.verdict.Timings.Headers = Took(at)
	if status/100 != 2 {
		j.refused(status, header)
		return
	}
	// S10: the headers of a stream.
	contentType := header.Get("Content-Type")
	mediaType, _, _ := strings.Cut(contentType, ";")
	if !strings.EqualFold(strings.TrimSpace(mediaType), "text/event-stream") {
		j.Note(WrongContentType, fmt.Sprintf("Content-Type is %s", j.rules.excerpt([]byte(contentType))))
	}
	var lacking []string
	if !hasToken(header, "Cache-Control", "no-cache") {
		lacking = append(lacking, "Cache-Control: no-cache")
	}
	if !hasToken(header, "X-Accel-Buffering", "no") {
		lacking = append(lacking, "X-Accel-Buffering: no")
	}
	if lacking != nil {
		j.Note(StreamHeaders, "the response lacks "+strings.Join(lacking, " and "))
	}
}

func hasToken(header http.Header, name, token string) bool {
	for _, value := range header[name] {
		for part := range strings.SplitSeq(value, ",") {
			if strings.EqualFold(strings.TrimSpace(part), token) {
				return true
			}
		}
	}
	return false
}

func (j *Judge) refused(status int, header http.Header) {
	code := UpstreamRejected
	cause := statusText(status)
	switch {
	case status >= 500:
		code = UpstreamUnavailable
	case status/100 == 3: // E3
		// Leave out the query, where a login redirect carries tokens.
		location, _, _ := strings.Cut(header.Get("Location"), "?")
		cause += fmt.Sprintf(" to %s, and the Console follows no redirect", j.rules.excerpt([]byte(location)))
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		cause += "; check the agreed headers (-H)"
	case status == http.StatusNotFound:
		cause += "; check the base URL, to which /runs is added"
	}
	j.fail(code, cause)
}

func statusText(status int) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
}

// ErrorBody adds the start of an error response's body to the verdict's cause.
func (j *Judge) ErrorBody(body []byte) {
	if words := bytes.Fields(body); len(words) > 0 {
		j.verdict.Cause += "; the body says: " + j.rules.excerpt(bytes.Join(words, []byte(" ")))
	}
}
