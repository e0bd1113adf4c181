package edits_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/flow/imported"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

func tellHolds(change edits.ReplaceHolds, err error) string {
	if err != nil {
		return "refused: " + err.Error()
	}
	var words []string
	tell := func(sign string, holds []flow.Hold) {
		for _, hold := range holds {
			day := "always"
			if hold.LogicalDate != nil {
				day = strconv.Itoa(hold.LogicalDate.Day())
			}
			words = append(words, sign+hold.TaskID+"@"+day)
		}
	}
	tell("-", change.Dropped)
	tell("+", change.Added)
	return strings.Join(words, " ")
}

func TestHoldAndRelease(t *testing.T) {
	dag := (&world{}).define(flowtest.DAG("d", "a > b").Daily(march(1)))
	dag.Next = &timetable.Period{Interval: timetable.Interval{Start: march(5)}}
	standing := []flow.Hold{{TaskID: "a", LogicalDate: new(march(6))}, {TaskID: "b", LogicalDate: new(march(6))}, {TaskID: "a"}}
	running := &flow.Run{State: flow.Running}
	onA := edits.HoldRequest{Kind: edits.KindHold, TaskID: "a", Date: "some date"}
	for _, c := range []struct {
		request edits.HoldRequest
		dates   []edits.HoldDate
		want    string
	}{
		{request: onA, dates: []edits.HoldDate{{Date: march(4)}, {Date: march(5)}, {Date: march(6)}}, want: "-a@6 +a@5 +a@6"},
		{request: onA, dates: []edits.HoldDate{{Date: march(2), Run: running, States: map[flow.State]int{flow.UpForRetry: 1}}},
			want: "+a@2"},
		{request: onA, dates: []edits.HoldDate{{Date: march(2), Run: running, States: map[flow.State]int{flow.Running: 1}}},
			want: "refused: nothing of d"},
		{request: edits.HoldRequest{Kind: edits.KindFreeze, TaskID: "a"}, want: "-a@always +a@always"},
		{request: edits.HoldRequest{Kind: edits.KindFreeze, TaskID: "c"}, want: `refused: DAG d has no task "c"`},
		{request: edits.HoldRequest{Kind: edits.KindSkip}, want: "refused: a hold or a skip needs a date"},
		{request: edits.HoldRequest{Kind: "pause"}, want: "refused: kind must be"},
	} {
		expect(t, tellHolds(edits.Hold(dag, standing, c.request, c.dates, now)), c.want)
	}
	expect(t, tellHolds(edits.Release(dag, standing, "", "")), "-a@6 -b@6 -a@always")
	expect(t, tellHolds(edits.Release(dag, standing, "a", "")), "-a@6 -a@always")
	expect(t, tellHolds(edits.Release(dag, standing, "", "2024-03-06")), "-a@6 -b@6")
	expect(t, tellHolds(edits.Release(dag, standing, "a", "2024-03-07")), "refused: no hold on d matches")
}

func TestNewRuns(t *testing.T) {
	definition := flowtest.DAG("d", "a", "tail")
	definition.Task("tail").Streaming = true
	dag := edits.Target{ID: 1, Name: "d", Code: edits.Code{Version: definition.Version(), DeployID: 3}}
	paused := dag
	paused.Paused = true
	trigger := flow.Trigger{Name: "x", LogicalDate: new(march(1))}
	tell := func(change edits.AddRun, err error) string {
		if err != nil {
			return "refused: " + err.Error()
		}
		run := change.Run
		return fmt.Sprintf("%s scope=%d task=%s dated=%t deploy=%d", run.Name, run.Scope, run.AdHocTask, run.LogicalDate != nil,
			run.DeployID)
	}
	for want, got := range map[string]string{
		"x scope=0 task= dated=true deploy=3": tell(edits.Trigger(paused, trigger, nil, now)),
		"isolated_7__x scope=7 task= dated=true deploy=3": tell(edits.Trigger(dag, trigger,
			&flow.Run{Scope: 7}, now)),
		"adhoc__2024-03-10T12:00:00+00:00 scope=0 task=a dated=true deploy=3":      tell(edits.RunAdHoc(dag, "a", trigger, now)),
		"stream__2024-03-10T12:00:00+00:00 scope=0 task=tail dated=false deploy=3": tell(edits.StartStream(dag, "tail", trigger, nil, now)),
		`refused: DAG "d" is no longer`: tell(edits.Trigger(edits.Target{Name: "d",
			Removed: true}, trigger, nil, now)),
		`refused: DAG "d" is paused`: tell(edits.Launch(paused,
			flow.Launch{FailIfPaused: true}, nil, "task", now)),
		`refused: DAG "d" has no task "b"`:   tell(edits.RunAdHoc(dag, "b", trigger, now)),
		"refused: tail is a streaming task":  tell(edits.RunAdHoc(dag, "tail", trigger, now)),
		"refused: a is not a streaming task": tell(edits.StartStream(dag, "a", trigger, nil, now)),
		"refused: the stream tail is running": tell(edits.StartStream(dag, "tail", trigger,
			&flow.Run{State: flow.Running}, now)),
		"refused: the stream tail is still stopping": tell(edits.StartStream(dag, "tail", trigger,
			&flow.Run{State: flow.Success}, now)),
	} {
		expect(t, got, want)
	}
}

