package secret

import (
	"os"
	"testing"
)

func TestSecretsInSettings(t *testing.T) {
	for _, c := range []struct{ name, value, shown, passed string }{
		{"DB_PASS", "hunter22", "********", ""},
		{"DB_PASSWORD", "12345678", "********", ""},
		{"MAX_TOKENS", "100000", "100000", ""},
		{"TOKEN_TTL", "3600000", "3600000", ""},
		{"KEYCLOAK_REALM", "master", "master", ""},
		{"KEY_FILE", os.Args[0], os.Args[0], ""},
		{"DSN", "host=db password=hunter22 user=app", "host=db password=******** user=app", ""},
		{"DSN", "Server=db;Pwd=hunter22;", "Server=db;Pwd=********;", ""},
		{"CACHE", "redis://:hunter22@cache/0", "redis://:********@cache/0", ""},
		{"CONFIG", `{"api_key": "hunter", "n": 1}`, `{"api_key": "******", "n": 1}`, ""},
		{"MODEL", "gpt-4o-mini", "gpt-4o-mini", ""},
		{"DEFECT", "no-timeout,apology", "no-timeout,apology", ""},
		{"CRM", "Qm9va2luZzdI", "Qm9va2luZzdI", "************"},
	} {
		var own, passed Masker
		own.Add(InVariable(c.name, c.value)...)
		passed.Add(InPassed(c.name, c.value)...)
		if got := own.Mask(c.value); got != c.shown {
			t.Errorf("%s=%s is shown as %s", c.name, c.value, got)
		}
		if got := passed.Mask(c.value); c.passed != "" && got != c.passed || c.shown == c.value && c.passed == "" &&
			got != c.value {
			t.Errorf("%s=%s, passed to an agent, is shown as %s", c.name, c.value, got)
		}
	}
}
