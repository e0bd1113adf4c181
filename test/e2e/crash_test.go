package e2e

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestStandaloneSurvivesSIGKILLAtAnyMoment(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	// The kernel holds a task's lock until its last process has gone, however that came about.
	s.DAGs.WriteDAG("d.py", `
import fcntl
def mark(line): print(line, file=open(os.environ["SCRATCH"] + "/events", "a"), flush=True)
def alone(name, attempt):
    lock = open(os.environ["SCRATCH"] + "/" + name, "w")
    try: fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError: mark("overlap " + name)
    mark(f"start {name} {attempt}")
    time.sleep(0.3)
    mark(f"end {name} {attempt}")
with DAG("d", schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 12), max_active_runs=2,
         default_args={"retries": 100, "retry_delay": 0}, is_paused_upon_creation=False):
    @task
    def python(ds=None, ti=None): alone(ds + " python", ti.try_number)
    python() >> bash("shell", """exec 9>"$SCRATCH/{{ ds }} shell"; flock -n 9 || echo overlap {{ ds }} >>"$SCRATCH/events"
        echo start {{ ds }} shell {{ ti.try_number }} >>"$SCRATCH/events"; sleep 0.3 & wait; echo end {{ ds }} shell {{ ti.try_number }} >>"$SCRATCH/events" """)
`)
	for kill := range 16 {
		process := s.Launch()
		lines := strings.Count(s.Scratch.Read("events"), "\n")
		if kill >= 4 { // The first few kills come while standalone makes its home.
			harness.Eventually(t, "a task to make progress", func() bool {
				events := s.Scratch.Read("events")
				return strings.Count(events, "\n") > lines || strings.Contains(events, "end 2024-01-12 shell")
			})
		}
		time.Sleep(rand.N(300 * time.Millisecond))
		process.Kill()
	}
	s.Start().AwaitValue("/api/v2/dags/d/dagRuns?state=success", "12", "total_entries")

	events := s.Scratch.Read("events")
	lines := slices.Sorted(strings.Lines(events))
	if strings.Contains(events, "overlap") || len(slices.Compact(slices.Clone(lines))) != len(lines) {
		t.Errorf("a task overlapped itself, or a try ran twice:\n%s", events)
	}
	for _, instance := range s.Get("/api/v2/dags/d/dagRuns/~/taskInstances").At("task_instances").List() {
		expectContains(t, events, fmt.Sprintf("end %.10s %s %s\n", instance.At("logical_date"), instance.At("task_id"), instance.At("try_number")))
	}
	if strings.Count(events, "start") == strings.Count(events, "end") && strings.Count(events, "start") == 24 {
		t.Error("no kill came while a task ran")
	}
}

func TestABackupOfARunningStandaloneIsRestored(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `with manual("d"): bash("t", "echo {{ var.value.word }}")`)
	s.Start().Call("POST", "/api/v2/variables", map[string]any{"key": "word", "value": "kept"})
	run := s.Trigger("d", nil)
	run.Await("success")
	file := filepath.Join(s.Scratch.Path, "night.db")
	first := harness.FolderAt(t, s.Home)
	expectContains(t, harness.Run(t, "db", "backup", file, "--home", s.Home).Stdout, "Wrote", "secret.key")
	expectContains(t, harness.Run(t, "db", "restore", file, "--home", s.Home).Stderr, "another Medusa")
	s.Process.Stop()

	s.Home = filepath.Join(s.Scratch.Path, "new home")
	expectContains(t, harness.Run(t, "db", "restore", filepath.Join(s.DAGs.Path, "d.py"), "--home", s.Home).Stderr, "not a database of Medusa's")
	expectContains(t, harness.Run(t, "db", "restore", file, "--home", s.Home).Stdout, "Restored")
	expectContains(t, harness.Run(t, "standalone", "--home", s.Home).Stderr, "secret.key is missing")
	harness.FolderAt(t, s.Home).Write("secret.key", first.Read("secret.key"))
	s.Start()
	expectContains(t, run.Log("t"), "kept\n")
	again := s.Trigger("d", nil)
	again.Await("success")
	expectEqual(t, "the Variable", again.XCom("t"), "kept")
}
