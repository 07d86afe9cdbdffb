package contract

import (
	"cmp"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"fptload/internal/base/plain"
)

const (
	// excerptChars is the length of Verdict.AnswerExcerpt. It is cut from the first headBytes of the answer.
	excerptChars = 80
	headBytes    = 192

	// The constants of the 64-bit FNV-1a hash. It takes one byte at a time, so deltas do not change
	// it, and it has no seed, so the keys of two processes can be compared.
	fnvOffset = 14695981039346656037
	fnvPrime  = 1099511628211

	// minRateSpan is the shortest time over which an output rate means something.
	minRateSpan = time.Millisecond
)

// answer is what the judge keeps of the turn's last text message.
type answer struct {
	text []byte // all of it, or only its first headBytes
	cut  bool   // text is not all of it
	hash uint64
	// chars counts all characters, and firstChars those that had come with the first visible text.
	chars, firstChars int
	firstAt, lastAt   time.Duration
}

func (a *answer) reset() { *a = answer{text: a.text[:0], hash: fnvOffset} }

func (a *answer) add(delta []byte, keepAll bool) {
	hash, chars := a.hash, a.chars
	for _, c := range delta {
		hash = (hash ^ uint64(c)) * fnvPrime
		if c&0xc0 != 0x80 { // not a continuation byte of UTF-8
			chars++
		}
	}
	a.hash = hash
	a.chars = chars
	if room := headBytes - len(a.text); !keepAll && len(delta) > room {
		delta = delta[:room]
		a.cut = true
	}
	a.text = append(a.text, delta...)
}

// arrived records when the latest text came. The answer must have visible text by now.
func (a *answer) arrived(now time.Duration) {
	if a.firstChars == 0 {
		a.firstAt = now
	}
	if now == a.firstAt {
		a.firstChars = a.chars
	}
	a.lastAt = now
}

// rate is the characters a second that came after the first read with text, or 0 if all came at once.
func (a *answer) rate() float64 {
	span := a.lastAt - a.firstAt
	if span < minRateSpan {
		return 0
	}
	return float64(a.chars-a.firstChars) / span.Seconds()
}

// excerpt is the start of the answer as one harmless line, with no secret in it.
func (a *answer) excerpt(rules *Rules) string {
	head := string(a.text[:min(len(a.text), headBytes)])
	cut := a.cut || len(a.text) > headBytes
	if cut && rules.RedactStart != nil {
		head = rules.RedactStart(head)
	} else {
		head = rules.redact(head)
	}
	words := strings.Fields(strings.ToValidUTF8(head, ""))
	line := plain.Excerpt(strings.Join(words, " "), excerptChars)
	if cut && !strings.HasSuffix(line, "…") {
		line += "…"
	}
	return line
}

// describeAnswer fills the fields of v that are about the answer.
func (j *Judge) describeAnswer(v *Verdict) {
	a := &j.transcript.answer
	if len(a.text) == 0 {
		return
	}
	if !j.DropAnswer {
		v.Answer = strings.ToValidUTF8(string(a.text), "\ufffd")
	}
	v.AnswerChars = a.chars
	v.AnswerKey = cmp.Or(a.hash, 1)
	v.AnswerExcerpt = a.excerpt(j.rules)
	if !v.SlowRead {
		v.OutputRate = a.rate()
	}
}

// checkAnswer adds a finding if the answer is one that the user has named as bad.
func (j *Judge) checkAnswer() {
	a, pattern := &j.transcript.answer, j.rules.BadAnswer
	if pattern != nil && len(a.text) > 0 && pattern.Match(norm.NFC.Bytes(a.text)) {
		j.Note(BadAnswer, "the answer matches --bad-answer: "+plain.Quote(a.excerpt(j.rules), 2*excerptChars))
	}
}
