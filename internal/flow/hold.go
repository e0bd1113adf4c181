package flow

import "time"

// Hold is a person's word on instances of real history, which may not exist yet.
type Hold struct {
	ID    int64
	DAGID int64
	// TaskID is empty for every task. LogicalDate is nil for every run, which is a freeze.
	TaskID      string
	LogicalDate *time.Time
	// Skip ends the instances, where a plain hold keeps them waiting.
	Skip      bool
	AskedBy   string
	Note      string
	CreatedAt time.Time
}

// Reason says who has asked for what, and the way out.
func (h *Hold) Reason() Reason {
	note := ""
	if h.Note != "" {
		note = " (" + h.Note + ")"
	}
	switch {
	case h.Skip:
		return Reasonf(EndHeld, "%s had it skipped%s", h.AskedBy, note)
	case h.LogicalDate == nil:
		return Reasonf(WaitHeld, "%s has frozen the task%s; `medusa tasks release` lets it go on", h.AskedBy, note)
	default:
		return Reasonf(WaitHeld, "%s has held it%s; `medusa tasks release` lets it go on", h.AskedBy, note)
	}
}

// Covers reports whether the hold is on a run. For a daily schedule it goes by the day, so that it outlasts a merge
// that moves the hour.
func (h *Hold) Covers(version *Version, run *Run) bool {
	switch {
	case h.LogicalDate == nil:
		return true
	case run.LogicalDate == nil || run.Kind() != HistoryRun:
		return false
	default:
		return h.LogicalDate.Equal(*run.LogicalDate) ||
			run.Type != RunManual && version.Daily() && version.LocalDate(*h.LogicalDate) == version.LocalDate(*run.LogicalDate)
	}
}

// HoldOn finds what applies to a task of a run, a skip before a hold, or gives nil.
func (d *DAGSnapshot) HoldOn(taskID string, run *Run) (found *Hold) {
	for i := range d.Holds {
		hold := &d.Holds[i]
		if (hold.TaskID == "" || hold.TaskID == taskID) && hold.Covers(d.Version, run) && (found == nil || hold.Skip) {
			found = hold
		}
	}
	return found
}
