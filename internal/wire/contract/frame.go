package contract

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Frame is one frame as the judge saw it.
type Frame struct {
	Number int
	At     time.Duration
	// Type is empty when the frame is malformed or oversize.
	Type string
	// Dropped frames have no effect. Why is empty if the frame is only an exact repeat (S5).
	Dropped bool
	Why     FindingID
	// ID is the toolCallId or else the messageId.
	ID string
	// Name is the toolCallName, the stepName or a CUSTOM frame's name.
	Name string
	// Delta is the frame's delta, where that is a string.
	Delta string
	// Data is the frame's JSON, valid only during the call.
	Data []byte
}

// The frame types that the Console handles (S3).
const (
	TextStart        = "TEXT_MESSAGE_START"
	TextContent      = "TEXT_MESSAGE_CONTENT"
	TextEnd          = "TEXT_MESSAGE_END"
	RunFinished      = "RUN_FINISHED"
	RunError         = "RUN_ERROR"
	ToolStart        = "TOOL_CALL_START"
	ToolArgs         = "TOOL_CALL_ARGS"
	ToolEnd          = "TOOL_CALL_END"
	ToolResult       = "TOOL_CALL_RESULT"
	StepStarted      = "STEP_STARTED"
	StepFinished     = "STEP_FINISHED"
	ActivitySnapshot = "ACTIVITY_SNAPSHOT"
	ActivityDelta    = "ACTIVITY_DELTA"
	StateSnapshot    = "STATE_SNAPSHOT"
	StateDelta       = "STATE_DELTA"
	ReasoningStart   = "REASONING_MESSAGE_START"
	ReasoningContent = "REASONING_MESSAGE_CONTENT"
	ReasoningEnd     = "REASONING_MESSAGE_END"
	Custom           = "CUSTOM"
)

// FrameTypes lists the frame types that the Console handles (S3), in order of name.
func FrameTypes() []string { return slices.Sorted(maps.Keys(frameTypes)) }

// need is a field that a frame must have.
type need struct {
	key   key
	shape shape
}

// frameType has the required fields of one type of frame, and the method that judges such a frame.
type frameType struct {
	needs []need
	apply func(*Judge, *fields)
}

var (
	messageID  = need{keyMessageID, aString}
	toolCallID = need{keyToolCallID, aString}
	stepName   = need{keyStepName, aString}

	frameTypes = map[string]frameType{
		TextStart:        {[]need{messageID}, (*Judge).textStart},
		TextContent:      {[]need{messageID, {keyDelta, aString}}, (*Judge).textContent},
		TextEnd:          {[]need{messageID}, (*Judge).textEnd},
		RunFinished:      {[]need{{keyOutcome, anOutcome}}, (*Judge).runFinished},
		RunError:         {[]need{{keyMessage, aString}}, (*Judge).runError},
		ToolStart:        {[]need{toolCallID, {keyToolCallName, aString}}, (*Judge).toolStart},
		ToolArgs:         {[]need{toolCallID, {keyDelta, aString}}, (*Judge).toolArgs},
		ToolEnd:          {[]need{toolCallID}, (*Judge).toolEnd},
		ToolResult:       {[]need{toolCallID, {keyContent, aValue}}, (*Judge).toolResult},
		StepStarted:      {[]need{stepName}, (*Judge).stepStarted},
		StepFinished:     {[]need{stepName}, (*Judge).stepFinished},
		ActivitySnapshot: {[]need{messageID, {keyActivityType, aString}, {keyContent, aValue}}, (*Judge).activity},
		ActivityDelta:    {[]need{messageID, {keyPatch, aValue}}, (*Judge).activity},
		StateSnapshot:    {[]need{{keySnapshot, anObject}}, (*Judge).stateSnapshot},
		StateDelta:       {[]need{{keyDelta, anArray}}, (*Judge).stateDelta},
		ReasoningStart:   {[]need{messageID}, (*Judge).reasoningStart},
		ReasoningContent: {[]need{messageID}, (*Judge).reasoningContent},
		ReasoningEnd:     {[]need{messageID}, (*Judge).reasoningEnd},
		Custom:           {[]need{{keyName, aString}}, (*Judge).custom},
	}
)

