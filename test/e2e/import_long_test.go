//go:build long

package e2e

import (
	"cmp"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

// The file runs on both sides. Medusa's copy has two more days to run.
const migratingDAG = `
from datetime import datetime
from airflow.sdk import DAG, task
with DAG("sales", schedule="@daily", catchup=True, start_date=datetime(2024, 3, 1), end_date=datetime(2024, 3, LAST), is_paused_upon_creation=True):
    @task(depends_on_past=True)
    def load(ds=None):
        assert ds != "2024-03-03"

    @task
    def each(n):
        return n

    load(), each.expand(n=[1, 2])
`

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// startAirflow runs the Airflow 3 that `test/bench/airflow-peer.sh install` provides, with data of its own.
func startAirflow(t *testing.T, dags string) (url string, airflow func(args ...string) string) {
	cache, _ := os.UserCacheDir()
	prefix := cmp.Or(os.Getenv("MEDUSA_BENCH_AIRFLOW"), filepath.Join(cache, "medusa-bench", "airflow"))
	home := t.TempDir()
	port := freePort(t)
	run := func(program string, args ...string) string {
		t.Helper()
		cmd := exec.Command(program, args...)
		cmd.Env = append(os.Environ(), "MEDUSA_BENCH_HOME="+home, "MEDUSA_BENCH_AIRFLOW="+prefix, "MEDUSA_BENCH_PORT="+port,
			"MEDUSA_BENCH_PG_PORT="+freePort(t), "MEDUSA_BENCH_PARALLELISM=2", "MEDUSA_ADMIN_PASSWORD=open",
			"AIRFLOW_HOME="+filepath.Join(home, "peer", "home"), "PYTHONPYCACHEPREFIX="+filepath.Join(home, "bytecode"))
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %v: %v\n%s", program, args, err, output)
		}
		return string(output)
	}
	t.Cleanup(func() { run("../bench/airflow-peer.sh", "down") })
	run("../bench/airflow-peer.sh", "up", dags)
	return "http://127.0.0.1:" + port, func(args ...string) string { return run(filepath.Join(prefix, "bin", "airflow"), args...) }
}

func TestLongASiteMovesFromRealAirflow(t *testing.T) {
	s := newShell(t, `d = manual("d")`)
	files := harness.NewFolder(t)
	theirs := harness.FolderAt(t, t.TempDir())
	theirs.Write("sales.py", strings.Replace(migratingDAG, "LAST", "3", 1))
	s.DAGs.Write("sales.py", strings.Replace(migratingDAG, "LAST", "5", 1))
	url, airflow := startAirflow(t, theirs.Path)
	path := func(name string) string { return filepath.Join(files.Path, name) }

	// Airflow reads the files that Medusa writes.
	s.ok("variables set api_token hunter2")
	s.ok("variables set shop", `{"city": "Tromsø"}`, "--description", "where")
	s.ok("connections add db --conn-uri", "postgres://me:p%2Fw@db:5432/shop?sslmode=require&secret=s3cret")
	s.ok("pools set etl 3")
	for _, each := range [][3]string{{"variables", "v.json", "api_token"}, {"connections", "c.env", "db"}, {"pools", "p.json", "etl"}} {
		s.ok(each[0]+" export", path(each[1]))
		airflow(each[0], "import", path(each[1]))
		s.ok(each[0]+" delete", each[2])
	}
	harness.Eventually(t, "Airflow to load the DAG", func() bool { return strings.Contains(airflow("dags", "list", "-o", "json"), `"sales"`) })
	airflow("dags", "unpause", "sales")
	s.AwaitDAG("sales")
	command := "import airflow -o json --from " + url
	harness.Eventually(t, "Airflow's runs to end", func() bool {
		return parsed(s.importAirflow("open", command+" --dry-run")).At("dags", 0, "runs").String() == "3"
	})
	expectContains(t, s.with("MEDUSA_AIRFLOW_PASSWORD=wrong", command).Stdout, "refuses the login")

	report := parsed(s.importAirflow("open", command))
	expectContains(t, report.At("dags", 0).String(), `"runs":3`, `"task_instances":9`, `"unpaused":true`)
	expectContains(t, report.At("withheld").String(), `"name":"api_token"`, `"field":"password"`, `"field":"extra.secret"`)
	expectEqual(t, "a pool", s.json("pools get etl").At("slots").String(), "3")
	next := s.Run("sales", "scheduled__"+day(4))
	next.AwaitTask("load", "own_past", "reason", "code")
	s.Run("sales", "scheduled__"+day(3)).Mark("load", "success")
	s.Run("sales", "scheduled__"+day(5)).Await("success")
	expectEqual(t, "attempts of an imported task", s.Run("sales", "scheduled__"+day(1)).Task("load").At("attempts").String(), "[]")

	// Medusa reads the files that Airflow writes, and a second import leaves their secrets alone.
	airflow("variables", "export", path("back.json"))
	airflow("connections", "export", path("back.yaml"))
	s.ok("variables import", path("back.json"))
	s.ok("connections import --overwrite", path("back.yaml"))
	report = parsed(s.importAirflow("open", command))
	expectContains(t, report.At("dags", 0).String(), `"runs":0`, `"unchanged_runs":2`, `"kept_runs":["scheduled__`+day(3))
	expectContains(t, s.ok("variables export -"), "hunter2", `"Troms\u00f8"`, `"description": "where"`)
	expectContains(t, s.ok("connections export -"), `"password": "p/w"`, "s3cret")
}
