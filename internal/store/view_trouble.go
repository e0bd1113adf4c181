package store

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// unsound is spelt so that SQLite can use its partial index, which no other query then picks by mistake.
const unsound = "i.state <> 'success'"

// RunBrief is as much of a run as a page across DAGs names it by.
type RunBrief struct {
	RunID, DAGID, VersionID int64
	DAGName, RunName        string
	LogicalDate             *time.Time
	RunAfter                time.Time
}

const runBriefColumns = "r.id AS run_id, r.dag_id, r.version_id, d.name AS dag_name, r.name AS run_name, r.logical_date, r.run_after"

// Failure is a task instance that has failed.
type Failure struct {
	RunBrief
	TaskID    string
	MapIndex  int
	AttemptID int64
	EndedAt   *time.Time
}

// unresolved selects the failures of real history that nobody has rerun or marked, and that their runs have not got over.
const unresolved = "i.state = 'failed' AND " + unsound + " AND r.state <> 'success' AND r." + inHistory

// failingDAGs is a query for the numbers of those with an unresolved failure.
const failingDAGs = selectInOrder + "r.dag_id FROM instances i CROSS JOIN runs r WHERE r.id = i.run_id AND " + unresolved

// Failures gives the latest of those that are unresolved.
func (s *Store) Failures(ctx context.Context, limit int) ([]Failure, error) {
	within, args := inPurview(ctx, "d.id")
	return selectAll[Failure](s.read(ctx), selectInOrder+runBriefColumns+`, i.task_id, i.map_index, i.attempt_id, i.ended_at
		FROM instances i CROSS JOIN runs r CROSS JOIN dags d WHERE r.id = i.run_id AND d.id = r.dag_id AND NOT d.stale AND `+unresolved+" AND "+within+
		" ORDER BY i.id DESC LIMIT ?", append(args, limit)...)
}

// CountFailures counts the unresolved failures of some DAGs.
func (s *Store) CountFailures(ctx context.Context, dagIDs []int64) (map[int64]int, error) {
	type count struct {
		DAGID int64
		Total int
	}
	rows, err := selectIn[count](s.read(ctx), selectInOrder+`r.dag_id, COUNT(*) AS total FROM runs r CROSS JOIN instances i
		WHERE i.run_id = r.id AND r.dag_id IN ? AND r.`+inHistory+" AND r.state <> 'success' AND i.state = 'failed' GROUP BY r.dag_id", dagIDs)
	counts := map[int64]int{}
	for _, row := range rows {
		counts[row.DAGID] = row.Total
	}
	return counts, err
}

// WaitingEdge is an edge of real history from a run that has not succeeded, with that run.
type WaitingEdge struct {
	RunBrief
	TaskID      string
	ParentRunID int64
	ParentTask  string
}

// WaitingEdges gives those that lead to some runs.
func (s *Store) WaitingEdges(ctx context.Context, parentRunIDs []int64) (edges []WaitingEdge, err error) {
	within, args := inPurview(ctx, "d.id")
	err = inBatches(parentRunIDs, func(batch []int64) error {
		found, err := selectAll[WaitingEdge](s.read(ctx), selectInOrder+runBriefColumns+`, e.task_id, e.parent_task, p.id AS parent_run_id
			FROM runs p CROSS JOIN dags o CROSS JOIN edges e CROSS JOIN runs r CROSS JOIN dags d
			WHERE p.id IN ? AND o.id = p.dag_id AND e.parent_dag = o.name AND e.parent_date = p.logical_date AND r.id = e.run_id AND d.id = r.dag_id
			AND r.state <> 'success' AND r.`+inHistory+" AND "+within, append([]any{batch}, args...)...)
		edges = append(edges, found...)
		return err
	})
	return edges, err
}

// OverdueRuns gives unfinished scheduled runs of active DAGs that fell due before a time, the oldest first.
func (s *Store) OverdueRuns(ctx context.Context, before time.Time, limit int) ([]RunBrief, error) {
	within, args := inPurview(ctx, "d.id")
	return selectAll[RunBrief](s.read(ctx), selectInOrder+runBriefColumns+` FROM runs r CROSS JOIN dags d WHERE d.id = r.dag_id AND `+within+`
		AND r.state IN ('queued', 'running') AND r.type = 'scheduled' AND r.backfill_id = 0 AND NOT d.paused AND NOT d.stale AND r.run_after < ?
		ORDER BY r.run_after LIMIT ?`, append(args, flow.Instant(before), limit)...)
}

// VersionsByID gives those of some versions that can be read.
func (s *Store) VersionsByID(ctx context.Context, ids []int64) (map[int64]*flow.Version, error) {
	return s.readableVersions(s.read(ctx), ids)
}

// Results gives how some attempts ended, by their ids.
func (s *Store) Results(ctx context.Context, attemptIDs []int64) (map[int64]*flow.Result, error) {
	attempts, err := selectIn[flow.Attempt](s.read(ctx), "SELECT id, outcome, cause, message, exit_code, last_lines FROM attempts WHERE id IN ?", attemptIDs)
	results := map[int64]*flow.Result{}
	for i := range attempts {
		results[attempts[i].ID] = &attempts[i].Result
	}
	return results, err
}

// WaitingByQueue counts the instances that are ready and have no attempt yet.
func (s *Store) WaitingByQueue(ctx context.Context) (map[string]int, error) {
	type line struct {
		VersionID int64
		TaskID    string
		Waiting   int
	}
	within, args := inPurview(ctx, "r.dag_id")
	lines, err := selectAll[line](s.read(ctx), selectInOrder+`r.version_id, i.task_id, COUNT(*) AS waiting FROM instances i CROSS JOIN runs r
		WHERE r.id = i.run_id AND i.state = 'scheduled' AND `+unsound+" AND "+within+" GROUP BY r.version_id, i.task_id", args...)
	if err != nil {
		return nil, err
	}
	versions, err := s.VersionsByID(ctx, collect(lines, func(l line) int64 { return l.VersionID }))
	waiting := map[string]int{}
	for _, line := range lines {
		if version := versions[line.VersionID]; version != nil && version.Graph.Node(line.TaskID) != nil {
			waiting[version.Graph.Node(line.TaskID).Queue] += line.Waiting
		}
	}
	return waiting, err
}
