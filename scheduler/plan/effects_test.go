package plan

import (
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

var everyEvent = []flow.Event{flow.OnSuccess, flow.OnFailure, flow.OnRetry, flow.OnSkipped, flow.OnSLAMiss}

func TestEachOutcomeIsAnnouncedOnce(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a > b > c")
	dag.Callbacks = everyEvent
	for i := range dag.Tasks {
		task := &dag.Tasks[i]
		task.Callbacks = everyEvent
		task.Retries = 1
		task.Outlets = []flow.Asset{{Name: task.ID, URI: task.ID}}
		task.Alerts = &flow.Alerts{To: []string{"x@example.com"}, OnFailure: true}
	}
	s.add(dag)
	s.end(s.trigger("d", nil), "a", flow.Failure(flow.CauseCouldNotStart, flow.BlameNotStarted, i18n.Text{}))
	s.pass(time.Minute)
	s.end(1, "a", succeeded)
	s.endCallbacks()
	s.expectEffects("task success a", "event a")
	s.end(1, "b", failed)
	s.endCallbacks()
	s.expectEffects("task retry b")
	s.end(1, "b", failed)
	s.endCallbacks()
	s.restart()
	s.expectEffects("task failure b", "DAG failure b", "[Medusa] d.b failed")
}

func calledBack(result flow.Result) flow.Result {
	result.CalledBack = true
	result.Mailed = true
	return result
}

// noisy gives a DAG whose tasks have one retry, and every callback and mail.
func noisy(chains ...string) flowtest.Definition {
	dag := flowtest.DAG("d", chains...)
	for i := range dag.Tasks {
		task := &dag.Tasks[i]
		task.Callbacks, task.Retries = everyEvent, 1
		task.Alerts = &flow.Alerts{To: []string{"x@example.com"}, OnFailure: true, OnRetry: true}
	}
	return dag
}

func TestATaskThatCalledBackIsNotAnnouncedAgain(t *testing.T) {
	s, dag := newScene(t, 9), noisy("a > b")
	dag.Callbacks, dag.Task("a").Outlets = everyEvent, []flow.Asset{{Name: "a", URI: "a"}}
	s.add(dag)
	s.end(s.trigger("d", nil), "a", calledBack(succeeded))
	s.expectEffects("event a")
	s.end(1, "b", calledBack(failed))
	s.expectEffects()
	s.end(1, "b", calledBack(failed))
	s.expectEffects("DAG failure b")
}

func TestRetriesChildrenAndTheRunsEndComeAfterCallbacks(t *testing.T) {
	s := newScene(t, 9)
	s.add(noisy("a > b"))
	s.end(s.trigger("d", nil), "a", failed)
	s.restart()
	s.expectEffects("task retry a")
	if s.instance(1, "a").TryNumber != 1 {
		t.Fatal("the retry has started before its callback ended")
	}
	s.endCallbacks()
	s.expectEffects("[Medusa] d.a failed and will be retried")
	s.end(1, "a", succeeded)
	s.expect(1, "b is waiting (upstream)")
	s.endCallbacks()
	s.end(1, "b", succeeded)
	s.expect(1, "a is success", "the run is running")
	s.endCallbacks()
	s.expect(1, "the run is success")
	s.expectEffects("task success a", "task success b")
}

func TestABuiltInSensorsChildWaitsForItsCallback(t *testing.T) {
	s, dag := newScene(t, 9), noisy("wait > b")
	dag.Task("wait").Kind = flow.KindWait
	dag.Task("wait").Condition = &flow.Condition{Until: new(epoch.Add(time.Hour))}
	s.add(dag)
	s.trigger("d", nil)
	s.pass(time.Hour)
	s.pass(time.Hour)
	s.expectEffects("task success wait")
	s.expect(1, "b is waiting (upstream)")
	s.endCallbacks()
	s.expect(1, "wait is success", "b is queued")
	s.expectEffects()
}

func TestASensorsTimeoutStartsAnewWithEachTry(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "anew,spans")
	for i := range dag.Tasks {
		dag.Tasks[i].IsSensor, dag.Tasks[i].Retries = true, 1
	}
	dag.Task("spans").TimeoutSpansTries = true
	s.add(dag)
	s.trigger("d", nil)
	s.pass(time.Hour)
	for taskID, want := range map[string]time.Time{"anew": s.now, "spans": epoch} {
		s.end(1, taskID, flow.Result{Outcome: flow.UpForReschedule})
		s.end(1, taskID, failed)
		if i := s.instance(1, taskID); !i.SensingSince.Equal(want) || i.Pokes != 0 {
			t.Errorf("%s counts from %s, after %d pokes", taskID, i.SensingSince, i.Pokes)
		}
	}
}

