package flow

import (
	"slices"
	"time"
)

// Match is a rule that chooses a parent's instances.
type Match string

// The rules.
const (
	MatchLatest   Match = "latest"   // the last that is due at or before the child
	MatchWindow   Match = "window"   // all whose spans start within the child's
	MatchPrevious Match = "previous" // the last whose span ends by the start of the child's
)

// Link is medusa.Upstream: a dependency on a task of any DAG or, with no TaskID, on its run.
type Link struct {
	DAGID  string `json:"dag_id"`
	TaskID string `json:"task_id,omitempty"`
	Match  Match  `json:"match"`
}

// String names the parent.
func (l Link) String() string {
	if l.TaskID == "" {
		return l.DAGID
	}
	return l.DAGID + "." + l.TaskID
}

// Edge leads from a task of one run to a parent in a run that need not exist yet, within the child's scope.
type Edge struct {
	ParentDAG string
	// ParentTask is empty for the run as a whole.
	ParentTask string
	ParentDate time.Time
	// Rule is empty for a sensor's edge.
	Rule Match
}

// Edges are all those of one task in one run.
type Edges struct {
	RunID  int64
	TaskID string
	Edges  []Edge
}

// TargetDates gives the logical dates that a sensor waits for in a run with this one.
func (e *External) TargetDates(logicalDate *time.Time) []time.Time {
	if len(e.Dates) > 0 || logicalDate == nil {
		return e.Dates
	}
	return []time.Time{logicalDate.Add(-e.Delta.Duration())}
}

// Tasks gives the ids that a sensor watches, with "" for the run itself. parent is nil if that DAG is unknown.
func (e *External) Tasks(parent *Version) []string {
	if len(e.TaskIDs) > 0 {
		return e.TaskIDs
	}
	if e.GroupID == "" || parent == nil {
		return []string{""}
	}
	var ids []string
	for _, node := range parent.Graph.Nodes {
		if slices.Contains(node.Groups, e.GroupID) {
			ids = append(ids, node.ID)
		}
	}
	return ids
}

// Edges gives a sensor's edges in a run with this logical date.
func (e *External) Edges(logicalDate *time.Time, parent *Version) []Edge {
	var edges []Edge
	for _, date := range e.TargetDates(logicalDate) {
		for _, taskID := range e.Tasks(parent) {
			edges = append(edges, Edge{ParentDAG: e.DAGID, ParentTask: taskID, ParentDate: Instant(date)})
		}
	}
	return edges
}

// Sensed gives what a task waits for if it is an ExternalTaskSensor that needs no interpreter, and else nil.
func (t *Task) Sensed() *External {
	if t.Condition == nil {
		return nil
	}
	return t.Condition.External
}
