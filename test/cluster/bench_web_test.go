//go:build cluster

package cluster

import (
	"database/sql"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/test/browser"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

var benchedPages = strings.Fields(`
	/ /?owner=team3 /dags /dags?q=team7 /dags?show=failed /search?q=t000 /tonight /backfills /assets /health /deploys /deploys/1 /audit /pools /variables /connections /users
	/instances /instances?state=failed /instances?owner=team3 /instances?state=success&task=t0499
	/dags/f7_7 /dags/wide_0 /dags/wide_0?run=RUN&task=t0003 /dags/wide_0?run=RUN&task=t0003&tab=history /dags/wide_0/gantt /dags/wide_0/code /dags/huge_0/graph
	/api/v2/dags?limit=100 /api/v2/dags?order_by=-last_run_start_date /api/v2/dags?tags=tag3&last_dag_run_state=failed /api/v2/dagTags /api/v2/dagStats?dag_ids=wide_0
	/api/v2/dags/wide_0/tasks /api/v2/dags/~/dagVersions /api/v2/importErrors /api/v2/dagWarnings /api/v2/eventLogs /api/v2/pools /api/v2/jobs /api/v2/assets
	/api/v2/dags/wide_0/dagRuns /api/v2/dags/~/dagRuns?limit=100 /api/v2/dags/~/dagRuns?order_by=-start_date /api/v2/dags/~/dagRuns?state=failed
	/api/v2/dags/wide_0/dagRuns/RUN/taskInstances?limit=100 /api/v2/dags/wide_0/dagRuns/~/taskInstances?limit=100
	/api/v2/dags/~/dagRuns/~/taskInstances?limit=100 /api/v2/dags/~/dagRuns/~/taskInstances?state=failed /api/v2/dags/~/dagRuns/~/taskInstances?state=running
	/api/v2/dags/~/dagRuns/~/taskInstances/~/xcomEntries /api/v1/dags /api/v1/dags/~/dagRuns /api/medusa/v1/problems /api/medusa/v1/cluster /api/medusa/v1/holds`)

// timed gives the median and the 95th percentile of some calls, in milliseconds.
func timed(calls int, call func()) (median, p95 float64) {
	samples := make([]float64, calls)
	for i := range samples {
		began := time.Now()
		call()
		samples[i] = time.Since(began).Seconds() * 1000
	}
	slices.Sort(samples)
	return samples[calls/2], samples[(calls*95+99)/100-1]
}

// BenchmarkWeb times every page and list of a site with 2,000 DAGs and a million task instances.
func BenchmarkWeb(b *testing.B) {
	b.Run("SQLite", func(b *testing.B) {
		s := harness.NewStandalone(b).Start()
		db, err := sql.Open("sqlite", "file:"+filepath.Join(s.Home, "medusa.db")+"?_pragma=busy_timeout(30000)&_time_format=sqlite")
		if err != nil {
			b.Fatal(err)
		}
		defer func() { _ = db.Close() }()
		benchWeb(b, s.API, s.DAGs, db)
	})
	b.Run("MySQL", func(b *testing.B) {
		s := newSite(b, servers.MySQL)
		s.defaultTiming()
		s.scheduler()
		s.processWorker()
		benchWeb(b, s.API, s.dags, s.db)
	})
}

func benchWeb(b *testing.B, api *harness.API, dags harness.Folder, db *sql.DB) {
	for file := range 200 {
		dags.WriteDAG(fmt.Sprint("f", file, ".py"), "ARGS = {}"+fleet(fmt.Sprint("f", file), 10, 10))
	}
	dags.WriteDAG("large.py", "ARGS = {}"+fleet("wide", 1, 500)+fleet("huge", 1, 1000))
	dags.WriteDAG("seed.py", `with manual("seed"): bash("t", "true", queue=os.environ.get("QUEUE"))`)
	api.AwaitValue("/api/v2/dags?limit=1", "2003", "total_entries")
	seed := api.Trigger("seed", nil)
	seed.Await("success")
	past := history{b, db}
	past.exec("UPDATE dags SET paused = FALSE")
	past.add("f%", 1, 49)
	past.add("wide%", 1, 50)
	past.add("huge%", 1, 1)
	latest := api.Run("wide_0", flow.RunName(flow.RunScheduled, time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -1)))

	fmt.Printf("%s task instances\n%8s %8s\n", api.Get("/api/v2/dags/~/dagRuns/~/taskInstances?limit=1").At("total_entries"), "median", "p95")
	worst := 0.0
	for _, page := range benchedPages {
		get := func() {
			if status, text := api.Try("GET", strings.ReplaceAll(page, "RUN", url.QueryEscape(latest.Name)), nil); status != 200 {
				b.Fatalf("%s: %d %.300s", page, status, text)
			}
		}
		get()
		median, p95 := timed(20, get)
		fmt.Printf("%8.1f %8.1f %s\n", median, p95, page)
		worst = max(worst, p95)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(worst, "worst-p95-ms")

	tab := browser.Open(b, api.URL+"/", harness.Password)
	// A page is usable once its scripts have started and two frames have been drawn.
	usable := func(path, selector string, count int) float64 {
		median, _ := timed(5, func() {
			tab.Go(api.URL + path)
			tab.Until("document.querySelectorAll(%q).length >= %d", selector, count)
			tab.Until(`window.drawn ?? void requestAnimationFrame(() => requestAnimationFrame(() => (window.drawn = true)))`)
		})
		return median
	}
	b.ReportMetric(usable("/dags/huge_0/graph", "#graph .node", 1000), "graph-ms")
	b.ReportMetric(usable("/dags/wide_0", "#grid td[data-state]", 500*50), "grid-ms")
	changes := 0
	_, shown := timed(5, func() {
		latest.Mark(fmt.Sprintf("t%04d", 499-changes), "skipped")
		changes++
		tab.Counts(`#grid td[data-state="skipped"]`, changes)
	})
	b.ReportMetric(shown, "worst-change-ms")
}

// BenchmarkLogViewer times a browser on a log of 1 GB that ends in a line of 10 MB.
func BenchmarkLogViewer(b *testing.B) {
	s := harness.NewStandalone(b)
	s.DAGs.WriteDAG("d.py", `
with manual("d"):
    bash("t", "echo needle; seq -f 'row %.0f of the table has been copied to the warehouse' 17500000; head -c 10000000 /dev/zero | tr '\\0' x; echo; echo ERROR: no room; exit 1")
`)
	run := s.Start().Trigger("d", nil)
	run.Await("failed")
	tab := browser.Open(b, s.URL+"/", harness.Password)
	step := func(name string, do func()) {
		median, _ := timed(1, do)
		b.ReportMetric(median, name+"-ms")
	}
	step("open", func() {
		tab.Go(s.URL + "/dags/d?task=t&run=" + url.QueryEscape(run.Name))
		tab.Sees("#log-text .picked", "ERROR: no room")
	})
	step("earlier", func() {
		tab.Until(`window.held = document.getElementById("log-text").textContent.length`)
		tab.Click("#log-earlier")
		tab.Until(`document.getElementById("log-text").textContent.length > held`)
	})
	step("search-all", func() {
		tab.Type("#log-search", "needle")
		tab.Click("#log-previous")
		tab.Sees("#log-text .picked", "needle")
	})
	b.ReportMetric(0, "ns/op")
}
