package diagnose

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"fptload/internal/base/clock"
	"fptload/internal/traffic/prompts"
)

// This file plays the usual traffic, varied in every way that a cause could depend on.

const (
	// With surveyTurns, a cause that hits 3% of turns goes unseen once in 400 runs.
	surveyTurns = 200
	surveyTime  = 2 * time.Minute
	// surveyThreadTurns is the least length of the long conversation. longestThread bounds one from the user's files.
	surveyThreadTurns = 20
	longestThread     = 60
	// One conversation in attachEvery opens with an attachment.
	attachEvery = 10
	// mostOpen bounds the turns in flight when the agent stalls.
	mostOpen = 2 * usualOpen
	// surveyPace is the least time between the starts of two conversations.
	surveyPace = 20 * time.Millisecond
)

// surveyShare is how many of so many turns go to the usual traffic. The rest are kept for tests.
func surveyShare(turns int) int { return min(surveyTurns, turns*3/5) }

// heavyInputs join the built-in prompts. They ask for the kinds of work that agents tend to do slowly,
// and for no action.
var heavyInputs = []string{
	"Cho tôi xem báo cáo tổng hợp của tháng này.",
	"Please give me a detailed report and analysis of last quarter.",
	"Thống kê và so sánh số liệu của cả năm, trình bày thành bảng để xuất ra Excel.",
	"Tìm kiếm trong tài liệu mọi quy định về hoàn tiền và bảo hành.",
	"Dịch sang tiếng Anh: cảm ơn quý khách đã tin dùng dịch vụ 🙏",
	"Tóm tắt đoạn sau: " +
		strings.Repeat("Khách hàng hỏi về thời gian giao hàng, phí vận chuyển và cách đổi trả. ", 60),
}

// conversations gives the inputs of a set of prompts. A nil set is the built-in one.
func conversations(set *prompts.Set) (all [][]string) {
	if set == nil {
		set = prompts.Builtin(0)
		for _, input := range heavyInputs {
			all = append(all, []string{input})
		}
	}
	for _, conversation := range set.Conversations {
		var inputs []string
		for _, prompt := range conversation[:min(len(conversation), longestThread)] {
			inputs = append(inputs, prompt.Input)
		}
		all = append(all, inputs)
	}
	return all
}

// shuffleTraffic puts the conversations in a random order, with each different one before any repeat.
// So a rare prompt is reached as soon as a common one.
func (s *search) shuffleTraffic() {
	seen := map[string]bool{}
	s.traffic = slices.DeleteFunc(slices.Clone(s.traffic), func(inputs []string) bool {
		key := strings.Join(inputs, "\x00")
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
	s.random.Shuffle(len(s.traffic), func(i, j int) { s.traffic[i], s.traffic[j] = s.traffic[j], s.traffic[i] })
	// The incident's input comes early, but after some turns that can be compared with it.
	s.traffic = slices.Insert(s.traffic, min(2*usualOpen, len(s.traffic)), []string{s.input})
}

// nextConversation gives the next of the usual traffic, which starts over when it runs out.
func (s *search) nextConversation() sequence {
	messages := thread(s.traffic[s.played%len(s.traffic)])
	s.played++
	messages[0].attachment = s.attachments && (s.played == usualOpen || s.random.IntN(attachEvery) == 0)
	for i := range messages {
		messages[i].newConnection = s.random.IntN(2) == 0
		if len(s.addresses) > 1 {
			messages[i].address = s.addresses[s.random.IntN(len(s.addresses))]
		}
	}
	return sequence{messages: messages}
}

func (s *search) longConversation() sequence {
	longest := slices.MaxFunc(s.traffic, func(a, b []string) int { return len(a) - len(b) })
	inputs := make([]string, max(surveyThreadTurns, len(longest)))
	for i := range inputs {
		conversation := s.traffic[s.random.IntN(len(s.traffic))]
		inputs[i] = conversation[s.random.IntN(len(conversation))]
	}
	return sequence{messages: thread(inputs)}
}

// survey plays the usual traffic until it has enough slow turns to guess from, or its share of
// the turns or of the time is spent.
func (s *search) survey(ctx context.Context, enough int) {
	if s.surveyLeft <= 0 || s.surveyTimeLeft <= 0 || s.past(trafficTime) {
		return
	}
	s.announce(string(surveying))
	began, leftBefore, turnsBefore := time.Now(), s.left, len(s.turns)
	goOn := func(spare int) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		spent := leftBefore-s.left >= s.surveyLeft+spare || s.left == 0
		overdue := time.Since(began) >= s.surveyTimeLeft || s.past(trafficTime)
		return !spent && !overdue && !showsEnough(s.turns[turnsBefore:], enough)
	}
	var playing sync.WaitGroup
	var open atomic.Int64
	start := func(seq sequence, spare int) {
		open.Add(1)
		playing.Go(func() {
			defer open.Add(-1)
			s.playSequence(ctx, surveying, seq, func() bool { return goOn(spare) })
		})
	}
	// The long conversation may outlast the others, as far as that leaves turns for a test.
	start(s.longConversation(), (s.left-s.surveyLeft)/4)
	for clock.Sleep(ctx.Done(), surveyPace) && goOn(0) {
		// A blocked agent holds every sequence in mid-answer. Only a turn that arrives meanwhile is late.
		if n := open.Load(); n < usualOpen || n < mostOpen && s.sinceLastStart() > s.limit/8 {
			start(s.nextConversation(), 0)
		}
	}
	playing.Wait()
	s.surveyLeft -= leftBefore - s.left
	s.surveyTimeLeft -= time.Since(began)
}

// showsEnough reports whether turns hold enough slow ones, and enough others to compare them with.
// One must be late, so that a wait which grows is followed up to the limit.
func showsEnough(turns []*turn, enough int) bool {
	c := count(turns)
	return c.slow >= enough && (c.of >= 4*usualOpen || c.slow >= 2*enough) && slices.ContainsFunc(turns, isLate)
}

func (s *search) sinceLastStart() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.lastStart)
}
