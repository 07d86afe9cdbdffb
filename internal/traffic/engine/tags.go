package engine

import (
	"maps"

	"fptload/internal/record"
)

// Tagged adds the run's tags to those of one sample, which outrank them.
func (e *Engine) Tagged(own record.Tags) record.Tags {
	if len(e.config.Tags) == 0 {
		return own
	}
	all := maps.Clone(e.config.Tags)
	maps.Copy(all, own)
	return all
}

// Add records a sample of a declared metric, with the run's tags too.
func (e *Engine) Add(name string, value float64, tags record.Tags) {
	e.Collector.Add(name, value, e.Tagged(tags))
}
