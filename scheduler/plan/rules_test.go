package plan

import (
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
)

// The conformance cases hold what each rule gives once both parents have ended.
func TestRulesThatDecideBeforeEveryParentHasEnded(t *testing.T) {
	skipped := flow.Result{Outcome: flow.Skipped}
	for _, c := range []struct {
		rule  flow.TriggerRule
		first flow.Result
		want  string
	}{
		{flow.AllSuccess, succeeded, ":upstream"}, {flow.AllSuccess, failed, "upstream_failed"}, {flow.AllSuccess, skipped, "skipped"},
		{flow.AllFailed, failed, ":upstream"}, {flow.AllFailed, succeeded, "skipped"},
		{flow.AllDone, failed, ":upstream"}, {flow.AllSkipped, failed, "skipped"},
		{flow.OneSuccess, succeeded, "queued"}, {flow.OneSuccess, failed, ":upstream"},
		{flow.OneFailed, failed, "queued"}, {flow.OneFailed, succeeded, ":upstream"},
		{flow.OneDone, failed, "queued"}, {flow.OneDone, skipped, ":upstream"},
		{flow.NoneFailed, skipped, ":upstream"}, {flow.NoneFailed, failed, "upstream_failed"},
		{flow.NoneFailedMinOneSuccess, succeeded, ":upstream"}, {flow.NoneSkipped, failed, ":upstream"},
		{flow.AllDoneMinOneSuccess, failed, ":upstream"}, {flow.Always, failed, "queued"},
	} {
		t.Run(string(c.rule)+"_after_"+string(c.first.Outcome), func(t *testing.T) {
			s, dag := newScene(t, 9), flowtest.DAG("d", "a,b > child")
			dag.Task("child").TriggerRule = c.rule
			s.add(dag)
			s.end(s.trigger("d", nil), "a", c.first)
			s.expect(1, "child="+c.want)
		})
	}
}

func TestABranchStillSkipsAClearedChild(t *testing.T) {
	s := newScene(t, 9)
	s.add(flowtest.DAG("d", "choose > left,right"))
	s.end(s.trigger("d", nil), "choose", flow.Result{Outcome: flow.Success, Sequel: flow.Sequel{Skips: []string{"right"}}})
	s.expect(1, "left=queued right=skipped:branch")
	s.clear(1, "right")
	s.expect(1, "right=skipped:branch")
}

func TestRetriesBackOff(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a > b")
	task := dag.Task("a")
	task.Retries = 3
	task.RetryDelay = 10
	task.RetryBackoff = 2
	task.MaxRetryDelay = new(flow.Seconds(40))
	s.add(dag)
	s.trigger("d", nil)
	for _, bounds := range [][2]time.Duration{{10, 19}, {20, 39}, {40, 40}} {
		s.end(1, "a", failed)
		delay := s.instance(1, "a").RetryAt.Sub(s.now)
		if delay < bounds[0]*time.Second || delay > bounds[1]*time.Second {
			t.Fatalf("a delay of %s is outside %d to %d s", delay, bounds[0], bounds[1])
		}
		s.pass(delay - time.Millisecond)
		s.restart()
		s.expect(1, "a=up_for_retry:retry b=:upstream")
		s.pass(time.Millisecond)
		s.expect(1, "a=queued")
	}
	s.end(1, "a", failed)
	s.expect(1, "a=failed b=upstream_failed RUN=failed")
}

func TestWhatAFailureCosts(t *testing.T) {
	for name, c := range map[string]struct {
		retries      int
		blame        flow.Blame
		wantAttempts int64
		wantTry      int
	}{
		"the task's own":                  {1, flow.BlameTask, 2, 2},
		"final":                           {5, flow.BlameFinal, 1, 1},
		"interrupted with no retries":     {0, flow.BlameInterrupted, 1, 1},
		"interrupted, three times free":   {1, flow.BlameInterrupted, 5, 5},
		"never started, for half an hour": {0, flow.BlameNotStarted, 4, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s, dag := newScene(t, 9), flowtest.DAG("d", "a")
			dag.Task("a").Retries = c.retries
			s.add(dag)
			for s.trigger("d", nil); len(s.live) > 0 && s.lastAttemptID < 50; s.pass(10 * time.Minute) {
				s.end(1, "a", flow.Failure(flow.CauseLost, c.blame, ""))
			}
			s.expect(1, "a=failed")
			if s.lastAttemptID != c.wantAttempts || s.instance(1, "a").TryNumber != c.wantTry {
				t.Errorf("%d attempts, ending at try %d", s.lastAttemptID, s.instance(1, "a").TryNumber)
			}
		})
	}
}

func TestAClearedTaskWaitsForItsOldAttemptAndIgnoresItsResult(t *testing.T) {
	s := newScene(t, 9)
	s.add(flowtest.DAG("d", "a > b"))
	s.clear(s.trigger("d", nil), "a")
	s.expect(1, "a=:previous_attempt")
	s.endAttempt(1, succeeded)
	s.expect(1, "a=queued b=:upstream")
}

func TestARunThatTakesTooLong(t *testing.T) {
	s, dag := newScene(t, 1), flowtest.DAG("d", "a > b")
	dag.RunTimeout = new(flow.Seconds(60))
	s.add(dag)
	s.trigger("d", nil)
	s.pass(time.Minute)
	s.expect(1, "RUN=failed:run_timeout a=skipped b=skipped")
	if s.live[1].StopReason == "" {
		t.Fatal("the running attempt was not told to stop")
	}
	s.expect(s.trigger("d", nil), "a=scheduled:workers_busy")
	s.endAttempt(1, succeeded)
	s.expect(1, "a=skipped")
	s.expect(2, "a=queued")
}

func TestDependsOnPast(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a > b", "c > d").Daily(epoch.AddDate(0, 0, -3))
	dag.Task("a").DependsOnPast = true
	dag.Task("c").DependsOnPast, dag.Task("c").WaitForDownstream = true, true
	s.add(dag)
	s.expect(1, "a=queued c=queued")
	s.expect(2, "a=:own_past c=:own_past")

	s.end(1, "a", succeeded)
	s.end(1, "c", succeeded)
	s.expect(2, "a=queued c=:own_past")
	s.end(1, "d", succeeded)
	s.expect(2, "c=queued")

	s.end(2, "a", failed)
	s.restart()
	s.expect(3, "a=:own_past")
	s.clear(2, "a")
	s.end(2, "a", succeeded)
	s.expect(3, "a=queued")
}
