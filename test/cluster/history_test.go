//go:build cluster

package cluster

import (
	"fmt"
	"testing"

	"github.com/medusa-scheduler/medusa/test/servers"
)

func TestAnImportOvertakesACatchUpThatHasNotBegunATask(t *testing.T) {
	s := newSite(t, servers.MariaDB)
	s.writeDAG("d.py", `
with DAG("d", schedule="@daily", start_date=datetime(2024, 3, 1), end_date=datetime(2024, 3, 9), max_active_runs=2, default_args=ARGS):
    bash("load", "true", depends_on_past=True)
`)
	s.scheduler()
	day := func(n int) string { return fmt.Sprintf("2024-03-%02dT00:00:00+00:00", n) }
	s.Run("d", "scheduled__"+day(1)).AwaitTask("load", "no_worker", "reason", "code")

	const history = "/api/medusa/v1/dags/d/history"
	s.Call("POST", history+"/cursor", map[string]any{"data_interval_start": day(8), "data_interval_end": day(9)})
	var runs []any
	for _, n := range []int{1, 2, 8} {
		runs = append(runs, map[string]any{
			"run_id": "scheduled__" + day(n), "run_type": "scheduled", "state": "success", "logical_date": day(n), "run_after": day(n + 1),
			"task_instances": []any{map[string]any{"task_id": "load", "map_index": -1, "state": "success", "try_number": 1}},
		})
	}
	expectEqual(t, "runs stored", s.Call("POST", history, map[string]any{"runs": runs}).At("runs").String(), "3")
	s.processWorker()
	s.Run("d", "scheduled__"+day(9)).Await("success")
	expectEqual(t, "attempts", s.count("SELECT COUNT(*) FROM attempts"), 1)
	expectEqual(t, "runs", s.Get(history).At("total_entries").String(), "4")
	expectContains(t, s.Get(history), `"imported":true`, `"imported":false`)
}
