package fault

import (
	"bytes"
	"io"
)

var floodFrames = &kind{
	name:    "flood-frames",
	summary: "so many frames of this size are put in, at once, before the nth frame of this type",
	params: append([]param{
		{name: "count", preset: "25000", unit: number, least: "1", most: "100000000"},
		{name: "size", preset: "64B", unit: size, least: "64B", most: "1MiB"},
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
