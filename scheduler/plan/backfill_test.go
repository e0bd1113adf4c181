package plan

import (
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

func TestABackfillHasItsOwnLimitAndYields(t *testing.T) {
	s, dag := newScene(t, 1), flowtest.DAG("d", "a > b")
	dag.MaxActiveRuns = 1
	s.add(dag)
	s.backfill = &flow.Backfill{ID: 1, Isolated: true, MaxActiveRuns: 2, Backwards: true}
	for day := -3; day < 0; day++ {
		date := epoch.AddDate(0, 0, day)
		run := s.backfill.Run(timetable.Period{Interval: timetable.Interval{Start: date, End: date}, RunAfter: date})
		run.DAGID = s.dags["d"].ID
		s.insert(run, s.dags["d"].Version)
	}
	s.step()
	s.expect(1, "the run is queued (run_limit)")
	s.expect(s.trigger("d", nil), "the run is running", "a is scheduled")
	s.endAttempt(s.liveIDs()[0], succeeded)
	s.expect(4, "a is queued")

	s.backfill.Paused = true
	s.restart()
	s.finishAll()
	s.expect(4, "the run is success")
	s.expect(3, "the run is running", "b is waiting (paused)")
	s.backfill.Paused = false
	s.restart()
	s.finishAll()
	s.expect(1, "the run is success")
}
