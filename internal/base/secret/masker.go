// Package secret decides what is secret, and hides it in text that leaves the process.
//
// Servers echo what they were sent ("invalid key sk-123"). So whatever we quote, log or record
// of a response goes through a Masker that knows our credentials.
package secret

import (
	"cmp"
	"iter"
	"slices"
	"sync"
)

const (
	// defaultMinLength keeps a value such as "1" or "vi" from hiding ordinary text.
	defaultMinLength = 6
	// generationBytes bounds the size of learned secrets, since a script may send a new
	// header value with every request. A Masker keeps two generations of this size.
	generationBytes = 16 << 20
)

// Masker replaces the secrets that it knows with asterisks. The zero value knows none.
// It is safe for concurrent use, and can be told more secrets at any time.
type Masker struct {
	// MinLength is the length in bytes of the shortest value that counts as a secret.
	// It is 6 by default, and never under 4. Set it before the first use.
	MinLength int

	mu        sync.RWMutex
	permanent set
	recent    set
	older     set
}

// Add hides values for as long as the Masker lives. It is for the secrets of a configuration.
func (m *Masker) Add(values ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, value := range values {
		if m.longEnough(value) {
			m.permanent.add(value, m.minLength())
		}
	}
}

// Learn hides values that appear while a run goes on, such as a token that a script got by
// logging in. To bound memory, a value that is not learned again is forgotten after at least
// 16 MiB of newer ones. So call Learn each time that the value is sent.
func (m *Masker) Learn(values ...string) {
	for _, value := range values {
		if m.longEnough(value) && !m.isCurrent(value) {
			m.learn(value)
		}
	}
}

func (m *Masker) minLength() int { return max(cmp.Or(m.MinLength, defaultMinLength), prefixLength) }

func (m *Masker) longEnough(value string) bool { return len(value) >= m.minLength() }

// isCurrent reports whether value is known, and is not among the next to be forgotten.
func (m *Masker) isCurrent(value string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.permanent.has(value) || m.recent.has(value)
}

func (m *Masker) learn(value string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.recent.bytes >= generationBytes {
		m.older = m.recent
		m.recent = set{}
	}
	m.recent.add(value, m.minLength())
}

// Empty reports whether the Masker knows no secret.
func (m *Masker) Empty() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.permanent.bytes == 0 && m.recent.bytes == 0
}

// Mask replaces each byte of each secret in text with an asterisk, however it is escaped there.
// The length stays the same, so that the HTTP framing of a recorded response stays right.
func (m *Masker) Mask(text string) string { return m.mask(text, false) }

// Secrets yields the start and the end of each stretch of text that Mask would hide, in order.
func (m *Masker) Secrets(text string) iter.Seq2[int, int] {
	found := m.find(text, false, maxEscapeLayers)
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	return func(yield func(start, end int) bool) {
		for i := 0; i < len(found); {
			joined := found[i]
			for ; i < len(found) && found[i].start <= joined.end; i++ {
				joined.end = max(joined.end, found[i].end)
			}
			if !yield(joined.start, joined.end) {
				return
			}
		}
	}
}

// MaskStart is Mask for the start of a longer text. It also hides what may be the start of a
// secret that goes on past the end.
func (m *Masker) MaskStart(text string) string { return m.mask(text, true) }

func (m *Masker) mask(text string, cut bool) string {
	if m.Empty() {
		return text
	}
	found := m.find(text, cut, maxEscapeLayers)
	if len(found) == 0 {
		return text
	}
	masked := []byte(text)
	for _, secret := range found {
		for i := secret.start; i < secret.end; i++ {
			masked[i] = '*'
		}
	}
	return string(masked)
}

// find lists the secrets in text, and those under up to so many layers of escapes.
func (m *Masker) find(text string, cut bool, layers int) []span {
	found := m.findPlain(text, cut)
	if layers == 0 {
		return found
	}
	plain, changed := unescape(text)
	if !changed {
		return found
	}
	for _, inner := range m.find(plain.text, cut, layers-1) {
		found = append(found, span{plain.escapedAt(inner.start), plain.escapedAt(inner.end)})
	}
	return found
}

func (m *Masker) findPlain(text string, cut bool) (found []span) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, secrets := range []*set{&m.permanent, &m.recent, &m.older} {
		for start, end := range secrets.find(text, cut) {
			found = append(found, span{start, end})
		}
	}
	return found
}
