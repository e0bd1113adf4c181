package plan

import (
	"slices"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

const day = 24 * time.Hour

func (s *scene) expectDates(layout string, want ...string) {
	s.t.Helper()
	var got []string
	for _, run := range s.runs {
		got = append(got, run.Run.LogicalDate.Format(layout))
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("the runs are for %v, want %v", got, want)
	}
}

func TestCatchUpKeepsToMaxActiveRuns(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a").Daily(epoch.Add(-3*day))
	dag.MaxActiveRuns = 2
	s.add(dag)
	s.expectDates("01-02", "02-27", "02-28")
	if s.dags["d"].Wait.Code != reasons.WaitRunLimit {
		t.Fatalf("the DAG's reason is %v", s.dags["d"].Wait)
	}
	s.expect(s.trigger("d", new(epoch.Add(-time.Hour))), "the run is queued (run_limit)")
	s.end(1, "a", succeeded)
	s.expect(3, "the run is running")
	s.finishAll()
	s.pass(day - time.Microsecond)
	s.restart()
	s.expectDates("01-02 15", "02-27 00", "02-28 00", "02-29 23", "02-29 00")
	s.pass(time.Microsecond)
	s.expectDates("01-02", "02-27", "02-28", "02-29", "02-29", "03-01")
}

func TestWithoutCatchUpOnlyTheLatestPeriodRunsAfterAPause(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a > b").Daily(epoch.Add(-30*day))
	dag.Catchup = false
	s.add(dag)
	s.pause("d", true)
	s.end(1, "a", succeeded)
	s.expect(1, "a is success", "b is waiting (paused)")
	s.pass(5 * day)
	s.expectDates("01-02", "02-29")
	s.pause("d", false)
	s.expect(1, "b is queued")
	s.expectDates("01-02", "02-29", "03-05")
}

func TestAnIntervalDoesNotDriftBySmallDelays(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a")
	dag.Schedule, dag.Catchup = timetable.Spec{Kind: timetable.KindDelta, Delta: &timetable.Delta{Seconds: 60}}, false
	s.add(dag)
	for range 3 {
		s.pass(61 * time.Second)
		s.restart()
	}
	s.expectDates("04:05", "00:00", "01:00", "02:00", "03:00")
}

func TestARunForTheFutureWaitsAndHoldsNoPlace(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "a").Daily(epoch)
	dag.MaxActiveRuns = 1
	s.add(dag)
	s.expect(s.trigger("d", new(epoch.Add(36*time.Hour))), "the run is queued (not_due)")
	s.pass(day)
	s.end(2, "a", succeeded)
	s.pass(12 * time.Hour)
	s.expect(1, "the run is running")
}
