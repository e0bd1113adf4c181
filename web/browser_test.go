//go:build cluster

package web_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/test/browser"
)

func (s *site) browse(path string) *browser.Browser { return browser.Open(s, s.url+path, password) }

func TestBrowserRetriesAFailedTask(t *testing.T) {
	s := newSite(t)
	s.publish(etl())
	s.failedRun("one", 1)
	b := s.browse("/dags/etl")
	b.Click(`tr[data-task="transform"] td[data-state="failed"]`)
	b.Sees("#log-text", "reading\n<b>no source file</b>")
	b.Sees("#exit-code", "3")
	b.Click("#rerun")
	b.Sees("#affected tr:nth-child(2):last-child", "load")
	b.Click("#confirm")
	b.Sees(`#task-panel[data-status="none"]`, "transform")
	s.has(s.get(runURL+"/taskInstances"), states, "success null null")

	job := s.start("etl", "one", "transform").print("\x1b[32msecond\x1b[0m try\n")
	b.Sees("#log-text", "second try")
	job.print("more\n")
	b.Sees("#log-text", "second try\nmore")
	job.worker.Close()
	b.Sees("#log-status", "does not answer")
	job.takeOver().print("afresh\n")
	b.Until(`document.getElementById("log-text").textContent === "afresh\n"`)
	job.finish(succeeded)
	b.Sees(`#task-panel[data-status="success"] #log-status`, "End of the log")

	b.Click("#attempts a:first-child")
	b.Sees("#log-text", "no source file")
	b.Do(chromedp.Reload())
	b.Loaded("#failure")
	b.Do(chromedp.Focus(chromedp.CSS("td[aria-selected]")), chromedp.KeyEvent(kb.ArrowUp))
	b.Sees(`#task-panel[data-task="extract"] #log-text`, "extracted")
	b.Do(chromedp.KeyEvent(kb.Escape))
	b.Until(`!document.querySelector(".panel")`)
}

func TestBrowserHoldsLittleOfALargeLog(t *testing.T) {
	s := newSite(t)
	job := s.startExtract().print(numbered(100_000))
	b := s.browse("/dags/etl?run=one&task=extract")
	b.Sees("#log-text", "第99999行")
	job.print(strings.Repeat("flood\n", 500_000) + numbered(20_000) + "the end\n")
	b.Sees("#log-text", "the end")
	const text = `document.getElementById("log-text").textContent`
	for range 6 {
		first := must(chromedp.Run(b.Context, chromedp.Evaluate[string](text+".slice(0, 20)")))
		b.Click("#log-earlier")
		b.Until("%s.indexOf(%q) > 0", text, first)
	}
	b.Until(`%s.length < 600000 && !%[1]s.includes("the end")`, text)
	b.Click("#log-end")
	b.Sees("#log-text", "the end")
	b.Click("#stop", "#confirm")
	b.Sees("#stopping", "marked failed by admin")
}

func TestBrowserPausesTriggersAndStops(t *testing.T) {
	s := newSite(t)
	b := s.browse("/dags")
	b.Sees("#empty", "No DAGs yet")
	s.publish(etl(), chain("other", "t"))
	b.Sees("#dags", "other")
	b.Do(chromedp.KeyEvent("/" + kb.Backspace + "et")) // chromedp types a character even if its key was handled
	b.Until(`location.search === "?q=et" && document.querySelectorAll("tr[data-dag]").length === 1`)
	b.Click(".switch")
	b.Confirm()
	b.Follow(`[data-paused="true"] .trigger`)
	b.Type("#conf", `{"n": 12345678901234567890}`)
	b.Follow("#submit")
	b.Sees("#run-conf", "12345678901234567890")
	s.has(s.get(etlURL), "is_paused", "false")

	s.setRun("etl", s.get(etlURL+"/dagRuns").at("dag_runs.0.dag_run_id"), flow.Queued,
		reasons.Reason{Code: reasons.WaitRunLimit, Text: i18n.Verbatim("at its limit")})
	b.Sees("#why", "at its limit")
	b.Click("#stop-run", "#confirm")
	b.Sees(`#run-panel[data-status="failed"]`, "Skipped 3")
	b.Until(`!document.getElementById("dialog").open`)
	b.Click("#rerun", "#confirm")
	b.Sees(`#run-panel[data-status="queued"]`, "Waiting 3")
	b.Click("#logout")
	b.Loaded("#login")
}
