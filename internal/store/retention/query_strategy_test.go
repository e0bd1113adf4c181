package retention_test

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/retention"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
)

func TestRetentionScansNoTableThatGrows(t *testing.T) {
	location := dialect.SQLite(filepath.Join(t.TempDir(), "medusa.db"))
	r := storetest.NewRig(t, location)
	playRetentionScenes(r)
	r.Exec("UPDATE runs SET state = 'success', ended_at = run_after WHERE state = 'queued' AND id < ?", r.Scheduled("edited", 2).ID)
	s := storetest.Connect(t, location.Through("explaining")).Store
	r.Term = storetest.Must(r.Store.Terms.Take(t.Context(), "test"))(t)
	clear(storetest.QuerySteps)
	defer clear(storetest.QuerySteps)
	r.Exec("DELETE FROM rollbacks")
	r.Deploy("next")
	r.Exec("UPDATE deploys SET created_at = ?", storetest.DaysAgo(9))
	done := storetest.Must(s.Retention.Clean(t.Context(), retention.Expiry{Runs: storetest.Today, Logs: storetest.Today,
		Versions: storetest.Today, AssetEvents: storetest.Today, Audit: storetest.Today}))(t)
	if done.Runs == 0 || done.Logs == 0 || done.Files == 0 || done.Audit == 0 {
		t.Fatalf("it had too little to do: %+v", done)
	}
	// These do not grow with history, and the live deploy is the first that its scan finds.
	bounded := regexp.MustCompile(`^SCAN (dags|problems|rollbacks|piece|taker|xcom_lookbacks)\b`)
	first := regexp.MustCompile(`FROM deploys ORDER BY id DESC LIMIT 1$|FROM rollbacks r`)
	wide := regexp.MustCompile(`^SCAN|AUTOMATIC|ANY\(`)
	for step, query := range storetest.QuerySteps {
		if wide.MatchString(step) && !bounded.MatchString(step) && !first.MatchString(query) {
			t.Errorf("%s\nin %s", step, query)
		}
	}
}
