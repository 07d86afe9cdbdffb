package contract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Interrupt is the question that paused a turn (I1). Options and Items are the agent's own JSON.
type Interrupt struct {
	Kind         string          `json:"kind"`
	Prompt       string          `json:"prompt,omitempty"`
	Options      json.RawMessage `json:"options,omitempty"`
	Items        json.RawMessage `json:"items,omitempty"`
	Provider     string          `json:"provider,omitempty"`
	AuthorizeURL string          `json:"authorizeUrl,omitempty"`
}

// decisions lists the answers that each kind of interrupt takes (I3). The first one means "go on".
var decisions = map[string][]string{
	"approval":      {"approve", "reject"},
	"choice":        {"respond"},
	"input":         {"respond"},
	"review":        {"approve", "reject", "edit", "respond"},
	"authorization": {"authorized"},
}

// Decisions are those that the Console can send in answer.
func (i *Interrupt) Decisions() []string { return slices.Clone(decisions[i.Kind]) }

// Answer fills in r as the Console would, and returns it with the request's input (I3).
// It refuses an answer that the Console could not send.
func (i *Interrupt) Answer(r Resume) (resume *Resume, input string, err error) {
	if allowed := decisions[i.Kind]; !slices.Contains(allowed, r.Decision) {
		return nil, "", fmt.Errorf("an interrupt of kind %s takes the decision %s, not %q",
			i.Kind, strings.Join(allowed, " or "), r.Decision)
	}
	switch r.Decision {
	case "respond":
		r.Message = cmp.Or(r.Message, strings.Join(r.Answers, ", "))
		if r.Message == "" {
			return nil, "", fmt.Errorf("the decision %q needs a message or answers", r.Decision)
		}
		if r.Answers == nil {
			r.Answers = []string{r.Message}
		}
		return &r, r.Message, nil
	case "edit":
		if r.EditedAction == nil {
			return nil, "", fmt.Errorf("the decision %q needs an editedAction", r.Decision)
		}
	}
	return &r, "", nil
}

// Agree is the answer of a user who agrees: approve, or pick the first option.
func (i *Interrupt) Agree() Resume {
	r := Resume{Decision: decisions[i.Kind][0]}
	if r.Decision == "respond" {
		r.Message = "Đồng ý"
		if options := array(i.Options); len(options) > 0 {
			option := object(options[0])
			r.Message = cmp.Or(text(options[0]), text(option["value"]), text(option["label"]), r.Message)
		}
	}
	return r
}

// firstInterrupt reads the first interrupt. If the Console would reject it (I2), the string says why.
func firstInterrupt(interrupts []json.RawMessage) (*Interrupt, string) {
	if len(interrupts) == 0 {
		return nil, `the outcome is "interrupt", but "interrupts" holds none`
	}
	const kinds = "approval, choice, input, review or authorization"
	m := object(interrupts[0])
	i := &Interrupt{
		Kind:         text(m["kind"]),
		Prompt:       text(m["prompt"]),
		Options:      bytes.Clone(m["options"]),
		Items:        bytes.Clone(m["items"]),
		Provider:     text(m["provider"]),
		AuthorizeURL: text(m["authorizeUrl"]),
	}
	switch {
	case m["kind"] == nil:
		return nil, `the interrupt has no "kind", as in stock AG-UI; add one of ` + kinds
	case decisions[i.Kind] == nil:
		return nil, `the interrupt's "kind" is none of ` + kinds
	case i.Kind == "review":
		return i, reviewFault(array(i.Items))
	case i.Kind == "authorization":
		return i, authorizeFault(i.AuthorizeURL)
	}
	return i, ""
}

// blankField names the field that the interrupt's card shows (I3), if that field is absent or empty.
// A review's items and an authorizeUrl are not tested here, because the Console rejects those (I2).
func (i *Interrupt) blankField() string {
	switch {
	case (i.Kind == "approval" || i.Kind == "input") && blank([]byte(i.Prompt)):
		return "prompt"
	case i.Kind == "choice" && !slices.ContainsFunc(array(i.Options), showsOption):
		return "options"
	case i.Kind == "authorization" && blank([]byte(i.Provider)):
		return "provider"
	}
	return ""
}

func showsOption(option json.RawMessage) bool {
	switch {
	case aString.fits(option):
		return !blank([]byte(text(option)))
	case anObject.fits(option):
		return len(object(option)) > 0
	}
	return option != nil
}

func reviewFault(items []json.RawMessage) string {
	if len(items) == 0 {
		return `the review has no "items"`
	}
	for n, item := range items {
		if text(object(item)["name"]) == "" {
			return fmt.Sprintf(`review item %d has no "name"`, n+1)
		}
	}
	return ""
}

// numericHost matches what a browser reads as IPv4, such as 2130706433 or 0x7f.1.
var numericHost = regexp.MustCompile(`(?i)(^|\.)(\d+|0x[0-9a-f]*)\.?$`)

func authorizeFault(link string) string {
	u, err := url.Parse(link)
	switch {
	case link == "":
		return `the authorization has no "authorizeUrl"`
	case err != nil || u.Scheme != "https" || u.Hostname() == "":
		return `"authorizeUrl" is not an https URL`
	case u.User != nil:
		return `"authorizeUrl" holds credentials`
	case strings.HasPrefix(u.Host, "[") || numericHost.MatchString(u.Hostname()):
		return `"authorizeUrl" has an IP address as its host`
	}
	return ""
}
