package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/imported"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// KnownRuns lists all of a DAG's history, briefly.
func (s *Store) KnownRuns(ctx context.Context, dag *DAG) ([]imported.KnownRun, error) {
	return selectAll[imported.KnownRun](s.read(ctx), "SELECT name, state, run_after, ended_at, wait_code = ? AS imported FROM runs WHERE dag_id = ? AND scope = ?",
		reasons.EndImported, dag.ID, flow.HistoryScope)
}

// historyImport is one transaction of ImportRuns.
type historyImport struct {
	*Store
	tx     *gorm.DB
	dagID  int64
	pin    *pin
	graph  *flow.Graph
	result imported.Result
}

// ImportRuns stores finished runs on the DAG's live code, all or none. It replaces a run that was imported
// before, and one that Medusa has scheduled and not begun.
func (s *Store) ImportRuns(ctx context.Context, dag *DAG, runs []imported.Run, dryRun bool) (imported.Result, error) {
	for i := range runs {
		if err := runs[i].Validate(); err != nil {
			return imported.Result{}, err
		}
	}
	var h historyImport
	err := s.write(ctx, func(tx *gorm.DB) error {
		pin, err := currentPin(tx, dag.ID)
		if err != nil {
			return err
		}
		version, err := s.version(tx, pin.VersionID)
		if err != nil {
			return err
		}
		h = historyImport{s, tx, dag.ID, pin, version.Graph, imported.Result{UnknownTasks: map[string]int{}}}
		if err := h.putAll(runs); err != nil || !dryRun {
			return err
		}
		return errRollBack
	})
	switch {
	case errors.Is(err, errRollBack):
		err = nil
	case errors.Is(err, gorm.ErrDuplicatedKey):
		err = flow.Conflictf("DAG %q has just been given one of these runs by something else; try again", dag.Name)
	}
	return h.result, err
}

func (h *historyImport) putAll(runs []imported.Run) error {
	// Only an unfinished run can be waiting for one of these, or be replaced by one.
	watcher, err := selectOne[int64](h.tx, nil, "SELECT id FROM runs WHERE state IN ('queued', 'running') LIMIT 1")
	if err != nil {
		return err
	}
	var instances []flow.Instance
	for i := range runs {
		run := h.row(&runs[i])
		if stored, err := h.put(run); err != nil {
			return err
		} else if !stored {
			h.result.Kept = append(h.result.Kept, run.Name)
			continue
		}
		h.result.Runs++
		instances = append(instances, h.instances(run, runs[i].Instances)...)
		if watcher != nil {
			if err := announce(h.tx, ChangedRun, run.ID); err != nil {
				return err
			}
		}
	}
	h.result.Instances = len(instances)
	if len(instances) == 0 {
		return nil
	}
	return h.tx.Create(instances).Error
}

func storedInstant(at *time.Time) *time.Time {
	if at == nil {
		return nil
	}
	return new(flow.Instant(*at))
}

func (h *historyImport) row(r *imported.Run) *flow.Run {
	return &flow.Run{
		DAGID: h.dagID, Name: r.Name, Type: r.Type, State: r.State, VersionID: h.pin.VersionID, DeployID: h.pin.DeployID,
		LogicalDate: storedInstant(r.LogicalDate), RunAfter: flow.Instant(r.RunAfter),
		// A run from before Airflow had data intervals stands for an instant.
		IntervalStart: storedInstant(cmp.Or(r.IntervalStart, r.LogicalDate)), IntervalEnd: storedInstant(cmp.Or(r.IntervalEnd, r.LogicalDate)),
		Conf: cmp.Or(string(r.Conf), "{}"), Note: fit(r.Note), TriggeredBy: string([]rune(r.TriggeredBy)[:min(len([]rune(r.TriggeredBy)), flow.MaxIDLength)]),
		QueuedAt: flow.Instant(*cmp.Or(r.StartedAt, &r.RunAfter)), StartedAt: storedInstant(r.StartedAt), EndedAt: storedInstant(r.EndedAt),
		Wait: reasons.Imported.With(),
	}
}

