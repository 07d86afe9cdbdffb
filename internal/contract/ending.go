package contract

import (
	"fmt"
	"time"
)

// End takes a clean end of the body: one that HTTP's framing announced (S8).
func (j *Judge) End(at time.Duration) {
	if !j.stopAt(at) {
		return
	}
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
	j.Note(MissingTerminal, fmt.Sprintf(
		"the body ended after frame %d with no valid RUN_FINISHED or RUN_ERROR, and the Console stores what came as a whole answer", frames))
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
		j.noteFrame(ExtraInterrupts, saying(fmt.Sprintf("holds %d interrupts, and only the first is shown", len(interrupts))))
	}
	interrupt, fault := firstInterrupt(interrupts)
	if fault != "" { // I2
		j.noteBurst()
		j.fail(InterruptRejected, fmt.Sprintf("frame %d: %s: %s", j.verdict.Frames, fault, j.rules.excerpt(f[keyOutcome])))
		return
	}
	j.verdict.Interrupt = interrupt
	j.terminal(Interrupted)
}

// terminal ends the turn at RUN_FINISHED or RUN_ERROR (S7).
func (j *Judge) terminal(outcome Outcome) {
	if open := j.story.oldestOpen(); open != nil {
		j.noteFrame(Unclosed, saying(fmt.Sprintf("ends the turn while the %s of frame %d is open", open.kind, open.opened)))
	}
	j.conclude(outcome)
}

// conclude adds the findings about how a turn ends, which a failed or cancelled turn never gets.
func (j *Judge) conclude(outcome Outcome) {
	s := &j.story
	if empty := s.firstEmptyMessage(); empty != 0 {
		j.Note(EmptyAnswer, fmt.Sprintf("the text message of frame %d is empty, so the user sees an empty bubble", empty))
	}
	if outcome == Success && s.lastText == 0 && !s.shown {
		j.Note(EmptyAnswer, fmt.Sprintf("the turn succeeds at frame %d with no text, file or activity", j.verdict.Frames))
	}
	if outcome == Success && s.lastText != 0 && s.lastTool > s.lastText { // S6
		j.Note(OutOfOrder, fmt.Sprintf("the tool call of frame %d follows the last text (frame %d), which the Console takes for the answer", s.lastTool, s.lastText))
	}
	j.noteBurst()
	j.finish(outcome)
}
