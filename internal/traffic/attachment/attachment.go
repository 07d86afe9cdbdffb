// Package attachment gives turns a file to carry: one at a user's link, or a sample that we serve.
package attachment

import (
	"cmp"
	"fmt"
	"mime"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"
	"time"

	"fptload/internal/wire/contract"
)

// At describes the file at link, and leaves its ID to the caller. It guesses the type from the
// link's extension, because fptload never fetches the link.
func At(link, name string, size int64) contract.Attachment {
	extension := ".txt"
	if parsed, err := url.Parse(link); err == nil {
		extension = cmp.Or(path.Ext(parsed.Path), extension)
	}
	mediaType, _, _ := mime.ParseMediaType(cmp.Or(mime.TypeByExtension(extension), "text/plain"))
	return contract.Attachment{URL: link, Name: name + extension, MIME: mediaType, SizeBytes: size}
}

// IsLink reports whether text is an http or https URL.
func IsLink(text string) bool {
	link, err := url.Parse(text)
	return err == nil && link.Host != "" && (link.Scheme == "https" || link.Scheme == "http")
}

const (
	sampleLine  = "Đơn hàng DH1024: hai áo sơ mi, giao trong ba ngày.\n"
	sampleLines = 1000
	// SampleBytes is the size of the sample.
	SampleBytes = int64(len(sampleLine) * sampleLines)
)

// Sample is a text file that only an agent on this machine can fetch. Its ID is left to the caller.
// The first call starts a server on loopback, which lasts as long as the process.
func Sample() (contract.Attachment, error) { return sample() }

var sample = sync.OnceValues(func() (contract.Attachment, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return contract.Attachment{}, fmt.Errorf("the sample attachment cannot be served: %w", err)
	}
	text := strings.Repeat(sampleLine, sampleLines)
	serve := func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "sample.txt", time.Time{}, strings.NewReader(text))
	}
	server := &http.Server{Handler: http.HandlerFunc(serve), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it ends with the process
	return At("http://"+listener.Addr().String()+samplePath, "orders", SampleBytes), nil
})

const samplePath = "/fptload-sample.txt"

// IsSample reports whether link is that of Sample.
func IsSample(link string) bool {
	return strings.HasPrefix(link, "http://127.0.0.1:") && strings.HasSuffix(link, samplePath)
}
