package plan

import (
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/rules"
)

// The conformance cases hold what each rule gives once both parents have ended.
func TestRulesThatDecideBeforeEveryParentHasEnded(t *testing.T) {
	skipped := flow.Result{Outcome: flow.Skipped}
	for _, c := range []struct {
		rule  flow.TriggerRule
		first flow.Result
		want  string
	}{
		{flow.AllSuccess, succeeded, "waiting (upstream)"}, {flow.AllSuccess, failed, "upstream_failed"}, {flow.AllSuccess, skipped, "skipped"},
		{flow.AllFailed, failed, "waiting (upstream)"}, {flow.AllFailed, succeeded, "skipped"},
		{flow.AllDone, failed, "waiting (upstream)"}, {flow.AllSkipped, failed, "skipped"},
		{flow.OneSuccess, succeeded, "queued"}, {flow.OneSuccess, failed, "waiting (upstream)"},
		{flow.OneFailed, failed, "queued"}, {flow.OneFailed, succeeded, "waiting (upstream)"},
		{flow.OneDone, failed, "queued"}, {flow.OneDone, skipped, "waiting (upstream)"},
		{flow.NoneFailed, skipped, "waiting (upstream)"}, {flow.NoneFailed, failed, "upstream_failed"},
		{flow.NoneFailedMinOneSuccess, succeeded, "waiting (upstream)"}, {flow.NoneSkipped, failed, "waiting (upstream)"},
		{flow.AllDoneMinOneSuccess, failed, "waiting (upstream)"}, {flow.Always, failed, "queued"},
	} {
		t.Run(string(c.rule)+"_after_"+string(c.first.Outcome), func(t *testing.T) {
			s, dag := newScene(t, 9), flowtest.DAG("d", "a,b > child")
			dag.Task("child").TriggerRule = c.rule
			s.add(dag)
			s.end(s.trigger("d", nil), "a", c.first)
			s.expect(1, "child is "+c.want)
		})
	}
}

func TestABranchStillSkipsAClearedChild(t *testing.T) {
	s := newScene(t, 9)
	s.add(flowtest.DAG("d", "choose > left,right"))
	s.end(s.trigger("d", nil), "choose", flow.Result{Outcome: flow.Success, Sequel: flow.Sequel{Skips: []string{"right"}}})
	s.expect(1, "left is queued", "right is skipped (branch)")
	s.clear(1, "right")
	s.expect(1, "right is skipped (branch)")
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
		s.expect(1, "a is up_for_retry (retry)", "b is waiting (upstream)")
		s.pass(time.Millisecond)
		s.expect(1, "a is queued")
	}
	s.end(1, "a", failed)
	s.expect(1, "a is failed", "b is upstream_failed", "the run is failed")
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
				s.end(1, "a", flow.Failure(flow.CauseLost, c.blame, i18n.Text{}))
			}
			s.expect(1, "a is failed")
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
	s.expect(1, "a is waiting (previous_attempt)")
	s.endAttempt(1, succeeded)
	s.expect(1, "a is queued", "b is waiting (upstream)")
}

func TestARunThatTakesTooLong(t *testing.T) {
	s, dag := newScene(t, 1), flowtest.DAG("d", "a > b")
	dag.RunTimeout = new(flow.Seconds(60))
	s.add(dag)
	s.trigger("d", nil)
	s.pass(time.Minute)
	s.expect(1, "the run is failed (run_timeout)", "a is skipped", "b is skipped")
	if s.live[1].StopReason.IsZero() {
		t.Fatal("the running attempt was not told to stop")
	}
	s.expect(s.trigger("d", nil), "a is scheduled (workers_busy)")
	s.endAttempt(1, succeeded)
	s.expect(1, "a is skipped")
	s.expect(2, "a is queued")
}

func TestDependsOnPast(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a > b", "c > d").Daily(epoch.AddDate(0, 0, -3))
	dag.Task("a").DependsOnPast = true
	dag.Task("c").DependsOnPast, dag.Task("c").WaitForDownstream = true, true
	s.add(dag)
	s.expect(1, "a is queued", "c is queued")
	s.expect(2, "a is waiting (own_past)", "c is waiting (own_past)")

	s.end(1, "a", succeeded)
	s.end(1, "c", succeeded)
	s.expect(2, "a is queued", "c is waiting (own_past)")
	s.end(1, "d", succeeded)
	s.expect(2, "c is queued")

	s.end(2, "a", failed)
	s.restart()
	s.expect(3, "a is waiting (own_past)")
	s.clear(2, "a")
	s.end(2, "a", succeeded)
	s.expect(3, "a is queued")
}

func TestAGateThatClosesWhileATaskWaitsForASlotKeepsItBack(t *testing.T) {
	s := newScene(t, 1)
	closes, opens := epoch.Add(time.Hour), epoch.Add(2*time.Hour)
	s.world.judge = func(c *rules.Candidate) rules.Verdict {
		if !c.Now.Before(closes) && c.Now.Before(opens) {
			return rules.Verdict{Reason: reasons.WaitsUntil.With(opens), Until: opens}
		}
		return rules.Judge(c)
	}
	s.add(flowtest.DAG("d", "a,b"))
	run := s.trigger("d", nil)
	s.expect(run, "a is queued", "b is scheduled (workers_busy)")
	s.pass(time.Hour)
	s.end(run, "a", succeeded)
	s.expect(run, "b is waiting (time)")
	s.pass(time.Hour)
	s.expect(run, "b is queued")
}
