package contract

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"fptload/internal/base/secret"
)

// dropped judges a stream with DropAnswer.
func dropped(rules Rules, stream string) Verdict {
	j := open(rules)
	j.DropAnswer = true
	return play(j, []byte(stream))
}

func TestAnswerKeyIsOfTheWholeLastMessage(t *testing.T) {
	long := strings.Repeat("Đơn ", 200)
	whole := dropped(Rules{}, message("m", long+"à")+done)
	if whole.Answer != "" || whole.AnswerChars != 801 || whole.AnswerExcerpt != strings.Repeat("Đơn ", 20)+"…" {
		t.Errorf("got %+v", whole)
	}
	pieces := message("a", "Chờ chút") + begin("m") + say("m", long[:6]) + say("m", long[6:]) + say("m", `\u00e0`)
	kept := play(open(Rules{}), []byte(pieces+stop("m")+done))
	if kept.AnswerKey != whole.AnswerKey || kept.AnswerChars != 801 || kept.AnswerExcerpt != whole.AnswerExcerpt {
		t.Errorf("in pieces %+v, whole %+v", kept, whole)
	}
	if other := dropped(Rules{}, message("m", long+"a")+done); other.AnswerKey == whole.AnswerKey {
		t.Error("answers that differ in their last character have one key")
	}
	if none := dropped(Rules{}, done); none.AnswerKey != 0 {
		t.Errorf("no answer has the key %d", none.AnswerKey)
	}
}

func TestExcerptHidesASecretThatItCuts(t *testing.T) {
	token := "eyJh" + strings.Repeat("b", 900)
	var masker secret.Masker
	masker.Add(token)
	rules := Rules{Redact: masker.Mask, RedactStart: masker.MaskStart}
	if got := dropped(rules, message("m", "key "+token)+done).AnswerExcerpt; got != "key "+strings.Repeat("*", 76)+"…" {
		t.Errorf("got %q", got)
	}
}

func TestOutputRateCountsFromTheFirstVisibleText(t *testing.T) {
	j := open(Rules{})
	j.Body(time.Second, []byte(begin("m")+say("m", `\n`)))
	j.Body(3*time.Second, []byte(say("m", "Xin")+say("m", " chào")))
	j.Body(5*time.Second, []byte(say("m", " bạn nhé")))
	j.Body(9*time.Second, []byte(stop("m")+done))
	if got := j.Verdict().OutputRate; got != 4 {
		t.Errorf("8 characters in 2 s have the rate %v", got)
	}
	if got := dropped(Rules{}, hello).OutputRate; got != 0 {
		t.Errorf("an answer that came at once has the rate %v", got)
	}
}

func TestBadAnswer(t *testing.T) {
	rules := Rules{BadAnswer: regexp.MustCompile("(?i)xin lỗi")}
	for stream, bad := range map[string]bool{
		hello: false,
		message("a", "Xin lỗi, chờ chút") + hello:                          false,
		message("m", strings.Repeat("x", 9000)+"Xin lỗi") + done:           true,
		message("m", `Xin lo\u0302\u0303i`) + done:                         true,
		begin("m") + say("m", "xin l") + say("m", "ỗi") + stop("m") + done: true,
	} {
		if v := dropped(rules, stream); v.Has(BadAnswer) != bad || v.Good() == bad || v.Answer != "" {
			t.Errorf("%.200q: %s", stream, gist(v))
		}
	}
}
