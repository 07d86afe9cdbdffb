package contract

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

var streamHeader = http.Header{
	"Content-Type":      {"text/event-stream"},
	"Cache-Control":     {"no-cache"},
	"X-Accel-Buffering": {"no"},
}

// frame builds one frame. In fields, write ' in place of ".
func frame(kind, fields string) string {
	if fields != "" {
		fields = "," + strings.ReplaceAll(fields, "'", `"`)
	}
	return `data: {"type":"` + kind + `"` + fields + "}\n\n"
}

func begin(id string) string { return frame(TextStart, "'messageId':'"+id+"'") }
func say(id, delta string) string {
	return frame(TextContent, "'messageId':'"+id+"','delta':'"+delta+"'")
}
func stop(id string) string           { return frame(TextEnd, "'messageId':'"+id+"'") }
func message(id, words string) string { return begin(id) + say(id, words) + stop(id) }

func call(id string) string {
	id = "'toolCallId':'" + id + "'"
	return frame(ToolStart, id+",'toolCallName':'n'") +
		frame(ToolArgs, id+",'delta':'{}'") +
		frame(ToolEnd, id) +
		frame(ToolResult, id+",'content':0")
}

func ask(interrupts string) string {
	return frame(RunFinished, "'outcome':{'type':'interrupt','interrupts':["+interrupts+"]}")
}

var (
	done     = frame(RunFinished, "'outcome':{'type':'success'}")
	approval = "{'kind':'approval','prompt':'?'}"
	hello    = message("m", "chào") + done
	fileLink = frame(Custom, "'name':'file','value':{'url':'https://f.example/a(1).png'}")
	artifact = frame(StateDelta,
		"'delta':[{'op':'add','path':'/artifacts/-','value':{'url':'https://f.example/a(1).png'}}]")
)

var pendingCall = frame(ToolStart, "'toolCallId':'t','toolCallName':'n'") + frame(ToolEnd, "'toolCallId':'t'")

func open(rules Rules) *Judge {
	rules.Limits = cmp.Or(rules.Limits, DefaultLimits())
	j := NewJudge(&Request{RunID: "r1", ThreadID: "9007199254740993"}, &rules)
	j.Head(time.Millisecond, http.StatusOK, streamHeader)
	return j
}

func play(j *Judge, pieces ...[]byte) Verdict {
	for _, piece := range pieces {
		j.Body(2*time.Millisecond, piece)
	}
	j.End(2 * time.Millisecond)
	return j.Verdict()
}

// gist is a verdict in a few words: the outcome or code, the answer, and the findings.
func gist(v Verdict) string {
	words := []string{cmp.Or(string(v.Code), string(v.Outcome)), fmt.Sprintf("%q", v.Answer)}
	for _, f := range v.Findings {
		words = append(words, string(f.ID))
	}
	slices.Sort(words[2:])
	return strings.Join(words, " ")
}

