package edits

import (
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// PutHolds adds holds to those that a DAG has. Each takes the place of any hold on the same task and date.
func PutHolds(dagID int64, standing, added []flow.Hold) ReplaceHolds {
	change := ReplaceHolds{DAGID: dagID, Added: added}
	for _, old := range standing {
		replaces := func(hold flow.Hold) bool {
			return hold.TaskID == old.TaskID && sameDate(hold.LogicalDate, old.LogicalDate)
		}
		if slices.ContainsFunc(added, replaces) {
			change.Dropped = append(change.Dropped, old)
		}
	}
	return change
}

func sameDate(a, b *time.Time) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Equal(*b)
}
