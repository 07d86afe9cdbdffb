package schema

import (
	"encoding/json"
	"fmt"
	"testing"
)

var examples = []struct{ schema, want string }{
	{``, `{}`},
	{`{"properties":{"a":{"type":"string"},"reply":{"type":"string"}}}`, `{"a": "test", "reply": "Hi"}`},
	{`{"properties":{"a":{"type":"string"},"b":true}}`, `{"a": "Hi", "b": "test"}`},
	{`{"type":"ARRAY","minItems":"2","items":{"type":"INTEGER"}}`, `[1, 2]`},
	{`{"type":"array","maxItems":0}`, `[]`},
	{`{"type":["null","boolean"]}`, `false`},
	{`{"anyOf":[{"type":"null"},{"const":"x"}]}`, `"x"`},
	{`{"type":"integer","exclusiveMinimum":10,"multipleOf":5}`, `15`},
	{`{"type":"integer","exclusiveMaximum":0}`, `-1`},
	{`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1}`, `0.5`},
	{`{"type":"string","minLength":6}`, `"testxx"`},
	{`{"type":"string","maxLength":1}`, `"t"`},
	{`{"type":"string","format":"date"}`, `"2026-01-15"`},
	{`{"type":"string","pattern":"^(DH|HD)-\\d{2}[A-Z]+$","minLength":8}`, `"DH-11AAA"`},
	{
		`{"allOf":[{"$ref":"#/$defs/A"},{"properties":{"b":{"enum":[7]}}}],` +
			`"$defs":{"A":{"properties":{"a":{"type":"null"}}}}}`,
		`{"a": null, "b": 7}`,
	},
	{
		`{"required":["next"],"properties":{"next":{"anyOf":[{"$ref":"#"},{"type":"null"}]}}}`,
		`{"next": {"next": {"next": {"next": null}}}}`,
	},
}

func TestExamplesFitTheirSchemas(t *testing.T) {
	for _, e := range examples {
		if got, _ := Example([]byte(e.schema), Wanted{Text: "Hi"}); got != e.want {
			t.Errorf("%s gave %s, want %s", e.schema, got, e.want)
		}
	}
}

func FuzzExampleIsAlwaysJSON(f *testing.F) {
	for _, e := range examples {
		f.Add(e.schema)
	}
	f.Add(`{"$ref":"#","allOf":[{"$ref":"#"},null]}`)
	f.Add(`{"type":"array","minItems":1e9,"items":{"$ref":"#"}}`)
	f.Add(`{"type":"string","minLength":2000,"pattern":"(((()*)*)*)*x"}`)
	f.Fuzz(func(t *testing.T, schema string) {
		if got, _ := Example([]byte(schema), Wanted{Text: "Hi"}); !json.Valid([]byte(got)) {
			t.Errorf("%s gave %s", schema, got)
		}
	})
}

func TestArgumentsAreWhatAToolAccepts(t *testing.T) {
	const pair = `{"type":"array","items":[{"type":"number"},{"type":"boolean"}]}`
	for property, want := range map[string]string{
		pair:                                   `[1, false]`,
		`{"type":"string","default":"UTC"}`:    `"UTC"`,
		`{"type":"string","examples":["DH1"]}`: `"DH1"`,
		`{"type":"integer","example":7}`:       `7`,
		`{"enum":["a","b"],"default":"b"}`:     `"b"`,
		`{"type":["string","null"]}`:           `null`,
		`{"anyOf":[{"type":"string"},{"type":"null"}],"default":"x"}`: `"x"`,
		`{"any_of":[{"type":"INTEGER"}]}`:                             `1`,
		`{"type":"ARRAY","min_items":2,"items":{"type":"INTEGER"}}`:   `[1, 2]`,
		`{"type":"STRING","max_length":2}`:                            `"te"`,
	} {
		schema := `{"required":["a"],"properties":{"optional":{"type":"string"},"a":` + property + `}}`
		if got, _ := Example([]byte(schema), Wanted{Arguments: true}); got != `{"a": `+want+`}` {
			t.Errorf("%s gave %s, want %s", property, got, want)
		}
	}
}

func TestAVerdictListsItsChoicesAndHoldsNoAnswer(t *testing.T) {
	const schema = `{"properties":{"reason":{"type":"string"},"check":{"properties":{"safe":{"type":"boolean"}}},` +
		`"route":{"enum":["a","b"]}}}`
	got, choices := Example([]byte(schema), Wanted{Text: "Hi", Word: "link"})
	if got != `{"check": {"safe": false}, "reason": "link", "route": "a"}` ||
		fmt.Sprint(choices) != `[{[check safe] [true]} {[route] ["b"]}]` {
		t.Errorf("%s, %v", got, choices)
	}
}
