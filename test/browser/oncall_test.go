//go:build cluster

package browser_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const inOrder = `ingest orders --hour 2026122413
spark-sql -f dwd_orders.sql -d dt=2026-12-24
spark-sql -f dws_user_cum.sql -d dt=2026-12-24
gmv --dt 2026-12-24 --ds 2026-12-23
mail gmv --dt 2026-12-24
`

// TestADayOnCall does each job in turn, on unmodified Airflow files.
func TestADayOnCall(t *testing.T) {
	s := newSite(t, "sensors")
	for _, job := range []func(*site){
		askWhy, findTheError, walkTheGraph, seeTonight, rerunAcrossDAGs, leaveStale, markARange, backfillTwoTasks, runAdHoc, breakAMerge, seeWhichCodeRan,
	} {
		s.open("/")
		job(s)
	}
}

func askWhy(s *site) {
	s.Counts(".incident", 1)
	s.Choose(`[name="team"]`, "growth")
	s.Sees("#failures", "No unresolved failures")
	s.Choose(`[name="team"]`, "bi") // it is blocked by another's failure
	s.Sees(".incident", errorLine)
	s.Follow(`.blocks [data-dag="rpt_gmv_daily"]`)
	s.Sees(`#why li li li li .cause`, errorLine)
	s.Sees("#why", "23 of 24 hours ready")

	s.Sees("#run-panel h2", "2026-12-24 Asia/Shanghai")
	s.Sees("#ds", "2026-12-23")
	s.Sees("#due", "2026-12-25 07:00")
}

func findTheError(s *site) {
	s.Follow(".incident .cause")
	s.Sees("#task-panel h2", "2026-12-24 13:00")
	s.Sees("#failure", errorLine)
	s.Sees("#exit-code", "3")
	s.Sees("#log-text", errorLine)

	s.Follow(`#views [href$="/hours"]`)
	s.Sees("#day-2026-12-24", "23/24")
	s.Click(`#day-2026-12-24 [data-state="failed"]`)
	s.Sees("#failure", errorLine)
	s.Click("#day-2026-12-26 a")
	s.Sees("#period-panel", "not due until 2026-12-26 01:00")

	s.open("/instances?state=failed&owner=ingest&queue=prod&from=2026-12-24&to=2026-12-24")
	s.Sees("#instances", errorLine)
	s.Choose(`[name="from"]`, "2026-12-25")
	s.Sees("#empty", "Nothing matches")
	s.open("/dags?show=failed")
	s.Counts("#dags tbody tr", 1)
	s.Sees("#dag-ods_orders_hourly", "1 unresolved")
}

func walkTheGraph(s *site) {
	s.Do(chromedp.KeyEvent("k", chromedp.KeyModifiers(kb.ModifierCtrl)))
	s.Type("#finder-text", "GMV build")
	s.Counts("#found a", 1)
	s.Do(chromedp.KeyEvent(kb.Enter))
	s.Loaded(`#task-panel[data-task="build_report"] #why`)
	s.Follow(`#views [href*="/graph"]`)
	s.Click("#close-panel")
	s.Counts(".panel", 0)
	s.Click("#graph .toggle")
	const hours = `#graph .foreign[data-state="failed"]`
	s.Sees(hours, "23/24")
	s.Click(hours + " .toggle")
	s.Counts(`#graph .foreign[data-state="success"]`, 23)
	s.Follow(hours + " a")
	s.Sees("#failure", errorLine)
}

func seeTonight(s *site) {
	s.Follow(`#menu [href$="/tonight"]`)
	s.Click("#will-block")
	s.Counts(`[data-plan^="ods"]`, 0)
	s.Sees(`[data-plan="rpt_gmv_daily.build_report"]`, "Will block: ods_orders_hourly.ingest 2026-12-24 13:00: failed")
	s.Click(`[name="blocked"]`, `[data-plan="dim_shop_daily.clean"] .hold`)
	s.Type("#note", "migration")
	s.Confirm()
	s.Sees(`[data-plan="dim_shop_daily.load"]`, "admin has held it (migration)")
	s.Click("#holds button")
	s.Confirm()
	s.Counts("#holds", 0)
}

func rerunAcrossDAGs(s *site) {
	s.Scratch.Write("broken", "")
	s.Scratch.Write("ledger", "")
	s.Click(`.incident [data-action="rerun"]`, "#confirm")
	s.Sees("#failures", "No unresolved failures")
	s.Standalone.Run("rpt_gmv_daily", reportRun).Await("success")
	s.takeLedger(inOrder)

	s.open(failedHour)
	s.Click("#rerun")
	s.Sees("#affected-count", "8 task instances · 3 DAGs")
	s.Sees("#affected tr:last-child", "send_reportrpt_gmv_daily2026-12-24bi")
	s.Click("#affected tr:last-child input")
	s.Sees("#affected-count", "7 task instances")
	s.Type("#note", "源文件已补 100%")
	s.Confirm()
	s.Standalone.Run("rpt_gmv_daily", reportRun).Await("success")
	s.takeLedger(strings.TrimSuffix(inOrder, "mail gmv --dt 2026-12-24\n"))
	s.open("/audit?dag=rpt")
	s.Sees("#audit tbody tr", "源文件已补 100%")
}

