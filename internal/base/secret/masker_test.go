package secret

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
)

func TestMask(t *testing.T) {
	var masker Masker
	masker.Add(InHeader(http.Header{
		"Authorization": {"Bearer sk-12345"},
		"cookie":        {"session=cookie-1; theme=dark"},
		"Content-Type":  {"application/json"},
		"X-Language":    {"vi"},
	})...)
	masker.Add(InURL(&url.URL{User: url.UserPassword("me", "password"), RawQuery: "key=a%2Fquery"})...)
	masker.Add("abcdef", "defghi")

	for text, want := range map[string]string{
		"got Bearer sk-12345.":      "got ***************.",
		"invalid key sk-12345":      "invalid key ********",
		"cookie-1 is dark":          "******** is dark",
		"password, a/query":         "********, *******",
		"-abcdefghi-":               "-*********-",
		"application/json, vi, sk-": "application/json, vi, sk-",
		"sk-1234":                   "sk-1234",
	} {
		if got := masker.Mask(text); got != want {
			t.Errorf("Mask(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestMinLength(t *testing.T) {
	masker := Masker{MinLength: 1}
	masker.Add("", "abc", "wxyz")
	if got := masker.Mask("abc wxyz"); got != "abc ****" {
		t.Errorf("got %q", got)
	}
}

func TestOnlyUnusedLearnedSecretsAreForgotten(t *testing.T) {
	var masker Masker
	masker.Add("configured")
	masker.Learn("used-once")
	filler := strings.Repeat("x", generationBytes/4)
	for i := range 12 {
		masker.Learn("used-often", fmt.Sprint(i, filler))
	}
	got := masker.Mask("configured used-often used-once")
	if want := "********** ********** used-once"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLearnWhileOthersMask(t *testing.T) {
	var masker Masker
	var users sync.WaitGroup
	for user := range 20 {
		users.Go(func() {
			token := fmt.Sprintf("token-%02d", user)
			masker.Learn(token)
			if got := masker.Mask(token); got != "********" {
				t.Errorf("got %q", got)
			}
		})
	}
	users.Wait()
}
