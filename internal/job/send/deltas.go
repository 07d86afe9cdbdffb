package send

import (
	"strings"
	"time"
	"unicode"

	"fptload/internal/base/secret"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

const (
	// maxHeld is the most bytes of deltas that wait for the end of their word.
	maxHeld = 4 << 10
	// maxShown is the most bytes of earlier deltas in which the start of a secret is looked for.
	maxShown = 1 << 10
)

// deltaMasker hides a secret that the agent streams in pieces, which no single frame would show.
// It holds a frame back until the word that its delta ends in is complete.
type deltaMasker struct {
	masker *secret.Masker
	show   func(contract.Frame) bool

	shown string // the end of the deltas that were shown, unmasked
	held  []contract.Frame
	text  string // the deltas of held
}

// maskDeltas puts a deltaMasker before options' OnFrame. Call flush when the turn has ended.
func maskDeltas(masker *secret.Masker, options *client.Options) (flush func()) {
	if options.OnFrame == nil || masker.Empty() {
		return func() {}
	}
	d := &deltaMasker{masker: masker, show: options.OnFrame}
	options.OnFrame = d.onFrame
	if onComment := options.OnComment; onComment != nil {
		options.OnComment = func(at time.Duration) {
			d.flush()
			onComment(at)
		}
	}
	return d.flush
}

func (d *deltaMasker) onFrame(frame contract.Frame) bool {
	if frame.Delta == "" || frame.Dropped {
		d.flush()
		return d.show(frame)
	}
	frame.Data = nil // it is valid only during this call
	d.held = append(d.held, frame)
	d.text += frame.Delta
	switch {
	case len(d.text) > maxHeld, strings.TrimRightFunc(frame.Delta, unicode.IsSpace) != frame.Delta:
		d.flush()
	case strings.ContainsFunc(frame.Delta, unicode.IsSpace):
		d.release(len(d.held) - 1)
	}
	return true
}

func (d *deltaMasker) flush() { d.release(len(d.held)) }

// release shows the first n of the held frames.
func (d *deltaMasker) release(n int) {
	if n == 0 {
		return
	}
	masked := d.masker.Mask(d.shown + d.text)[len(d.shown):]
	for _, frame := range d.held[:n] {
		size := len(frame.Delta)
		d.shown += frame.Delta
		d.text = d.text[size:]
		frame.Delta = masked[:size]
		masked = masked[size:]
		d.show(frame)
	}
	d.held = d.held[n:]
	d.shown = d.shown[max(len(d.shown)-maxShown, 0):]
}
