package web_test

import (
	"encoding/json"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/jsontext"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/internal/taskhost"
)

// call makes a call of the task API as the job's task.
func (j *job) call(method, params string) {
	j.Helper()
	j.want(200, "POST", "/task/v1/call/"+method, params, "Authorization", "Bearer "+taskhost.Token(j.store, j.key, j.id))
}

func describedAttempts(s *site) {
	dag := chain("etl", "py")
	dag.Tasks[0].Kind, dag.Tasks[0].Command = flow.KindPython, nil
	dag.Runtime = flow.Runtime{Name: flow.RuntimeBuiltin, Version: "3.1.0", Note: "it is <2.4>"}
	version := &flow.Version{DAG: dag, Secrets: []string{"hunter2"}}
	s.check(version.Compile())
	s.load(termdb.FileResult{File: dag.File, Versions: []*flow.Version{version}})
	s.trigger("etl", "one", 1)
	s.has(s.get(etlURL), "runtime.name", "builtin", "runtime.version", "3.1.0", "runtime.note", "it is <2.4>")
	s.shows("/dags/etl", "Built-in, as Airflow 3.1.0", "it is &lt;2.4&gt;")

	const task = runURL + "/taskInstances/py"
	job := s.start("etl", "one", "py")
	s.has(s.get(task), "rendered_fields", "map[]", "runtime", "null")
	job.call("describe_attempt", `{"runtime": {"name": "airflow", "version": "3.1.8"}, "fields": {"op_args": ["x hunter2", 7]}}`)
	job.call("report", `{"state": "failed", "links": {"Job": "https://h/?k=hunter2", "Script": "javascript:void(0)", "None": null}}`)
	job.finish(flow.Failure(flow.CauseException, flow.BlameTask, i18n.Verbatim("")))
	s.has(s.get(runURL+"/taskInstances"), "task_instances.0.rendered_fields.op_args.*", "x *** 7")
	s.has(s.get(task+"/links"), "extra_links", "map[Job:https://h/?k=*** None:null Script:null]", "total_entries", "3")
	s.shows("/dags/etl?run=one&task=py", `id="attempt-runtime">Airflow 3.1.8<`)

	s.want(200, "POST", runURL+"/clear", `{"dry_run": false}`)
	s.has(s.get(task), "rendered_fields", "map[]")
	s.has(s.get(task+"/links"), "total_entries", "0")
	job = s.start("etl", "one", "py")
	job.call("report", `{"state": "success", "runtime": {"name": "airflow", "version": "3.2.0"}, "fields": {"sql": "`+strings.Repeat("x",
		9<<20)+`"}}`)
	s.mentions(s.get(task), "x… [truncated: 9437184 bytes in all]")
	s.has(s.get(task+"/tries"), "task_instances.*.runtime.version", "3.1.8 3.2.0")
	s.has(s.get(ourURL+"/taskInstances/py"), "attempts.*.runtime.version", "3.1.8 3.2.0")
}

func definedFields(s *site) {
	define := func(script string) {
		dag := chain("etl", "first", "second")
		dag.Tasks[0].Command = &flow.Command{Script: script, Macros: []string{"run_id"}}
		dag.Tasks[0].Fields = map[string]json.RawMessage{"bash_command": jsontext.Of(script), "cwd": []byte("null")}
		s.publish(dag)
	}
	define("old {{ run_id }}")
	s.trigger("etl", "one", 1)
	s.has(s.get(etlURL), "runtime.name", "builtin", "runtime.version", "3")
	s.start("etl", "one", "first").finish(succeeded)
	const task = runURL + "/taskInstances/first"
	s.has(s.get(task), "rendered_fields", "map[bash_command:old one cwd:null]")

	define("new {{ run_id }}")
	s.want(200, "POST", etlURL+"/clearTaskInstances", `{"dry_run": false, "only_failed": false, "dag_run_id": "one", "task_ids": ["second"]}`)
	s.has(s.get(task), "dag_version.version_number", "2", "rendered_fields", "map[bash_command:old one cwd:null]")
}
