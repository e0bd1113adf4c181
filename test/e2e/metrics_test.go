package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestMetricsFollowTheWorkOnAPortOfTheirOwn(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.Write("broken.py", "import airflow  # a DAG\nprint('noise')\nraise ValueError('no')")
	s.DAGs.WriteDAG("d.py", `
with DAG("d", schedule="@once", start_date=datetime(2024, 1, 1)):
    for n in range(3): bash(f"t{n}", 'until [ -e "$SCRATCH/go" ]; do sleep 0.05; done; exit ' + str(n))
`)
	s.Start("--metrics-listen", "127.0.0.1:0", "--parallelism", "2", "--paused-at-creation=false", "--sweep-interval", "200ms",
		"--log-format", "json")
	port := s.Process.LoggedAddress("serving metrics")
	harness.AwaitLines(t, port+"/metrics",
		`medusa_leader 1`, `medusa_load_errors 1`, `medusa_dags{state="active"} 1`, `medusa_runs{state="running"} 1`,
		`medusa_run_start_delay_seconds_count 1`,
		`medusa_queue_demand{queue="default"} 3`, `medusa_queue_waiting{queue="default"} 1`, `medusa_queue_slots_used{queue="default"} 2`,
		`medusa_queue_slots{queue="default"} 2`, `medusa_worker_slots_used 2`, `medusa_pool_slots_used{pool="default_pool"} 2`)
	harness.AwaitLines(t, port+"/demand/default", `{"attempts":3}`)
	harness.AwaitLines(t, port+"/demand/un%2Fknown", `{"attempts":0}`)

	s.Scratch.Write("go", "")
	harness.AwaitLines(t, port+"/metrics",
		`medusa_attempts_total{cause="",outcome="success",queue="default"} 1`,
		`medusa_attempts_total{cause="exit_code",outcome="failed",queue="default"} 2`,
		`medusa_runs_ended_total{outcome="failed"} 1`, `medusa_scheduling_delay_seconds_count 3`,
		`medusa_attempt_start_delay_seconds_count{queue="default"} 3`,
		`medusa_queue_demand{queue="default"} 0`, `medusa_queue_oldest_wait_seconds{queue="default"} 0`, `medusa_run_start_delay_seconds_count 1`)
	for _, path := range []string{"/metrics", "/demand/default"} {
		if status, page := harness.Fetch(t, s.URL+path); status == http.StatusOK && !strings.Contains(page, "<html") {
			t.Errorf("the public port serves %s: %s", path, page)
		}
	}
	s.Process.Stop()
	harness.ExpectJSONLogs(t, s.Process.Output())
}

func TestAServerThatCannotStartSaysSoInJSON(t *testing.T) {
	t.Parallel()
	for _, server := range []string{"scheduler", "worker", "web", "watcher", "confd", "standalone --listen nowhere --home " + t.TempDir(), "web --no-such-flag"} {
		result := harness.Run(t, append([]string{"MEDUSA_LOG_FORMAT=json"}, strings.Fields(server)...)...)
		expectEqual(t, server, result.Status, 1)
		harness.ExpectJSONLogs(t, result.Stdout+result.Stderr)
	}
}
