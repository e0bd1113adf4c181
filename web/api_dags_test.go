package web_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// lists checks, for each query, the values at a path of the answer.
func (s *site) lists(url, path string, wanted map[string]string) {
	s.Helper()
	for query, want := range wanted {
		s.has(s.get(url+"?"+query), path, want)
	}
}

func dagFacts(s *site) {
	first, second := etl(), chain("etl", "extract", "transform", "load", "report")
	second.Tags, second.Tasks[0].Pool = []string{"x", "Yy"}, "narrow"
	s.publish(first, chain("idle", "t"))
	s.failedRun("one", 1)
	s.deploy(map[string]string{"etl.py": "# <new> code"})
	s.publish(second)
	s.trigger("etl", "two", 2)

	s.lists(etlURL+"/dagVersions", "dag_versions.*.version_number", map[string]string{
		"": "1 2", "order_by=-version_number": "2 1", "version_number=2": "2", "bundle_name=other": "", "bundle_name=dags-folder": "1 2",
		"bundle_version=abc": "",
	})
	s.has(s.get("/api/v2/dags/~/dagVersions"), "dag_versions.*.dag_id", "etl idle etl")
	s.has(s.get(etlURL+"/dagVersions/1"), "version_number", "1")
	s.want(404, "GET", etlURL+"/dagVersions/3", "")
	s.lists("/api/v2/dagSources/etl", "content", map[string]string{"": "# <new> code", "version_number=1": "# the code"})
	if text := s.get("/api/v2/dagSources/etl", "Accept", "text/plain").text; text != "# <new> code" {
		s.Errorf("the source as text is %q", text)
	}
	s.lists("/api/v2/dagTags", "tags.*", map[string]string{"": "Yy x", "order_by=-name&limit=1": "x", "tag_name_pattern=yY": "Yy"})
	s.lists("/api/v2/dagStats", "dags.*.stats.*.count", map[string]string{"": "1 0 0 1", "dag_ids=etl": "1 0 0 1", "dag_ids=idle": ""})
	s.lists("/api/v2/dagWarnings", "dag_warnings.*.dag_id", map[string]string{"": "etl", "dag_id=idle": "", "warning_type=asset+conflict": ""})
	s.want(201, "POST", "/api/v2/pools", `{"name": "narrow", "slots": 1}`)
	s.has(s.get("/api/v2/dagWarnings"), "total_entries", "0")
}

func dagFilters(s *site) {
	reader := chain("reader", "t")
	reader.Assets = &flow.AssetCondition{URI: "s3://orders"}
	s.publish(etl(), reader)
	s.failedRun("one", 1)
	s.want(204, "POST", etlURL+"/favorite", "")
	s.has(s.get(etlURL+"/details"), "is_favorite", "true")
	s.lists("/api/v2/dags", "dags.*.dag_id", map[string]string{
		"is_favorite=true": "etl", "is_favorite=false": "reader", "has_asset_schedule=true": "reader", "has_asset_schedule=false": "etl",
		"asset_dependency=ORDERS": "reader", "asset_dependency=other": "",
		"bundle_name=other": "", "dag_run_state=failed&dag_run_state=queued": "etl",
		"dag_run_start_date_gte=2026-01-01": "etl", "dag_run_end_date_lt=2026-01-01": "",
	})
	s.want(204, "POST", etlURL+"/unfavorite", "")
	s.want(409, "POST", etlURL+"/unfavorite", "")
	s.has(s.want(200, "PATCH", "/api/v2/dags?dag_id_pattern=read", `{"is_paused": true}`), "dags.*.is_paused", "true")
	s.has(s.get("/api/v2/dags?paused=true"), "dags.*.dag_id", "reader")

	s.trigger("reader", "two", 2)
	s.lists("/api/v2/dags/~/dagRuns", "dag_runs.*.dag_run_id", map[string]string{
		"updated_at_gte=2026-01-01": "one two", "updated_at_lt=2026-01-01": "", "order_by=-dag_id": "two one", "order_by=-updated_at": "two one",
	})
	for body, want := range map[string]string{
		`{"dag_ids": null}`: "one two", `{"dag_ids": ["reader", "nope"]}`: "two", `{"states": ["failed"]}`: "one",
		`{"order_by": "-logical_date", "page_limit": 1}`: "two", `{"page_offset": 1}`: "two",
		`{"logical_date_lt": "2026-01-02T00:00:00Z"}`: "one",
	} {
		s.has(s.want(200, "POST", "/api/v2/dags/~/dagRuns/list", body), "dag_runs.*.dag_run_id", want)
	}
}

func deleting(s *site) {
	s.publish(etl())
	s.failedRun("one", 1)
	s.trigger("etl", "two", 2)
	job := s.start("etl", "two", "extract")
	s.want(409, "DELETE", etlURL+"/dagRuns/two", "")
	s.want(409, "DELETE", etlURL, "")
	attemptID := s.instance("etl", "one", "extract").AttemptID
	s.want(204, "DELETE", runURL, "")
	if _, err := s.store.Attempts.Get(s.Context(), attemptID); !errors.Is(err, flow.ErrNotFound) {
		s.Errorf("the deleted run's attempt gives %v", err)
	}
	s.has(s.get("/api/v2/dags/~/dagRuns/~/taskInstances"), "task_instances.*.dag_run_id", "two two two")

	job.finish(succeeded)
	s.want(200, "DELETE", etlURL, "")
	s.has(s.get(etlURL), "is_paused", "true")
	s.has(s.get(etlURL+"/dagRuns"), "total_entries", "0")
	s.load(termdb.FileResult{File: "etl.py"})
	s.want(200, "DELETE", etlURL, "")
	s.want(404, "GET", etlURL, "")
	s.publish(etl())
	s.has(s.get(etlURL+"/dagVersions"), "dag_versions.*.version_number", "1")
}

