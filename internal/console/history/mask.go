package history

import (
	"slices"
	"strings"
)

// Mask hides secrets in all the text that the console or the agent sent. mask must keep a text's length.
//
// The checkers compare texts, and one may be the start of another, such as the text on the screen at
// a Stop. So a text that ends inside a secret is masked just as the longer one is.
func (h History) Mask(mask func(string) string) {
	masked := map[string]map[string]string{} // by turn, and then by the text that had a secret
	for i := range h.Ops {
		op := &h.Ops[i]
		op.Error = mask(op.Error)
		for _, text := range op.texts() {
			hidden := mask(*text)
			if hidden == *text {
				continue
			}
			if masked[op.Turn] == nil {
				masked[op.Turn] = map[string]string{}
			}
			masked[op.Turn][*text] = hidden
		}
	}
	for i := range h.Ops {
		op := &h.Ops[i]
		for _, text := range op.texts() {
			*text = maskedAsLongest(*text, masked[op.Turn])
		}
	}
}

// maskedAsLongest masks text as the longest of the masked texts that starts with it.
func maskedAsLongest(text string, masked map[string]string) string {
	longest := ""
	for original := range masked {
		longer := len(original) > len(longest) || len(original) == len(longest) && original < longest
		if longer && strings.HasPrefix(original, text) {
			longest = original
		}
	}
	if longest == "" {
		return text
	}
	return masked[longest][:len(text)]
}

// texts points to the free text of an operation.
func (op *Op) texts() []*string {
	texts := []*string{&op.Text}
	for i := range op.Events {
		texts = append(texts, &op.Events[i].Text)
	}
	if op.AfterEnd != nil {
		texts = append(texts, &op.AfterEnd.Text)
	}
	addBlocks := func(blocks []Block) {
		for i := range blocks {
			texts = append(texts, &blocks[i].Text)
		}
	}
	if op.Stored != nil {
		texts = append(texts, &op.Stored.Code)
		addBlocks(op.Stored.Blocks)
	}
	if op.Run != nil {
		addBlocks(op.Run.Blocks)
	}
	return texts
}

// Clone copies an operation with all the text that Mask changes.
func (op Op) Clone() Op {
	op.Events = slices.Clone(op.Events)
	if op.AfterEnd != nil {
		op.AfterEnd = new(*op.AfterEnd)
	}
	if op.Stored != nil {
		op.Stored = new(*op.Stored)
		op.Stored.Blocks = slices.Clone(op.Stored.Blocks)
	}
	if op.Run != nil {
		op.Run = new(*op.Run)
		op.Run.Blocks = slices.Clone(op.Run.Blocks)
	}
	return op
}