func TestATaskForeseesWhetherItWillBeRetried(t *testing.T) {
	s := newScene(t, 9)
	s.add(noisy("a"))
	s.trigger("d", nil)
	fail := func(wantRetry bool) {
		t.Helper()
		before := s.lastSpec.Context
		s.end(1, "a", calledBack(failed))
		s.expectEffects()
		foreseen, retried := before.TryNumber <= before.MaxTries, s.instance(1, "a").State != flow.Failed
		if foreseen != wantRetry || retried != wantRetry {
			t.Fatalf("try %d with max_tries %d: foreseen %t, retried %t", before.TryNumber, before.MaxTries, foreseen, retried)
		}
	}
	s.end(1, "a", flow.Failure(flow.CauseEvicted, flow.BlameInterrupted, i18n.Text{}))
	s.expectEffects("task retry a", "[Medusa] d.a failed and will be retried")
	s.end(1, "a", flow.Failure(flow.CauseCouldNotStart, flow.BlameNotStarted, i18n.Text{}))
	s.pass(time.Minute)
	fail(true)
	fail(false)
	s.clear(1, "a")
	fail(true)
	fail(false)
}

func TestAStreamForeseesItsRestart(t *testing.T) {
	s, dag := newScene(t, 9), noisy("a")
	dag.Task("a").Streaming, dag.Task("a").Alerts = true, nil
	s.add(dag)
	s.runAlone("d", "a")
	for try := 1; try <= 3; try++ {
		if context := s.lastSpec.Context; context.TryNumber != try || context.MaxTries < try || context.NoCallbacks {
			t.Fatalf("try %d has the context %+v", try, context)
		}
		s.end(1, "a", calledBack(failed))
		s.pass(time.Minute)
	}
	s.expectEffects()
	s.end(1, "a", calledBack(succeeded))
	s.expectEffects("task retry a")
}

func TestAnAdHocTaskIsToldToCallNothing(t *testing.T) {
	s := newScene(t, 9)
	s.add(noisy("a"))
	s.end(s.runAlone("d", "a"), "a", failed)
	s.expectEffects()
	if !s.lastSpec.Context.NoCallbacks {
		t.Error("the task would call its callbacks")
	}
}

func TestAMarkIsAnnouncedUnlessTheTaskHasSaidTheSame(t *testing.T) {
	s, dag := newScene(t, 9), noisy("a,b")
	dag.Task("a").Alerts, dag.Task("b").Retries = nil, 0
	s.add(dag)
	s.trigger("d", nil)
	s.instance(1, "a").State, s.instance(1, "b").State = flow.Failed, flow.Failed
	s.restart()
	s.end(1, "a", calledBack(failed)) // It has called its callback for a retry.
	s.end(1, "b", calledBack(failed))
	s.expectEffects("task failure a")
}

func TestAMissedSLAIsToldOnce(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "quick > slow").Daily(epoch.AddDate(0, 0, -1))
	dag.Callbacks = []flow.Event{flow.OnSLAMiss}
	dag.Task("quick").SLA = new(flow.Seconds(60))
	dag.Task("slow").SLA = new(flow.Seconds(600))
	s.add(dag)
	s.end(1, "quick", succeeded)
	s.pass(599 * time.Second)
	s.expectEffects()
	s.pass(time.Second)
	s.restart()
	s.expectEffects("DAG sla_miss slow")
}

