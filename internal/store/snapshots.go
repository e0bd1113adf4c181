package store

import (
	"context"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// attemptColumns leaves out the spec and the report, which only the attempt's worker needs.
const attemptColumns = `id, instance_id, run_id, deploy_id, try_number, state, queue, pool, pool_slots, callback, waits_for,
	worker_id, lease, handle, log_url, log_bytes, stop_reason, wait_code, wait_text, queued_at, started_at, ended_at,
	outcome, cause, blame, message, exit_code, last_lines, image_digest, skips, runtime`

// unsettled selects the attempts that the planner knows of.
const unsettled = "state IN ('preparing', 'waiting', 'queued', 'claimed', 'running', 'ended') AND callback = ''"

// ActiveIDs gives the DAGs that a file defines, and the runs that are unfinished or have an attempt that is
// not settled.
func (s *Store) ActiveIDs(ctx context.Context) (dagIDs, runIDs []int64, err error) {
	err = s.read(ctx).Raw("SELECT id FROM dags WHERE NOT stale").Scan(&dagIDs).Error
	if err != nil {
		return nil, nil, err
	}
	err = s.read(ctx).Raw("SELECT id FROM runs WHERE state IN ('queued', 'running') UNION SELECT run_id FROM attempts WHERE " + unsettled).
		Scan(&runIDs).Error
	return dagIDs, runIDs, err
}

// DAGSnapshots reads DAGs for planning. One whose version is unreadable has a nil Version.
func (s *Store) DAGSnapshots(ctx context.Context, ids []int64) ([]flow.DAGSnapshot, error) {
	dags, err := selectIn[DAG](s.read(ctx), "SELECT * FROM dags WHERE id IN ?", ids)
	if err != nil {
		return nil, err
	}
	versions, err := s.readableVersions(s.read(ctx), collect(dags, func(dag DAG) int64 { return dag.VersionID }))
	if err != nil {
		return nil, err
	}
	updated, err := updatedAssets(s.read(ctx), ids)
	if err != nil {
		return nil, err
	}
	holds, err := holdsOf(s.read(ctx), ids)
	return collect(dags, func(dag DAG) flow.DAGSnapshot {
		return flow.DAGSnapshot{
			ID: dag.ID, Version: versions[dag.VersionID], Paused: dag.Paused, Removed: dag.Removed, UpdatedAssets: updated[dag.ID],
			Holds: holds[dag.ID], Cursor: dag.cursor(),
		}
	}), err
}

// RunSnapshots reads runs for planning. One whose version is unreadable has a nil Version.
//
// The runs are read first: if a person's change falls between the reads, the snapshot has the older
// revision, and what is planned on it is refused.
func (s *Store) RunSnapshots(ctx context.Context, ids []int64) ([]flow.RunSnapshot, error) {
	db := s.read(ctx)
	runs, err := selectIn[flow.Run](db, "SELECT * FROM runs WHERE id IN ?", ids)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(runs, func(a, b flow.Run) int { return int(a.ID - b.ID) })
	versions, err := s.readableVersions(db, collect(runs, func(run flow.Run) int64 { return run.VersionID }))
	if err != nil {
		return nil, err
	}
	backfills, err := backfillsOf(db, runs)
	if err != nil {
		return nil, err
	}
	snapshots := make([]flow.RunSnapshot, len(runs))
	byRun := make(map[int64]*flow.RunSnapshot, len(runs))
	for i, run := range runs {
		snapshots[i] = flow.RunSnapshot{Run: run, Version: versions[run.VersionID], Backfill: backfills[run.BackfillID]}
		byRun[run.ID] = &snapshots[i]
	}
	if err := bindEdges(db, byRun); err != nil {
		return nil, err
	}
	instances, err := selectIn[flow.Instance](db, "SELECT * FROM instances WHERE run_id IN ?", ids)
	if err != nil {
		return nil, err
	}
	for _, instance := range instances {
		if snapshot := byRun[instance.RunID]; snapshot != nil {
			snapshot.Instances = append(snapshot.Instances, instance)
		}
	}
	attempts, err := selectIn[flow.Attempt](db, "SELECT "+attemptColumns+" FROM attempts WHERE "+unsettled+" AND run_id IN ?", ids)
	for _, attempt := range attempts {
		if snapshot := byRun[attempt.RunID]; snapshot != nil {
			snapshot.Attempts = append(snapshot.Attempts, attempt)
		}
	}
	return snapshots, err
}

// EndedAttempts gives the attempts whose results the scheduler has yet to act on.
func (s *Store) EndedAttempts(ctx context.Context) ([]flow.Attempt, error) {
	return selectAll[flow.Attempt](s.read(ctx), `SELECT id, instance_id, run_id, state, queue, queued_at, started_at, ended_at, callback, outcome, cause, blame,
		message, last_lines, skips, poke_again_in, map_label, assets, called_back FROM attempts WHERE state = 'ended'`)
}

// Past gives the run that depends_on_past looks at: the previous one in the same scope, and with catch-up
// the previous scheduled one.
func (s *Store) Past(ctx context.Context, run *flow.Run, catchup bool) (*flow.Past, error) {
	query := "SELECT * FROM runs WHERE dag_id = ? AND scope = ? AND logical_date < ?"
	if catchup {
		query += " AND type <> 'manual'"
	}
	previous, err := selectOne[flow.Run](s.read(ctx), nil, query+" ORDER BY logical_date DESC LIMIT 1", run.DAGID, run.Scope, run.LogicalDate)
	if previous == nil {
		return &flow.Past{}, err
	}
	states, err := s.TaskStates(ctx, []int64{previous.ID})
	return &flow.Past{RunID: previous.ID, Revision: previous.Revision, Name: previous.Name, LogicalDate: *previous.LogicalDate, States: states[previous.ID]}, err
}
