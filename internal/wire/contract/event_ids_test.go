package contract

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// numbered are text frames with the event ids from, from+1 … to-1.
func numbered(delta string, from, to int) string {
	var frames strings.Builder
	for id := from; id < to; id++ {
		frames.WriteString(say("m", fmt.Sprintf("%s','event_id':'%d", delta, id)))
	}
	return frames.String()
}

func TestEveryEventIDIsRememberedForOneTurnOnly(t *testing.T) {
	// Each turn may get the table of the one before, which had the same ids.
	for _, n := range []int{3000, 3000, 5, 700, 1, 8, 9} {
		fresh := begin("m") + numbered("a", 0, n)
		v := play(open(Rules{}), []byte(fresh+numbered("a", 0, n)+stop("m")+done))
		if v.Answer != strings.Repeat("a", n) || v.Dropped != n || v.Has(EventIDReused) {
			t.Errorf("%d frames sent twice: %d shown, %d dropped, %v", n, len(v.Answer), v.Dropped, v.Findings)
		}
		v = play(open(Rules{}), []byte(fresh+numbered("b", n/2, n/2+1)+stop("m")+done))
		if v.Answer != strings.Repeat("a", n) || !v.Has(EventIDReused) {
			t.Errorf("one of %d ids used again: %d shown, %v", n, len(v.Answer), v.Findings)
		}
	}
}

func TestATurnThatIsReadOnAfterItsTimeoutKeepsItsEventIDs(t *testing.T) {
	j := open(Rules{})
	j.Body(time.Second, []byte(begin("m")+numbered("a", 0, 3)))
	j.Expired(time.Minute)
	j.Body(time.Minute, []byte(numbered("a", 0, 4)+stop("m")+done))
	if v := j.Verdict(); v.Answer != "aaaa" {
		t.Errorf("%q", v.Answer)
	}
}
