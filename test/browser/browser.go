//go:build cluster

// Package browser drives Medusa's UI in a headless Chromium.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// ready holds once a page's scripts have started.
const ready = `document.readyState === "complete" && "ready" in document.documentElement.dataset`

// Browser is a tab that has logged in. Any error in its console fails the test.
type Browser struct {
	t testing.TB
	// Context is for chromedp's own calls.
	Context context.Context
}

// Open goes to a page, and logs in as admin on the way.
func Open(t testing.TB, url, password string) *Browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1360, 900),
		chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-sync", true))
	ctx, giveUp := context.WithTimeout(context.Background(), 6*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	console := chromedp.Console(ctx)
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range console {
			if err != nil {
				return
			}
			if message.IsException() || message.Type == "error" {
				t.Errorf("the console says: %s", message)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); closeBrowser(); giveUp(); <-drained })
	b := &Browser{t, ctx}
	b.Go(url)
	b.LogIn("admin", password)
	return b
}

// LogIn fills the login page in.
func (b *Browser) LogIn(name, password string) {
	b.t.Helper()
	b.Do(chromedp.SendKeys(chromedp.CSS("#username"), name), chromedp.SendKeys(chromedp.CSS("#password"), password))
	b.Click("#login")
	b.Loaded("#logout")
}

// Do takes steps that must succeed.
func (b *Browser) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.Context, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// Click clicks each element in turn.
func (b *Browser) Click(selectors ...string) {
	b.t.Helper()
	for _, selector := range selectors {
		b.Do(chromedp.Click(chromedp.CSS(selector + ":not(:disabled)")))
	}
}

// Follow clicks an element that leads to another page, and waits for that page.
func (b *Browser) Follow(selector string) {
	b.t.Helper()
	b.Until(`delete document.documentElement.dataset.ready`)
	b.Click(selector)
	b.Loaded("html[data-ready]")
}

// Go opens an address.
func (b *Browser) Go(url string) {
	b.t.Helper()
	b.Do(chromedp.Navigate(url))
	b.Until(ready)
}

// Type replaces what a field holds.
func (b *Browser) Type(selector, text string) {
	b.t.Helper()
	b.Do(chromedp.WaitVisible(chromedp.CSS(selector)), chromedp.Focus(chromedp.CSS(selector)))
	b.Until(`document.activeElement.select() ?? true`)
	b.Do(chromedp.KeyEvent(text))
}

// Choose picks an option of a list, or sets a field that has a picker of its own.
func (b *Browser) Choose(selector, value string) {
	b.t.Helper()
	b.Until(`((field) => field && (field.value = %q, ["input", "change"].every((type) => field.dispatchEvent(new Event(type, {bubbles: true})))))(document.querySelector(%q))`, value, selector)
}

// Confirm presses the dialog's button, and waits until the change is made.
func (b *Browser) Confirm() {
	b.t.Helper()
	b.Click("#confirm")
	b.Until(`!document.getElementById("dialog").open`)
}

// Counts waits until so many elements match.
func (b *Browser) Counts(selector string, want int) {
	b.t.Helper()
	b.Until("document.querySelectorAll(%q).length === %d", selector, want)
}

// Loaded waits for a new page that has the element, and for its scripts.
func (b *Browser) Loaded(selector string) {
	b.t.Helper()
	b.Do(chromedp.WaitVisible(chromedp.CSS(selector)))
	b.Until(ready)
}

// Until waits for a JavaScript condition.
func (b *Browser) Until(format string, args ...any) {
	b.t.Helper()
	condition := fmt.Sprintf(format, args...)
	poll := chromedp.Poll[bool]("!!("+condition+")", chromedp.WithPollingInterval(50*time.Millisecond), chromedp.WithPollingTimeout(90*time.Second))
	if _, err := chromedp.Run(b.Context, poll); err != nil {
		page, _ := chromedp.Run(b.Context, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText`))
		b.t.Fatalf("waiting for %s: %v\n%.4000s", condition, err, page)
	}
}

// Sees waits until an element holds a text.
func (b *Browser) Sees(selector, text string) {
	b.t.Helper()
	b.Until("document.querySelector(%q)?.textContent.includes(%q)", selector, text)
}
