package schema

import "encoding/json"

// Overlay lays the fields of one JSON object over those of another, at every depth. Any other value replaces.
func Overlay(base, over json.RawMessage) json.RawMessage {
	var fields, changes map[string]json.RawMessage
	if len(over) == 0 {
		return base
	}
	if json.Unmarshal(base, &fields) != nil || json.Unmarshal(over, &changes) != nil || fields == nil ||
		changes == nil {
		return over
	}
	for name, change := range changes {
		fields[name] = Overlay(fields[name], change)
	}
	merged, _ := json.Marshal(fields) // every value has just been parsed
	return merged
}
