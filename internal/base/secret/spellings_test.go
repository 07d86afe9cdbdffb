package secret

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

const key = "Zk3a/9Qp+Lm7xW2b/Tt8+Hh4Rr=="

func knowing(secrets ...string) *Masker {
	masker := new(Masker)
	masker.Add(secrets...)
	return masker
}

func TestEscapedSecrets(t *testing.T) {
	var everyByte strings.Builder
	for _, c := range key {
		fmt.Fprintf(&everyByte, `\u%04X`, c)
	}
	inJSON := strings.ReplaceAll(key, "/", `\/`)
	for _, spelling := range []string{
		inJSON,
		strings.ReplaceAll(inJSON, `\`, `\\`),
		everyByte.String(),
		url.QueryEscape(key),
		url.QueryEscape(url.QueryEscape(key)),
		strings.NewReplacer("/", "%2f", "+", "%2b").Replace(key),
		strings.NewReplacer("/", "&#x2F;", "+", "&#43;", "=", "&equals;").Replace(key),
		strings.ReplaceAll(key, "+", `\u0026#43;`),
		strings.ReplaceAll(key, "+", " "),
	} {
		want := `%41 \" <` + strings.Repeat("*", len(spelling)) + "> &amp;"
		if got := knowing(key).Mask(`%41 \" <` + spelling + "> &amp;"); got != want {
			t.Errorf("%s: got %s", spelling, got)
		}
	}
}

func TestASecretWithEscapesOfItsOwn(t *testing.T) {
	if got := knowing(`a%2Fb/"ờ😀`).Mask(`a%2Fb\/\"\u1edd\ud83d\ude00.`); got != strings.Repeat("*", 27)+"." {
		t.Error(got)
	}
}

func TestASecretInBase64(t *testing.T) {
	for _, before := range []string{"", "a", "ab"} {
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			got := knowing("???>>>???").Mask(alphabet.EncodeToString([]byte(before + "???>>>???" + "after")))
			if strings.Count(got, "*") < 11 {
				t.Errorf("after %q: %s", before, got)
			}
		}
	}
}

func TestATokenThatIsCutShort(t *testing.T) {
	masker := knowing(key)
	for cut := range len(key) {
		if shown := strings.Trim(masker.Mask(key[:cut]), "*"); len(shown) >= pieceLength {
			t.Errorf("cut at %d: %s shows", cut, shown)
		}
	}
}

func TestWhatServersQuoteOfASecret(t *testing.T) {
	masker := knowing(InHeader(http.Header{
		"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte("shop:hush-pass"))},
		"X-Signature":   {`id="shop", key="hush-signature"`},
	})...)
	masker.Add(InURL(&url.URL{User: url.User("hush-user")})...)
	masker.Add(InLink("https://files.test/bill.pdf?sig=hush-query")...)
	masker.Add(InLink("https://files.test/hush-0123456789abcdef/bill.pdf")...)
	got := masker.Mask("hush-pass hush-signature hush-user hush-query /hush-0123456789abcdef/")
	if strings.Contains(got, "hush") {
		t.Error(got)
	}
	const ordinary = "shop https://files.test/bill.pdf"
	if got := masker.Mask(ordinary); got != ordinary {
		t.Error(got)
	}
}

func TestASecretSpreadOverDeltas(t *testing.T) {
	frame := func(id, delta string) string {
		return `data: {"messageId": "` + id + `", "delta": ` + strconv.Quote(delta) + "}\n\n"
	}
	stream := frame("a", `"it" is hu`) + frame("b", "between") + frame("a", "sh-h") + frame("a", "ush.")
	want := frame("a", `"it" is **`) + frame("b", "between") + frame("a", "****") + frame("a", "***.")
	if got := knowing("hush-hush").MaskStream(stream); got != want {
		t.Error(got)
	}
}

func FuzzMaskKeepsTheLength(f *testing.F) {
	f.Add(`"delta":"\ud83d\u00%2&#x;\`, `%25\\u0041`)
	f.Fuzz(func(t *testing.T, text, secret string) {
		text += secret + text
		if got := knowing(secret).MaskStream(text); len(got) != len(text) {
			t.Errorf("%q became %q", text, got)
		}
	})
}