func leaveStale(s *site) {
	s.open(failedHour)
	s.Click("#rerun")
	s.Sees("#affected-count", "3 DAGs")
	s.Click(`[name="across_dags"]`)
	s.Sees("#affected-count", "1 task instance · 1 DAG")
	s.Type("#note", "only the hour")
	s.Confirm()
	s.Sees(`#task-panel[data-status="success"] #attempts a:nth-child(4)`, "4")
	s.Sees("#remark", "only the hour")
	s.open("/dags/rpt_gmv_daily")
	s.Click(`[data-task="build_report"] td.stale`)
	s.Sees("#stale", "Stale")
}

func markARange(s *site) {
	s.open("/dags/ads_campaigns")
	s.Click(`[data-task="fetch_costs"] td:last-child`)
	s.Loaded("#task-panel")
	s.Do(chromedp.KeyEvent(kb.ArrowLeft+kb.ArrowLeft+kb.ArrowDown, chromedp.KeyModifiers(kb.ModifierShift)))
	s.Sees("#range-count", "6 selected")
	s.Click(`#range [data-action="mark"]`)
	s.Choose(`[name="new_state"]`, "failed")
	s.Sees("#affected-count", "6 task instances")
	s.Confirm()
	s.Counts(`#grid td.marked[data-state="failed"]`, 6)

	s.open("/instances?state=failed")
	s.Click("#tick-all")
	s.Sees("#ticked-count", "6 selected")
	s.Click(`#ticked [data-action="mark"]`)
	s.Confirm()
	s.Sees("#empty", "Nothing matches")
}

func backfillTwoTasks(s *site) {
	s.Scratch.Write("ledger", "")
	s.Scratch.Write("broken", "shop.extract.--ds.2026-12-02")
	s.open("/dags/dim_shop_daily")
	s.Follow("#backfill")
	s.Type(`[name="from_date"]`, "2026-12-02")
	s.Type(`[name="to_date"]`, "2026/12/3")
	s.Type(`[name="max_active_runs"]`, "1")
	s.Click(`#task-picker [value="clean"]`)
	s.Sees("#planned tr:nth-child(2):last-child", "2026-12-03dim_shop_dailyNewextract, load")
	s.Follow("#submit")
	s.Sees("#status", "Failed")
	s.Counts(`[data-task="clean"] [data-state="unselected"]`, 2)
	s.Scratch.Write("broken", "")
	s.Click("#retry-backfill")
	s.Confirm()
	s.Sees("#status", "Success")
	s.takeLedger("shop extract --ds 2026-12-01\nshop load --ds 2026-12-01\nshop extract --ds 2026-12-02\nshop load --ds 2026-12-02\n")
}

func runAdHoc(s *site) {
	s.open("/dags/dwd_orders_daily?task=dws_user_cum")
	s.Click("#ad-hoc")
	s.Type(`#dialog [name="date"]`, "2026-12-20")
	s.Follow("#confirm")
	s.Sees(`#task-panel[data-status="success"] h2`, "Ad hoc")
	s.Sees("#queue", "prod")
	s.Sees("#log-text", "dws_user_cum succeeded")
	s.takeLedger("spark-sql -f dws_user_cum.sql -d dt=2026-12-20\n")
	s.open("/dags/dwd_orders_daily?task=dws_user_cum&tab=history")
	s.Counts("#ad-hoc-runs li", 1)
}

func breakAMerge(s *site) {
	good := s.DAGs.Read("rpt_gmv_daily.py")
	s.DAGs.Write("rpt_gmv_daily.py", strings.Replace(good, `TZ = "Asia/Shanghai"`, "TZ = Shanghai", 1))
	s.Sees("#import-errors", "rpt_gmv_daily.py:10 NameError")
	s.Follow("#import-errors summary a")
	s.Sees(".diff .added", "TZ = Shanghai")
	s.open("/dags")
	s.Sees("#dag-rpt_gmv_daily", "File fails to load")
	s.Sees("#dag-rpt_gmv_daily", "2026-12-26 07:00")
	s.open("/deploys")
	s.Click("#deploy-1 .roll-back")
	s.Confirm()
	s.Counts("#import-errors", 0)
	s.DAGs.Write("rpt_gmv_daily.py", strings.Replace(good, "report:2.1", "report:2.2", 1))
	s.Click("#resume-deploys")
	s.Confirm()
	s.Counts("#pinned", 0)
}

func seeWhichCodeRan(s *site) {
	s.open("/dags/rpt_gmv_daily" + report)
	s.Click("#tab-command")
	s.Sees("#command", "bi/report:2.1 --script 'gmv --dt 2026-12-24 --ds 2026-12-23'")
	s.Click("#tab-code")
	s.Sees("#task-code .added", "bi/report:2.2")
	s.Sees("#source", "bi/report:2.1")
	s.open("/dags/rpt_gmv_daily/code?show=diff")
	s.Sees(".diff .removed", "bi/report:2.1")
}
