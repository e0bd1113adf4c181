//go:build cluster

package cluster

import (
	"database/sql"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

const salesDAG = `
import airflow
from pathlib import Path
from airflow.hooks.base import BaseHook
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.mysql.hooks.mysql import MySqlHook
from shop_library import AMOUNTS

with manual("sales", description=f"{Variable.get('team')} on {airflow.__version__}", default_args=ARGS):
    @task
    def amounts(): return AMOUNTS

    @task
    def insert(amount):
        MySqlHook("shop").run(f"INSERT INTO sales VALUES ({amount})")
        print("inserted", amount, flush=True)
        os.system(note("insert") + " && " + until("go"))

    @task
    def surroundings(ti=None):
        found = [airflow.__version__, os.getuid(), os.path.exists("/opt/airflow/dags/stale.txt"), open("/opt/airflow/include/word.txt").read()]
        found += ["/".join(Path(__file__).parts[-3:]), Variable.get("stored"), BaseHook.get_connection("stored").host, ti.log_url]
        return " ".join(map(str, found))

    create = SQLExecuteQueryOperator(task_id="create", conn_id="shop", sql="sql/create.sql")
    total = SQLExecuteQueryOperator(task_id="total", conn_id="shop", sql="SELECT CAST(SUM(amount) AS SIGNED) FROM sales")
    report = bash("report", "sh /opt/airflow/dags/scripts/report.sh {{ var.value.team }} {{ ti.xcom_pull(task_ids='total')[0][0] }}")
    plain = bash("plain", "echo $(ls /opt/airflow/dags/scripts /opt/airflow/include); sleep 1")
    create >> insert.expand(amount=amounts()) >> total >> report
    surroundings()
`

// salesRepository has its DAG folder at etl/dags, and imports from its top.
var salesRepository = gitserver.Files{
	"etl/dags/sales.py":          harness.Prelude + prelude + salesDAG,
	"etl/dags/sql/create.sql":    "CREATE TABLE sales (amount INT)",
	"etl/dags/scripts/report.sh": `echo "$1 sold $2, $(cat /opt/airflow/dags/../include/word.txt)"; sleep 1`,
	"etl/include/word.txt":       "included",
	"shop_library/__init__.py":   "AMOUNTS = [3, 4]",
}

// The vault's tokens. Loading may read only Variables.
const loadingToken, taskToken = "for-loading", "for-tasks"

// shop is what the DAG works with outside Medusa: a database, and a vault that knows the way to it.
type shop struct {
	t  *testing.T
	db *sql.DB
	// variables are the settings of Airflow that name the vault.
	variables map[string]string
}

func newShop(t *testing.T) *shop {
	database := servers.NewDatabase(t, servers.MySQL)
	address := sure(url.Parse(database))(t)
	server := address.Host
	address.Host = servers.NewProxyAt(t, hostIP, func() string { return server }).Address
	vault := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch token := r.Header.Get("Token"); {
		case r.URL.Path == "/variables/team" && (token == loadingToken || token == taskToken):
			_, _ = io.WriteString(w, "shop")
		case r.URL.Path == "/connections/shop" && token == taskToken:
			_, _ = io.WriteString(w, address.String())
		default:
			http.NotFound(w, r)
		}
	})}
	listener := sure(net.Listen("tcp", hostIP+":0"))(t)
	go func() { _ = vault.Serve(listener) }()
	t.Cleanup(func() { _ = vault.Close() })
	return &shop{t, servers.Connect(t, database), map[string]string{
		"AIRFLOW__SECRETS__BACKEND":        "vault_backend.Vault",
		"AIRFLOW__SECRETS__BACKEND_KWARGS": fmt.Sprintf(`{"url": "http://%s"}`, listener.Addr()),
	}}
}

// start gives a run whose mapped tasks have both written their row, and wait for the word "go".
func (s *shop) start(api *harness.API, ledger *ledger, version string) harness.DAGRun {
	s.t.Helper()
	api.Call("POST", "/api/v2/variables", values{"key": "stored", "value": "in-medusa"})
	api.Call("POST", "/api/v2/connections", values{"connection_id": "stored", "conn_type": "http", "host": "stored.test"})
	api.AwaitDAG("sales")
	expectEqual(s.t, "what the file found while it loaded", api.Get("/api/v2/dags/sales").At("description").String(), "shop on "+version)
	run := api.Trigger("sales", nil)
	ledger.await("insert", 2)
	return run
}

