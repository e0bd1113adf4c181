package web_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/imported"
	"github.com/medusa-scheduler/medusa/internal/ops"
)

const everyInstance = "/api/v2/dags/~/dagRuns/~/taskInstances"

func instanceFilters(s *site) {
	dag := etl()
	dag.Groups = []flow.Group{{ID: "outer"}, {ID: "outer.inner", Parent: "outer"}}
	load := &dag.Tasks[2]
	load.Pool = "narrow"
	load.Queue = "spark"
	load.Operator = "Other"
	load.DisplayName = "Fill the mart"
	load.Group = "outer.inner"
	s.publish(dag, chain("other", "t"))
	s.failedRun("one", 1)
	s.trigger("other", "two", 2)
	wanted := map[string]string{
		"pool=narrow": "load", "queue=spark&queue=gpu": "load", "operator=Other": "load",
		"task_display_name_pattern=MART": "load", "task_id=load": "load",
		"task_group_id=outer": "load", "task_group_id=inner": "", "executor=LocalExecutor": "", "duration_gt=0": "extract transform",
		"duration_lte=0":  "load",
		"duration_gte=60": "", "updated_at_lt=2026-01-01": "", "updated_at_gte=2026-01-01&state=failed": "transform",
		"order_by=-operator&limit=1": "load",
		"start_date_gte=2026-01-01":  "extract transform load",
	}
	s.lists(everyInstance, taskIDs, wanted)
	s.lists(runURL+"/taskInstances", taskIDs, wanted)
	for body, want := range map[string]string{
		`{"state": [null, "failed"]}`: "transform t", `{"dag_ids": ["other"]}`: "t", `{"dag_run_ids": ["two"]}`: "t",
		`{"task_ids": ["t", "load"], "order_by": "-id"}`: "t load", `{"duration_lte": 0, "pool": ["narrow"]}`: "load",
	} {
		s.has(s.want(200, "POST", everyInstance+"/list", body), taskIDs, want)
	}
	s.has(s.get(runURL+"/taskInstances/extract"), "rendered_fields.bash_command", "true")
}

func mappedInstances(s *site) {
	dag := chain("etl", "part", "next")
	dag.Tasks[0].Mapping = &flow.Length{Op: flow.LengthLiteral, Count: 3}
	dag.Tasks[1].Kind = flow.KindWait
	dag.Tasks[1].Command = nil
	dag.Tasks[1].Condition = &flow.Condition{Launch: &flow.Launch{DAGID: "report"}}
	s.publish(dag)
	s.trigger("etl", "one", 1)
	const part, indexes = runURL + "/taskInstances/part", "task_instances.*.map_index"
	s.lists(part+"/listMapped", indexes, map[string]string{"": "0 1 2", "order_by=-map_index&limit=2": "2 1", "map_index=1": "1"})
	s.has(s.want(200, "PATCH", part+"/1/dry_run", `{"new_state": "failed"}`), indexes, "1", states, "null")
	s.has(s.want(200, "PATCH", part+"/1", `{"new_state": "failed"}`), states, "failed")
	s.has(s.get(part+"/1"), "state", "failed", "rendered_map_index", "1")
	s.has(s.get(part+"/1/tries"), states, "failed")
	s.has(s.get(part+"/1/tries/0"), "map_index", "1")
	s.has(s.get(part+"/1/dependencies"), "dependencies", "[]")
	s.has(s.want(200, "PATCH", part, `{"note": "all"}`), "task_instances.*.note", "all all all")

	const marks = `{"actions": [{"action": "update", "entities": [{"task_id": "part", "map_index": 2, "new_state": "success"}, {"task_id": "%s", "note": "n"}]}]}`
	s.has(s.want(200, "PATCH", runURL+"/taskInstances", fmt.Sprintf(marks, "nope")), "update.success", "[]",
		"update.errors.*.status_code", "404")
	s.has(s.want(200, "PATCH", runURL+"/taskInstances", fmt.Sprintf(marks, "next")), "update.success.*", "part next")
	s.has(s.get(runURL+"/taskInstances"), states, "null null failed success", "task_instances.*.note", "n all all all")
	s.want(501, "PATCH", runURL+"/taskInstances", `{"actions": [{"action": "delete", "entities": ["next"]}]}`)

	s.has(s.get(runURL+"/taskInstances/next/links"), "extra_links.Triggered DAG", "/dags/report")
	s.has(s.get(etlURL+"/tasks/next"), "extra_links.*", "Triggered DAG")
}

func notes(s *site) {
	s.publish(etl())
	s.failedRun("one", 1)
	const task = runURL + "/taskInstances/transform"
	s.has(s.want(200, "PATCH", task+"/dry_run", `{"note": "never"}`), "task_instances.*.note", "null")
	s.has(s.want(200, "PATCH", task, `{"new_state": "success", "note": "fixed by hand"}`), states, "success",
		"task_instances.*.note", "fixed by hand")
	s.want(200, "POST", runURL+"/clear", `{"dry_run": false}`)
	s.has(s.get(task), "note", "fixed by hand")
	s.mentions(s.want(422, "PATCH", task, `{"new_state": "failed", "note": "`+strings.Repeat("x", 4001)+`"}`), "note")
	s.has(s.want(200, "PATCH", task, `{"note": ""}`), states, "null", "task_instances.*.note", "null")
}

func xcomEdits(s *site) {
	s.publish(etl())
	s.failedRun("one", 1)
	const entries = runURL + "/taskInstances/extract/xcomEntries"
	s.want(404, "PATCH", entries+"/rows", `{"value": 1}`)
	s.has(s.want(201, "POST", entries, `{"key": "rows", "value": [1, 2]}`), "value.*", "1 2")
	s.want(409, "POST", entries, `{"key": "rows", "value": 1}`)
	s.has(s.want(200, "PATCH", entries+"/rows", `{"value": {"n": 3}}`), "value.n", "3")
	s.has(s.get(entries+"/rows"), "value.n", "3")
	s.want(404, "PATCH", entries+"/rows", `{"value": 1, "map_index": 2}`)
}

// longLists holds the quick way to a page of a long list against the plain sort, which a second field in the order asks for.
func longLists(s *site) {
	var tasks []string
	for i := range 12 {
		tasks = append(tasks, fmt.Sprint("t", i))
	}
	s.publish(chain("a", tasks...), chain("b", tasks...))
	for _, name := range []string{"a", "b"} {
		var runs []imported.Run
		for day := range 100 {
			date := time.Date(2025, 1, 1+day*37%100, 0, 0, 0, 0, time.UTC)
			run := imported.Run{Name: fmt.Sprint("r", day), Type: flow.RunManual, State: flow.Success, LogicalDate: &date, RunAfter: date}
			for i, task := range tasks {
				run.Instances = append(run.Instances,
					imported.Instance{TaskID: task, MapIndex: -1, State: flow.Success, EndedAt: new(date.Add(time.Duration(i/2) * time.Hour))})
			}
			runs = append(runs, run)
		}
		must(ops.New(s.store).ImportRuns(s.Context(), must(s.store.DAGs.Get(s.Context(), name)), runs, false))
	}
	s.trigger("a", "unfinished", 1)
	for _, order := range []string{"map_index", "id", "-id", "run_after", "-run_after", "-logical_date", "-start_date", "-end_date"} {
		for _, offset := range []int{0, 90, 700, 2400} {
			url := fmt.Sprintf("%s?limit=20&offset=%d&order_by=%s", everyInstance, offset, order)
			s.has(s.get(url), "task_instances.*.id", s.get(url+"&order_by="+order).at("task_instances.*.id"), "total_entries", "2412")
		}
	}
}
