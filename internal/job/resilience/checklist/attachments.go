package checklist

import (
	"fptload/internal/record"
	"fptload/internal/traffic/attachment"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
)

// attachments checks that the agent reads an attached file and keeps its link private (Q6).
func attachments(p *prober) outcome {
	codeWord := newWord()
	fileName := newWord()
	req := p.newThreadRequest(codeWord.fill(p.AttachmentPrompt))
	req.Attachments = []contract.Attachment{p.attachment(fileName)}
	t := p.send(req)

	if t.leakedLink {
		return t.fail("the stream holds the attachment's link",
			"fetch the file and keep a copy; anyone who sees the link can download it")
	}
	accepted := p.judgeAccepted(t, "a turn with an attachment",
		"accept attachments, each with id, url, name, mime and sizeBytes")
	if accepted.Status != record.Pass {
		return accepted
	}
	switch {
	case p.AttachmentText == "" && fileName.in(t.text):
		return warn("the agent named the file and kept its link private; " +
			"give --attachment-text to prove that it read the file")
	case p.AttachmentText == "":
		return unknown("the agent did not name the file, and said " + t.quote() +
			"; give --attachment-text, some words of its first line")
	case word(p.AttachmentText).in(t.text):
		return pass("the agent quoted the file and kept its link private")
	case t.Asked() && !p.engine.Config().Model.Upstream():
		return skipped("the fake model never quotes a file; give a real one with --model-upstream")
	case codeWord.in(t.text) && t.answered() && !t.Has(contract.MissingTerminal):
		return t.fail("the agent followed the prompt but did not quote the file, and said "+t.quote(),
			"download each attachment's url with no headers, and give its content to the model")
	}
	return unknown("the agent did not follow the prompt to its end, and said " + t.quote() +
		"; reword --attachment-prompt")
}

// attachment describes the file at --attachment-url.
func (o *Options) attachment(name word) contract.Attachment {
	file := attachment.At(o.AttachmentURL, string(name), int64(o.AttachmentSize))
	file.ID = client.NewThreadID()
	return file
}
