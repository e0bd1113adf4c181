//go:build cluster

package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// browser is a headless Chromium that has logged in. Any error in its console fails the test.
type browser struct {
	*site
	ctx context.Context
}

func (s *site) browse(path string) *browser {
	program, err := exec.LookPath("chromium")
	s.check(err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WindowSize(1360, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-sync", true))
	ctx, giveUp := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	console, drained := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range console {
			if err != nil {
				return
			}
			if message.IsException() || message.Type == "error" {
				s.Errorf("the console says: %s", message)
			}
		}
	}()
	s.Cleanup(func() { closeTab(); closeBrowser(); giveUp(); <-drained })
	b := &browser{s, ctx}
	b.do(chromedp.Navigate(s.url+path), chromedp.SendKeys(chromedp.CSS("#username"), "admin"), chromedp.SendKeys(chromedp.CSS("#password"), password))
	b.click("#login")
	b.loaded("#logout")
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

func (b *browser) click(selectors ...string) {
	b.Helper()
	for _, selector := range selectors {
		b.do(chromedp.Click(chromedp.CSS(selector)))
	}
}

// loaded waits for a new page that has the element, and for its scripts.
func (b *browser) loaded(selector string) {
	b.Helper()
	b.do(chromedp.WaitVisible(chromedp.CSS(selector)))
	b.until(`document.readyState === "complete"`)
}

func (b *browser) until(format string, args ...any) {
	b.Helper()
	condition := fmt.Sprintf(format, args...)
	if _, err := chromedp.Run(b.ctx, chromedp.Poll[bool]("!!("+condition+")", chromedp.WithPollingInterval(50*time.Millisecond))); err != nil {
		b.Fatalf("waiting for %s: %v", condition, err)
	}
}

func (b *browser) sees(selector, text string) {
	b.Helper()
	b.until("document.querySelector(%q)?.textContent.includes(%q)", selector, text)
}

func TestBrowserRetriesAFailedTask(t *testing.T) {
	s := newSite(t)
	s.publish(etl())
	s.failedRun("one", 1)
	b := s.browse("/dags/etl")
	b.click(`tr[data-task="transform"] td[data-state="failed"]`)
	b.sees("#log-text", "reading\n<b>no source file</b>")
	b.sees("#exit-code", "3")
	b.click("#retry")
	b.sees("#dialog-body", "transformload")
	b.click("#confirm")
	b.sees(`#task-panel[data-status="none"]`, "transform")
	s.has(s.get(runURL+"/taskInstances"), states, "success null null")

	job := s.start("etl", "one", "transform").print("\x1b[32msecond\x1b[0m try\n")
	b.sees("#log-text", "second try")
	job.print("more\n")
	b.sees("#log-text", "second try\nmore")
	job.worker.Close()
	b.sees("#log-status", "does not answer")
	job.takeOver().print("afresh\n")
	b.until(`document.getElementById("log-text").textContent === "afresh\n"`)
	job.finish(succeeded)
	b.sees(`#task-panel[data-status="success"] #log-status`, "End of the log")

	b.click("#attempts a:first-child")
	b.sees("#log-text", "no source file")
	b.do(chromedp.Reload())
	b.loaded("#failure")
	b.do(chromedp.Focus(chromedp.CSS("td[aria-selected]")), chromedp.KeyEvent(kb.ArrowUp))
	b.sees(`#task-panel[data-task="extract"] #log-text`, "extracted")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.until(`!document.querySelector(".panel")`)
}

func TestBrowserHoldsLittleOfALargeLog(t *testing.T) {
	s := newSite(t)
	job := s.startExtract().print(numbered(100_000))
	b := s.browse("/dags/etl?run=one&task=extract")
	b.sees("#log-text", "第99999行")
	job.print(strings.Repeat("flood\n", 500_000) + numbered(20_000) + "the end\n")
	b.sees("#log-text", "the end")
	const text = `document.getElementById("log-text").textContent`
	for range 6 {
		first := must(chromedp.Run(b.ctx, chromedp.Evaluate[string](text+".slice(0, 20)")))
		b.click("#log-earlier")
		b.until("%s.indexOf(%q) > 0", text, first)
	}
	b.until(`%s.length < 600000 && !%[1]s.includes("the end")`, text)
	b.click("#log-end")
	b.sees("#log-text", "the end")
	b.click("#stop", "#confirm")
	b.sees("#stopping", "marked failed by admin")
}

func TestBrowserPausesTriggersAndStops(t *testing.T) {
	s := newSite(t)
	b := s.browse("/")
	b.sees("#empty", "No DAGs yet")
	s.publish(etl(), chain("other", "t"))
	b.sees("#dags", "other")
	b.do(chromedp.KeyEvent("/" + kb.Backspace + "et")) // chromedp types a character even if its key was handled
	b.until(`location.search === "?q=et" && document.querySelectorAll("tr[data-dag]").length === 1`)
	b.click(`[data-action="pause"]`, `[data-paused="true"] [data-action="trigger"]`)
	b.do(chromedp.SendKeys(chromedp.CSS("#conf"), `{"n": 12345678901234567890`))
	b.click("#confirm")
	b.sees("#dialog-error", "not JSON")
	b.do(chromedp.SendKeys(chromedp.CSS("#conf"), "}"))
	b.click("#confirm")
	b.loaded("#run-panel")
	b.sees("#run-conf", "12345678901234567890")
	s.has(s.get(etlURL), "is_paused", "false")

	s.setRun("etl", s.get(etlURL+"/dagRuns").at("dag_runs.0.dag_run_id"), flow.Queued, flow.Reason{Code: flow.WaitRunLimit, Text: "at its limit"})
	b.sees("#reason", "at its limit")
	b.click("#stop-run", "#confirm")
	b.sees(`#run-panel[data-status="failed"]`, "Skipped 3")
	b.until(`!document.getElementById("dialog").open`)
	b.click("#clear-run", "#confirm")
	b.sees(`#run-panel[data-status="queued"]`, "Waiting 3")
	b.click("#logout")
	b.loaded("#login")
}
