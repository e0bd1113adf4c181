//go:build cluster

package web_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	extractPage = "/dags/etl?run=one&task=extract"
	pickedLine  = "#log-text .picked"
	// pickedIsInView is a condition in JavaScript.
	pickedIsInView = `((line, view) => line && line.top >= view.top && line.top < view.bottom)(
		document.querySelector("#log-text .picked")?.getBoundingClientRect(), document.querySelector(".log-view").getBoundingClientRect())`
)

func TestBrowserReadsALog(t *testing.T) {
	s := newSite(t)
	const coloured = "\x1b[1;31mred <img src=x>\x1b[0m plain\n10%\r100%\n"
	s.startExtract().print(coloured + numbered(30_000) + "ValueError: no source\n" + strings.Repeat("cleaning up\n", 300)).finish(exited3)
	b := s.browse(extractPage)
	b.Sees(pickedLine, "ValueError: no source")
	b.Until(pickedIsInView)

	b.Do(chromedp.SendKeys(chromedp.CSS("#log-search"), "第1500"+kb.Enter))
	b.Sees(pickedLine, "第1500行")
	b.Click("#log-next")
	b.Sees(pickedLine, "第15000行")
	b.Until(pickedIsInView + ` && CSS.highlights.get("log-match").size === 10`)
	b.Click("#log-previous")
	b.Sees(pickedLine, "第1500行")
	b.Click("#log-previous")
	b.Sees("#log-found", "No further match")

	margin := must(chromedp.Run(b.Context, chromedp.Evaluate[struct{ X, Y float64 }](
		`(({x, y}) => ({X: x + 8, Y: y + 8}))(document.querySelector("#log-text .picked").nextSibling.getBoundingClientRect())`)))
	b.Do(chromedp.MouseClickXY(margin.X, margin.Y))
	b.Until("location.hash === %q", fmt.Sprint("#log-1-", len(coloured+numbered(1501))))
	b.Do(chromedp.Reload())
	b.Loaded(pickedLine)
	b.Sees(pickedLine, "第1501行")
	b.Until(pickedIsInView)

	b.Click("#log-start")
	b.Sees(".log-line", "red <img src=x> plain")
	b.Until(`((run) => run.textContent === "red <img src=x>" && getComputedStyle(run).color !== getComputedStyle(run.parentNode).color)(document.querySelector(".ansi-bold"))`)
	b.Until(`document.querySelectorAll(".log-line")[1].textContent === "100%%\n" && !document.querySelector("#log-text img")`)
	link := must(chromedp.Run(b.Context, chromedp.Evaluate[string](`document.getElementById("log-download").href`)))
	s.mentions(s.get(strings.TrimPrefix(link, s.url)), coloured, "cleaning up")
}
