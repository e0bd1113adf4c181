package rules

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// HoldOn finds the hold on a task of a run, or gives nil. A hold that skips wins over one that only keeps waiting.
func HoldOn(dag *flow.DAGSnapshot, run *flow.Run, taskID string) *flow.Hold {
	var found *flow.Hold
	for i := range dag.Holds {
		hold := &dag.Holds[i]
		namesTask := hold.TaskID == "" || hold.TaskID == taskID
		if !namesTask || !HoldCovers(hold, dag.Version, run) {
			continue
		}
		if found == nil || hold.Skip {
			found = hold
		}
	}
	return found
}

// HoldCovers reports whether a hold is on a run. A freeze covers every run, and a hold for a date only real history.
func HoldCovers(hold *flow.Hold, version *flow.Version, run *flow.Run) bool {
	switch {
	case hold.LogicalDate == nil:
		return true
	case run.LogicalDate == nil || run.Kind() != flow.HistoryRun:
		return false
	case hold.LogicalDate.Equal(*run.LogicalDate):
		return true
	case run.Type == flow.RunManual || !version.Daily():
		return false
	default:
		// For a daily schedule the hold goes by the day, so that it outlasts a merge that moves the hour.
		return version.LocalDate(*hold.LogicalDate) == version.LocalDate(*run.LogicalDate)
	}
}

// HoldReason says who has asked for the hold, and how to end it.
func HoldReason(hold *flow.Hold) reasons.Reason {
	note := ""
	if hold.Note != "" {
		note = " (" + hold.Note + ")"
	}
	switch {
	case hold.Skip:
		return reasons.SkippedAhead.With(hold.AskedBy, note)
	case hold.LogicalDate == nil:
		return reasons.Frozen.With(hold.AskedBy, note)
	default:
		return reasons.Held.With(hold.AskedBy, note)
	}
}
