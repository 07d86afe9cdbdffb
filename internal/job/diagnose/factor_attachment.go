package diagnose

import "context"

var byAttachment = &factor{
	guess:     guessAttachment,
	playRound: playAttachmentRound,
	proof:     usualProof,
	cause:     SlowAttachment,
	control:   "with the same prompt and no file, at the same time",
}

func guessAttachment(h history) []*guess {
	g := newGuess("turns with an attachment", h.usual, func(t *turn) bool { return t.attachment })
	g.needsFile = true
	return likeliest([]*guess{g}, 1, worthTesting)
}

func playAttachmentRound(ctx context.Context, s *search, t *trial) bool {
	with, without := t.arms()
	with.input = t.example.input
	with.attachment = true
	without.input = t.example.input
	return s.playArms(ctx, t, s.mixed(t, with, without))
}
