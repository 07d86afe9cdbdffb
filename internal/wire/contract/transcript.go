package contract

import (
	"cmp"
	"fmt"
	"hash/maphash"
)

// transcript is the turn's content so far: which parts are open, and the answer (S6, S7).
type transcript struct {
	parts     map[partKey]*part
	openTexts int
	last      *part // the text message that is the answer so far
	answer    answer
	empty     int  // the frame that opened the first empty message whose id was then reused
	lastText  int  // the last frame with text, or 0
	lastTool  int  // the last frame that started a tool call, or 0
	shown     bool // the user saw a file or an activity
	resumed   bool // the turn answers an interrupt
}

type partKind string

const (
	textMessage      partKind = "text message"
	reasoningMessage partKind = "reasoning message"
	toolCall         partKind = "tool call"
	step             partKind = "step"
)

type partKey struct {
	kind partKind
	id   uint64
}

// part is anything with a start and an end.
type part struct {
	kind    partKind
	id      string // of a text message, if the judge has OnText
	opened  int    // frame number
	depth   int    // open while positive; only steps of one name nest
	hasText bool   // a text message has shown something that is not blank
	// hasResult is true once a tool call has got its result.
	hasResult bool
}

func (j *Judge) keyOf(kind partKind, id []byte) partKey {
	return partKey{kind, maphash.Bytes(hashSeed, unquote(&j.scratch, id))}
}

func (j *Judge) open(key partKey) *part {
	s := &j.transcript
	p := s.parts[key]
	if p == nil {
		if s.parts == nil {
			s.parts = map[partKey]*part{}
		}
		p = &part{kind: key.kind, opened: j.verdict.Frames}
		s.parts[key] = p
	}
	if p.depth == 0 && p.kind == textMessage {
		s.openTexts++
	}
	if p.depth == 0 || p.kind == step {
		p.depth++
	}
	return p
}

// start opens a part whose id must be new. Text and reasoning share messageId.
func (j *Judge) start(kind partKind, id []byte) *part {
	key := j.keyOf(kind, id)
	used := func(kind partKind) bool { return j.transcript.parts[partKey{kind, key.id}] != nil }
	duplicate := used(kind)
	if kind != toolCall {
		duplicate = used(textMessage) || used(reasoningMessage)
	}
	if duplicate {
		j.noteFrame(DuplicateID, constantProblem("reuses an id of this turn"))
	}
	return j.open(key)
}

// requireOpen returns the open part with that key. If there is none, it adds a finding and returns nil.
func (j *Judge) requireOpen(key partKey) *part {
	if p := j.transcript.parts[key]; p != nil && p.depth > 0 {
		return p
	}
	j.noteFrame(OutOfOrder, func() problem {
		return problem{seen: fmt.Sprintf("belongs to a %s that is not open", key.kind)}
	})
	return nil
}

// content returns the message that a content frame belongs to.
// If that message is not open, the frame opens it (S6).
func (j *Judge) content(kind partKind, id []byte) (p *part, opened bool) {
	key := j.keyOf(kind, id)
	p = j.requireOpen(key)
	if p != nil {
		return p, false
	}
	return j.open(key), true
}

func (j *Judge) end(kind partKind, id []byte) {
	p := j.requireOpen(j.keyOf(kind, id))
	if p == nil {
		return
	}
	p.depth--
	if kind == textMessage {
		j.transcript.openTexts--
	}
}

func (j *Judge) textStart(f *fields) {
	s := &j.transcript
	old := s.parts[j.keyOf(textMessage, f[keyMessageID])]
	if old != nil && old.depth == 0 { // a new message reuses the id of a closed one
		if !old.hasText {
			s.empty = cmp.Or(s.empty, old.opened)
		}
		old.opened = j.verdict.Frames
		old.hasText = false
	}
	p := j.start(textMessage, f[keyMessageID])
	if s.openTexts > 1 {
		j.noteFrame(OutOfOrder, constantProblem("starts a text message while another is open"))
	}
	j.startAnswer(p)
}

