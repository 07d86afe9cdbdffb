package browser

import (
	"slices"

	"fptload/internal/console/adapter"
	"fptload/internal/console/history"
)

// maxDrafts bounds the messages that are open on one screen.
const maxDrafts = 64

// drafts are the text on a screen that no block has closed yet, oldest first.
type drafts []*draft

// draft is the deltas of one message.
type draft struct {
	history.Deltas
	messageID string
	shown     []history.Stretch
}

func (all *drafts) add(delta *adapter.Delta, at history.Millis) {
	i := slices.IndexFunc(*all, func(d *draft) bool { return d.messageID == delta.MessageID })
	if i < 0 && len(*all) < maxDrafts {
		*all = append(*all, &draft{Deltas: history.Deltas{First: at}, messageID: delta.MessageID})
	}
	if i < 0 {
		i = len(*all) - 1
	}
	(*all)[i].add(delta)
}

func (d *draft) add(delta *adapter.Delta) {
	d.Count++
	d.Bytes += len(delta.Text)
	if len(d.shown) > 0 {
		last := &d.shown[len(d.shown)-1]
		if delta.Offset < 0 || last.Offset < 0 || delta.Offset == last.Offset+len(last.Text) {
			last.Text = append(last.Text, delta.Text...)
			return
		}
	}
	d.shown = append(d.shown, history.Stretch{Offset: delta.Offset, Text: []byte(delta.Text)})
}

// close takes the draft that fits a block best off the screen. A block does not name its message.
// It returns nil if there is no draft, or if the block is of a kind that has no deltas.
func (all *drafts) close(block history.Block) *history.Deltas {
	if len(*all) == 0 || block.Kind != "text" && block.Kind != "reasoning" {
		return nil
	}
	best := 0
	for i, d := range *all {
		d.Fit = history.FitOf(d.shown, block.Text)
		if d.Fit.Better((*all)[best].Fit) {
			best = i
		}
	}
	closed := (*all)[best].Deltas
	*all = slices.Delete(*all, best, best+1)
	return &closed
}

// oldest sums up the oldest draft, or is nil.
func (all drafts) oldest() *history.Deltas {
	if len(all) == 0 {
		return nil
	}
	return &history.Deltas{Count: all[0].Count, Bytes: all[0].Bytes, First: all[0].First}
}

// latest is the end of the text on the screen. Deltas may be lost, so only an unbroken stretch
// is known to be part of a block.
func (all drafts) latest() string {
	if len(all) == 0 {
		return ""
	}
	shown := all[len(all)-1].shown
	return string(shown[len(shown)-1].Text)
}
