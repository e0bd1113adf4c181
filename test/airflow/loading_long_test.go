//go:build long

package airflow_test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestLongAProcessPoolRunsAFunctionOfTheDAGFileOnPython314(t *testing.T) {
	t.Parallel()
	prefix := t.TempDir()
	create := exec.Command("micromamba", "create", "--yes", "--prefix", filepath.Join(prefix, "env"),
		"--override-channels", "--channel", "conda-forge", "python=3.14", "jinja2")
	if said, err := create.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	dags := harness.NewFolder(t)
	dags.WriteDAG("pool.py", `
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
def square(n): return n * n
with manual("pool"):
    @task
    def executor():
        with ProcessPoolExecutor(2) as pool: return list(pool.map(square, [2, 3]))
    @task
    def own_choice():
        multiprocessing.set_start_method("fork")
        with multiprocessing.Pool(2) as pool: return pool.map(square, [2, 3])
    executor(), own_choice()
`)
	tried := decode(t, harness.Run(t, "MEDUSA_PYTHON="+filepath.Join(prefix, "env/bin/python3"),
		"dags", "test", "pool", "--dags-folder", dags.Path, "-o", "json"))
	for i := range 2 {
		expectEqual(t, tried.String(), tried.At("task_instances", i, "xcom", "return_value").String(), "[4,9]")
	}
}

// The minute stands in for today's date.
func TestLongADAGsShapeFollowsTheClock(t *testing.T) {
	onEveryRuntime(t, func(t *testing.T, p python) {
		s := p.standalone(t, "")
		s.DAGs.Write("clock.py", `# An Airflow DAG whose shape changes with the minute.
from names import *
minute = int(datetime.now().timestamp()) // 60
with manual("clock", description=str(minute)):
    task(lambda part: part, task_id="load").expand(part=list(range(1 + minute % 2)))
`)
		s.Start().AwaitDAG("clock")
		next := time.Now().Truncate(time.Minute).Add(time.Minute)
		<-time.After(time.Until(next))
		minute := int(next.Unix() / 60)
		s.AwaitValue("/api/v2/dags/clock", strconv.Itoa(minute), "description")
		run := s.Trigger("clock", nil)
		run.Await("success")
		expectEqual(t, "the instances", s.Get("/api/v2"+run.Path()+"/taskInstances").At("total_entries").String(), strconv.Itoa(1+minute%2))
	})
}
