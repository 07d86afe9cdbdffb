package client

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"net/http/httputil"
	"regexp"
	"slices"

	"fptload/internal/base/secret"
	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

// Masked is verdict with no secret in its answer or its interrupt. A turn's own verdict keeps
// them, because a script needs the agent's real words. Its cause and findings never have any.
func (c *Client) Masked(verdict contract.Verdict) contract.Verdict {
	verdict.Answer = c.Redact(verdict.Answer)
	if asked := verdict.Interrupt; asked != nil {
		verdict.Interrupt = &contract.Interrupt{
			Kind:         asked.Kind,
			Prompt:       c.Redact(asked.Prompt),
			Options:      c.maskedJSON(asked.Options),
			Items:        c.maskedJSON(asked.Items),
			Provider:     c.Redact(asked.Provider),
			AuthorizeURL: c.Redact(asked.AuthorizeURL),
		}
	}
	return verdict
}

// maskedJSON returns nil if masking spoils the JSON, as it does when the secret is a number.
func (c *Client) maskedJSON(value json.RawMessage) json.RawMessage {
	masked := json.RawMessage(c.Redact(string(value)))
	if !json.Valid(masked) {
		return nil
	}
	return masked
}

// hideSecrets masks our secrets, and the server's cookies, everywhere in rec.
func (c *Client) hideSecrets(rec *recording.Recording) {
	hideInResponse(c.config.Masker, rec)
	for _, v := range []*contract.Verdict{&rec.Verdict, rec.Late} {
		if v != nil {
			v.Answer = c.Redact(v.Answer)
			v.Interrupt = nil
		}
	}
	request := &rec.Request
	request.Input = c.Redact(request.Input)
	request.Attachments = slices.Clone(request.Attachments)
	for i := range request.Attachments {
		request.Attachments[i].URL = ""
	}
	request.History = slices.Clone(request.History)
	for i, message := range request.History {
		request.History[i].Content = c.Redact(message.Content)
	}
	if request.Resume != nil {
		resume := *request.Resume
		resume.Message = c.Redact(resume.Message)
		resume.EditedAction = c.maskedJSON(resume.EditedAction)
		resume.Answers = slices.Clone(resume.Answers)
		for i, answer := range resume.Answers {
			resume.Answers[i] = c.Redact(answer)
		}
		request.Resume = &resume
	}
}

// hideInResponse masks the response as its reader would see it. The bytes stay where they were, if
// that hides everything. If chunks or gzip are in the way, the response is encoded again.
func hideInResponse(masker *secret.Masker, rec *recording.Recording) {
	if masker.Empty() {
		maskInPlace(masker, rec.Writes)
		return
	}
	original := decode(rec.Writes)
	clean := masker.MaskStream(original.text())
	maskInPlace(masker, rec.Writes)
	if original.head == nil || original.complete() && decode(rec.Writes).text() == clean {
		return
	}
	spread(clean, original.body)
	original.rawHead = maskedBytes(masker, string(original.rawHead))
	rec.Writes = original.encode()
	if !original.complete() {
		rec.Cut = true
		rec.End = recording.Open
	}
}

// maskInPlace masks the bytes as one text, because a secret may be split over two reads.
func maskInPlace(masker *secret.Masker, writes []recording.Write) {
	all := recording.Recording{Writes: writes}
	spread(string(maskedBytes(masker, string(all.Bytes()))), writes)
}

var cookieLine = regexp.MustCompile(`(?im)^set-cookie2?:([^\r\n]*)`)

func maskedBytes(masker *secret.Masker, response string) []byte {
	masked := []byte(masker.Mask(response))
	for _, match := range cookieLine.FindAllSubmatchIndex(masked, -1) {
		value := masked[match[2]:match[3]]
		copy(value, bytes.Repeat([]byte("*"), len(value)))
	}
	return masked
}

// spread overwrites the data of writes with text, which is as long as all of them.
func spread(text string, writes []recording.Write) {
	for _, w := range writes {
		n := copy(w.Data, text)
		text = text[n:]
	}
}

// decoded is a recorded response, out of its chunks and its gzip.
type decoded struct {
	head    *http.Response // nil if the response has no whole head
	rawHead []byte
	headAt  contract.Span
	gzipped bool
	body    []recording.Write
	end     error // what ended the body
}

// errUnread is the end of a body that we could not read: it is too large, or not in gzip.
var errUnread = errors.New("the rest of the body was not decoded")

func decode(writes []recording.Write) *decoded {
	r := response{wire: wire{err: io.EOF, stopAt: math.MaxInt64}}
	defer r.release()
	for _, w := range writes { // reading changes the bytes
		r.wire.replay = append(r.wire.replay, recording.Write{At: w.At, Data: bytes.Clone(w.Data)})
	}
	d := new(decoded)
	d.head, d.rawHead, d.end = r.finalHead() //nolint:bodyclose // finalHead closes it
	if d.end != nil {
		return d
	}
	d.headAt = contract.Took(r.wire.now)
	if err := r.startBody(d.head); err != nil {
		d.end = errUnread
	}
	d.gzipped = r.gzip != nil
	for size := 0; d.end == nil; {
		var data []byte
		data, d.end = r.next()
		d.add(contract.Took(r.wire.now), data)
		size += len(data)
		if size > RecordingBytes {
			d.end = errUnread
		}
	}
	return d
}

func (d *decoded) add(at contract.Span, data []byte) {
	last := len(d.body) - 1
	switch {
	case len(data) == 0:
	case last >= 0 && d.body[last].At == at:
		d.body[last].Data = append(d.body[last].Data, data...)
	default:
		d.body = append(d.body, recording.Write{At: at, Data: bytes.Clone(data)})
	}
}

func (d *decoded) complete() bool { return !errors.Is(d.end, errUnread) }

func (d *decoded) text() string { return string((&recording.Recording{Writes: d.body}).Bytes()) }

var contentLengthLine = regexp.MustCompile(`(?im)^content-length:[^\r\n]*`)

// encode writes the response out again. Each part of the body keeps its time.
func (d *decoded) encode() []recording.Write {
	head := d.rawHead
	chunked := len(d.head.TransferEncoding) > 0
	if d.gzipped && d.head.ContentLength > 0 { // the length will change
		head = contentLengthLine.ReplaceAll(head, []byte("Transfer-Encoding: chunked"))
		chunked = true
	}
	writes := []recording.Write{{At: d.headAt, Data: head}}
	whole := errors.Is(d.end, errBodyEnd)

	var compressed, framed bytes.Buffer // writing to a Buffer cannot fail
	zip := gzip.NewWriter(&compressed)
	for i, part := range d.body {
		last := whole && i == len(d.body)-1
		data := part.Data
		if d.gzipped {
			compressed.Reset()
			_, _ = zip.Write(data)
			_ = zip.Flush()
			if last {
				_ = zip.Close()
			}
			data = compressed.Bytes()
		}
		if chunked {
			framed.Reset()
			_, _ = httputil.NewChunkedWriter(&framed).Write(data)
			if last {
				framed.WriteString("0\r\n\r\n")
			}
			data = framed.Bytes()
		}
		writes = append(writes, recording.Write{At: part.At, Data: bytes.Clone(data)})
	}
	return writes
}
