//go:build cluster

package browser_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/medusa-scheduler/medusa/test/browser"
	"github.com/medusa-scheduler/medusa/test/harness"
)

// hostile would leave an element behind, and an error in the console, if a page took it for HTML.
const hostile = `'"></textarea></title><img class=injected src=x onerror=alert(1)>{{.}}`

const hostileDAG = `
from airflow.sdk import Asset, Param
H = """` + hostile + `"""
with DAG("odd", schedule="@daily", start_date=datetime(2099, 1, 1), dag_display_name=H, description=H, tags=[H], doc_md=H + "\n\n[x](javascript:alert(1))",
         default_args={"owner": H, "queue": H}, params={
             H: Param(H, type="string", title=H, description=H), "pick": Param(H, enum=[H, "other"]), "n": Param(1, type="integer"),
             "on": False, "maybe": Param(None, type=["null", "string"]), "items": [H]}):
    bash("good", "true", outlets=[Asset(name="a", uri="s3://a")], doc_md=H) >> bash("bad", 'echo "ERROR $H"; exit 1 # ' + H, env={"H": H}, task_display_name=H)
`

func plainSite(t *testing.T) *site {
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("odd.py", hostileDAG)
	s.DAGs.WriteDAG("broken.py", `raise ValueError("""`+hostile+`""")`)
	s.Start("--base-url", "http://127.0.0.1/medusa")
	s.AwaitDAG("odd")
	return &site{s, browser.Open(t, s.URL+"/", harness.Password), t}
}

func TestForms(t *testing.T) {
	s := plainSite(t)
	for _, job := range []func(*site){triggerFromParams, editSettings, showHostileText, limitAViewer} {
		job(s)
	}
}

func triggerFromParams(s *site) {
	s.open("/dags/odd/trigger")
	s.Type(`[name="n"]`, "12345678901234567890")
	s.Click(`[name="on"]`, "#trigger-form summary")
	s.Choose("#logical-date", "2099-03-04T05:06")
	s.Type("#conf", `{"more": 1`)
	s.Click("#submit")
	s.Sees("#form-error", "not JSON")
	s.Type("#conf", `{"more": 1}`)
	s.Type("#form-note", hostile)
	s.Follow("#submit")
	s.Sees("#run-note", hostile)
	s.Sees("#due", "2099-03-04 05:06")
	s.Sees("#run-conf", "12345678901234567890")
	s.Until(`((conf, H) => conf[H] === H && conf.pick === H && conf.items[0] === H && conf.on === true && conf.maybe === null && conf.more === 1)(
		JSON.parse(document.getElementById("run-conf").textContent), %q)`, hostile)
	s.AwaitValue("/api/v2/dags/odd", "false", "is_paused")
}

func editSettings(s *site) {
	add := func(path string, fields ...string) {
		s.Helper()
		s.open(path)
		s.Click("#add")
		for i := 0; i < len(fields); i += 2 {
			s.Type(`#dialog [name="`+fields[i]+`"]`, fields[i+1])
		}
		s.Click("#confirm")
		s.Sees("#items", fields[1])
	}
	edit := func(row, field, text string) {
		s.Helper()
		s.Click(row + " .edit")
		s.Type(`#dialog [name="`+field+`"]`, text)
		s.Confirm()
		s.Sees(row, text)
	}
	add("/pools", "name", "db", "slots", "3", "description", hostile)
	edit("#item-db", "slots", "17")
	add("/variables", "key", hostile, "value", `{"token": "hunter22"}`)
	edit("#items tbody tr", "description", "kept")
	s.Sees("#items", `{"token":"***"}`)
	add("/connections", "connection_id", "shop", "conn_type", "mysql", "password", "hunter22", "port", "3306", "description", hostile)
	edit("#item-shop", "host", "db.internal")
	s.Until(`!document.documentElement.outerHTML.includes("hunter22")`)
	s.AwaitValue("/api/medusa/v1/export/variables", `{"token": "hunter22"}`, "variables", 0, "value")
	s.AwaitValue("/api/medusa/v1/export/connections", "hunter22", "connections", 0, "password")
	add("/users", "username", "mei", "password", "mei's password", "roles", "viewer, operator:dw")
	edit("#item-mei", "roles", "viewer")

	add("/account", "name", "nightly")
	script := *s.API
	script.Token = evaluate[string](s, `document.getElementById("new-token").textContent`)
	script.Call("GET", "/api/v2/dags", nil)
	s.Confirm()
	s.Click("#items .danger")
	s.Confirm()
	s.Sees("#empty", "No API tokens")
	if status, _ := script.Try("GET", "/api/v2/dags", nil); status != http.StatusUnauthorized {
		s.Errorf("a revoked token got %d", status)
	}
}

func showHostileText(s *site) {
	run := s.Call("POST", "/api/v2/dags/odd/dagRuns", map[string]any{"logical_date": nil, "note": hostile}).At("dag_run_id").String()
	s.Standalone.Run("odd", run).Await("failed")
	task := "?task=bad&run=" + url.QueryEscape(run)
	for _, path := range []string{
		"/", "/dags", "/dags?q=" + url.QueryEscape(hostile), "/dags/odd" + task, "/dags/odd" + task + "&tab=command", "/dags/odd/graph" + task + "&tab=code",
		"/dags/odd/gantt" + task + "&tab=history", "/dags/odd/docs", "/dags/odd/code", "/dags/odd/trigger", "/dags/odd?run=" + url.QueryEscape(hostile),
		"/instances", "/tonight?date=2099-01-02", "/health", "/deploys", "/deploys/1", "/audit", "/pools", "/variables", "/connections",
	} {
		s.open(path)
		s.Sees("main", hostile)
		s.Counts(`.injected, [href^="javascript"]`, 0)
	}
	s.open("/")
	s.Click(`.incident [data-action="rerun"]`)
	s.Sees("#affected", hostile)
	s.Counts(".injected", 0)
}

func limitAViewer(s *site) {
	s.open("/")
	s.Follow("#logout")
	s.LogIn("mei", "mei's password")
	for _, path := range []string{"/", "/dags", "/dags/odd?task=bad", "/instances", "/tonight?date=2099-01-02", "/deploys", "/pools"} {
		s.open(path)
		s.Sees("main", hostile)
		s.Counts(`main :is([data-change], [data-action], [href$="/trigger"], [href$="/variables"], .switch:enabled)`, 0)
	}
	s.Click("#theme")
	s.Follow("#language")
	s.Sees(`[lang="zh-Hans"][data-theme="dark"] #menu`, "值班")
}
