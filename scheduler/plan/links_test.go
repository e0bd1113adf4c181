package plan

import (
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
)

func TestAParentWhoseRunWasCutShortFreesNoChild(t *testing.T) {
	yesterday := epoch.AddDate(0, 0, -1)
	s := newScene(t, 9)
	parent := flowtest.DAG("parent", "slow,spare").Daily(yesterday)
	child := flowtest.DAG("child", "a,b").Daily(yesterday)
	parent.RunTimeout = new(flow.Seconds(60))
	child.Task("a").Links = []flow.Link{{DAGID: "parent", TaskID: "slow", Match: flow.MatchLatest}}
	child.Task("b").Links = []flow.Link{{DAGID: "parent", TaskID: "spare", Match: flow.MatchLatest}}
	s.add(parent)
	s.add(child)
	s.end(1, "spare", flow.Result{Outcome: flow.Skipped})
	s.pass(time.Minute)
	for range 2 {
		s.expect(2, "a is waiting (other_dag)", "b is queued")
		s.expectReason(2, "a", "cut short")
		s.restart()
	}
}

func TestAHoldOutlastsAFailureAndAMovedHour(t *testing.T) {
	s := newScene(t, 9)
	s.add(flowtest.DAG("d", "a > b").Daily(epoch))
	s.dags["d"].Holds = []flow.Hold{{TaskID: "b", LogicalDate: new(epoch.Add(time.Hour))}}
	s.pause("d", false)
	s.pass(24 * time.Hour)
	s.end(1, "a", failed)
	s.clear(1, "a", "b")
	s.end(1, "a", succeeded)
	s.expect(1, "b is waiting (held)")
}

func TestASensorOfItsOwnPastMakesWayForARerun(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "wait > work")
	dag.MaxActiveRuns = 1
	yesterday := external("d", "work")
	yesterday.Delta = 86400
	waitsFor(dag.Task("wait"), flow.Condition{External: yesterday})
	s.add(dag)
	s.trigger("d", &epoch)
	s.instance(1, "wait").State = flow.Success
	s.instance(1, "work").State = flow.Failed
	s.runs[0].Run.State = flow.Failed
	clear(s.live)
	s.restart()
	s.pass(24 * time.Hour)
	s.expect(s.trigger("d", &s.now), "wait is deferred")
	s.clear(1, "work")
	s.end(1, "work", succeeded)
	s.expect(2, "the run is running", "work is queued")
}

func TestARunMakesWayForAPastThatWasTriggeredAfterIt(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "first > a")
	dag.MaxActiveRuns, dag.Task("a").DependsOnPast = 1, true
	s.add(dag)
	s.trigger("d", &epoch)
	s.pass(time.Minute)
	s.trigger("d", new(epoch.Add(-time.Hour)))
	s.finishAll()
	s.expect(1, "the run is success")
}

func TestAManualRunMakesWayForThePeriodsThatItWaitsFor(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a").Daily(epoch.AddDate(0, 0, -4))
	dag.MaxActiveRuns, dag.Task("a").Links = 1, []flow.Link{{DAGID: "d", TaskID: "a", Match: flow.MatchPrevious}}
	s.add(dag)
	manual := s.trigger("d", new(epoch.Add(-time.Hour)))
	s.finishAll()
	s.expect(manual, "the run is success")
}

func TestANewLeaderTakesNoRunForStalledBeforeItHasLooked(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a > c", "b").Daily(epoch.AddDate(0, 0, -2))
	dag.MaxActiveRuns = 1
	dag.Task("a").DependsOnPast = true
	dag.Task("a").Pool = "p"
	s.setPool("p", 1)
	s.add(dag)
	s.end(1, "a", succeeded)
	s.setPool("p", 0)
	s.finishAll()
	s.clear(1, "b")
	s.restart()
	s.expect(2, "the run is running", "a is scheduled")
}
