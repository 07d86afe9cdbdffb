package script_test

import (
	"path/filepath"
	"strings"
	"testing"

	"fptload/internal/script"
)

const idle = "\nexport default function () {}"

func TestAWrongScriptIsRefusedWithItsLine(t *testing.T) {
	t.Parallel()
	options := func(body string) string { return "export const options = {\n" + body + "\n};" + idle }
	scenario := func(body string) string { return options("scenarios: { a: {\n" + body + "\n} }") }
	for _, c := range []struct{ text, want string }{
		{"\nlet a = ;" + idle, `s.js:2: Unexpected ";"`},
		{"\nlet a = “b”" + idle, "s.js:2: "},
		{"\nawait 1" + idle, "s.js:2: Top-level await"},
		{"\n/(/.test('')" + idle, "s.js:2: "},
		{"\nnull.a" + idle, "s.js:2: TypeError"},
		{"// nothing", "s.js: the script has no default function"},
		{"export const a = 1", "s.js: the script has no default function"},

		{"\nimport ws from 'k6/ws'" + idle, `s.js:2: cannot import "k6/ws"`},
		{
			"\nimport a from 'https://example.invalid/a.js'" + idle,
			`s.js:2: cannot import "https://example.invalid/a.js"`,
		},
		{"\nimport a from './none.js'" + idle, `s.js:2: Could not resolve "./none.js"`},
		{"\nimport fs from 'fs'" + idle, `s.js:2: Could not resolve "fs"`},
		{"\nimport { chek } from 'k6'; chek" + idle, `s.js:2: No matching export in "k6" for import "chek"`},
		{"\nopen('none.txt')" + idle, "s.js:2: open: none.txt: no such file"},

		{imports + "\nnew Agent().conversation().send('a')" + idle, "s.js:2: Error: send() works only in an iteration"},
		{imports + "\nnew Agent({ url: __ENV.UNSET })" + idle, "s.js:2: Agent.url: it is empty"},
		{imports + "\nnew Trend('agent_ttfb')" + idle, `s.js:2: metric: the metric "agent_ttfb" is built in`},
		{imports + "new Rate('a');\nnew Trend('a')" + idle, `s.js:2: metric: the metric "a" is already a rate`},

		{options("vu: 1"), `s.js:2: options.vu: unknown option "vu"; did you mean "vus"?`},
		{options("vus: 1,\nvus: 2"), `s.js:3: Duplicate key "vus"`},
		{options("vus: 1.5"), "s.js:2: options.vus: give a whole number"},
		{options("duration: '30'"), "s.js:2: options.duration: give a duration with its unit"},
		{options("localIPs: '127.0.0.2'"), "s.js:2: options.localIPs: this is not an option here; use --source-addr"},
		{options("hosts: { 'a:80': '127.0.0.1' }"), "s.js:2: options.hosts.a:80: give a name and an IP address"},
		{options("stages: []"), "s.js:2: options.stages: give stages"},
		{options("stages: [],\nduration: 1"), "s.js:3: options.duration: it cannot stand beside stages"},

		{
			options("thresholds: {\nagent_tfb: ['max<1'] }"),
			`s.js:3: options.thresholds.agent_tfb: "agent_tfb: max<1": ` +
				`unknown metric "agent_tfb"; did you mean "agent_ttfb"?`,
		},
		{options("thresholds: {\nagent_ttfb: ['p95<1'] }"), "s.js:3: options.thresholds.agent_ttfb: "},
		{options("thresholds: {\nagent_good: ['max<1'] }"), "s.js:3: options.thresholds.agent_good: "},
		{
			options("thresholds: {\n'checks{scenario:b}': ['rate>0'] }"),
			`s.js:3: options.thresholds.checks{scenario:b}: unknown scenario "b"`,
		},
		{
			options("thresholds: {\n'checks{group:login}': ['rate>0'] }"),
			"s.js:3: options.thresholds.checks{group:login}: a group's tag starts with ::",
		},
		{
			options("thresholds: { checks: [{\nabortOnfail: true }] }"),
			`s.js:3: options.thresholds.checks.0.abortOnfail: unknown option`,
		},
		{
			options("scenarios: { a: { executor: 'shared-iterations' } },\n" +
				"thresholds: { 'iterations{scenario:default}': ['count==0'] }"),
			`s.js:3: options.thresholds.iterations{scenario:default}: unknown scenario "default"`,
		},

		{
			scenario("executor: 'constant-vu'"),
			`s.js:3: options.scenarios.a.executor: unknown executor "constant-vu"; did you mean "constant-vus"?`,
		},
		{scenario("vus: 1"), "s.js:2: options.scenarios.a: it has no executor"},
		{scenario("executor: 'constant-vus'"), "s.js:2: options.scenarios.a.duration: give a duration"},
		{scenario("executor: 'constant-vus',\nrate: 1"), `s.js:4: options.scenarios.a.rate: unknown option "rate"`},
		{
			scenario("executor: 'shared-iterations',\nexec: 'nope'"),
			`s.js:4: options.scenarios.a.exec: the script exports no function "nope"`,
		},
	} {
		_, err := script.Load(t.Context(), script.Config{Path: "s.js", Text: c.text})
		if err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s\n got %v\nwant %s", strings.TrimPrefix(c.text, imports), err, c.want)
		}
	}
}

func TestWhatWouldBeIgnoredIsWarnedOf(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"export const option = {}":                               `did you mean "options"?`,
		"export function tearDown() {}":                          `did you mean "teardown"?`,
		"export const options = { cloud: {} }":                   "options.cloud has no effect here",
		"const options = {}":                                     "does not export its options",
		"export const options = {}; export function browse() {}": "",
	} {
		s, err := script.Load(t.Context(), script.Config{Path: "s.js", Text: text + idle})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(s.Warnings(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: %q", text, got)
		}
	}
}

func TestSourcesPastALimitAreRefused(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		strings.Repeat(" ", 8<<20+1):            "b.js: the file is over the limit of 8.0 MiB",
		"\n" + strings.Repeat("[", 1_000_000):   "b.js:2: the code nests too deep",
		"\n" + strings.Repeat("!", 1_000_000):   "b.js:2: the code nests too deep",
		"\n" + strings.Repeat("a=>", 1_000_000): "b.js:2: the code nests too deep",
		"\n'Xin ch\xe0o'":                       "b.js:2: this is not Unicode text",
	} {
		imported := saveFiles(t, "a.js", map[string]string{"a.js": "import './b.js'" + idle, "b.js": text})
		for _, path := range []string{imported, filepath.Join(filepath.Dir(imported), "b.js")} {
			_, err := script.Load(t.Context(), script.Config{Path: path})
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s of %.10q: %v", filepath.Base(path), text, err)
			}
		}
	}
}
