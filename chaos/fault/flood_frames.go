package fault

import (
	"bytes"
	"io"

	"fptload/internal/base/spec"
)

var floodFrames = &kind{
	name:    "flood-frames",
	summary: "so many frames of this size are put in, at once, before the nth frame of this type",
	settings: append([]spec.Setting{
		{Name: "count", Default: "25000", Unit: spec.Count, Least: "1", Most: "100000000"},
		{Name: "size", Default: "64B", Unit: spec.Size, Least: "64B", Most: "1MiB"},
	}, whichFrame("any")...),
	turn: func(s Spec) TurnFault {
		frame := padding(s.number("size"))
		batch := block(bytes.Repeat(frame, 1+(32<<10)/len(frame))) // one write per frame would be too slow
		total := s.number("count") * int64(len(frame))
		return s.replaceFrame(func(b block) io.Reader {
			flood := pieces(func() (io.Reader, error) { return batch.reader(), nil })
			return io.MultiReader(io.LimitReader(flood, total), b.reader())
		})
	},
}
