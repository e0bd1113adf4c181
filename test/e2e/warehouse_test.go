package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func warehouse(t *testing.T, flavour, broken string) *harness.Standalone {
	return harness.NewStandalone(t).StartWarehouse(flavour, broken)
}

func words(text string) []string { return strings.Fields(text) }

// takeCalls gives the calls that the tasks have recorded since the last time.
func takeCalls(s *harness.Standalone) string {
	defer s.Scratch.Write("ledger", "")
	return s.Scratch.Read("ledger")
}

const inOrder = `ingest orders --hour 2026122413
spark-sql -f dwd_orders.sql -d dt=2026-12-24
spark-sql -f dws_user_cum.sql -d dt=2026-12-24
gmv --dt 2026-12-24 --ds 2026-12-23
mail gmv --dt 2026-12-24
`

func TestADayOnCall(t *testing.T) {
	for _, flavour := range []string{"sensors", "upstream"} {
		t.Run(flavour, func(t *testing.T) {
			t.Parallel()
			s := warehouse(t, flavour, "2026122413")
			s.AwaitValue("/api/v2/dags/dim_shop_daily/dagRuns", "success", "dag_runs", 0, "state")
			why := s.AwaitSaying(words("why rpt_gmv_daily 2026-12-24"), "23 of 24")
			expectEqual(t, "why", regexp.MustCompile(`16h\d\dm`).ReplaceAllString(why, "16h28m"), `build_report: due 12-25 07:00, waiting 16h28m
└ dwd_orders_daily.dws_user_cum 12-24 (dw): waiting
  └ dwd_orders_daily.dwd_orders 12-24: 23 of 24 hours ready
    └ ods_orders_hourly.ingest 12-24 13:00 (ingest): FAILED, exit 3, no retries left
      ERROR: source file oss://raw/orders/2026122413/_SUCCESS not found
`)
			s.AwaitSaying(words("plan"),
				"12-26 07:00 +08:00 rpt_gmv_daily build_report 2026-12-25 bi prod - - will block: ods_orders_hourly.ingest 2026-12-24 13:00: failed",
				"12-26 02:30 +08:00 dwd_orders_daily dwd_orders 2026-12-25 dw prod - 12-26 02:30", "after ods_orders_hourly.ingest (24)", "in 27 runs")

			s.Scratch.Write("broken", "")
			takeCalls(s)
			rerun := []string{"tasks", "clear", "ods_orders_hourly", "2026-12-24 13:00", "--downstream", "--across-dags"}
			s.Says(append(rerun, "--yes")...)
			report := s.Run("rpt_gmv_daily", "scheduled__2026-12-24T23:00:00+00:00")
			report.Await("success")
			expectEqual(t, "the calls", takeCalls(s), inOrder)
			expectContains(t, s.Says(words("tasks show rpt_gmv_daily build_report 2026-12-24")...),
				"from 2026-12-24 until 2026-12-25, Asia/Shanghai; ds is 2026-12-23", "deploy: ", "gmv --dt 2026-12-24")
			expectContains(t, s.Says("plan"), "; 0 will block")

			s.Says("tasks", "clear", "ods_orders_hourly", "2026-12-24 13:00", "--yes")
			expectContains(t, s.Says(words("why rpt_gmv_daily 2026-12-24")...), "stale")
			s.AwaitSaying(words("why ods_orders_hourly 2026-12-24"), "all 24 runs have succeeded")
			takeCalls(s)
			expectContains(t, s.Says(append(rerun, "--dry-run")...),
				"rpt_gmv_daily 2026-12-24 scheduled__2026-12-24T23:00:00+00:00 send_report bi success")
			s.Says(append(rerun, "--yes")...)
			report.Await("success")
			expectEqual(t, "the calls of a second rerun", takeCalls(s), inOrder)
			expectEqual(t, "stale", report.Task("send_report").At("stale").String(), "false")

			s.Says("backfill", "create", "ods_orders_hourly", "--from-date", "2026-12-24 13:00", "--to-date", "2026-12-24 13:00", "--isolated",
				"--downstream", "--wait")
			expectEqual(t, "the calls of a backfill", takeCalls(s), inOrder)
			expectEqual(t, "stale after it", report.Task("send_report").At("stale").String(), "false")
		})
	}
}

