package edits

import (
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// The kinds of hold that a person can ask for.
const (
	// KindHold keeps a task waiting on a date, and KindSkip skips it on that date.
	KindHold = "hold"
	KindSkip = "skip"
	// KindFreeze keeps a task waiting on every date.
	KindFreeze = "freeze"
)

// HoldRequest asks for holds on one DAG.
type HoldRequest struct {
	Kind string
	// TaskID is empty for every task. Date is a local date or time as the person wrote it, and is empty for a freeze.
	TaskID, Date string
	Note, By     string
}

// Check refuses a request that is malformed, or that names a task which a DAG's version lacks.
func (r HoldRequest) Check(version *flow.Version) error {
	switch {
	case !slices.Contains([]string{KindHold, KindSkip, KindFreeze}, r.Kind):
		return flow.Invalidf("kind must be hold, skip or freeze, not %q", r.Kind)
	case (r.Kind == KindFreeze) != (r.Date == ""):
		return flow.Invalidf("a hold or a skip needs a date, and a freeze takes none")
	case len(r.Note) > flow.MaxNoteBytes:
		return flow.Invalidf("note has %d bytes, and the limit is %d", len(r.Note), flow.MaxNoteBytes)
	case r.TaskID != "":
		return CheckTasks(version, r.TaskID)
	}
	return nil
}

// HoldDate is a logical date that a request's Date names.
type HoldDate struct {
	Date time.Time
	// Run is nil if the date has no run. Otherwise States counts the instances of the request's task, or of every task.
	Run    *flow.Run
	States map[flow.State]int
}

// yetToStart reports whether a hold on the date could still stop something.
func (d HoldDate) yetToStart(dag *flow.DAGSnapshot) bool {
	if d.Run == nil {
		return !dag.Passed(d.Date)
	}
	waiting := d.States[flow.None] + d.States[flow.Scheduled] + d.States[flow.UpForRetry] + d.States[flow.UpForReschedule]
	return !d.Run.State.Done() && waiting > 0
}

// Hold adds a freeze, or a hold on each of the dates that has something yet to start. Each new hold takes the place of any
// standing hold on the same task and date.
func Hold(dag *flow.DAGSnapshot, standing []flow.Hold, request HoldRequest, dates []HoldDate, now time.Time) (ReplaceHolds, error) {
	if err := request.Check(dag.Version); err != nil {
		return ReplaceHolds{}, err
	}
	hold := flow.Hold{
		DAGID: dag.ID, TaskID: request.TaskID, Skip: request.Kind == KindSkip, AskedBy: request.By, Note: request.Note, CreatedAt: now,
	}
	change := ReplaceHolds{DAGID: dag.ID}
	if request.Kind == KindFreeze {
		change.Added = []flow.Hold{hold}
	}
	for _, date := range dates {
		if date.yetToStart(dag) {
			hold.LogicalDate = &date.Date
			change.Added = append(change.Added, hold)
		}
	}
	if len(change.Added) == 0 {
		return ReplaceHolds{}, flow.Conflictf(
			"nothing of %s for %s has yet to start; `medusa tasks stop` and `medusa tasks mark` change what has",
			dag.Version.DAG.ID, request.Date)
	}
	for _, old := range standing {
		if slices.ContainsFunc(change.Added, func(added flow.Hold) bool { return sameTarget(added, old) }) {
			change.Dropped = append(change.Dropped, old)
		}
	}
	return change, nil
}

func sameTarget(a, b flow.Hold) bool {
	if a.LogicalDate == nil || b.LogicalDate == nil {
		return a.TaskID == b.TaskID && a.LogicalDate == b.LogicalDate
	}
	return a.TaskID == b.TaskID && a.LogicalDate.Equal(*b.LogicalDate)
}

// Release drops the standing holds on a task and a local date. An empty task or date matches every hold.
func Release(dag *flow.DAGSnapshot, standing []flow.Hold, taskID, date string) (ReplaceHolds, error) {
	span, err := flow.ParseLocal(date, dag.Version.Zone)
	if err != nil && date != "" {
		return ReplaceHolds{}, err
	}
	change := ReplaceHolds{DAGID: dag.ID}
	for _, hold := range standing {
		inSpan := hold.LogicalDate != nil && !hold.LogicalDate.Before(span.Start) && hold.LogicalDate.Before(span.End)
		matchesDate := date == "" || inSpan
		matchesTask := taskID == "" || taskID == hold.TaskID
		if matchesDate && matchesTask {
			change.Dropped = append(change.Dropped, hold)
		}
	}
	if len(change.Dropped) == 0 {
		return ReplaceHolds{}, flow.NotFoundf("no hold on %s matches; `medusa tasks holds` lists them", dag.Version.DAG.ID)
	}
	return change, nil
}
