package contract

import (
	"fmt"
	"time"
)

// End records that the body ended cleanly, as HTTP's framing announced, with no terminal frame (S8).
func (j *Judge) End(at time.Duration) {
	if j.Done() {
		return
	}
	j.advance(at)
	frames := j.verdict.Frames
	if j.rules.Profile == Portal {
		j.fail(StreamTruncated, fmt.Sprintf("the body ended after frame %d with no RUN_FINISHED or RUN_ERROR", frames))
		return
	}
	if data, lines := j.parser.Pending(); len(data) > 0 { // S2
		seen := "the last frame has no blank line after it, so it is lost"
		if lines > 1 {
			seen = fmt.Sprintf("%d data: lines have no blank line between or after them, so all are lost", lines)
		}
		j.Note(UnterminatedFrame, fmt.Sprintf("at frame %d, %s: %s", frames+1, seen, j.rules.excerpt(data)))
	}
	j.Note(MissingTerminal, fmt.Sprintf("the body ended after frame %d with no valid RUN_FINISHED or RUN_ERROR, "+
		"and the Console stores what came as a whole answer", frames))
	j.conclude(Success)
}

func (j *Judge) runError(f *fields) {
	j.verdict.Cause = "RUN_ERROR: " + j.rules.excerpt([]byte(f.text(keyMessage)))
	j.terminal(AgentError)
}

func (j *Judge) runFinished(f *fields) {
	outcome := object(f[keyOutcome])
	if text(outcome["type"]) == "success" {
		j.terminal(Success)
		return
	}
	interrupts := array(outcome["interrupts"])
	if len(interrupts) > 1 { // I1
		seen := fmt.Sprintf("holds %d interrupts, and only the first is shown", len(interrupts))
		j.noteFrame(ExtraInterrupts, constantProblem(seen))
	}
	interrupt, fault := firstInterrupt(interrupts)
	if fault != "" { // I2
		j.checkBuffering()
		cause := fmt.Sprintf("frame %d: %s: %s", j.verdict.Frames, fault, j.rules.excerpt(f[keyOutcome]))
		j.fail(InterruptRejected, cause)
		return
	}
	if field := interrupt.blankField(); field != "" { // I3
		seen := fmt.Sprintf("has an interrupt of kind %s with no %q, so the user sees a blank card",
			interrupt.Kind, field)
		j.noteFrame(BlankCard, constantProblem(seen))
	}
	j.verdict.Interrupt = interrupt
	j.terminal(Interrupted)
}

// terminal ends the turn at RUN_FINISHED or RUN_ERROR (S7).
func (j *Judge) terminal(outcome Outcome) {
	if open := j.transcript.oldestOpen(); open != nil {
		seen := fmt.Sprintf("ends the turn while the %s of frame %d is open", open.kind, open.opened)
		j.noteFrame(Unclosed, constantProblem(seen))
	}
	if call := j.transcript.firstCallWithoutResult(); call != 0 && outcome == Success {
		j.Note(NoToolResult, fmt.Sprintf("the turn succeeds, but the tool call of frame %d never got a result", call))
	}
	j.conclude(outcome)
}

// conclude checks the turn as a whole, and ends it. A failed or cancelled turn gets none of these
// findings, because it is incomplete.
func (j *Judge) conclude(outcome Outcome) {
	s := &j.transcript
	if empty := s.firstEmptyMessage(); empty != 0 {
		seen := fmt.Sprintf("the text message of frame %d is empty or blank, so the user sees an empty bubble", empty)
		j.Note(EmptyAnswer, seen)
	}
	if outcome == Success && s.lastText == 0 && !s.shown {
		seen := fmt.Sprintf("the turn succeeds at frame %d with no text, file or activity", j.verdict.Frames)
		j.Note(EmptyAnswer, seen)
	}
	if outcome == Success && s.lastText != 0 && s.lastTool > s.lastText { // S6
		j.Note(OutOfOrder, fmt.Sprintf("the tool call of frame %d follows the last text (frame %d), "+
			"which the Console takes for the answer", s.lastTool, s.lastText))
	}
	if outcome != AgentError {
		j.checkAnswer()
	}
	j.checkBuffering()
	j.finish(outcome)
}