var streams = []struct{ name, stream, want string }{
	{"whole turn", message("a", "x") + call("t") + hello, `success "chào"`},
	{
		"escapes",
		begin("m") + say("m", `\u0110`) + say("m", `\u01a1n\n`) + say("m", `\ud83d\ude00`) + stop("m") + done,
		`success "Đơn\n😀"`,
	},
	{
		"escaped names",
		`data: {"\u0074ype":"TEXT_MESSAGE_START","messageId":"\u006d"}` + "\n\n" + say("m", "a") + stop("m") + done,
		`success "a"`,
	},
	{
		"S2 lines",
		message("m", "a") + "data: {\"type\":\"RUN_ERROR\",\ndata: \"message\":\"\"}\n\n",
		`agent_error "a" multiline-data`,
	},
	{"S2 last line", strings.TrimSuffix(hello, "\n"), `success "chào" missing-terminal unterminated-frame`},
	{"S3 null", frame(ToolResult, "'toolCallId':'t','content':null") + hello, `success "chào" missing-field`},
	{"S3 letter case", frame(StepStarted, "'StepName':'s'") + hello, `success "chào" missing-field`},
	{"S3 shapes", frame(StateDelta, "'delta':{}") + hello, `success "chào" missing-field`},
	{"S3 huge number", frame(Custom, "'name':'n','value':1e999") + hello, `success "chào"`},
	{"S4 trailing data", `data: {"type":"CUSTOM","name":"n"}"` + "\n\n" + hello, `success "chào" malformed-frame`},
	{"S4 type", "data: {\"type\":1}\n\n" + hello, `success "chào" malformed-frame`},
	{"S4 owned first", frame("REASONING_END", "'run_id':'other'") + hello, `success "chào" console-owned-frame`},
	{"S4 unknown before foreign", frame("RAW", "'run_id':'other'") + hello, `success "chào" unknown-frame`},
	{"S4 foreign before missing", frame(RunError, "'run_id':'other'") + hello, `success "chào" foreign-frame`},
	{"Q2 rounded", frame(Custom, "'name':'n','threadId':'9007199254740992'") + hello, `success "chào" foreign-frame`},
	{"Q2 number", frame(Custom, "'name':'n','threadId':9007199254740993") + hello, `success "chào" foreign-frame`},
	{
		"S4 dropped end",
		message("m", "a") + frame(RunFinished, "'outcome':'success'"),
		`success "a" missing-field missing-terminal`,
	},
	{"S5 resent", begin("m") + strings.Repeat(say("m", "a','event_id':'1"), 3) + stop("m") + done, `success "a"`},
	{
		"S5 reused",
		begin("m") + say("m", "a','event_id':'1") + say("m", "b','event_id':'1") + stop("m") + done,
		`success "a" event-id-reused`,
	},
	{
		"S5 a dropped frame uses no id",
		frame(Custom, "'event_id':'1'") + begin("m") + say("m", "a','event_id':'1") + stop("m") + done,
		`success "a" missing-field`,
	},
	{"S6 message id", message("m", "a") + hello, `success "chào" duplicate-id`},
	{"S6 two tools", call("t") + call("u") + hello, `success "chào"`},
	{"S6 tool id", call("t") + call("t") + hello, `success "chào" duplicate-id`},
	{"S6 no start", say("m", "a") + say("m", "b") + stop("m") + done, `success "ab" out-of-order`},
	{
		"S6 tool in text",
		begin("m") + say("m", "a") + call("t") + say("m", "b") + stop("m") + done,
		`success "ab" out-of-order`,
	},
	{"S6 tool last", message("m", "a") + call("t") + done, `success "a" out-of-order`},
	{"S6 tool before a pause", message("m", "a") + call("t") + ask(approval), `interrupt "a"`},
	{"S7 open step", frame(StepStarted, "'stepName':'s'") + hello, `success "chào" unclosed`},
	{
		"S7 open reasoning",
		frame(ReasoningStart, "'messageId':'r'") + frame(RunError, "'message':'x'"),
		`agent_error "" unclosed`,
	},
	{"S7 after the end", hello + "data: junk\n\n", `success "chào"`},
	{"S7 empty bubble", begin("e") + stop("e") + hello, `success "chào" empty-answer`},
	{"S7 blank", begin("m") + say("m", " ") + say("m", `\n`) + stop("m") + done, `success " \n" empty-answer`},
	{"S7 blank bubble", message("e", `\u200b\ufe0f`) + hello, `success "chào" empty-answer`},
	{"S7 blank among words", begin("m") + say("m", " ") + say("m", "a") + stop("m") + done, `success " a"`},
	{"S7 no result", pendingCall + hello, `success "chào" no-tool-result`},
	{"S7 one result for two calls", call("u") + pendingCall + hello, `success "chào" no-tool-result`},
	{"S7 no result before a pause", pendingCall + ask(approval), `interrupt ""`},
	{"S7 no result before an error", pendingCall + frame(RunError, "'message':'x'"), `agent_error ""`},
	{"I3 no prompt", ask("{'kind':'approval'}"), `interrupt "" blank-card`},
	{"I3 blank prompt", ask("{'kind':'input','prompt':' '}"), `interrupt "" blank-card`},
	{"I3 no options", ask("{'kind':'choice','prompt':'?','options':[]}"), `interrupt "" blank-card`},
	{"I3 blank options", ask("{'kind':'choice','options':['',{},null]}"), `interrupt "" blank-card`},
	{"I3 options", ask("{'kind':'choice','options':[{'label':'a'}]}"), `interrupt ""`},
	{"I3 no provider", ask("{'kind':'authorization','authorizeUrl':'https://a.example'}"), `interrupt "" blank-card`},
	{"S7 nothing", call("t") + done, `success "" empty-answer`},
	{
		"S7 activity alone",
		frame(ActivitySnapshot, "'messageId':'p','activityType':'t','content':1") + done,
		`success ""`,
	},
	{"S7 file alone", fileLink + done, `success ""`},
	{"S7 no artifacts", frame(StateSnapshot, "'snapshot':{'artifacts':[]}") + done, `success "" empty-answer`},
	{"S8", begin("m") + say("m", "cụt"), `success "cụt" missing-terminal`},
	{"S9 key", frame(StateDelta, "'delta':[{'op':'remove','path':'/cart'}]") + hello, `success "chào" state-key`},
	{
		"S9 root",
		frame(StateDelta, "'delta':[{'op':'replace','path':'','value':{'cart':1}}]") + hello,
		`success "chào" state-key`,
	},
	{"S9 patch", fileLink + artifact + done, `success "" duplicate-file`},
	{"S9 image", begin("m") + say("m", "!") + say("m", "[a](https://f.exa") + say("m", "mple/a(1).png)") +
		stop("m") + fileLink + done,
		`success "![a](https://f.example/a(1).png)" duplicate-file`},
	{
		"S9 link",
		fileLink + message("m", "[a](https://f.example/a(1).png)") + done,
		`success "[a](https://f.example/a(1).png)"`,
	},
	{"S9 one channel twice", fileLink + fileLink + done, `success ""`},
	{"I1", ask(approval + ",{'kind':'junk'}"), `interrupt "" extra-interrupts`},
	{"I2 none", begin("m") + ask(""), `INTERRUPT_REJECTED ""`},
	{"I2 no items", ask("{'kind':'review','items':[]}"), `INTERRUPT_REJECTED ""`},
	{"I2 no name", ask("{'kind':'review','items':[{'name':'a'},{}]}"), `INTERRUPT_REJECTED ""`},
}

