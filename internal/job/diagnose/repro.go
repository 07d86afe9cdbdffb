package diagnose

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"fptload/internal/base/plain"
	"fptload/internal/wire/contract"
)

// ReproFile is the script, in the run folder, that brings the late turns back.
const ReproFile = "repro.js"

// repro is the fewest turns that bring a cause about.
type repro struct {
	// messages are one thread. It is played repeats times, atOnce at a time; 0 lets script choose.
	messages        []message
	repeats, atOnce int
	// neighbor, if it is set, is a turn that runs beside the messages.
	neighbor *message
	// threadID, if it is set, is a real thread that the messages must go into.
	threadID string
	// limit is the time allowed for the first frame. The script fails on a wait of bound or more.
	limit, bound time.Duration
}

// meetReplica makes r send harmless turns until one meets a bad replica, which got turns as often as
// seen says. It names no replica, so that it also passes once the bad one has been taken away.
func (r *repro) meetReplica(input string, seen tally) {
	r.messages = []message{{input: input, newConnection: true}}
	r.repeats = max(seen.repeats(), usualOpen)
}

// script writes r as JavaScript. It holds no URL, header or link, and mask hides any secret in an input.
// ownFile is the attachment that the user named, or nil for our sample.
func (r *repro) script(cause Cause, ownFile *contract.Attachment, mask func(string) string) string {
	w := scriptWriter{ownFile: ownFile, mask: mask}
	all := r.messages
	if r.neighbor != nil {
		all = append(slices.Clip(all), *r.neighbor)
	}
	hasFile := slices.ContainsFunc(all, func(s message) bool { return s.attachment })

	w.line("// Brings back a late first frame. Cause: %s (%s).", cause, remedies[cause].meaning)
	w.line("// It exits 99 while the cause is there, and 0 once it is fixed:")
	w.line("//   fptload run %s --url URL%s", ReproFile, wordsIf(hasFile && ownFile != nil, " -e ATTACHMENT_URL=LINK"))
	if cause == ColdStart {
		w.line("// Run it right after the agent has started.")
	}
	if r.threadID != "" {
		w.line("// It writes into a real conversation.")
	}
	w.line("import { Agent%s } from 'k6/x/fptagent';", wordsIf(hasFile && ownFile == nil, ", sampleAttachment"))
	if slices.ContainsFunc(all, func(s message) bool { return s.pause > 0 }) {
		w.line("import { sleep } from 'k6';")
	}
	w.options(r)
	if hasFile && ownFile != nil {
		w.line("if (!__ENV.ATTACHMENT_URL) throw new Error('give the link to the file: -e ATTACHMENT_URL=LINK');")
	}
	limits := fmt.Sprintf("{ limits: { ttfbTimeout: '%v' } }", r.limit)
	w.line("const agent = new Agent(%s);", wordsIf(r.limit != contract.DefaultLimits().TTFB, limits))
	if r.neighbor != nil {
		w.line("\n// This turn blocks the agent.\nexport function neighbor() {")
		w.thread([]message{*r.neighbor}, "")
		w.line("}\n\n// This one arrives meanwhile.")
	} else {
		w.line("")
	}
	w.line("export default function () {")
	w.thread(r.messages, r.threadID)
	w.line("}")
	return w.String()
}

func wordsIf(condition bool, words string) string {
	if condition {
		return words
	}
	return ""
}

type scriptWriter struct {
	strings.Builder
	ownFile *contract.Attachment
	mask    func(string) string
}

func (w *scriptWriter) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

// text is a JavaScript string.
func (w *scriptWriter) text(s string) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(w.mask(s)) // a string always encodes
	return string(plain.JSON([]byte(strings.TrimSpace(encoded.String()))))
}

func (w *scriptWriter) options(r *repro) {
	users := 1
	if r.neighbor == nil && r.messages[0].pause == 0 {
		users = cmp.Or(r.atOnce, min(1+r.repeats/5, usualOpen))
	}
	// Each turn gets a minute beyond its pause, so that the script is never cut short.
	each := r.messages[0].pause + time.Duration(len(r.messages))*time.Minute
	longest := max(each*time.Duration(r.repeats/users+1), 10*time.Minute)
	load := fmt.Sprintf("executor: 'shared-iterations', vus: %d, iterations: %d, maxDuration: '%.0fm'",
		users, r.repeats, longest.Minutes())
	w.line("\nexport const options = {\n  scenarios: {")
	if r.neighbor != nil {
		w.line("    neighbor: { %s, exec: 'neighbor' },", load)
	}
	w.line("    repro: { %s },\n  },\n  thresholds: {", load)
	w.line("    agent_ttfb: ['max<%d'], // the wait for the first frame, in milliseconds", r.bound.Milliseconds())
	w.line("    'agent_turns{code:TTFB_TIMEOUT}': ['count==0'],")
	w.line("    'agent_turns{code:CONNECT_TIMEOUT}': ['count==0'],")
	w.line("    agent_good: ['rate>0'], // other failures matter here only if no turn is good")
	w.line("  },\n};\n")
}

func (w *scriptWriter) thread(messages []message, threadID string) {
	w.line("  const chat = agent.conversation(%s);", wordsIf(threadID != "", "{ threadId: "+w.text(threadID)+" }"))
	for _, s := range messages {
		if s.pause > 0 {
			w.line("  sleep(%g);", s.pause.Seconds())
		}
		var options []string
		if s.newConnection {
			options = append(options, "newConnection: true")
		}
		if s.attachment {
			options = append(options, "attachments: ["+w.attachment()+"]")
		}
		w.line("  chat.send(%s%s);", w.text(s.input), wordsIf(options != nil, ", { "+strings.Join(options, ", ")+" }"))
	}
}

func (w *scriptWriter) attachment() string {
	if w.ownFile == nil {
		return "sampleAttachment()"
	}
	return fmt.Sprintf("{ url: __ENV.ATTACHMENT_URL, name: %s, mime: %s, sizeBytes: %d }",
		w.text(w.ownFile.Name), w.text(w.ownFile.MIME), w.ownFile.SizeBytes)
}
