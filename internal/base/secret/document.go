package secret

import (
	"encoding/json"
	"regexp"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// MaskDocument is Mask for the whole text of a file. In JSON it masks only strings, since a secret
// of digits, such as a tenant's id, may be part of any number, and asterisks would break that.
func (m *Masker) MaskDocument(text string) string {
	if m.Empty() || !json.Valid([]byte(text)) {
		return m.Mask(text)
	}
	return jsonString.ReplaceAllStringFunc(text, func(quoted string) string {
		return `"` + m.Mask(quoted[1:len(quoted)-1]) + `"`
	})
}
