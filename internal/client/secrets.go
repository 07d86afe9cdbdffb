package client

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Agents echo what they were sent ("invalid key sk-123"), so our secrets are
// masked in whatever we quote or record of a response.

// shortestSecret keeps a value such as "1" or "vi" from masking ordinary text.
const shortestSecret = 6

var publicHeaders = []string{"Accept", "Accept-Encoding", "Accept-Language", "Cache-Control", "Connection", "Content-Type", "Host", "User-Agent", "X-Fake-Behavior"}

// Redactor hides the values of header in a text.
func Redactor(header http.Header) func(string) string { return masker(headerSecrets(header)) }

func headerSecrets(header http.Header) (secrets []string) {
	for name, values := range header {
		name = http.CanonicalHeaderKey(name)
		if slices.Contains(publicHeaders, name) {
			continue
		}
		for _, value := range values {
			secrets = append(secrets, value)
			if _, token, ok := strings.Cut(value, " "); ok { // "Bearer token"
				secrets = append(secrets, token)
			}
			if cookies, err := http.ParseCookie(value); name == "Cookie" && err == nil {
				for _, cookie := range cookies {
					secrets = append(secrets, cookie.Value)
				}
			}
		}
	}
	return secrets
}

func urlSecrets(urls ...*url.URL) (secrets []string) {
	for _, u := range urls {
		if u == nil {
			continue
		}
		password, _ := u.User.Password()
		secrets = append(secrets, password, u.RawQuery)
		for _, values := range u.Query() {
			secrets = append(secrets, values...)
		}
	}
	return secrets
}

// masker keeps lengths, so that a recording's HTTP framing stays right.
func masker(secrets []string) func(string) string {
	longestFirst := slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range longestFirst {
		if len(secret) >= shortestSecret {
			pairs = append(pairs, secret, strings.Repeat("*", len(secret)))
		}
	}
	return strings.NewReplacer(pairs...).Replace
}
