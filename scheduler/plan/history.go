package plan

import (
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules"
)

// recordTimes widens the span of the task's successful attempts.
func (t *task) recordTimes(attempt *flow.Attempt) {
	if attempt.StartedAt == nil || attempt.EndedAt == nil || t.node.Kind == flow.KindWait {
		return
	}
	if t.began.IsZero() || attempt.StartedAt.Before(t.began) {
		t.began = *attempt.StartedAt
	}
	t.ended = *attempt.EndedAt
}

// rememberRun keeps how long the tasks of a run of real history took, and ends the holds on one that has succeeded.
func (w *World) rememberRun(r *run) {
	if r.Kind() != flow.HistoryRun {
		return
	}
	for index := range r.tasks {
		if t := &r.tasks[index]; !t.began.IsZero() {
			if w.out.Durations[r.DAGID] == nil {
				w.out.Durations[r.DAGID] = map[string]flow.Seconds{}
			}
			w.out.Durations[r.DAGID][t.node.ID] = flow.Seconds(max(t.ended.Sub(t.began), 0).Seconds())
		}
	}
	r.dag.Holds = slices.DeleteFunc(slices.Clone(r.dag.Holds), func(hold flow.Hold) bool {
		spent := r.State == flow.Success && hold.LogicalDate != nil && rules.HoldCovers(&hold, r.dag.Version, &r.Run)
		if spent {
			w.out.SpentHolds = append(w.out.SpentHolds, hold.ID)
		}
		return spent
	})
}
