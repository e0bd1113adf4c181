package web_test

import (
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// views reads every page's queries on each database, with failures that lead across two teams' DAGs.
func views(s *site) {
	s.deploy(map[string]string{"etl.py": "import os\r\n", "secrets.env": "KEY=1\n"})
	s.publish(daily(etl(), "data"), daily(chain("report", "build", "send"), "bi"), daily(chain("slow", "crawl"), "bi"))
	s.failedRun("one", 1)
	s.failedRun("two", 2)
	s.trigger("report", "r", 2)
	child := s.instance("report", "r", "build")
	s.apply(flow.Transitions{
		Edges: []flow.Edges{{RunID: child.RunID, TaskID: "build",
			Edges: []flow.Edge{{ParentDAG: "etl", ParentTask: "load", ParentDate: *child.Run.LogicalDate, Rule: flow.MatchLatest}}}},
		Instances: []flow.InstanceChange{s.setInstance(child, func(i *flow.Instance) {
			i.Wait = reasons.Reason{Code: reasons.WaitOtherDAG, Text: i18n.Verbatim("waiting")}
		})},
	})
	s.setRun("report", "r", flow.Running, reasons.Reason{})
	slow := must(s.store.Snapshots.DAG(s.Context(), "slow"))
	period, _ := slow.Version.Calendar(slow.Cursor).Latest(*child.Run.LogicalDate)
	late := flow.ScheduledRun(period, 3)
	late.DAGID = slow.ID
	late.VersionID = slow.Version.ID
	late.QueuedAt = flow.Now()
	s.apply(flow.Transitions{NewRuns: []flow.NewRun{{Run: late, Version: slow.Version}}})
	s.apply(flow.Transitions{Instances: []flow.InstanceChange{s.setInstance(s.instance("slow", late.Name, "crawl"),
		func(i *flow.Instance) { i.State = flow.Scheduled })}})
	partial := s.want(201, "POST", v1+"/backfills", `{"dag_id": "etl", "from_date": "2025-06-01", "to_date": "2025-06-02", "tasks": ["load"]}`)
	s.has(partial, "isolated", "true")
	s.want(201, "POST", v1+"/dags/etl/tasks/transform/run", `{}`)

	s.shows("/", "2 failures:", "Blocks 4 tasks", `data-dag="report"`, "slow</a>", "No worker serves the queue default",
		"!late-"+strconv.FormatInt(child.RunID, 10))
	s.shows("/dags?show=failed&owner=Data", "2 unresolved", "!dag-report")
	s.shows("/instances?state=failed&from=2026-01-02&to=2026-01-02", `data-run="two"`, "no source file", `!data-run="one"`)
	s.shows("/instances?owner=bi&task=SEND&queue=default", `data-task="send"`, `!data-task="build"`)
	s.shows("/instances?state=none", `data-task="build"`, `!data-task="load"`)
	s.shows("/instances?from=01/02/2026", "year first")
	s.shows("/search?q=etl+LO", "task=load", "!task=extract")
	s.shows("/tonight", `data-plan="report.send"`, "no worker serves the queue")
	s.shows("/dags/report/graph?expand=etl/two/load", "run=two&amp;task=extract")
	s.shows("/dags/report?run=r&task=build", "no source file")
	s.shows("/dags/etl/gantt?run=one&task=transform&tab=history", "Critical path: 3 tasks", "Duration over time", "Ad-hoc runs")
	s.shows("/dags/etl/code", `<span class="keyword">import</span> os</span>`)
	s.shows("/backfills/1", "0 of 2 runs done", "Not selected")
	s.shows("/health", "No worker")
	s.shows("/deploys/2", "secrets.env", "-# the code")

	s.token = s.logIn("mei", "operator:bi")
	s.shows("/", "No unresolved failures", "slow</a>", "!etl")
	s.shows("/dags/report/graph?task=build&expand=etl/two/load", "not a DAG of your teams", ">load<", "!no source file", "!extract",
		`!/dags/etl`)
	s.token = s.want(201, "POST", "/auth/token", `{"username": "admin", "password": "`+password+`"}`).at("access_token")
	s.token = s.logIn("lin", "viewer")
	s.shows("/deploys/2", "etl.py", "!secrets.env")
}

// shows checks that a page has some texts, and lacks those that start with a !.
func (s *site) shows(path string, texts ...string) {
	s.Helper()
	page := s.get(path).text
	for _, text := range texts {
		if sought, unwanted := strings.CutPrefix(text, "!"); strings.Contains(page, sought) == unwanted {
			s.Errorf("%s does not fit %q", path, text)
		}
	}
}