func waiting(s *site) {
	s.publish(etl())
	s.trigger("etl", "one", 1)
	job := s.start("etl", "one", "extract")
	s.check(s.store.XComs.Push(s.Context(), &flow.Attempt{ID: job.id}, flow.Push{Key: flow.ReturnValueKey, Value: json.RawMessage("7")}))
	lines := bufio.NewScanner(s.open("GET", runURL+"/wait?interval=0.01&result=extract", "").Body)
	lines.Scan()
	if lines.Text() != `{"state":"queued"}` {
		s.Errorf("the first line is %s", lines.Text())
	}
	s.setRun("etl", "one", flow.Success, reasons.Reason{})
	var last string
	for lines.Scan() {
		last = lines.Text()
	}
	if last != `{"results":{"extract":7},"state":"success"}` || lines.Err() != nil {
		s.Errorf("the last line is %s (%v)", last, lines.Err())
	}
	s.has(s.get(runURL+"/wait?interval=1"), "state", "success")
}

func dailyETL() *flow.DAG {
	dag := etl()
	dag.Schedule, dag.StartDate = timetable.Spec{Kind: timetable.KindCron, Crons: []string{"0 0 * * *"}},
		new(time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC))
	return dag
}

func backfills(s *site) {
	const url, body = "/api/v2/backfills",
		`{"dag_id": "etl", "from_date": "2025-02-01T00:00:00Z", "to_date": "2025-02-02T00:00:00Z", "dag_run_conf": {"n": 1}}`
	s.publish(dailyETL())
	s.has(s.want(200, "POST", url+"/dry_run", body), "backfills.*.logical_date", "2025-02-01T00:00:00Z 2025-02-02T00:00:00Z")
	made := s.want(200, "POST", url, body)
	s.has(made, "from_date", "2025-02-01T00:00:00Z", "to_date", "2025-02-02T00:00:00Z", "dag_run_conf.n", "1", "completed_at", "null")
	s.has(s.get(etlURL+"/dagRuns"), "dag_runs.*.triggered_by", "backfill backfill")
	s.has(s.want(200, "POST", url+"/dry_run", body), "total_entries", "0")
	s.lists(url, "backfills.*.id", map[string]string{"dag_id=etl": made.at("id"), "dag_id=other": ""})

	one := url + "/" + made.at("id")
	s.has(s.want(200, "PUT", one+"/pause", ""), "is_paused", "true")
	s.has(s.want(200, "PUT", one+"/unpause", ""), "is_paused", "false")
	s.want(200, "PUT", one+"/cancel", "")
	if s.get(one).at("completed_at") == "null" {
		s.Error("a cancelled backfill is not completed")
	}
	s.want(409, "PUT", one+"/pause", "")
	s.want(404, "GET", url+"/99", "")
}

func eventLogs(s *site) {
	const url = "/api/v2/eventLogs"
	s.publish(etl())
	s.want(200, "POST", etlURL+"/dagRuns", `{"dag_run_id": "one"}`, "Medusa-Note", "for%20finance")
	s.want(200, "PATCH", runURL+"/taskInstances/load", `{"new_state": "skipped"}`)
	s.want(200, "PATCH", "/api/v2/variables", `{"actions": [{"action": "create", "entities": [{"key": "k", "value": "hush"}]}]}`)
	s.lists(url+"", "event_logs.*.event", map[string]string{
		"": "trigger mark change_variable", "order_by=-when&limit=1": "change_variable", "dag_id=etl": "trigger mark", "task_id=load": "mark",
		"run_id_pattern=ON": "trigger mark",
		"event=mark":        "mark", "event=mark&included_events=trigger": "", "excluded_events=mark,trigger": "change_variable", "owner=nobody": "",
		"before=2026-01-01": "", "after=2026-01-01&event_pattern=trig": "trigger",
	})
	s.has(s.get(url+"/"+s.get(url).at("event_logs.0.event_log_id")), "owner", "admin",
		"extra", `{"request":"POST /api/v2/dags/etl/dagRuns","body":{"dag_run_id":"one"},"note":"for finance"}`)
	if all := s.get(url).text; strings.Contains(all, "hush") {
		s.Errorf("a Variable's value is in %s", all)
	}
}

func jobs(s *site) {
	must(s.store.Workers.Beat(s.Context(), flow.Worker{ID: 7, Address: "127.0.0.1:1", Slots: 4, Runner: "process"}))
	s.lists("/api/v2/jobs", "jobs.*.job_type", map[string]string{
		"is_alive=true": "SchedulerJob WorkerJob", "is_alive=false": "",
		"job_type=SchedulerJob": "SchedulerJob", "hostname=127.0.0.1": "WorkerJob",
		"executor_class=process": "WorkerJob", "job_state=failed": "", "order_by=-id": "WorkerJob SchedulerJob",
	})
}
