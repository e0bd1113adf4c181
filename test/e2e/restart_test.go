package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestStandaloneResumesAfterAnyEnd(t *testing.T) {
	t.Parallel()
	ends := map[string]func(*harness.Process){"SIGKILL": (*harness.Process).Kill, "SIGTERM": func(p *harness.Process) { p.Stop() }}
	for name, end := range ends {
		t.Run(name, func(t *testing.T) {
			s := harness.NewStandalone(t)
			// A second try fails if the first one's process is anything but gone or a zombie.
			s.DAGs.WriteDAG("d.py", `
ONCE = """echo x >> "$SCRATCH/$AIRFLOW_CTX_TASK_ID"
if [ $AIRFLOW_CTX_TRY_NUMBER = 1 ]; then sleep 600 & echo $! > "$SCRATCH/$AIRFLOW_CTX_TASK_ID.pid"; echo started; wait; fi
! ps -o stat= -p $(cat "$SCRATCH/$AIRFLOW_CTX_TASK_ID.pid") | grep -v Z"""
with DAG("d", schedule="@once", start_date=datetime.now() - timedelta(days=1), is_paused_upon_creation=False):
    bash("before", 'echo x >> "$SCRATCH/before"') >> [bash("repeatable", ONCE, retries=1), bash("fragile", ONCE)]
`)
			s.Start().AwaitValue("/api/v2/dags/d/dagRuns", "1", "total_entries")
			run := s.Run("d", s.Get("/api/v2/dags/d/dagRuns").At("dag_runs", 0, "dag_run_id").String())
			run.AwaitLog("repeatable", "started")
			run.AwaitLog("fragile", "started")
			end(s.Process)

			s.Start()
			run.Await("failed")
			for taskID, want := range map[string]string{"before": "success 1", "repeatable": "success 2", "fragile": "failed 1"} {
				starts := strings.Count(s.Scratch.Read(taskID), "x")
				expectEqual(t, taskID, run.Task(taskID).At("state").String()+" "+strconv.Itoa(starts), want)
			}
			expectContains(t, run.Log("fragile"), "started", "its worker")
			s.DAGs.WriteDAG("marker.py", echoing("marker", ""))
			s.AwaitDAG("marker")
			expectEqual(t, "versions of a DAG with a moving start",
				s.Get("/api/v2/dags/d/details").At("latest_dag_version", "version_number").String(), "1")
		})
	}
}

func TestAWrongSettingGivesOneLineThatNamesIt(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t).Start()
	cluster := []string{"--database", "mysql://me:hunter2@127.0.0.1:1/db", "--broker", "amqp://127.0.0.1:1/", "--secret-key",
		"0123456789abcdef", "--connect-timeout", "0"}
	for mentions, args := range map[string][]string{
		"another Medusa":    {"standalone", "--home", s.Home},
		"--listen":          {"standalone", "--home", t.TempDir(), "--listen", strings.TrimPrefix(s.URL, "http://")},
		"--python":          {"dags", "check", "--python", "/no/such/python"},
		"--dags-folder":     {"dags", "check", "--dags-folder", "/no/such/folder"},
		"--parallelism":     {"standalone", "--parallelism", "0"},
		"MEDUSA_RUNNER":     {"MEDUSA_RUNNER=docker", "worker"},
		"--database":        {"scheduler"},
		"--secret-key":      append([]string{"web"}, cluster[:4]...),
		"--broker":          append(append([]string{"web"}, cluster...), "--broker", "http://me:hunter2@host"),
		"127.0.0.1:1/db":    append([]string{"db", "migrate"}, cluster...),
		"year first":        {"dags", "test", "d", "01/02/2024"},
		`no DAG "nonsense"`: {"dags", "test", "nonsense", "--dags-folder", s.DAGs.Path},
	} {
		result := harness.Run(t, args...)
		if !failsWith(result, mentions) || strings.Count(result.Stderr, "\n") != 1 {
			t.Errorf("medusa %v: status %d, want one line with %q:\n%s", args, result.Status, mentions, result.Stderr)
		}
	}
}