func TestAfterLaunch(t *testing.T) {
	tell := func(launch flow.Launch, existed bool) string {
		launch.DAGID = "d"
		start, err := edits.AfterLaunch(launch, flow.Launched{RunID: "x", Existed: existed})
		switch {
		case err != nil:
			return "refused: " + err.Error()
		case start.Result != nil:
			return fmt.Sprintf("%s xcom=%t", start.Result.Outcome, start.XCom != nil)
		default:
			return "waits for " + start.Condition.External.RunID
		}
	}
	expect(t, tell(flow.Launch{}, false), "success xcom=true")
	expect(t, tell(flow.Launch{Wait: true, Reset: true}, true), "waits for x")
	expect(t, tell(flow.Launch{SkipExisting: true}, true), "skipped xcom=false")
	expect(t, tell(flow.Launch{}, true), "refused: d already has the run x")
}

func TestPeriodFor(t *testing.T) {
	w := &world{}
	daily := w.define(flowtest.DAG("d", "a").Daily(march(1)))
	unscheduled := w.define(flowtest.DAG("u", "a"))
	tell := func(dag *flow.DAGSnapshot, date string) string {
		period, err := edits.PeriodFor(dag, date, now)
		if err != nil {
			return "refused: " + err.Error()
		}
		return fmt.Sprint(period.Start.Day(), " for ", period.End.Sub(period.Start))
	}
	expect(t, tell(daily, ""), "9 for 24h0m0s")
	expect(t, tell(daily, "2024-03-02"), "2 for 24h0m0s")
	expect(t, tell(daily, "2024-03-02T05:00"), "refused: d has no period")
	expect(t, tell(unscheduled, ""), "10 for 0s")
	expect(t, tell(unscheduled, "2024-03-02"), "2 for 0s")
}

func TestImport(t *testing.T) {
	w := &world{}
	w.define(flowtest.DAG("d", "a"))
	w.addRun("d", 1, flow.Success, "a=success")
	w.addRun("d", 2, flow.Success, "a=success").Wait = reasons.Imported.With()
	w.instance(w.addRun("d", 3, flow.Queued, "a="), "a").AttemptID = 0
	var runs []imported.Run
	for day := 1; day <= 4; day++ {
		runs = append(runs, imported.Run{
			Name: fmt.Sprint("old", day), Type: flow.RunScheduled, State: flow.Failed, LogicalDate: new(march(day)), RunAfter: march(day),
			Instances: []imported.Instance{
				{TaskID: "a", MapIndex: 0, State: flow.Failed}, {TaskID: "a", MapIndex: 1, State: flow.Success}, {TaskID: "gone"},
			},
		})
	}
	change, result, err := edits.Import(w, 1, runs)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, one := range change.Runs {
		lines = append(lines, fmt.Sprintf("%s as %d with %s=%s", one.Run.Name, one.Run.ID, one.Instances[0].Title(),
			one.Instances[0].State))
	}
	expect(t, strings.Join(lines, "; "), "old2 as 2 with a=failed; old3 as 3 with a=failed; old4 as 0 with a=failed")
	expect(t, fmt.Sprint(result.Runs, result.Instances, result.Kept, result.UnknownTasks), "3 3 [old1] map[gone:3]")
	if _, _, err := edits.Import(w, 1, append(runs, runs[3])); !errors.Is(err, flow.ErrConflict) {
		t.Errorf("a run that is given twice gave %v", err)
	}
}
