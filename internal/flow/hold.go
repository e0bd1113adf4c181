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

// HoldOn finds what applies to a task in the run with a logical date, a skip before a hold, or gives nil.
func HoldOn(holds []Hold, taskID string, logicalDate *time.Time) (found *Hold) {
	for i := range holds {
		hold := &holds[i]
		dated := hold.LogicalDate == nil || logicalDate != nil && hold.LogicalDate.Equal(*logicalDate)
		if dated && (hold.TaskID == "" || hold.TaskID == taskID) && (found == nil || hold.Skip) {
			found = hold
		}
	}
	return found
}