// startAnswer makes p the answer. The Console takes only the last text message for the answer.
func (j *Judge) startAnswer(p *part) {
	j.transcript.last = p
	j.transcript.answer.reset()
	j.files.image.reset()
}

func (j *Judge) textContent(f *fields) {
	p, opened := j.content(textMessage, f[keyMessageID])
	if opened && p != j.transcript.last {
		j.startAnswer(p)
	}
	if j.OnText != nil {
		p.id = f.text(keyMessageID)
	}
	j.addText(p, unquote(&j.scratch, f[keyDelta]))
	if j.OnFrame == nil {
		j.template.learn(p, j.current, f[keyDelta], f[keyEventID])
	}
}

func (j *Judge) addText(p *part, delta []byte) {
	if j.OnText != nil {
		j.OnText(p.id, delta)
	}
	if len(delta) == 0 {
		return
	}
	s := &j.transcript
	if p == s.last {
		s.answer.add(delta, !j.DropAnswer || j.rules.BadAnswer != nil)
	}
	// S7: blank text is no text. Only a message's opening deltas are tested, which keeps frames cheap.
	if !p.hasText && blank(delta) {
		return
	}
	if s.lastText == 0 {
		j.verdict.Timings.FirstText = Took(j.now)
	}
	if p == s.last {
		s.answer.arrived(j.now)
	}
	p.hasText = true
	s.lastText = j.verdict.Frames
	j.findImages(delta)
}

func (j *Judge) textEnd(f *fields) { j.end(textMessage, f[keyMessageID]) }

func (j *Judge) reasoningStart(f *fields)   { j.start(reasoningMessage, f[keyMessageID]) }
func (j *Judge) reasoningContent(f *fields) { j.content(reasoningMessage, f[keyMessageID]) }
func (j *Judge) reasoningEnd(f *fields)     { j.end(reasoningMessage, f[keyMessageID]) }

func (j *Judge) toolStart(f *fields) {
	call := j.start(toolCall, f[keyToolCallID])
	call.hasResult = false
	j.transcript.lastTool = j.verdict.Frames
	if j.transcript.openTexts > 0 {
		j.noteFrame(OutOfOrder, constantProblem("starts a tool call while a text message is open"))
	}
}

func (j *Judge) toolArgs(f *fields) { j.requireOpen(j.keyOf(toolCall, f[keyToolCallID])) }
func (j *Judge) toolEnd(f *fields)  { j.end(toolCall, f[keyToolCallID]) }

func (j *Judge) toolResult(f *fields) {
	call := j.transcript.parts[j.keyOf(toolCall, f[keyToolCallID])]
	if call != nil {
		call.hasResult = true
		return
	}
	// A call that waited for the user's review started in the turn before.
	if !j.transcript.resumed {
		j.noteFrame(OutOfOrder, constantProblem("is the result of a tool call that never started"))
	}
}

func (j *Judge) stepStarted(f *fields) { j.open(j.keyOf(step, f[keyStepName])) }

func (j *Judge) stepFinished(f *fields) {
	if p := j.transcript.parts[j.keyOf(step, f[keyStepName])]; p != nil && p.depth > 0 {
		p.depth--
	}
}

func (j *Judge) activity(*fields) { j.transcript.shown = true }

func (s *transcript) oldestOpen() (oldest *part) {
	for _, p := range s.parts {
		if p.depth > 0 && (oldest == nil || p.opened < oldest.opened) {
			oldest = p
		}
	}
	return oldest
}

// firstEmptyMessage returns the frame that opened the first text message with no text, or 0.
func (s *transcript) firstEmptyMessage() int {
	first := s.empty
	for _, p := range s.parts {
		if p.kind == textMessage && !p.hasText && (first == 0 || p.opened < first) {
			first = p.opened
		}
	}
	return first
}

// firstCallWithoutResult returns the frame that started the first tool call with no result, or 0.
func (s *transcript) firstCallWithoutResult() (first int) {
	for _, p := range s.parts {
		if p.kind == toolCall && !p.hasResult && (first == 0 || p.opened < first) {
			first = p.opened
		}
	}
	return first
}
