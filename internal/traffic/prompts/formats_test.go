package prompts

import (
	"strings"
	"testing"
)

func TestTheFilesThatPeopleHave(t *testing.T) {
	const (
		shareGPT = `{"id":"x","conversations":[{"from":"system","value":"s"},{"from":"human","value":"a"},` +
			`{"from":"gpt","value":"r"},{"from":"human","value":"b"}]}`
		openAI = `{"messages":[{"role":"developer","content":"s"},{"role":"user","content":"a"},` +
			`{"role":"assistant","content":null,"tool_calls":[]},{"role":"tool","content":"r"},` +
			`{"role":"user","content":[{"type":"text","text":"b"},{"type":"text","text":"c"}]}]}`
		image = `{"messages":[{"role":"user","content":[{"type":"image_url"},{"type":"text","text":"a"}]}]}`
	)
	large := `{"input":"a","x":"` + strings.Repeat("x", 5<<20) + `"}`
	for _, c := range []struct{ name, text, want, warning string }{
		{"p.csv", "Session ID,input\n1,a\n2,c\n1,b", "a > b | c", ""},
		{"p.csv", "session_id,thread_id,input\n1,x,a\n1,y,c\n1,x,b", "a > b | c", ""},
		{"p.jsonl", `{"conversationId":7,"input":"a"}` + "\n" + `{"conversationId":7,"input":"b"}`, "a > b", ""},
		{"p.jsonl", `{"session":{"id":1},"input":"a"}`, "a", ""},
		{"p.csv", "conversation,input\nNguy\u1ec5n,a\nNguye\u0302\u0303n,b", "a > b", ""},
		{"p.csv", "chat_id,role,content\n1,user,a\n1,Assistant,r\n1,user,b", "a > b", "left out: rows whose role"},
		{"p.csv", "instruction,input,output\na,b,r\nc,,r", "a\n\nb | c", ""},
		{"p.csv", "```csv\ninput,id\na,1\n```", "a", ""},
		{"p.csv", "Instruction\ninput,id\na,1", "a", ""},
		{"p.json", `[{"instruction":"a","input":"b","output":"r"},{"instruction":"c"}]`, "a\n\nb | c", ""},
		{"p.jsonl", `{"instruction":"b","history":[["a","r"]]}`, "a > b", ""},
		{"p.jsonl", shareGPT + "\n" + shareGPT, "a > b | a > b", ""},
		{"p.json", "[" + shareGPT + `,{"conversations":[]},` + shareGPT + "]", "a > b | a > b", "from the user (1)"},
		{"p.json", openAI + "\n" + openAI, "a > b\n\nc | a > b\n\nc", ""},
		{"p.jsonl", `{"custom_id":"1","body":` + openAI + "}", "a > b\n\nc", ""},
		{"p.jsonl", image, "a", "such as images (1)"},
		{"p.json", `["a", "b"]`, "a | b", ""},
		{"p.json", "[" + large + "," + large + `,"b"]`, "a | a | b", ""},
	} {
		set, err := new(Reader).Parse(c.name, c.text)
		if err != nil {
			t.Errorf("%.200s: %v", c.text, err)
			continue
		}
		warnings := strings.Join(set.Warnings, "\n")
		if said(set) != c.want || !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("%.200s\n got %q, %q\nwant %q, %q", c.text, said(set), warnings, c.want, c.warning)
		}
	}
}

func TestAWrongJSONFileIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"[]":                              ":1: there are no prompts",
		`[{"conversations":[]}]`:          ":1: there are no prompts",
		"[\n\"a\",\n{\"text\":1}]":        `:3: record 2: no "input" field; found "text"`,
		"[\"a\",\n{\"input\":":            ":2: record 2: not whole JSON",
		"[\"a\"\n":                        "]",
		"[\"a\"]\n[\"b\"]":                ":2: there is more after the last record",
		"[1]":                             ":1: record 1: it must be a string",
		`{"messages":[{"role":"khách"}]}`: `message 1 has the role "khách"`,
		`{"messages":[{"role":"user"}]}`:  `message 1 has no "content"`,
	} {
		if _, err := new(Reader).Parse("p.json", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}
