package secret

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

var harmlessHeaders = []string{
	"Accept", "Accept-Charset", "Accept-Encoding", "Accept-Language", "Cache-Control", "Connection",
	"Content-Type", "Host", "Last-Event-Id", "User-Agent", "X-Fake-Behavior",
}

// HarmlessHeader reports whether a header never holds a credential. Any other header may.
func HarmlessHeader(name string) bool {
	return slices.Contains(harmlessHeaders, http.CanonicalHeaderKey(name))
}

// InHeader lists the secrets in request headers.
func InHeader(header http.Header) []string {
	var secrets []string
	for name, values := range header {
		if HarmlessHeader(name) {
			continue
		}
		for _, value := range values {
			secrets = append(secrets, InValue(value)...)
			if strings.EqualFold(name, "Cookie") {
				secrets = append(secrets, inCookies(value)...)
			}
		}
	}
	return secrets
}

// InValue lists the secrets in the value of a header or of an environment variable: the whole
// value, and what a server may quote of it, such as the token in "Bearer token".
func InValue(value string) []string {
	secrets := []string{value}
	if link, err := url.Parse(value); err == nil && link.Host != "" {
		return append(secrets, InURL(link)...)
	}
	if scheme, credentials, found := strings.Cut(value, " "); found {
		lastWord := value[strings.LastIndexByte(value, ' ')+1:]
		secrets = append(secrets, credentials, lastWord)
		if strings.EqualFold(scheme, "Basic") {
			secrets = append(secrets, inBasic(lastWord)...)
		}
	}
	// A value may be a list, such as `id="shop", key="…"`. Its short parts are names.
	isSeparator := func(r rune) bool { return strings.ContainsRune(` ,;:="`, r) }
	for part := range strings.FieldsFuncSeq(value, isSeparator) {
		if len(part) >= pieceLength {
			secrets = append(secrets, part)
		}
	}
	return secrets
}

// WithoutCredentials is a URL without its login and its query. It leaves other text as it is.
func WithoutCredentials(link string) string { return urlCredentials.ReplaceAllString(link, "$1$2") }

var urlCredentials = regexp.MustCompile(`(?is)^(https?://)(?:[^/?#]*@)?([^?#]*).*`)

// inBasic lists the secrets in the credentials of Basic authentication.
func inBasic(encoded string) []string {
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil
	}
	user, password, _ := strings.Cut(string(decoded), ":")
	return inLogin(user, password)
}

// inLogin lists the secrets of a user and a password. A user with no password is an API key.
func inLogin(user, password string) []string {
	return []string{cmp.Or(password, user), user + ":" + password}
}

func inCookies(line string) []string {
	cookies, _ := http.ParseCookie(line) // a line that does not parse is still hidden as a whole
	var secrets []string
	for _, cookie := range cookies {
		secrets = append(secrets, cookie.Value)
	}
	return secrets
}

// InURL lists the secrets in a URL: its password and its query. A nil URL has none.
func InURL(u *url.URL) []string {
	if u == nil {
		return nil
	}
	password, _ := u.User.Password()
	secrets := append(inLogin(u.User.Username(), password), u.RawQuery)
	for _, values := range u.Query() {
		secrets = append(secrets, values...)
	}
	return secrets
}

// InLink lists the secrets in a signed link: all of it, and the parts that are quoted without its host.
func InLink(link string) []string {
	u, err := url.Parse(link)
	if err != nil {
		return []string{link}
	}
	secrets := append(InURL(u), link)
	if u.RawQuery != "" {
		return secrets
	}
	// The signature is in the path, then. The last part of that is only the file's name.
	for part := range strings.SplitSeq(path.Dir(u.EscapedPath()), "/") {
		if len(part) >= minPathToken {
			secrets = append(secrets, part)
		}
	}
	return secrets
}

// minPathToken is the length from which a part of a link's path is taken for a token.
const minPathToken = 16
