package script

import (
	"fmt"
	"net/url"

	"fptload/internal/base/secret"
	"fptload/internal/wire/client"
)

// The headers of the flags are the secrets of one server: the one at --url. If there is no --url,
// it is the one that the script names.

// findHeaderOwner settles who gets the headers, as far as the flags and the init code tell.
func (s *Session) findHeaderOwner() error {
	if !s.host.Builtin {
		s.headerOwner, _ = client.ParseBase(s.host.Client.Config().URL) // a client's URL is valid
		return nil
	}
	hasSecrets := len(secret.InHeader(s.host.Client.Config().Header)) > 0
	for _, own := range s.script.agents {
		base, err := client.ParseBase(own.URL)
		if err != nil { // it is the built-in fake, or making its client will report the error
			continue
		}
		if !s.getsHeaders(base) && hasSecrets {
			return fmt.Errorf("the script has agents at %s and at %s, and the headers (-H or FPTLOAD_HEADERS) "+
				"are the secrets of one; name that one with --url, or give each Agent its headers in the script",
				s.headerOwner.Host, base.Host)
		}
	}
	return nil
}

// getsHeaders reports whether the agent at base gets the headers. If nobody has them yet, it does.
func (s *Session) getsHeaders(base *url.URL) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.headerOwner == nil {
		s.headerOwner = base
	}
	return client.SameOrigin(s.headerOwner, base)
}
