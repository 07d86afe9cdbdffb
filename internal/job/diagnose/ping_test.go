package diagnose

import (
	"slices"
	"testing"

	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

func TestAnEventWithNoDataIsNamedAndIsNotUnterminated(t *testing.T) {
	for body, want := range map[string]struct {
		named bool
		cause Cause
	}{
		"event: ping\n\n":              {true, Inconclusive},
		"event: ping\r\ndata:\r\n\r\n": {true, Inconclusive},
		"event: ping\nevent: ping\n":   {true, Inconclusive},
		"data: \n\n":                   {true, Inconclusive},
		"\n\n":                         {false, Inconclusive},
		"event: a\ndata: {}\n":         {false, UnterminatedFrames},
	} {
		d := FromRecording(&recording.Recording{
			Verdict: contract.Verdict{Outcome: contract.Failed, Code: contract.TTFBTimeout},
			Writes:  []recording.Write{{Data: []byte("HTTP/1.1 200 OK\r\n\r\n" + body)}},
		})
		if d.Cause != want.cause || slices.Contains(d.Evidence, emptyEventEvidence) != want.named {
			t.Errorf("%q: %s: %q", body, d.Cause, d.Evidence)
		}
	}
}
