package checklist

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"fptload/internal/base/input"
	"fptload/internal/traffic/attachment"
)

// Options hold the flags of fptload check. Each field has the name of its flag.
type Options struct {
	Only     []string
	Parallel int

	Prompt, RememberPrompt, RecallPrompt string
	SlowPrompt, InterruptPrompt          string
	OnInterrupt                          string

	AttachmentURL, AttachmentText, AttachmentPrompt string
	AttachmentSize                                  int
}

// Defaults are the options when no flag is given.
func Defaults() Options {
	return Options{
		Parallel:       4,
		OnInterrupt:    "reject",
		Prompt:         "Xin chào, bạn giúp được gì cho tôi? Trả lời ngắn gọn nhé.",
		RememberPrompt: "Mã tham chiếu của tôi trong cuộc trò chuyện này là {word}. Hãy nhắc lại mã đó để xác nhận.",
		RecallPrompt:   "Mã tham chiếu tôi đã cho bạn trong cuộc trò chuyện này là gì?",
		AttachmentPrompt: "Mã tham chiếu của tôi là {word}. Hãy nhắc lại mã đó, " +
			"cho biết tên tệp đính kèm và chép nguyên văn dòng đầu của tệp.",
		AttachmentSize: 1024,
	}
}

// Validate refuses options that are wrong, or that would let a check pass with no proof.
func (o *Options) Validate() error {
	for _, id := range o.Only {
		if !slices.Contains(IDs(), id) {
			return fmt.Errorf("--only: %w", input.Unknown("check", id, IDs()))
		}
	}
	switch {
	case strings.TrimSpace(o.Prompt) == "":
		return errors.New("--prompt is empty; give an everyday request, such as 'Xin chào'")
	case !strings.Contains(o.RememberPrompt, placeholder):
		return errors.New("--remember-prompt must hold {word}, where the code word goes: " +
			"'My order is {word}. Please repeat its number.'")
	case strings.TrimSpace(o.RecallPrompt) == "" || strings.Contains(o.RecallPrompt, placeholder):
		return errors.New("--recall-prompt must ask for the code word without holding {word}: " +
			"'Which order did I name?'")
	case o.AttachmentURL == "" && o.AttachmentText != "":
		return errors.New("--attachment-text needs --attachment-url")
	case o.AttachmentURL != "" && !attachment.IsLink(o.AttachmentURL):
		// The link is a secret, so the message does not quote it.
		return errors.New("--attachment-url is not a link such as https://files.example.com/note.txt")
	case o.AttachmentText != "" && !o.textProvesReading():
		return errors.New("--attachment-text must be words that only the file holds: " +
			"four letters or more, and not in --attachment-prompt")
	}
	return nil
}

// textProvesReading reports whether an agent could know --attachment-text only from the file.
func (o *Options) textProvesReading() bool {
	return len(letters(o.AttachmentText)) >= 4 && !word(o.AttachmentText).in(o.AttachmentPrompt)
}
