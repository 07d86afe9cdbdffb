package cli

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"fptload/internal/base/input"
)

const (
	headersVariable = "FPTLOAD_HEADERS"
	maxHeaderFile   = 64 << 10
)

// agreedHeaders reads FPTLOAD_HEADERS and then the -H flags, which replace it name by name.
func agreedHeaders(flags []string) (http.Header, error) {
	header := http.Header{}
	if err := addHeaderLines(header, headersVariable, os.Getenv(headersVariable)); err != nil {
		return nil, usage(err)
	}
	given, err := parseHeaders(flags)
	maps.Copy(header, given)
	return header, err
}

// parseHeaders reads -H flags: 'Name: value', or @FILE with one a line.
func parseHeaders(flags []string) (http.Header, error) {
	header := http.Header{}
	for _, flag := range flags {
		var err error
		if path, isFile := strings.CutPrefix(flag, "@"); isFile {
			err = addHeaderFile(header, path)
		} else {
			err = addHeader(header, flag)
		}
		if err != nil {
			return nil, usage(fmt.Errorf("-H (--header): %w", err))
		}
	}
	return header, nil
}

func addHeaderFile(header http.Header, path string) error {
	text, err := input.ReadText(path, maxHeaderFile)
	if err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" {
		return fmt.Errorf("%s: the file is empty (is a secret not set?); write 'Name: value', one a line", path)
	}
	return addHeaderLines(header, path, text)
}

func addHeaderLines(header http.Header, source, text string) error {
	for i, line := range strings.Split(input.LF(text), "\n") {
		line = input.Pasted(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if err := addHeader(header, line); err != nil {
			return fmt.Errorf("%s:%d: %w", source, i+1, err)
		}
	}
	return nil
}

// addHeader parses 'Name: value'. Its errors quote neither the value nor the line, which may be secret.
func addHeader(header http.Header, line string) error {
	name, content, ok := strings.Cut(input.Pasted(line), ":")
	name = strings.TrimSpace(name)
	content = strings.TrimSpace(content)
	canonical := http.CanonicalHeaderKey(name)
	switch {
	case strings.ContainsAny(name, "‘’“”"):
		return errors.New("it has curly quotes, as a word processor writes them; type the quotes again")
	case !ok || !httpguts.ValidHeaderFieldName(name):
		return errors.New("not a header; write 'Name: value', such as 'X-API-Key: abc123'")
	case !httpguts.ValidHeaderFieldValue(content):
		return fmt.Errorf("the value of %s holds a line break or a control character; "+
			"write 'Name: value' on one line", name)
	case content == "":
		return fmt.Errorf("%s has no value (is a variable not set?); write 'Name: value'", name)
	case canonical == "Content-Length" || canonical == "Transfer-Encoding":
		return fmt.Errorf("%s is set for you; leave it out", name)
	}
	header.Add(name, content)
	return nil
}
