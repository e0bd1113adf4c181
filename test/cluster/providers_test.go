//go:build cluster

package cluster

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

// testPython gives one of the Pythons that scripts/test-images installs.
func testPython(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("MEDUSA_TEST_HOME"), filepath.Join(os.TempDir(), "medusa-test")), name, "bin/python3")
}

// scripts/test-images makes both.
var (
	providersPython = testPython("providers")
	providersImage  = cmp.Or(os.Getenv("MEDUSA_TEST_PROVIDERS_IMAGE"), "127.0.0.1:5000/providers:1")
)

const airflow2SQL = `
from airflow.hooks.mysql_hook import MySqlHook
from airflow.operators.mysql_operator import MySqlOperator
from airflow.providers.slack.operators.slack import SlackAPIPostOperator
from airflow.sensors.sql import SqlSensor
from shop.queries import TOTAL

class Insert(MySqlOperator):
    template_fields = (*MySqlOperator.template_fields, "parameters")
    def __init__(self, amount, **arguments):
        super().__init__(sql="INSERT INTO sales VALUES (%(amount)s)", parameters={"amount": amount}, **arguments)

hook = MySqlHook(mysql_conn_id="shop")
with manual("two", default_args={**ARGS, "mysql_conn_id": "shop"}):
    @task
    def total(): return int(hook.get_first(TOTAL)[0])

    create = MySqlOperator(task_id="create", sql="create.sql", params={"table": "sales"})
    wait = SqlSensor(task_id="wait", conn_id="shop", sql="SELECT count(*) = 2 FROM sales", poke_interval=0.2, mode="reschedule")
    create >> [wait, Insert.partial(task_id="insert").expand(amount=[3, 4])]
    wait >> total() >> SlackAPIPostOperator(task_id="tell", text="done")
`

const airflow3SQL = `
from airflow.providers.common.sql.operators.generic_transfer import GenericTransfer
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator, SQLValueCheckOperator
from airflow.sdk import DAG

with DAG("three", default_args={**ARGS, "conn_id": "shop"}):
    # With a page size it defers to a trigger for each page.
    copy = GenericTransfer(task_id="copy", sql="SELECT amount FROM sales", page_size=1, source_conn_id="shop", destination_conn_id="shop",
        destination_table="archive", preoperator="CREATE TABLE IF NOT EXISTS archive (amount INT)")
    least = task(lambda: 4, task_id="least")()
    read = SQLExecuteQueryOperator(task_id="read", sql="SELECT amount, '{{ dag.dag_id }}' FROM archive WHERE amount >= %s", parameters=[least])
    copy >> [read, SQLValueCheckOperator(task_id="check", sql="SELECT sum(amount) FROM archive", pass_value=7)]
`

// The scheduler has no provider, so it loads placeholders. Only the tasks have the real ones.
func TestRealProvidersRunOnOurAirflowPackage(t *testing.T) {
	for name, startWorker := range map[string]func(*site, *testing.T){
		"processes": func(s *site, _ *testing.T) { s.processWorker("--python", providersPython) },
		"pods":      func(s *site, t *testing.T) { s.podWorker(s.queue, newNamespace(t), providersImage) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, servers.MySQL)
			shop, _ := url.Parse(servers.NewDatabase(t, servers.MySQL))
			s.Call("POST", "/api/v2/connections", map[string]any{
				"connection_id": "shop", "conn_type": "mysql", "host": hostIP, "port": forward(t, shop.Host), "login": shop.User.Username(), "schema": shop.Path[1:],
			})
			s.dags.Write("../plugins/shop/queries.py", `TOTAL = "SELECT sum(amount) FROM sales"`)
			s.dags.Write("create.sql", "CREATE TABLE {{ params.table }} (amount INT)")
			s.writeDAG("two.py", airflow2SQL)
			s.writeDAG("three.py", airflow3SQL)
			s.scheduler()
			startWorker(s, t)

			two := s.Trigger("two", nil)
			two.Await("failed")
			expectEqual(t, "the total", two.XCom("total"), "7")
			expectContains(t, two.Log("tell"), "apache-airflow-providers-slack", "install that in the task's image")

			three := s.Trigger("three", nil)
			three.Await("success")
			expectContains(t, three.XCom("read"), "4", "three")
			expectEqual(t, "an import failed within the provider", strings.Contains(three.Log("read"), "ImportError"), false)
		})
	}
}

func TestAnInstalledProviderDoesNotChooseAFilesAirflow(t *testing.T) {
	dags := harness.NewFolder(t)
	dags.WriteDAG("two.py", `
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
with manual("two"): SQLExecuteQueryOperator(task_id="read", conn_id="shop", sql="SELECT '{{ yesterday_ds }}'")
`)
	result := harness.Run(t, "tasks", "render", "two", "read", "2024-03-01", "--dags-folder", dags.Path, "--python", providersPython)
	expectContains(t, result.Stdout+result.Stderr, "SELECT '2024-02-29'")
}

// forward gives a port at which pods reach a server that listens on loopback.
func forward(t *testing.T, address string) int {
	listener, err := net.Listen("tcp", fmt.Sprintf("%s:0", hostIP))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	pour := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("tcp", address); err == nil {
				go pour(server, client)
				go pour(client, server)
			}
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}