func TestStreamRules(t *testing.T) {
	for _, c := range streams {
		if got := gist(play(open(Rules{}), []byte(c.stream))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAuthorizeURL(t *testing.T) {
	for link, want := range map[string]bool{
		"https://id.example.com/a?b=c@d": true, "HTTPS://1e100.net": true, "https://1.example": true,
		"": false, "http://a.example": false, "https://u@a.example": false,
		"https:///a": false, "https://[::1]/": false,
		"https://203.0.113.1:8443": false, "https://2130706433": false,
		"https://0x7f.0x1": false, "https://a.1.": false,
	} {
		v := play(open(Rules{}), []byte(ask("{'kind':'authorization','authorizeUrl':'"+link+"'}")))
		if v.Good() != want {
			t.Errorf("%q: %s", link, gist(v))
		}
	}
}

func TestFileURL(t *testing.T) {
	for link, opens := range map[string]bool{
		"https://f.example/a b%.pdf": true, "HTTP://f.example": true, "data:text/csv,a": true,
		"/tmp/a.pdf": false, "a.pdf": false, `C:\\a.pdf`: false, "file:///a": false, "sandbox:/a": false,
		"s3://bucket/a": false, "https:///a": false,
	} {
		for _, sent := range []string{
			frame(Custom, "'name':'file','value':{'url':'"+link+"'}"),
			frame(StateSnapshot, "'snapshot':{'artifacts':[{'url':'"+link+"'}]}"),
			frame(StateDelta, "'delta':[{'op':'replace','path':'/artifacts/0/url','value':'"+link+"'}]"),
		} {
			if v := play(open(Rules{}), []byte(sent+hello)); v.Has(FileURL) == opens {
				t.Errorf("%s: %s", sent, gist(v))
			}
		}
	}
}

func TestBlankTextIsNoFirstText(t *testing.T) {
	for _, delta := range []string{`\n\n`, `\u0020\t`, "\u00a0\u3000", `\ufeff\u200d`, "\u3164\u2800", `\udb40\udc20`} {
		j := open(Rules{})
		j.Body(time.Second, []byte(begin("m")+say("m", delta)+say("m", delta)))
		j.Body(2*time.Second, []byte(say("m", "đ")+stop("m")+done))
		if v := j.Verdict(); v.Timings.FirstText.Duration() != 2*time.Second || !v.Good() {
			t.Errorf("%q: first text after %v: %s", delta, v.Timings.FirstText, gist(v))
		}
	}
}

func TestAResumedTurnMayGiveTheResultOfAnEarlierCall(t *testing.T) {
	stream := frame(ToolResult, "'toolCallId':'t','content':0") + hello
	for resume, want := range map[*Resume]string{nil: `success "chào" out-of-order`, {}: `success "chào"`} {
		j := NewJudge(&Request{Resume: resume}, &Rules{Limits: DefaultLimits()})
		j.Head(0, http.StatusOK, streamHeader)
		if got := gist(play(j, []byte(stream))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAHeartbeatIsOwedEvery15SecondsUnderAWideIdleLimit(t *testing.T) {
	limits := DefaultLimits()
	limits.Idle = 2 * time.Minute
	for silence, slow := range map[time.Duration]bool{15 * time.Second: false, 16 * time.Second: true} {
		j := open(Rules{Limits: limits})
		j.Body(time.Second, []byte(":\n"))
		j.Body(time.Second+silence, []byte(hello))
		if v := j.Verdict(); v.Has(SlowHeartbeat) != slow {
			t.Errorf("%v: %s", silence, gist(v))
		}
	}
}

func TestCommonMistakesAreNamed(t *testing.T) {
	for stream, want := range map[string][]string{
		begin("m") + frame("TEXT_MESSAGE_CHUNK", "'delta':'x'"): {
			"frame 2", "TEXT_MESSAGE_CHUNK", `"delta":"x"`, "Fix: send TEXT_MESSAGE_START",
		},
		frame(RunFinished, ""):        {"frame 1", "AG-UI", `Fix: add "outcome"`},
		ask("{'id':'1'}"):             {`no "kind"`, "AG-UI"},
		"data: data: {}\n\n":          {"doubled"},
		"data: {'type': 'X'}\n\n":     {"Python dict", "json.dumps"},
		"data: \x1b[2J\u009b\xff\n\n": {`\x1b[2J\u009b\xff`},
	} {
		v := play(open(Rules{}), []byte(stream))
		for _, words := range want {
			if said := v.Cause + fmt.Sprint(v.Findings); !strings.Contains(said, words) {
				t.Errorf("%q: no %q in %s", stream, words, said)
			}
		}
	}
}

func TestSizesAtAndPastTheirLimits(t *testing.T) {
	largest := len(say("m", "chào")) - len("data: \n\n")
	for name, limit := range map[string]func(*Limits, int){
		"L5": func(l *Limits, short int) { l.FrameBytes = largest - short },
		"L6": func(l *Limits, short int) { l.StreamBytes = len(hello) - short },
		"L7": func(l *Limits, short int) { l.Frames = 4 - short },
	} {
		for short, want := range []Code{"", LimitExceeded} {
			limits := DefaultLimits()
			limit(&limits, short)
			v := play(open(Rules{Limits: limits}), []byte(hello+": after the end\n"))
			if v.Code != want || (want != "" && !strings.Contains(v.Cause, name)) {
				t.Errorf("%s short by %d: %s, %s", name, short, gist(v), v.Cause)
			}
		}
	}
}

func TestPortalProfile(t *testing.T) {
	rules := Rules{Limits: DefaultLimits(), Profile: Portal}
	rules.Limits.FrameBytes = 100
	rules.Limits.StreamBytes = 1000
	big := say("m", strings.Repeat("x", 200))
	for stream, want := range map[string]string{
		big + hello:                          `success "chào" oversize-frame`,
		message("m", "a"):                    `STREAM_TRUNCATED "a"`,
		"data: " + strings.Repeat("x", 2000): `LIMIT_EXCEEDED ""`,
	} {
		if got := gist(play(open(rules), []byte(stream))); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestHead(t *testing.T) {
	for _, c := range []struct {
		status int
		header http.Header
		want   string
	}{
		{201, http.Header{"Content-Type": {"Text/Event-Stream; charset=utf-8"}}, `success "chào" stream-headers`},
		{
			200,
			http.Header{"Cache-Control": {"private, No-Cache"}, "X-Accel-Buffering": {"no"}},
			`success "chào" wrong-content-type`,
		},
		{308, nil, `UPSTREAM_REJECTED ""`}, {499, nil, `UPSTREAM_REJECTED ""`}, {500, nil, `UPSTREAM_UNAVAILABLE ""`},
	} {
		j := NewJudge(&Request{}, &Rules{Limits: DefaultLimits()})
		j.Head(0, c.status, c.header)
		if got := gist(play(j, []byte(hello))); got != c.want {
			t.Errorf("%d: got %s, want %s", c.status, got, c.want)
		}
	}
}

func TestEveryFindingsRuleHasAMeaning(t *testing.T) {
	for id, finding := range findings {
		if ruleMeanings[finding.rule] == "" {
			t.Errorf("%s would show the rule %s with no meaning", id, finding.rule)
		}
	}
}

func TestOnFrameCanCancel(t *testing.T) {
	j := open(Rules{})
	j.OnFrame = func(f Frame) bool { return f.Delta != "chào" || f.ID != "m" || f.Number != 2 }
	if got := gist(play(j, []byte(hello))); got != `cancelled "chào"` {
		t.Error(got)
	}
}

func TestATextFrameAllocatesNothing(t *testing.T) {
	for _, delta := range []string{"Đơn hàng ", `\u0110\u01a1n h\u00e0ng `} {
		j := open(Rules{})
		data := []byte(say("m", delta))
		j.DropAnswer = true
		j.Body(time.Second, []byte(begin("m")))
		if n := testing.AllocsPerRun(1000, func() { j.Body(time.Second, data) }); n != 0 || j.verdict.Frames != 1002 {
			t.Errorf("%s: %v allocations a frame, %d frames", delta, n, j.verdict.Frames)
		}
	}
}