func (s *shop) expectDoneOnce(api *harness.API, run harness.DAGRun, ledger *ledger, version string) {
	s.t.Helper()
	run.Await("success")
	expectEqual(s.t, "the report", run.XCom("report"), "shop sold 7, included")
	expectContains(s.t, run.XCom("plain"), "report.sh", "word.txt")
	expectContains(s.t, run.XCom("surroundings"), version+" 50000 False included etl/dags/sales.py in-medusa stored.test https://medusa.test/")
	var rows int
	sure(0, s.db.QueryRow("SELECT COUNT(*) FROM sales").Scan(&rows))(s.t)
	expectEqual(s.t, "rows", rows, 2)
	expectEqual(s.t, "starts of the mapped task", ledger.count("insert"), 2)
	for _, instance := range api.Get("/api/v2" + run.Path() + "/taskInstances").At("task_instances").List() {
		expectEqual(s.t, "the try of "+instance.At("task_id").String(), instance.At("try_number").String(), "1")
	}
}

var airflowVersions = map[int]string{2: "2.10.0", 3: "3.1.8"}

func TestAMergedDAGRunsOnTheTeamsAirflowThroughAWorkersDeath(t *testing.T) {
	for major, version := range airflowVersions {
		t.Run(version, func(t *testing.T) {
			s := newGitSite(t, gitserver.Files{"etl/dags/empty.py": ""})
			shop := newShop(t)
			namespace := newNamespace(t)
			kubectl(t, "create", "secret", "generic", "vault", "-n", namespace, "--from-literal", "VAULT_TOKEN="+taskToken)
			s.settings = append(s.settings, "MEDUSA_GIT_SUBFOLDER=etl/dags", "MEDUSA_IMPORT_PATH=../..", "MEDUSA_RUNTIME=airflow",
				"MEDUSA_BASE_URL=https://medusa.test", "MEDUSA_PYTHON="+testPython(fmt.Sprint("airflow-", major)),
				"AIRFLOW_HOME="+t.TempDir(), "PYTHONPATH="+sure(filepath.Abs("testdata"))(t), "PYTHONDONTWRITEBYTECODE=1", "VAULT_TOKEN="+loadingToken)
			flags := []string{"--task-secret", "vault"}
			for name, value := range shop.variables {
				s.settings = append(s.settings, name+"="+value)
				flags = append(flags, "--task-env", name)
			}
			s.pod()
			first := s.podWorker(s.queue, namespace, airflowImage(major), flags...)
			s.awaitCommit(s.merge("Add the sales", salesRepository))

			run := shop.start(s.API, s.ledger, version)
			first.Kill()
			s.podWorker(s.queue, namespace, airflowImage(major), flags...)
			s.awaitCount("SELECT COUNT(*) >= 2 FROM attempts WHERE lease = 2", 1)
			s.ledger.say("go")
			shop.expectDoneOnce(s.API, run, s.ledger, version)
			awaitNoJobs(t, namespace)
		})
	}
}

func TestTheChartStartsFromATeamsAirflowImage(t *testing.T) {
	r, shop := newRelease(t), newShop(t)
	r.useServers()
	kubectl(t, "create", "namespace", r.jobs)
	kubectl(t, "create", "secret", "generic", "vault", "-n", r.jobs, "--from-literal", "VAULT_TOKEN="+taskToken)
	r.kubectl("create", "secret", "generic", "vault", "--from-literal", "VAULT_TOKEN="+loadingToken)
	shop.variables["LEDGER"], shop.variables["QUEUE"] = r.ledger.URL, r.namespace
	r.values["airflow"] = values{"image": airflowImage(3), "runtime": "airflow", "env": shop.variables}
	r.values["interpreter"] = values{"secrets": []string{"vault"}}
	r.values["environments"] = values{"default": values{
		"queue": r.namespace, "namespace": r.jobs, "createNamespace": false, "settings": values{"task-secret": []string{"vault"}},
	}}
	r.values["scheduler"] = values{"replicas": 1}
	r.values["web"] = values{"replicas": 1}
	r.values["baseURL"] = "https://medusa.test"
	r.values["git"].(values)["subfolder"] = "etl/dags"
	r.values["settings"].(values)["import-path"] = []string{"../.."}
	r.git.Commit("Add the sales", salesRepository)
	r.install()

	run := shop.start(r.API, r.ledger, airflowVersions[3])
	r.ledger.say("go")
	shop.expectDoneOnce(r.API, run, r.ledger, airflowVersions[3])
	inside := r.kubectl("exec", "deployment/medusa-scheduler", "-c", "interpreter", "--", "sh", "-c", "id -u; ls /opt/airflow/dags/ /opt/airflow/include/; env")
	expectEqual(t, "the interpreter has the image's DAG folder", strings.Contains(inside, "stale.txt"), false)
	expectContains(t, inside, "50000\n", "sales.py", "word.txt", "VAULT_TOKEN="+loadingToken)
	for _, hidden := range r.secrets {
		expectEqual(t, "the interpreter sees "+hidden, strings.Contains(inside, hidden), false)
	}
}
