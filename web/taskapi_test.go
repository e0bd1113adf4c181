package web_test

import (
	"archive/zip"
	"database/sql"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
)

func TestTaskAPI(t *testing.T) {
	s := newSite(t)
	job := s.startExtract()
	s.deploy(map[string]string{"etl.py": "# later code"})
	s.want(401, "GET", "/task/v1/context", "")
	s.token = taskhost.Token(s.store, s.key, job.id)
	s.want(401, "GET", "/api/v2/dags", "")

	s.want(503, "GET", "/task/v1/runtime.zip", "")
	s.check(s.term.PutRuntime(t.Context(), []byte("the runtime")))
	s.mentions(s.get("/task/v1/runtime.zip"), "the runtime")
	code := s.get("/task/v1/code.zip").text
	if pinned := must(fs.ReadFile(must(zip.NewReader(strings.NewReader(code), int64(len(code)))), "etl.py")); string(pinned) != "# the code" {
		t.Errorf("the task got %q", pinned)
	}
	s.has(s.get("/task/v1/context"), "task_id", "extract", "run_id", "one", "try_number", "1")
	s.want(200, "POST", "/task/v1/call/push_xcom", `{"key": "k", "value": 7}`)
	s.has(s.want(200, "POST", "/task/v1/call/pull_xcoms", `{"key": "k"}`), "*.value", "7")
	s.has(s.want(200, "POST", "/task/v1/call/variable", `{"key": "nope"}`), "text", "null")
	s.mentions(s.want(400, "POST", "/task/v1/call/push_xcom", `{}`), `{"detail":"an XCom needs`)
	s.want(400, "POST", "/task/v1/call/nope", `{}`)
	job.finish(succeeded)
	s.want(401, "GET", "/task/v1/context", "")
}

func TestATaskLooksThingsUp(t *testing.T) {
	s := newSite(t)
	job := s.startExtract()
	s.check(s.store.Values.SetVariable(t.Context(), "b_2", "", ""))
	s.check(s.store.Values.SetVariable(t.Context(), "b_1", "", ""))
	s.check(s.store.Values.SetVariable(t.Context(), "B_3", "", ""))
	s.token = taskhost.Token(s.store, s.key, job.id)
	call := func(method, params string) *reply { return s.want(200, "POST", "/task/v1/call/"+method, params) }

	s.has(call("find_runs", `{"dag_ids": ["etl"]}`), "count", "1", "runs.0.run_id", "one", "runs.0.dag_id", "etl", "runs.0.clear_number", "0")
	s.has(call("find_instances", `{"task_ids": ["extract"]}`), "count", "1", "instances.0.state", "running", "instances.0.run_id", "one",
		"instances.0.dag_id", "etl", "instances.0.pool", "default_pool")
	s.has(call("find_dag", `{"dag_id": "etl"}`), "file", "etl.py")
	s.mentions(call("find_dag", `{"dag_id": "nope"}`), "null")
	s.mentions(call("find_assets", `{"name": "nope"}`), "[]")
	s.mentions(call("variable_keys", `{"prefix": "b_"}`), `["b_1","b_2"]`)

	call("push_xcom", `{"key": "list", "value": [1, 2], "length": 2}`)
	call("push_xcom", `{"key": "number", "value": 7}`)
	s.has(call("pull_xcoms", `{"key": "list"}`), "0.dag_id", "etl", "0.run_id", "one")
	s.has(call("count_xcoms", `{}`), "count", "2")
	s.mentions(call("xcom_lengths", `{}`), `[{"task_id":"extract","map_index":-1,"length":2}]`)
	call("delete_xcom", `{"key": "list"}`)
	s.has(call("pull_xcoms", `{}`), "*.key", "number")
}

// Each call stands for another replica, as the web keeps nothing between calls.
func TestAPodsSecretsOutlastTheCallThatNamedThem(t *testing.T) {
	s := newSite(t)
	job := s.startExtract()
	admin := s.token
	s.token = taskhost.Token(s.store, s.key, job.id)
	call := func(method, params string) *reply { return s.want(200, "POST", "/task/v1/call/"+method, params) }

	same(s, call("hide", `{"name": "vault", "value": {"pwd": "a&b c"}}`).Header.Get("Medusa-Secrets"), "1")
	same(s, call("push_xcom", `{"key": "k", "value": ["is a&b c", {"token": "sesame"}]}`).Header.Get("Medusa-Secrets"), "2")
	same(s, s.get("/task/v1/context").Header.Get("Medusa-Secrets"), "2")
	s.mentions(call("spellings", `{"known": 0}`), `"a%26b+c"`, `"sesame"`)
	s.has(call("spellings", `{"known": 2}`), "spellings.*", "")
	s.has(call("pull_xcoms", `{"key": "k"}`), "0.value.0", "is a&b c")
	call("describe_attempt", `{"fields": {"sql": "open sesame"}}`)

	s.token = admin
	const task = runURL + "/taskInstances/extract"
	s.has(s.get(task), "rendered_fields.sql", "open ***")
	s.has(s.get(task+"/xcomEntries/k", "Authorization", "Bearer "+s.logIn("vera", "viewer")), "value.0", "is ***", "value.1.token", "***")
	s.has(s.get(task+"/xcomEntries/k"), "value.0", "is ***", "value.1.token", "sesame")
}

func TestTaskAPIBlamesNoTaskForTheDatabase(t *testing.T) {
	s := newSite(t)
	s.token = taskhost.Token(s.store, s.key, s.startExtract().id)
	s.check(s.store.Close())
	s.want(503, "POST", "/task/v1/call/variable", `{"key": "k"}`)
	s.has(s.get("/api/v2/monitor/health"), "metadatabase.status", "unhealthy", "scheduler.status", "unhealthy")
}

func TestCodeWithAMissingFileNeverLooksWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), "medusa.db")
	s := newSiteAt(t, dialect.SQLite(path))
	db := must(sql.Open("sqlite", path))
	must(db.Exec("DELETE FROM blobs WHERE hash NOT IN (SELECT manifest_hash FROM deploys)"))
	s.check(db.Close())
	request := must(http.NewRequestWithContext(t.Context(), "GET", s.url+"/task/v1/code.zip", nil))
	request.Header.Set("Authorization", "Bearer "+taskhost.Token(s.store, s.key, s.startExtract().id))
	response, err := httpClient.Do(request)
	if err == nil {
		defer func() { _ = response.Body.Close() }()
		_, err = io.ReadAll(response.Body)
	}
	if err == nil {
		t.Errorf("the response ended cleanly, with %s", response.Status)
	}
}
