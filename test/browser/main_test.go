//go:build cluster

package browser_test

import (
	"os"
	"testing"

	"github.com/medusa-scheduler/medusa/test/browser"
	"github.com/medusa-scheduler/medusa/test/harness"
)

const (
	failedHour = "/dags/ods_orders_hourly?run=scheduled__2026-12-24T06:00:00%2B00:00&task=ingest"
	reportRun  = "scheduled__2026-12-24T23:00:00+00:00"
	report     = "?run=scheduled__2026-12-24T23:00:00%2B00:00&task=build_report"
	errorLine  = "ERROR: source file oss://raw/orders/2026122413/_SUCCESS not found"
)

func TestMain(m *testing.M) { harness.Main(m) }

// site is the warehouse, with one hour of ingest failed, under a path prefix, and a browser on its home page.
type site struct {
	*harness.Standalone
	*browser.Browser
	*testing.T
}

func newSite(t *testing.T, flavour string) *site {
	s := harness.NewStandalone(t)
	ads, err := os.ReadFile("testdata/ads_campaigns.py")
	if err != nil {
		t.Fatal(err)
	}
	s.DAGs.Write("ads_campaigns.py", string(ads))
	s.StartWarehouse(flavour, "2026122413", "--base-url", "http://127.0.0.1/medusa")
	s.AwaitSaying([]string{"why", "rpt_gmv_daily", "2026-12-24"}, "23 of 24")
	s.AwaitValue("/api/v2/dags/ads_campaigns/dagRuns?state=success", "14", "total_entries")
	return &site{s, browser.Open(t, s.URL+"/", harness.Password), t}
}

func (s *site) open(path string) {
	s.Helper()
	s.Go(s.URL + path)
}

// takeLedger checks the calls that the warehouse's tasks have made since it was last taken.
func (s *site) takeLedger(want string) {
	s.Helper()
	if got := s.Scratch.Read("ledger"); got != want {
		s.Errorf("the tasks called:\n%s\nwant:\n%s", got, want)
	}
	s.Scratch.Write("ledger", "")
}
