package flow

import "time"

// Hold is a person's request to keep task instances waiting, or to skip them. The instances need not exist yet.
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
