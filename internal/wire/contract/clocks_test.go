package contract

import (
	"net/http"
	"testing"
	"time"
)

type arrival struct {
	second float64
	bytes  string
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// playInTime gives the head and the arrivals to a judge, expiring it as a client would.
func playInTime(headAt float64, arrivals ...arrival) Verdict {
	j := NewJudge(&Request{}, &Rules{Limits: DefaultLimits()})
	if seconds(headAt) <= j.Deadline() {
		j.Head(seconds(headAt), http.StatusOK, streamHeader)
		for _, a := range arrivals {
			if seconds(a.second) <= j.Deadline() {
				j.Body(seconds(a.second), []byte(a.bytes))
			}
		}
	}
	return j.Expired(j.Deadline())
}

func TestClocks(t *testing.T) {
	var beats []arrival
	for second := 1.0; second < 400; second += 10 {
		beats = append(beats, arrival{second, ":\n"})
	}
	ping := ":\n"
	rest := say("m", "a") + stop("m") + done
	for name, c := range map[string]struct {
		got   Verdict
		want  string
		total float64
	}{
		"no headers":          {playInTime(11), `TTFB_TIMEOUT ""`, 10},
		"L2 from the headers": {playInTime(4, arrival{9, "data: {"}, arrival{13, "}\n"}), `TTFB_TIMEOUT ""`, 14},
		"each wait passes": {
			playInTime(6, arrival{12, ping}, arrival{20, hello}), `success "chào" ttfb-at-risk`, 20,
		},
		"dropped frame": {
			playInTime(0.1, arrival{0.5, frame("X", "")}, arrival{15, hello}), `success "chào" unknown-frame`, 15,
		},
		"burst": {
			playInTime(0.1, arrival{5, begin("m")}, arrival{5.5, rest}), `success "a" buffered`, 5.5,
		},
		"late but paced": {playInTime(0.1, arrival{5, begin("m")}, arrival{5.6, rest}), `success "a"`, 5.6},
		"half of L3":     {playInTime(0.1, arrival{1, ":\n"}, arrival{16, hello}), `success "chào"`, 16},
		"over half of L3": {
			playInTime(0.1, arrival{1, ":\n"}, arrival{17, hello}), `success "chào" slow-heartbeat`, 17,
		},
		"any byte resets L3": {
			playInTime(0.1, arrival{1, begin("m") + say("m", "a")}, arrival{9, "d"}),
			`IDLE_TIMEOUT "a" slow-heartbeat`,
			39,
		},
		"L4": {playInTime(0.1, beats...), `TURN_TIMEOUT ""`, 300},
	} {
		if gist(c.got) != c.want || c.got.Timings.Total.Duration() != seconds(c.total) {
			t.Errorf("%s: got %s at %v, want %s at %vs", name, gist(c.got), c.got.Timings.Total, c.want, c.total)
		}
	}
}

func TestTimings(t *testing.T) {
	got := playInTime(1,
		arrival{2, ":\n"},
		arrival{3, begin("m") + say("m", "")},
		arrival{7, say("m", "a")},
		arrival{8, stop("m") + done},
	).Timings
	s := Span(time.Second)
	want := Timings{Headers: s, TTFB: 2 * s, FirstText: 7 * s, MaxGap: 4 * s, Stream: 8 * s, Total: 8 * s}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
