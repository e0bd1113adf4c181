package web_test

import (
	"encoding/base64"

	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

func airflow2(s *site) {
	const dag, run = "/api/v1/dags/etl", "/api/v1/dags/etl/dagRuns/one"
	basic := func(password string) string {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte("admin:"+password))
	}
	call := func(status int, method, path, body string, headers ...string) *reply {
		s.Helper()
		return s.want(status, method, path, body, append(headers, "Authorization", basic(password))...)
	}
	s.publish(dailyETL(), chain("gone", "t"))
	s.load(termdb.FileResult{File: "gone.py"})
	s.failedRun("one", 1)

	s.has(call(200, "GET", "/api/v1/dags", ""), "dags.*.dag_id", "etl", "dags.0.schedule_interval.value", "0 0 * * *", "total_entries", "1")
	s.has(call(200, "GET", "/api/v1/dags?only_active=false", ""), "dags.*.is_active", "true false")
	s.has(call(200, "PATCH", dag+"?update_mask=is_paused", `{"is_paused": true}`), "is_paused", "true", "is_subdag", "false")
	s.has(call(200, "GET", dag+"/tasks", ""), "total_entries", "3")
	s.has(call(200, "POST", dag+"/dagRuns", `{"execution_date": "2026-01-02T08:00:00+08:00", "conf": {"n": 1}}`),
		"dag_run_id", "manual__2026-01-02T00:00:00+00:00", "execution_date", "2026-01-02T00:00:00+00:00", "external_trigger", "true", "conf.n",
		"1")
	call(200, "POST", dag+"/dagRuns", `{"dag_run_id": "now"}`)
	if s.get(etlURL+"/dagRuns/now").at("logical_date") == "null" {
		s.Error("a run that Airflow 2's API made has no logical date")
	}
	s.has(s.get("/api/v2/eventLogs?run_id=now"), "event_logs.*.event", "trigger")
	s.has(call(200, "GET", dag+"/dagRuns?order_by=-execution_date&execution_date_lte=2026-01-02T00:00:00Z&state=queued,failed", ""),
		"dag_runs.*.state", "queued failed")
	s.has(call(200, "GET", run, ""), "state", "failed")
	s.has(call(200, "GET", run+"/taskInstances?state=failed", ""), taskIDs, "transform",
		"task_instances.0.execution_date", "2026-01-01T00:00:00+00:00")
	s.has(call(200, "GET", run+"/taskInstances/extract", ""), "state", "success", "try_number", "1")

	const log, text = run + "/taskInstances/transform/logs/1", "reading\n<b>no source file</b>\n"
	s.has(call(200, "GET", log+"?full_content=true", "", "Accept", "application/json"), "content", text, "continuation_token", "null")
	if got := call(200, "GET", log, "").text; got != text {
		s.Errorf("the log is %q", got)
	}
	s.want(201, "POST", runURL+"/taskInstances/extract/xcomEntries", `{"key": "k", "value": [1]}`)
	s.has(call(200, "GET", run+"/taskInstances/extract/xcomEntries/k", ""), "value", "[1]", "execution_date", "2026-01-01T00:00:00+00:00")

	s.has(call(200, "POST", run+"/clear", `{"dry_run": true}`), taskIDs, "extract transform load")
	s.has(call(200, "POST", dag+"/clearTaskInstances",
		`{"dry_run": false, "dag_run_id": "one", "include_subdags": true, "reset_dag_runs": true}`),
		taskIDs, "transform load", "task_instances.0.state", "no state")
	job := s.start("etl", "one", "transform").print("first\n")
	token := call(200, "GET", run+"/taskInstances/transform/logs/2", "", "Accept", "application/json").at("continuation_token")
	job.print("second\n")
	s.has(call(200, "GET", run+"/taskInstances/transform/logs/2?token="+token, "", "Accept", "application/json"), "content", "second\n")

	call(200, "POST", "/api/v1/variables", `{"key": "k", "value": "1"}`)
	call(200, "POST", "/api/v1/variables", `{"key": "k", "value": "2"}`)
	s.has(call(200, "GET", "/api/v1/variables/k", ""), "value", "2")
	call(204, "DELETE", "/api/v1/variables/k", "")

	s.has(call(404, "GET", "/api/v1/dags/nope", ""), "status", "404", "title", "Not Found", "detail", `there is no DAG "nope"`)
	s.has(call(400, "GET", "/api/v1/dags?colour=red", ""), "detail", "colour is not a parameter of this call")
	s.mentions(call(400, "POST", dag+"/dagRuns", `{"execution_date": "today"}`), "execution_date")
	s.has(call(409, "POST", dag+"/dagRuns", `{"dag_run_id": "one"}`), "status", "409")
	s.has(call(501, "GET", "/api/v1/roles", ""), "status", "501")
	s.has(s.want(401, "GET", "/api/v1/dags", "", "Authorization", basic("wrong")), "status", "401")
}
