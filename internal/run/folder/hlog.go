package folder

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"fptload/internal/run/result"
)

// histogramLog is the run's trends in HdrHistogram's log format 1.3: one tagged
// interval each, in thousandths of the metric's unit.
func histogramLog(r *result.Run) ([]byte, error) {
	var log bytes.Buffer
	start := float64(r.Started.UnixMilli()) / 1000
	log.WriteString("#[Histogram log format version 1.3]\n")
	fmt.Fprintf(&log, "#[StartTime: %.3f (seconds since epoch)]\n", start)
	fmt.Fprintf(&log, "#[BaseTime: %.3f (seconds since epoch)]\n", start)
	log.WriteString(`"StartTimestamp","Interval_Length","Interval_Max","Interval_Compressed_Histogram"` + "\n")
	for _, name := range slices.Sorted(maps.Keys(r.Metrics)) {
		m := r.Metrics[name]
		encoded, err := m.Histogram()
		if err != nil {
			return nil, err
		}
		if encoded == "" {
			continue
		}
		tag := strings.Join(strings.Fields(strings.ReplaceAll(name, ",", ";")), "_") // a tag holds no comma or space
		fmt.Fprintf(&log, "Tag=%s,0.000,%.3f,%.3f,%s\n", tag, r.Duration.Duration().Seconds(), m.Max, encoded)
	}
	return log.Bytes(), nil
}
