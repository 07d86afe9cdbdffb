package result

import (
	"bytes"
	"encoding/json"

	"fptload/internal/base/plain"
)

// Summary is the content of summary.json.
func (r *Run) Summary() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // thresholds hold < and >
	err := encoder.Encode(r.brief())
	return plain.JSON(out.Bytes()), err
}

func (r *Run) brief() *Run {
	brief, seen := *r, map[string]int{}
	brief.SetRates()
	brief.Failures = nil
	brief.Parts = nil
	for _, f := range r.Failures {
		seen[f.Reason]++
		if seen[f.Reason] <= summaryFailures {
			brief.Failures = append(brief.Failures, f)
		}
	}
	for _, part := range r.Parts {
		brief.Parts = append(brief.Parts, part.brief())
	}
	if r.Capacity != nil && r.Capacity.AtPass != nil {
		brief.Capacity = new(*r.Capacity)
		brief.Capacity.AtPass = r.Capacity.AtPass.brief()
	}
	return &brief
}

// summaryFailures is how many failures of each reason the summary repeats.
const summaryFailures = 5
