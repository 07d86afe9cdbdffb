package history

import (
	"strings"
	"testing"
)

func TestMaskKeepsATextTheStartOfALongerOne(t *testing.T) {
	h := History{Ops: []Op{
		{Turn: "1", Kind: OpStop, Text: "it is hu"},
		{Turn: "1", Kind: OpFollow, Events: []Event{{Block: Block{Text: "it is hush."}}}},
		{Turn: "1", Kind: OpRead, Stored: &Stored{Blocks: []Block{{Text: "it is hush."}}}, Error: "hush"},
		{Turn: "2", Kind: OpStop, Text: "it is hu"},
	}}
	h.Mask(func(text string) string { return strings.ReplaceAll(text, "hush", "****") })
	file := string(h.Encode())
	if strings.Contains(file, "hush") || h.Ops[0].Text != "it is **" || h.Ops[3].Text != "it is hu" {
		t.Error(file)
	}
}
