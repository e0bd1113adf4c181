package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// ListedInstance is a task instance with what surrounds it.
type ListedInstance struct {
	flow.Instance
	Run *ListedRun
	// Task is nil for an instance that is removed.
	Task *flow.Node
	// Attempt is the current attempt without its result, or nil.
	Attempt *flow.Attempt
}

// Reason says why the instance waits, or why it ended without running.
func (i *ListedInstance) Reason() reasons.Reason {
	switch {
	case i.State.Active() && i.State != flow.Deferred && i.Attempt != nil:
		return i.Attempt.Wait
	case i.Wait.Code == "" && !i.State.Done() && i.Run.State == flow.Queued:
		return i.Run.Wait
	default:
		return i.Wait
	}
}

// Times gives its start and its end. One that ended without running started at that same moment.
func (i *ListedInstance) Times() (start, end *time.Time) {
	if i.Attempt == nil {
		return i.EndedAt, i.EndedAt
	}
	return cmp.Or(i.Attempt.StartedAt, i.EndedAt), cmp.Or(i.EndedAt, i.Attempt.EndedAt)
}

// ErrMapped is the flow.ErrNotFound of a task that has several instances, where one was asked for.
var ErrMapped = flow.NotFoundf("is mapped")

// ListedInstance finds one task instance of a run.
func (s *Store) ListedInstance(ctx context.Context, run *ListedRun, taskID string, mapIndex int) (*ListedInstance, error) {
	instance, err := selectOne[flow.Instance](s.read(ctx), flow.NotFoundf("run %q of DAG %q has no instance of task %q", run.Name, run.DAGName, taskID),
		"SELECT * FROM instances WHERE run_id = ? AND task_id = ? AND map_index <= ? ORDER BY map_index DESC LIMIT 1", run.ID, taskID, max(mapIndex, 0))
	switch {
	case err != nil:
		return nil, err
	case instance.MapIndex != mapIndex && mapIndex == flow.Unmapped:
		return nil, fmt.Errorf("task %q %w; name an instance by its map_index", taskID, ErrMapped)
	case instance.MapIndex != mapIndex:
		return nil, flow.NotFoundf("task %q has no instance with the map_index %d in run %q", taskID, mapIndex, run.Name)
	}
	listed, err := s.surround(ctx, []flow.Instance{*instance})
	if err != nil {
		return nil, err
	}
	return &listed[0], nil
}

// Relist gives instances as they are now, in the order in which they were made.
func (s *Store) Relist(ctx context.Context, instances []flow.Instance) ([]ListedInstance, error) {
	current, err := selectIn[flow.Instance](s.read(ctx), "SELECT * FROM instances WHERE id IN ? ORDER BY id", slices.Sorted(slices.Values(instanceIDs(instances))))
	if err != nil {
		return nil, err
	}
	return s.surround(ctx, current)
}

// surround leaves out the instances that are beyond the context's purview.
func (s *Store) surround(ctx context.Context, instances []flow.Instance) ([]ListedInstance, error) {
	runs, err := selectIn[ListedRun](s.read(ctx), "SELECT "+runColumns+" FROM "+runTables+" WHERE r.id IN ?",
		distinct(instances, func(i flow.Instance) int64 { return i.RunID }))
	if err != nil {
		return nil, err
	}
	attempts, err := selectIn[flow.Attempt](s.read(ctx), `SELECT id, try_number, state, queue, pool, pool_slots, log_url,
		wait_code, wait_text, queued_at, started_at, ended_at, runtime FROM attempts WHERE id IN ?`,
		distinct(instances, func(i flow.Instance) int64 { return i.AttemptID }))
	if err != nil {
		return nil, err
	}
	runByID := map[int64]*ListedRun{}
	attemptByID := map[int64]*flow.Attempt{}
	versions := map[int64]*flow.Version{}
	for i, run := range runs {
		runByID[run.ID] = &runs[i]
		versions[run.VersionID], err = s.Version(ctx, run.VersionID)
		if err != nil {
			return nil, err
		}
	}
	for i, attempt := range attempts {
		attemptByID[attempt.ID] = &attempts[i]
	}
	if purview := PurviewOf(ctx); !purview.All {
		instances = slices.DeleteFunc(slices.Clone(instances), func(i flow.Instance) bool { return !purview.Covers(runByID[i.RunID].Owners) })
	}
	return collect(instances, func(instance flow.Instance) ListedInstance {
		run := runByID[instance.RunID]
		return ListedInstance{instance, run, versions[run.VersionID].Graph.Node(instance.TaskID), attemptByID[instance.AttemptID]}
	}), nil
}

// AttemptsOf gives the attempts of a task instance, oldest first. Of a sensor's pokes that came to nothing it
// gives the last of each row.
func (s *Store) AttemptsOf(ctx context.Context, instanceID int64) ([]flow.Attempt, error) {
	all, err := selectAll[flow.Attempt](s.read(ctx), "SELECT "+attemptColumns+`, (SELECT commit_hash FROM deploys WHERE deploys.id = deploy_id)
		AS commit_hash FROM attempts WHERE instance_id = ? AND callback = '' ORDER BY id`, instanceID)
	var kept []flow.Attempt
	for i, attempt := range all {
		if attempt.Outcome != flow.UpForReschedule || i+1 == len(all) || all[i+1].Outcome != flow.UpForReschedule {
			kept = append(kept, attempt)
		}
	}
	return kept, err
}

// CallbacksOf gives the attempts that have called the callbacks of an instance or, with 0, of the run's DAG.
func (s *Store) CallbacksOf(ctx context.Context, runID, instanceID int64) ([]flow.Attempt, error) {
	return selectAll[flow.Attempt](s.read(ctx), "SELECT "+attemptColumns+" FROM attempts WHERE instance_id = ? AND run_id = ? AND callback <> '' ORDER BY id",
		instanceID, runID)
}

// TaskStates gives the state of every task of some runs.
func (s *Store) TaskStates(ctx context.Context, runIDs []int64) (map[int64]flow.TaskStates, error) {
	states := map[int64]flow.TaskStates{}
	for _, id := range runIDs {
		states[id] = flow.TaskStates{}
	}
	// A grid reads tens of thousands of rows, and keeps none.
	return states, inBatches(runIDs, func(batch []int64) error {
		rows, err := s.read(ctx).Raw("SELECT run_id, task_id, state, wait_code FROM instances WHERE run_id IN ?", batch).Rows()
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }()
		for rows.Next() {
			var runID int64
			var taskID, state, code string
			if err := rows.Scan(&runID, &taskID, &state, &code); err != nil {
				return err
			}
			states[runID].AddInstance(taskID, flow.State(state), reasons.Code(code))
		}
		return rows.Err()
	})
}

// CountStates counts a run's instances by state, or those of one task.
func (s *Store) CountStates(ctx context.Context, runID int64, taskID string) (map[flow.State]int, error) {
	return countStates(s.read(ctx), "instances WHERE run_id = ? AND ? IN ('', task_id)", runID, taskID)
}

func countStates(db *gorm.DB, from string, args ...any) (map[flow.State]int, error) {
	type count struct {
		State flow.State
		Total int
	}
	rows, err := selectAll[count](db, "SELECT state, COUNT(*) AS total FROM "+from+" GROUP BY state", args...)
	counts := map[flow.State]int{}
	for _, row := range rows {
		counts[row.State] = row.Total
	}
	return counts, err
}
