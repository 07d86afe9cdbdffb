package script

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
	"fptload/internal/base/secret"
)

const formType = "application/x-www-form-urlencoded"

// upload is the result of http.file.
type upload struct {
	data              []byte
	name, contentType string
}

func (u *user) httpFile(call goja.FunctionCall) goja.Value {
	file := &upload{
		data:        u.named("http.file", call.Argument(0)).Bytes(),
		name:        u.named("filename", call.Argument(1)).TextOr("file"),
		contentType: u.named("contentType", call.Argument(2)).TextOr("application/octet-stream"),
	}
	object := js.NewObject(u.rt).
		With("data", call.Argument(0)).
		With("filename", file.name).
		With("content_type", file.contentType)
	return hide(object, file)
}

// formField is one value of a form: a file, or else text.
type formField struct {
	name, text string
	file       *upload
}

// encodeBody takes a string, bytes or an object. An object is sent as a form, and header then
// gets that Content-Type unless it has one. A form with a file is always multipart.
func (u *user) encodeBody(body js.Value, header http.Header) []byte {
	switch {
	case !body.Given():
		return nil
	case !body.IsObject() || body.IsBinary():
		return slices.Clone(body.Bytes()) // the script may change its buffer while the request is sent
	case body.Get("constructor").Get("name").TextOr("") == "URLSearchParams":
		header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), formType))
		return []byte(body.Raw.String())
	}
	fields := readForm(body)
	form := url.Values{}
	for _, field := range fields {
		u.masker.Learn(secret.InField(field.name, field.text)...)
		form.Add(field.name, field.text)
	}
	if slices.ContainsFunc(fields, func(f formField) bool { return f.file != nil }) {
		return encodeMultipart(fields, header)
	}
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), formType))
	return []byte(form.Encode())
}

// readForm repeats a name for each item of an array.
func readForm(body js.Value) (fields []formField) {
	const mostItems = 10_000
	for _, name := range body.Keys() {
		values := []js.Value{body.Get(name)}
		if values[0].IsArray() {
			values = values[0].Items(mostItems)
		}
		for _, value := range values {
			field := formField{name: name}
			field.file, _ = hiddenIn[upload](value)
			switch {
			case field.file != nil, !value.Given():
			case value.IsObject():
				value.Fail("a form cannot hold an object; to send JSON, give JSON.stringify(body)")
			default:
				field.text = value.Raw.String()
			}
			fields = append(fields, field)
		}
	}
	return fields
}

// encodeMultipart writes to memory, which cannot fail.
func encodeMultipart(fields []formField, header http.Header) []byte {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, field := range fields {
		if field.file == nil {
			_ = form.WriteField(field.name, field.text)
			continue
		}
		part, _ := form.CreatePart(textproto.MIMEHeader{
			"Content-Disposition": {multipart.FileContentDisposition(field.name, field.file.name)},
			"Content-Type":        {field.file.contentType},
		})
		_, _ = part.Write(field.file.data)
	}
	_ = form.Close()
	header.Set("Content-Type", form.FormDataContentType())
	return body.Bytes()
}

// compressBody obeys the param compression. It writes to memory, which cannot fail.
func compressBody(body []byte, compression js.Value, header http.Header) []byte {
	if compression.TextOr("") == "" {
		return body
	}
	coding := choice(compression, "", "gzip", "deflate")
	var packed bytes.Buffer
	var packer io.WriteCloser
	if coding == "gzip" {
		packer = gzip.NewWriter(&packed)
	} else {
		packer = zlib.NewWriter(&packed)
	}
	_, _ = packer.Write(body)
	_ = packer.Close()
	header.Set("Content-Encoding", coding)
	return packed.Bytes()
}

// decodedBody undoes a response's Content-Encoding, and counts its bytes as they came.
func (r *reply) decodedBody(resp *http.Response) (io.Reader, error) {
	body := io.TeeReader(resp.Body, &r.received)
	coding := strings.ToLower(resp.Header.Get("Content-Encoding"))
	switch {
	case coding == "" || coding == "identity" || resp.Body == http.NoBody:
		return body, nil
	case coding == "gzip":
		return gzip.NewReader(body)
	case coding == "deflate":
		return zlib.NewReader(body)
	}
	return nil, fmt.Errorf("the response's encoding is %.40q; offer only gzip and deflate in Accept-Encoding", coding)
}

// byteCount is a Writer that only counts.
type byteCount int64

func (c *byteCount) Write(data []byte) (int, error) {
	*c += byteCount(len(data))
	return len(data), nil
}
