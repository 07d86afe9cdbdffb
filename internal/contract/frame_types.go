package contract

import (
	"maps"
	"slices"
)

// FrameTypes lists the frame types that the Console handles (S3), in order of name.
func FrameTypes() []string { return slices.Sorted(maps.Keys(frameTypes)) }