func TestAPartialBackfillAndAnAdHocRun(t *testing.T) {
	t.Parallel()
	s := warehouse(t, "upstream", "shop.extract.--ds.2026-12-02")
	s.AwaitSucceeded(words("why rpt_gmv_daily 2026-12-24"))
	history := s.Get("/api/v2/dags/~/dagRuns/~/taskInstances?state=success&limit=1").At("total_entries").String()
	takeCalls(s)
	create := words("backfill create --dag-id dim_shop_daily --from-date 2026-12-02 --to-date 2026/12/3 --tasks extract,load --max-active-runs 1")
	expectContains(t, s.Says(append(create, "--dry-run")...), "dim_shop_daily 2026-12-03 new extract, load", "Would backfill 2 runs")
	result := s.Medusa(append(create, "--wait")...)
	expectContains(t, result.Stderr, "2 of 2 runs done, 1 failed")
	id := s.Get("/api/medusa/v1/backfills").At("backfills", 0, "id").String()
	expectContains(t, s.Says("backfill", "show", id), "2026-12-03 clean not selected", "2026-12-03 load upstream_failed")
	s.Scratch.Write("broken", "")
	s.Says("backfill", "retry", id)
	s.AwaitSaying(words("backfill list"), "success 2 of 2 runs done")
	expectEqual(t, "the calls", takeCalls(s),
		"shop extract --ds 2026-12-01\nshop load --ds 2026-12-01\nshop extract --ds 2026-12-02\nshop load --ds 2026-12-02\n")

	result = s.Medusa(words("tasks run dwd_orders_daily dws_user_cum 2026-12-20")...)
	expectContains(t, result.Stdout, "dws_user_cum succeeded")
	expectEqual(t, "the ad-hoc call", takeCalls(s), "spark-sql -f dws_user_cum.sql -d dt=2026-12-20\n")
	name := regexp.MustCompile(`adhoc__[^;]+`).FindString(result.Stderr)
	expectEqual(t, "its kept log", s.Says("tasks", "logs", "dwd_orders_daily", "dws_user_cum", name), result.Stdout)
	s.Scratch.Write("broken", "clean")
	expectEqual(t, "the status of one that fails", s.Medusa(words("tasks run dim_shop_daily clean")...).Status, 1)
	expectEqual(t, "history", s.Get("/api/v2/dags/~/dagRuns/~/taskInstances?state=success&limit=1").At("total_entries").String(), history)

	const dim = "backfill create dim_shop_daily --from-date 2026-12-02 --to-date "
	for command, want := range map[string]string{
		dim + "2026-12-01": "is before the first", dim + "2026-12-03 --tasks lod": `no task "lod"`, dim + "12/03/2026": "year first",
		"backfill create ods_orders_hourly --from-date 2020-01-01 --to-date 2026-01-01":                "more than 10000 runs",
		"backfill create dim_shop_daily --from-date 2027-01-01 --to-date 2027-01-02":                   "no period that is due",
		"backfill create rpt_gmv_daily --from-date 2026-12-24 --to-date 2026-12-24":                    "has a run already",
		"backfill create dwd_orders_daily --from-date 2026-12-01 --to-date 2026-12-02 --run-backwards": "cannot run backwards",
		"tasks run ods_orders_hourly ingest 2026-12-24":                                                "several periods",
		"why rpt_gmv_daily 2020-01-01":                                                                 "no run or period",
		"tasks hold rpt_gmv_daily build_report 2026-12-24":                                             "has yet to start", "tasks release rpt_gmv_daily": "no hold",
		"plan --owner nobody": "no task has",
	} {
		expectContains(t, s.Medusa(words(command)...).Stderr, want)
	}
	expectEqual(t, "backfills", s.Get("/api/medusa/v1/backfills").At("total_entries").String(), "1")
}

func TestHoldsOutlastAMergeAndARestart(t *testing.T) {
	t.Parallel()
	s := warehouse(t, "upstream", "")
	s.AwaitSucceeded(words("why rpt_gmv_daily 2026-12-24"))
	expectEqual(t, "the runs of a local day",
		strings.Count(s.Says(words("dags list-runs ods_orders_hourly -s 2026-12-24 -e 2026-12-24")...), "scheduled__"), 24)
	s.Says("tasks", "skip", "ods_orders_hourly", "ingest", "2026-12-25 23:00")
	s.Says(words("tasks hold dwd_orders_daily dws_user_cum 2026-12-25 --note migration")...)
	s.Says(words("tasks freeze dim_shop_daily load")...)
	expectContains(t, s.Says("plan", "--blocked"), "send_report 2026-12-25 bi prod",
		"dws_user_cum 2026-12-25: admin has held it (migration)", "4 will block")
	expectContains(t, s.Says(words("why dwd_orders_daily")...), "not due until 2026-12-26 02:30 CST")

	s.Process.Kill()
	s.DAGs.Write("dwd_orders_daily.py", strings.Replace(s.DAGs.Read("dwd_orders_daily.py"), "retries=2", "retries=3", 1))
	s.Env[1] = "TEST_CLOCK=2026-12-26T07:30:00+08:00"
	s.Start("--ignore-images")
	s.AwaitSaying(words("why rpt_gmv_daily"), "build_report: due 12-26 07:00", "└ dwd_orders_daily.dws_user_cum 12-25 (dw): admin has held it")
	s.AwaitSaying(words("why dim_shop_daily"), "load: due 12-26 01:00", "has frozen")
	expectContains(t, s.Says("tasks", "states-for-dag-run", "ods_orders_hourly", "2026-12-25 23:00"), "skipped")
	s.Says(words("tasks release dwd_orders_daily dws_user_cum")...)
	s.AwaitSucceeded(words("why rpt_gmv_daily 2026-12-25"))
	expectEqual(t, "holds that stand", s.Get("/api/medusa/v1/holds").At("total_entries").String(), "1")
}
