package spec

import (
	"fmt"
	"slices"
	"strings"
)

// usageWidth is the first column of a listing.
const usageWidth = 26

// Help lists each kind with its own settings at their defaults, and what it does.
// If any is too wide for the first column, each takes two lines.
func Help[K Kind](kinds []K) string {
	format := fmt.Sprintf("  %%-%ds %%s\n", usageWidth)
	if slices.ContainsFunc(kinds, func(kind K) bool { return len(kind.Form().usage()) > usageWidth }) {
		format = "  %s\n      %s\n"
	}
	var list strings.Builder
	for _, kind := range kinds {
		form := kind.Form()
		fmt.Fprintf(&list, format, form.usage(), form.About)
	}
	return list.String()
}

// usage is a spec that spells out the defaults.
func (f Form) usage() string {
	var text strings.Builder
	text.WriteString(f.Name)
	for i, setting := range f.Settings {
		if i > 0 {
			text.WriteString("," + setting.Name)
		}
		text.WriteString("=" + setting.Default)
	}
	return text.String()
}
