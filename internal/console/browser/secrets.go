package browser

import (
	"fptload/internal/base/secret"
)

// learnSecrets tells the adapter's Masker the browsers' other credentials. A console may pass them
// on to the agent, which may repeat them in an answer.
func (s *session) learnSecrets() {
	s.Adapter.Masker.Add(secret.InHeader(s.Header)...)
	s.Adapter.Masker.Add(secret.InHeader(s.AgentHeader)...)
}

// mask hides every secret of the run in text.
func (s *session) mask(text string) string {
	if s.Masker != nil {
		text = s.Masker.Mask(text)
	}
	return s.Adapter.Masker.Mask(text)
}
