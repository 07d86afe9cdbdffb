package console_test

import (
	"context"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"fptload/internal/testkit"
)

// page is the chat page in headless Chromium.
type page struct {
	*world
	ctx context.Context
}

func openPage(w *world) page {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Need(w, "chromium")), chromedp.NoSandbox, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	limit, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	browser, closeBrowser := chromedp.NewExecAllocator(limit, options...)
	ctx, closeTab := chromedp.NewContext(browser)
	w.Cleanup(func() {
		closeTab()
		closeBrowser()
		cancel()
	})
	p := page{w, ctx}
	p.act(chromedp.Navigate(w.url))
	return p
}

func (p page) act(steps ...chromedp.Action[chromedp.Void]) {
	p.Helper()
	check(p, chromedp.Do(p.ctx, steps...))
}

func (p page) say(text string) *agentRun {
	p.Helper()
	p.act(chromedp.WaitVisible("#send"), chromedp.SendKeys("#input", text+kb.Enter))
	return receive(p, p.runs)
}

// shows waits until the visible lines of the last turn are these, joined by " | ".
func (p page) shows(want string) {
	p.Helper()
	script := `[...document.querySelectorAll('.turn')].at(-1)` +
		`?.innerText.split('\n').filter(Boolean).join(' | ') ?? ''`
	var got string
	deadline := time.Now().Add(waitLimit)
	for got != want && time.Now().Before(deadline) {
		time.Sleep(20 * time.Millisecond)
		got, _ = chromedp.Run(p.ctx, chromedp.Evaluate[string](script)) // it fails while the page reloads
	}
	equal(p, got, want)
}

func TestChatPage(t *testing.T) {
	testkit.Slow(t, "it needs Chromium")
	t.Parallel()
	p := openPage(newWorld(t, embedded))
	const markup = `<img src=x onerror="document.title='run'"><b>đậm</b>`

	run := p.say("<i>Xin chào</i>")
	run.say("m1", markup)
	run.send(content("m2", "half"))
	midAnswer := "<i>Xin chào</i> | " + markup + " | half | running"
	p.shows(midAnswer)
	p.act(chromedp.Reload())
	p.shows(midAnswer)
	run.send(content("m2", " and the rest"), success)
	p.shows("<i>Xin chào</i> | " + markup + " | half and the rest | succeeded")

	run = p.say("book it")
	run.send(ask)
	p.shows("book it | Sure? | Approve | Reject | awaiting")
	p.act(chromedp.Reload(), chromedp.Click(".choices button"))
	run = receive(t, p.runs)
	equal(t, run.Resume.Decision, "approve")
	run.send(interrupt(`{"kind":"choice","prompt":"When?","options":["<u>9:00</u>"]}`))
	p.shows("book it | Sure? | When? | <u>9:00</u> | Reply | awaiting")
	p.act(chromedp.Click(".pause:last-child button"))
	run = receive(t, p.runs)
	equal(t, run.Input, "<u>9:00</u>")
	run.send(content("m", "book"))
	p.shows("book it | Sure? | When? | book | running")
	p.act(chromedp.Click("#stop"))
	p.shows("book it | Sure? | When? | book | cancelled")
	receive(t, run.hungUp)

	p.say("pay").send(interrupt(`{"kind":"review","items":[{"name":"a"},{"name":"<b>"}]}`))
	p.shows(`pay | {"name":"a"} | {"name":"<b>"} | Save edit | Approve | Reject | Reply | awaiting`)
	p.act(chromedp.Click("#stop"))

	p.say("again").send(`{"type":"RUN_ERROR","message":"<b>no</b>"}`)
	p.shows("again | failed · AGENT_ERROR · RUN_ERROR: “<b>no</b>”")
	const countMarkup = `document.querySelectorAll('#turns :is(img, b, i, u)').length`
	elements, err := chromedp.Run(p.ctx, chromedp.Evaluate[int](countMarkup))
	check(t, err)
	equal(t, elements, 0)
}