func TestFailFastSparesTeardowns(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a,b > c > down")
	dag.FailFast = true
	dag.Task("down").IsTeardown = true
	dag.Task("down").TriggerRule = flow.AllDoneSetupSuccess
	s.add(dag)
	s.end(s.trigger("d", nil), "a", failed)
	s.expect(1, "b is failed (fail_fast)", "down is waiting (upstream)")
	s.end(1, "b", failed)
	s.expect(1, "down is queued")
	s.finishAll()
	s.expect(1, "b is failed", "the run is failed")
}

func TestAssetEventsMakeOneRunOnceTheConditionHolds(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a")
	dag.MaxActiveRuns = 1
	dag.Assets = &flow.AssetCondition{All: []flow.AssetCondition{{URI: "x"}, {Any: []flow.AssetCondition{{URI: "y"}, {Alias: "z"}}}}}
	s.add(dag)
	update := func(wantRuns int, wantReason string, updated ...flow.AssetQuery) {
		t.Helper()
		s.dags["d"].UpdatedAssets = map[flow.AssetKey]bool{}
		for _, asset := range updated {
			s.dags["d"].UpdatedAssets[asset.Key()] = true
		}
		s.pause("d", false)
		if len(s.runs) != wantRuns || s.dags["d"].Wait.Text.String() != wantReason {
			t.Fatalf("%d runs, and it waits because %q", len(s.runs), s.dags["d"].Wait.Text)
		}
	}
	update(0, "it needs an update of (y or z)", flow.AssetQuery{URI: "x"})
	update(1, "it needs an update of x and (y or z)", flow.AssetQuery{URI: "x"}, flow.AssetQuery{Alias: "z"})
	update(1, "the DAG is at its limit of 1 active runs (max_active_runs)", flow.AssetQuery{URI: "x"}, flow.AssetQuery{URI: "y"})
	s.pass(time.Second)
	s.finishAll()
	if len(s.runs) != 2 {
		t.Fatalf("there are %d runs", len(s.runs))
	}
}

func TestACustomTimetableIsAskedAgainAfterAFault(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a")
	dag.Schedule = timetable.Spec{Kind: timetable.KindCustom}
	step, asked := time.Duration(0), 0
	s.timetable = func(request TimetableRequest) TimetableReply {
		answer, start := &timetable.Answer{}, epoch.Add(-3*time.Hour)
		asked++
		if request.Last != nil {
			start = request.Last.End
		}
		for ; len(answer.Periods) < request.Count; start = start.Add(step) {
			answer.Periods = append(answer.Periods, timetable.Period{Interval: timetable.Interval{Start: start, End: start.Add(step)}, RunAfter: start.Add(step)})
		}
		for _, at := range request.Manual {
			answer.Manual = append(answer.Manual, timetable.Interval{Start: at.Add(-step), End: at})
		}
		return TimetableReply{TimetableRequest: request, Answer: answer}
	}
	s.add(dag)
	if len(s.runs) > 0 || s.dags["d"].Wait.Code != reasons.WaitTimetable || asked != 1 {
		t.Fatalf("periods that stand still gave %d runs after %d questions: %v", len(s.runs), asked, s.dags["d"].Wait)
	}
	step = time.Hour
	s.pass(askAgainAfter)
	if len(s.runs) != 3 || asked != 3 || !s.dags["d"].Next.Start.Equal(epoch) {
		t.Fatalf("%d runs after %d questions", len(s.runs), asked)
	}
	s.expect(s.trigger("d", nil), "a is queued")
	if run := s.runs[3].Run; run.IntervalEnd.Sub(*run.IntervalStart) != time.Hour {
		t.Fatalf("the manual run is %+v", run)
	}
}

func TestARetriedPastGetsTheRunSlotOfItsFollower(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a,free").Daily(epoch.AddDate(0, 0, -2))
	dag.MaxActiveRuns, dag.Task("a").DependsOnPast = 1, true
	s.add(dag)
	s.end(1, "a", failed)
	s.end(1, "free", succeeded)
	s.clear(1, "a")
	s.expect(1, "the run is queued (run_limit)")
	s.end(2, "free", succeeded)
	s.expect(1, "a is queued")
	s.expect(2, "the run is queued (run_limit)")
	s.finishAll()
	s.expect(2, "the run is success")
}
