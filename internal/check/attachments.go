package check

import (
	"cmp"
	"mime"
	"net/url"
	"path"

	"fptload/internal/client"
	"fptload/internal/contract"
	"fptload/internal/result"
)

func attachments(a *asker) outcome {
	if a.AttachmentURL == "" {
		return skipped("give --attachment-url, a link to a file that the agent can fetch")
	}
	code, name := newWord(), newWord()
	req := a.opening(code.put(a.AttachmentPrompt))
	req.Attachments = []contract.Attachment{a.attachment(name)}
	t := a.send(req)

	if t.leaked {
		return t.fails("the stream holds the attachment's link", "fetch the file and keep a copy; anyone who sees the link can download it")
	}
	if served := a.accepted(t, "a turn with an attachment", "accept attachments, each with id, url, name, mime and sizeBytes"); served.Status != result.Pass {
		return served
	}
	switch {
	case a.AttachmentText == "" && name.in(t.text):
		return warn("the agent named the file and kept its link private; give --attachment-text to prove that it read the file")
	case a.AttachmentText == "":
		return unknown("the agent did not name the file, and said " + t.quote() + "; give --attachment-text, some words of its first line")
	case word(a.AttachmentText).in(t.text):
		return pass("the agent quoted the file and kept its link private")
	case code.in(t.text) && t.answered() && !t.Has(contract.MissingTerminal):
		return t.fails("the agent followed the prompt but did not quote the file, and said "+t.quote(),
			"download each attachment's url with no headers, and give its content to the model")
	}
	return unknown("the agent did not follow the prompt to its end, and said " + t.quote() + "; reword --attachment-prompt")
}

// attachment describes the link without fetching it: the check talks to nothing but the agent.
func (o *Options) attachment(name word) contract.Attachment {
	var extension string
	if link, err := url.Parse(o.AttachmentURL); err == nil {
		extension = path.Ext(link.Path)
	}
	extension = cmp.Or(extension, ".txt")
	media, _, _ := mime.ParseMediaType(cmp.Or(mime.TypeByExtension(extension), "text/plain"))
	return contract.Attachment{ID: client.NewThreadID(), URL: o.AttachmentURL, Name: string(name) + extension, MIME: media, SizeBytes: int64(o.AttachmentSize)}
}
