package contract

import (
	"bytes"
	"unicode"
)

// blank reports whether text shows nothing: it is empty, or has only white space and invisible
// characters (S7).
func blank(text []byte) bool { return !bytes.ContainsFunc(text, visible) }

func visible(r rune) bool {
	const emptyBraille = '\u2800' // Unicode calls it a symbol, but it has no dots
	if r <= unicode.MaxASCII {
		return r > ' ' && r != unicode.MaxASCII
	}
	return r != emptyBraille && !unicode.In(r, invisible...)
}

var invisible = []*unicode.RangeTable{
	unicode.White_Space,
	unicode.Cc,
	unicode.Cf, // such as the zero-width space and the byte order mark
	unicode.Variation_Selector,
	unicode.Other_Default_Ignorable_Code_Point, // such as the Hangul filler
}

// ShowsText reports whether the frame adds text that the user can see.
func (f Frame) ShowsText() bool {
	return f.Type == TextContent && !f.Dropped && !blank([]byte(f.Delta))
}
