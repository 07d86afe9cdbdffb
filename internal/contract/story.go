package contract

import (
	"cmp"
	"fmt"
	"hash/maphash"
)

// story is what the kept frames have told so far: which parts are open, and the answer (S6, S7).
type story struct {
	parts     map[partKey]*part
	openTexts int
	last      *part // the text message that is the answer so far
	answer    []byte
	empty     int  // the frame that opened the first message to be replaced while empty
	lastText  int  // frame number
	lastTool  int  // frame number
	shown     bool // a file or an activity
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
	opened  int // frame number
	depth   int // open while positive; only steps of one name nest
	hasText bool
}

func (j *Judge) keyOf(kind partKind, id []byte) partKey {
	return partKey{kind, maphash.Bytes(hashSeed, unquote(&j.scratch, id))}
}

func (j *Judge) open(key partKey) *part {
	s := &j.story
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
	used := func(kind partKind) bool { return j.story.parts[partKey{kind, key.id}] != nil }
	if used(kind) || kind != toolCall && (used(textMessage) || used(reasoningMessage)) {
		j.noteFrame(DuplicateID, saying("reuses an id of this turn"))
	}
	return j.open(key)
}

// inside returns the part that a frame belongs to, if that is open.
func (j *Judge) inside(key partKey) *part {
	if p := j.story.parts[key]; p != nil && p.depth > 0 {
		return p
	}
	j.noteFrame(OutOfOrder, func() problem { return problem{seen: fmt.Sprintf("belongs to a %s that is not open", key.kind)} })
	return nil
}

// content is inside, but S6 lets content with no start open its message.
func (j *Judge) content(kind partKind, id []byte) (p *part, opened bool) {
	key := j.keyOf(kind, id)
	if p = j.inside(key); p != nil {
		return p, false
	}
	return j.open(key), true
}

func (j *Judge) end(kind partKind, id []byte) {
	if p := j.inside(j.keyOf(kind, id)); p != nil {
		if p.depth--; kind == textMessage {
			j.story.openTexts--
		}
	}
}

func (j *Judge) textStart(f *fields) {
	s := &j.story
	if old := s.parts[j.keyOf(textMessage, f[keyMessageID])]; old != nil && old.depth == 0 { // a new message under a used id
		if !old.hasText {
			s.empty = cmp.Or(s.empty, old.opened)
		}
		old.opened, old.hasText = j.verdict.Frames, false
	}
	p := j.start(textMessage, f[keyMessageID])
	if s.openTexts > 1 {
		j.noteFrame(OutOfOrder, saying("starts a text message while another is open"))
	}
	j.answerWith(p)
}

func (j *Judge) answerWith(p *part) {
	j.story.last, j.story.answer = p, j.story.answer[:0]
	j.files.image.reset()
}

func (j *Judge) textContent(f *fields) {
	p, opened := j.content(textMessage, f[keyMessageID])
	if opened && p != j.story.last {
		j.answerWith(p)
	}
	j.addText(p, unquote(&j.scratch, f[keyDelta]))
	if j.OnFrame == nil {
		j.template.learn(p, j.current, f[keyDelta], f[keyEventID])
	}
}

func (j *Judge) addText(p *part, delta []byte) {
	if len(delta) == 0 {
		return
	}
	s := &j.story
	if s.lastText == 0 {
		j.verdict.Timings.FirstText = Took(j.now)
	}
	p.hasText, s.lastText = true, j.verdict.Frames
	if p == s.last && !j.DropAnswer {
		s.answer = append(s.answer, delta...)
	}
	j.findImages(delta)
}

func (j *Judge) textEnd(f *fields) { j.end(textMessage, f[keyMessageID]) }

func (j *Judge) reasoningStart(f *fields)   { j.start(reasoningMessage, f[keyMessageID]) }
func (j *Judge) reasoningContent(f *fields) { j.content(reasoningMessage, f[keyMessageID]) }
func (j *Judge) reasoningEnd(f *fields)     { j.end(reasoningMessage, f[keyMessageID]) }

func (j *Judge) toolStart(f *fields) {
	j.start(toolCall, f[keyToolCallID])
	if j.story.lastTool = j.verdict.Frames; j.story.openTexts > 0 {
		j.noteFrame(OutOfOrder, saying("starts a tool call while a text message is open"))
	}
}

func (j *Judge) toolArgs(f *fields) { j.inside(j.keyOf(toolCall, f[keyToolCallID])) }
func (j *Judge) toolEnd(f *fields)  { j.end(toolCall, f[keyToolCallID]) }

func (j *Judge) toolResult(f *fields) {
	if j.story.parts[j.keyOf(toolCall, f[keyToolCallID])] == nil {
		j.noteFrame(OutOfOrder, saying("is the result of a tool call that never started"))
	}
}

func (j *Judge) stepStarted(f *fields) { j.open(j.keyOf(step, f[keyStepName])) }

func (j *Judge) stepFinished(f *fields) {
	if p := j.story.parts[j.keyOf(step, f[keyStepName])]; p != nil && p.depth > 0 {
		p.depth--
	}
}

func (j *Judge) activity(*fields) { j.story.shown = true }

func (s *story) oldestOpen() (oldest *part) {
	for _, p := range s.parts {
		if p.depth > 0 && (oldest == nil || p.opened < oldest.opened) {
			oldest = p
		}
	}
	return oldest
}

// firstEmptyMessage is the frame that opened it, or 0.
func (s *story) firstEmptyMessage() int {
	first := s.empty
	for _, p := range s.parts {
		if p.kind == textMessage && !p.hasText && (first == 0 || p.opened < first) {
			first = p.opened
		}
	}
	return first
}