// put stores a run with no instances, unless Medusa's own is in its place.
func (h *historyImport) put(run *flow.Run) (stored bool, err error) {
	rivals, err := selectAll[int64](h.tx, `SELECT id FROM runs WHERE dag_id = ? AND name = ?
		UNION SELECT id FROM runs WHERE dag_id = ? AND scope = ? AND logical_date = ?`, h.dagID, run.Name, h.dagID, flow.HistoryScope, run.LogicalDate)
	if err != nil || len(rivals) > 1 {
		return false, err
	} else if len(rivals) == 0 {
		return true, h.tx.Create(run).Error
	}
	old, err := h.beginEdit(h.tx, rivals[0])
	if err != nil {
		return false, err
	}
	begun := slices.ContainsFunc(old.instances, func(i flow.Instance) bool { return i.TryNumber > 0 || i.AttemptID != 0 })
	untouched := old.run.Type == flow.RunScheduled && !old.run.State.Done() && !begun
	if old.run.Wait.Code != reasons.EndImported && !untouched {
		return false, nil
	}
	run.ID, run.Revision = old.run.ID, old.run.Revision+1 // which refuses any plan made for the old one
	if err := h.tx.Exec("DELETE FROM instances WHERE run_id = ?", run.ID).Error; err != nil {
		return false, err
	}
	return true, h.tx.Save(run).Error
}

// byGravity orders states so that the last of a task's instances stands for them all.
var byGravity = []flow.State{flow.Removed, flow.Skipped, flow.Success, flow.None, flow.UpstreamFailed, flow.Failed}

// instances fits a run's instances to the live DAG, which may lack a task or no longer map it.
func (h *historyImport) instances(run *flow.Run, given []imported.Instance) []flow.Instance {
	type key struct {
		taskID   string
		mapIndex int
	}
	var rows []flow.Instance
	places := map[key]int{}
	for _, from := range given {
		node := h.graph.Node(from.TaskID)
		if node == nil {
			h.result.UnknownTasks[from.TaskID]++
			continue
		}
		if node.Expansion == nil {
			from.MapIndex = flow.Unmapped
		}
		row := flow.Instance{
			RunID: run.ID, TaskID: from.TaskID, MapIndex: from.MapIndex, State: from.State,
			TryNumber: from.TryNumber, MaxTries: max(node.Retries, from.TryNumber-1),
		}
		if row.State != flow.None {
			row.EndedAt = storedInstant(cmp.Or(from.EndedAt, run.EndedAt))
			row.Wait = reasons.Imported.With()
		}
		if at, taken := places[key{row.TaskID, row.MapIndex}]; !taken {
			places[key{row.TaskID, row.MapIndex}] = len(rows)
			rows = append(rows, row)
		} else if slices.Index(byGravity, row.State) > slices.Index(byGravity, rows[at].State) {
			rows[at] = row
		}
	}
	return rows
}

// AdvanceSchedule has a DAG's schedule go on after an interval, unless it is there already.
//
// A plan that was made before can undo the move. So whoever has moved it waits until the scheduler has seen
// that, as DAGChangePending tells, and then calls this again.
func (s *Store) AdvanceSchedule(ctx context.Context, dag *DAG, last timetable.Interval) (moved bool, err error) {
	start := flow.Instant(last.Start)
	end := flow.Instant(last.End)
	err = s.write(ctx, func(tx *gorm.DB) error {
		result := tx.Exec(`UPDATE dags SET last_interval_start = ?, last_interval_end = ?, next_interval_start = NULL, next_interval_end = NULL,
			next_run_after = NULL, next_version_id = 0 WHERE id = ? AND (last_interval_start IS NULL OR last_interval_start < ?)`, start, end, dag.ID, start)
		moved = result.RowsAffected > 0
		if !moved {
			return result.Error
		}
		return announce(tx, ChangedDAG, dag.ID)
	})
	return moved, err
}

// DAGChangePending reports whether the scheduler has yet to act on a change to a DAG.
func (s *Store) DAGChangePending(ctx context.Context, dag *DAG) (bool, error) {
	row, err := selectOne[int64](s.read(ctx), nil, "SELECT id FROM inbox WHERE kind = ? AND subject_id = ? LIMIT 1", ChangedDAG, dag.ID)
	return row != nil, err
}
