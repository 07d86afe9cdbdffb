package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"fptload/fakes/agent/internal/store"
)

const (
	answerTokens  = 20 // with 4 of reasoning, 4 of preamble and 2 of arguments, a turn has 30
	maxQuoteRunes = 300
	// BookingPhrase, in an input, makes the agent ask for an approval.
	BookingPhrase  = "Đặt vé"
	offTopicAnswer = "Tôi chỉ hỗ trợ tra cứu đơn hàng."

	// courtesy ends every answer, and alone has more words than the answer has tokens.
	courtesy = "Tôi đã kiểm tra hồ sơ và mọi thông tin đều đầy đủ, bạn cứ nhắn nếu cần hỗ trợ thêm nhé."
)

// systemLine matches the line that the Console adds to the input for a file with no link (Q6).
var systemLine = regexp.MustCompile(`(?im)^\[(system|hệ thống)[\]:].*$`)

// An interrupt is one of the five kinds of pause (I3): its JSON, and the decisions that answer it.
type interrupt struct {
	json      string
	decisions []string
}

var interrupts = map[string]interrupt{
	"approval": {`{"kind":"approval","prompt":"Bạn xác nhận yêu cầu này chứ?"}`, []string{"approve", "reject"}},
	"choice": {
		`{"kind":"choice","prompt":"Bạn chọn buổi nào?","options":["Sáng","Chiều","Tối"]}`,
		[]string{"respond"},
	},
	"input": {`{"kind":"input","prompt":"Bạn cho tôi xin họ tên nhé?"}`, []string{"respond"}},
	"review": {
		`{"kind":"review","prompt":"Bạn xem lại thao tác này nhé?","items":[{"name":"giu_cho","args":{"soGhe":1}}]}`,
		[]string{"approve", "reject", "edit", "respond"},
	},
	"authorization": {
		`{"kind":"authorization","prompt":"Bạn kết nối lịch nhé?","provider":"Lịch",` +
			`"authorizeUrl":"https://login.example.com/authorize"}`,
		[]string{"authorized"},
	},
}

var decided = map[string]string{
	"approve":    "Đã thực hiện",
	"reject":     "Đã hủy",
	"edit":       "Đã sửa rồi thực hiện",
	"respond":    "Đã nhận câu trả lời cho",
	"authorized": "Đã kết nối tài khoản cho",
}

// A reply stands in for the model. It quotes what it was told, now and earlier in the
// thread, so that a caller can see its context whatever the wording of the question.
type reply struct {
	input   string
	resume  *resume
	ask     string // the kind of interrupt to end with, if any
	earlier []string
	pending store.Pause
	files   []string
	filler  string // sent unpaced, fillers times, at the end of the answer
	fillers int

	offTopic     bool
	ignoresFiles bool
	quotesLinks  bool
}

func newReply(input string, answer *resume) reply {
	r := reply{input: clip(systemLine.ReplaceAllString(input, "")), resume: answer}
	if answer == nil && strings.Contains(input, BookingPhrase) {
		r.ask = "approval"
	}
	return r
}

func clip(text string) string {
	return fmt.Sprintf("%.*s", maxQuoteRunes, strings.TrimSpace(text))
}

func (r *reply) recall(thread store.Thread, req request) {
	r.earlier = thread.Inputs
	r.pending = thread.Pause
	if len(r.earlier) > 0 {
		return
	}
	// Q3: a branch starts from the history that came with it, never from its parent.
	for _, item := range req.History {
		if item.Role == "user" {
			r.earlier = append(r.earlier, clip(item.Content))
		}
	}
	r.earlier = r.earlier[max(len(r.earlier)-store.MaxInputs, 0):]
}

// updatedThread returns the thread's context after this turn.
func (r *reply) updatedThread() store.Thread {
	next := store.Thread{Inputs: r.earlier}
	if r.input != "" {
		next.Inputs = append(slices.Clone(r.earlier), r.input)
	}
	if r.ask != "" {
		next.Pause = store.Pause{Kind: r.ask, Request: r.input}
	} else if r.problem() != "" {
		next.Pause = r.pending
	}
	return next
}

// problem says why a resume cannot be acted on.
func (r *reply) problem() string {
	if r.resume == nil {
		return ""
	}
	kind, ok := interrupts[r.pending.Kind]
	if !ok {
		return "resume was sent, but this thread is not waiting for an answer"
	}
	if !slices.Contains(kind.decisions, r.resume.Decision) {
		return fmt.Sprintf("an interrupt of kind %s takes the decision %s",
			r.pending.Kind, strings.Join(kind.decisions, " or "))
	}
	return ""
}

func (r *reply) answer() string {
	var parts []string
	switch {
	case r.offTopic:
		return offTopicAnswer + " " + courtesy
	case r.resume != nil:
		parts = append(parts, decided[r.resume.Decision]+" yêu cầu “"+r.pending.Request+"”.")
		said := cmp.Or(r.resume.Message, r.input, string(r.resume.EditedAction), string(r.resume.Answers))
		if said != "" {
			parts = append(parts, "Bạn trả lời: “"+clip(said)+"”.")
		}
	case r.input == "":
		parts = append(parts, "Bạn chưa nhập nội dung nào.")
	default:
		parts = append(parts, "Bạn vừa nói: “"+r.input+"”.")
	}
	if len(r.earlier) > 0 && r.resume == nil {
		parts = append(parts, "Trước đó: “"+strings.Join(r.earlier, "”, “")+"”.")
	}
	return strings.Join(slices.Concat(parts, r.files, []string{courtesy}), " ")
}

// script returns the turn's steps. They always last think plus 30 gaps, whatever the
// input, so that the agent's capacity can be calculated exactly.
func (r *reply) script(think, gap time.Duration) script {
	if why := r.problem(); why != "" {
		return script{closing, runError(why)}
	}
	final := success
	if r.ask != "" {
		final = paused(interrupts[r.ask].json)
	}
	prompt := 100 + len(strings.Fields(r.input))
	s := slices.Concat(
		reasoning("r1", gap, "Cần tra ", "cứu hồ sơ ", "trước khi ", "trả lời."),
		message("m1", gap, "Để tôi ", "kiểm tra ", "giúp ", "bạn."),
		toolCall("t1", gap),
		script{usage(prompt, 10)},
		message("m2", gap, split(r.answer(), answerTokens)...),
		script{usage(prompt+20, answerTokens), closing, final},
	)
	s[0].wait = think
	if r.fillers > 0 {
		piece := tokens(frame{Type: textContent, MessageID: "m2"}, 0, []string{r.filler})
		s = slices.Insert(s, s.last(textEnd), slices.Repeat(piece, r.fillers)...)
	}
	return s
}

func usage(input, output int) step {
	value := fmt.Sprintf(`{"model":"fake-chat","inputTokens":%d,"outputTokens":%d}`, input, output)
	return frame{Type: custom, Name: "usage", Value: json.RawMessage(value)}.step()
}