// frame judges one whole frame.
func (j *Judge) frame(data []byte, oversize bool) {
	v := &j.verdict
	j.firstFrame()
	j.current = data
	v.MaxFrameBytes = max(v.MaxFrameBytes, len(data))
	v.Frames++
	if limit := j.rules.Limits.Frames; v.Frames > limit {
		const format = "the stream passed %d frames, the limit for a turn (L7); send text in larger pieces"
		j.fail(LimitExceeded, fmt.Sprintf(format, limit))
		return
	}
	if j.parser.Lines() > 1 {
		j.noteFrame(MultilineData, constantProblem("spans several data: lines"))
	}
	judged := false
	if !oversize && j.OnFrame == nil {
		judged = j.tryFastPath(data)
	}
	if !judged {
		j.decodeFrame(data, oversize)
	}
	j.current = nil
}

// decodeFrame parses and judges any frame. See template for the fast path.
func (j *Judge) decodeFrame(data []byte, oversize bool) {
	f := borrowFields()
	defer f.release()
	why := OversizeFrame
	var kind frameType
	if oversize {
		j.noteFrame(OversizeFrame, constantProblem("is over the size limit and is dropped"))
	} else {
		kind, why = j.validate(data, f)
	}
	dropped := kind.apply == nil
	if dropped {
		j.verdict.Dropped++
	} else {
		j.template.forget()
		kind.apply(j, f)
	}
	if j.OnFrame == nil {
		return
	}
	seen := Frame{
		Number:  j.verdict.Frames,
		At:      j.now,
		Type:    f.text(keyType),
		Dropped: dropped,
		Why:     why,
		Data:    data,
		ID:      cmp.Or(f.text(keyToolCallID), f.text(keyMessageID)),
		Name:    cmp.Or(f.text(keyToolCallName), f.text(keyStepName), f.text(keyName)),
		Delta:   f.text(keyDelta),
	}
	keepReading := j.OnFrame(seen)
	if !keepReading && !j.Done() {
		j.finish(Cancelled)
	}
}

// validate decodes a frame into f, and runs the Console's checks in the Console's order (S4, S5).
// For a frame that is dropped it returns the zero frameType, and the finding that says why.
func (j *Judge) validate(data []byte, f *fields) (frameType, FindingID) {
	drop := func(id FindingID, describe func() problem) (frameType, FindingID) {
		j.noteFrame(id, describe)
		return frameType{}, id
	}
	isObject := f.decode(data)
	if !isObject || !aString.fits(f[keyType]) {
		*f = fields{}
		return drop(MalformedFrame, func() problem { return malformed(data) })
	}
	name := unquote(&j.scratch, f[keyType])
	kind, known := frameTypes[string(name)]
	switch {
	case string(name) == "RUN_STARTED" || string(name) == "REASONING_END":
		return drop(ConsoleOwnedFrame, constantProblem("belongs to the Console and is dropped"))
	case !known:
		return drop(UnknownFrame, func() problem { return unknownType(string(name)) })
	case j.differs(f[keyRunID], j.verdict.RunID):
		return drop(ForeignFrame, constantProblem("has a run_id that is not the request's runId"))
	case j.differs(f[keyThreadID], j.verdict.ThreadID):
		const seen = "has a threadId that is not the request's (parsed as a number, a 63-bit id is rounded)"
		return drop(ForeignFrame, constantProblem(seen))
	}
	for _, n := range kind.needs {
		if !n.shape.fits(f[n.key]) {
			return drop(MissingField, func() problem { return missingField(f, n) })
		}
	}
	id := f[keyEventID]
	if aString.fits(id) {
		id = unquote(&j.scratch, id)
	}
	seen, same := j.recordEventID(id, data)
	switch {
	case seen && same:
		return frameType{}, ""
	case seen:
		return drop(EventIDReused, constantProblem("reuses the event_id of another frame and is dropped"))
	}
	return kind, ""
}

// differs reports whether an optional field is there and is not the string want.
func (j *Judge) differs(raw []byte, want string) bool {
	return raw != nil && (!aString.fits(raw) || string(unquote(&j.scratch, raw)) != want)
}
