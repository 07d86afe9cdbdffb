package script

import (
	"encoding/json"

	"fptload/internal/record"
)

// export is the file of --summary-export. It has handleSummary's figures in k6's older, flatter shape.
type export struct {
	Root exportedGroup `json:"root_group"`
	// Each metric has its statistics, and its thresholds if it has any.
	Metrics map[string]map[string]any `json:"metrics"`
}

type exportedGroup struct {
	node
	Groups map[string]exportedGroup `json:"groups"`
	Checks map[string]checkCount    `json:"checks"`
}

// Export is the file of --summary-export for a judged run. session is nil for a run with no script.
// Its secrets are not masked yet.
func Export(run *record.Facts, verdict record.Verdict, session *Session) ([]byte, error) {
	data := summarize(run, verdict, usualTrendStats, nil)
	if session != nil {
		data = session.summarize(run, verdict)
	}
	file := export{Root: exportGroup(data.Root), Metrics: map[string]map[string]any{}}
	for name, m := range data.Metrics {
		if !run.Metrics[name].Empty() || len(m.Thresholds) > 0 {
			file.Metrics[name] = exportMetric(m)
		}
	}
	return json.MarshalIndent(file, "", "  ")
}

func exportMetric(m metricSummary) map[string]any {
	fields := map[string]any{}
	for stat, value := range m.Values {
		if m.Type == record.Rate && stat == "rate" {
			stat = "value"
		}
		fields[stat] = value
	}
	missed := map[string]bool{} // in this shape, true says that a threshold was not met
	for goal, outcome := range m.Thresholds {
		missed[goal] = !outcome.OK
	}
	if len(missed) > 0 {
		fields["thresholds"] = missed
	}
	return fields
}

func exportGroup(group *checkGroup) exportedGroup {
	exported := exportedGroup{group.node, map[string]exportedGroup{}, map[string]checkCount{}}
	for _, inner := range group.Groups {
		exported.Groups[inner.Name] = exportGroup(inner)
	}
	for _, check := range group.Checks {
		exported.Checks[check.Name] = check
	}
	return exported
}
