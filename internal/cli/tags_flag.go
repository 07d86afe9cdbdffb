package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"fptload/internal/record"
)

const (
	mostTags   = 20
	longestTag = 300
)

// tagsFlag is --tag.
type tagsFlag struct{ all record.Tags }

func (f *tagsFlag) add(cmd *cobra.Command) {
	cmd.Flags().Var(f, "tag", "a label for the run and its samples, such as commit=3f2a1c9; repeatable")
}

func (f *tagsFlag) Set(text string) error {
	name, value, _ := strings.Cut(text, "=")
	name = strings.TrimSpace(name)
	value = strings.TrimSpace(value)
	switch {
	case name == "" || !strings.Contains(text, "=") || strings.ContainsAny(name, "{}:,"):
		return errors.New("write NAME=VALUE, such as commit=3f2a1c9, with none of { } : , in the name")
	case value == "":
		return errors.New("its value is empty (is a variable not set?)")
	case len(text) > longestTag || len(f.all) == mostTags:
		return fmt.Errorf("give up to %d tags of up to %d bytes", mostTags, longestTag)
	case f.all == nil:
		f.all = record.Tags{}
	}
	f.all[name] = value
	return nil
}

func (*tagsFlag) Type() string { return "NAME=VALUE" }

func (f *tagsFlag) String() string { return strings.Join(f.GetSlice(), " ") }

// GetSlice gives each tag as it would be typed.
func (f *tagsFlag) GetSlice() (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(f.all)) {
		pairs = append(pairs, name+"="+f.all[name])
	}
	return pairs
}
