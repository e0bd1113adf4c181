package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// ErrAttemptOver refuses a task's write once its attempt has a result.
var ErrAttemptOver = flow.Invalidf("the attempt has ended")

// whileOpen runs a task's own write, provided that its attempt is still going.
func (s *Store) whileOpen(ctx context.Context, attemptID int64, transaction func(tx *gorm.DB) error) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		_, err := selectOne[int64](tx, ErrAttemptOver,
			"SELECT id FROM attempts WHERE id = ? AND state IN ('preparing', 'claimed', 'running')"+s.forUpdate(), attemptID)
		if err != nil {
			return err
		}
		return transaction(tx)
	})
}

// PutReport stores what a Python task says of itself. The caller has made its Description presentable.
func (s *Store) PutReport(ctx context.Context, attemptID int64, report flow.Report) error {
	update, err := s.describing(report.Description)
	if err != nil {
		return err
	}
	// The report is not encrypted, so it must not keep the description.
	report.Message = fit(report.Message)
	report.Description = flow.Description{}
	text, err := json.Marshal(report)
	if err != nil {
		return err
	}
	if len(text) > flow.MaxXComBytes {
		return flow.Invalidf("the extras of the task's asset events, with the rest of its report, have %d bytes, and the limit is %d", len(text), flow.MaxXComBytes)
	}
	update.set("report", string(text))
	return s.whileOpen(ctx, attemptID, func(tx *gorm.DB) error { return update.apply(tx, attemptID, "TRUE") })
}

// PushXCom stores a value under an attempt or, for a task's callback, under the task's current attempt.
func (s *Store) PushXCom(ctx context.Context, attempt *flow.Attempt, push flow.Push) error {
	if err := checkPush(push); err != nil {
		return err
	}
	return s.whileOpen(ctx, attempt.ID, func(tx *gorm.DB) error {
		owner, err := xcomOwner(tx, attempt)
		if err != nil {
			return err
		}
		return putXCom(tx, owner, push)
	})
}

// DeleteXCom removes what PushXCom has stored under a key, if anything.
func (s *Store) DeleteXCom(ctx context.Context, attempt *flow.Attempt, key string) error {
	return s.whileOpen(ctx, attempt.ID, func(tx *gorm.DB) error {
		owner, err := xcomOwner(tx, attempt)
		if err != nil {
			return err
		}
		return tx.Exec("DELETE FROM xcoms WHERE attempt_id = ? AND name = ?", owner, key).Error
	})
}

// xcomOwner gives the attempt whose XComs an attempt may change.
func xcomOwner(tx *gorm.DB, attempt *flow.Attempt) (int64, error) {
	if attempt.Callback == "" {
		return attempt.ID, nil
	}
	owner, err := selectOne[int64](tx, flow.Invalidf("this callback has no task attempt whose XComs it could change"),
		"SELECT attempt_id FROM instances WHERE id = ? AND attempt_id <> 0", attempt.InstanceID)
	return valueOf(owner), err
}

func checkPush(push flow.Push) error {
	switch key, value := push.Key, push.Value; {
	case !flow.ValidName(key):
		return flow.Invalidf("an XCom's key must have 1 to %d characters", flow.MaxIDLength)
	case len(value) > flow.MaxXComBytes:
		return flow.Invalidf("the XCom %q has %d bytes of JSON, and the limit is %d; store the data elsewhere and pass its address",
			key, len(value), flow.MaxXComBytes)
	case !json.Valid(value):
		return flow.Invalidf("the XCom %q is not JSON", key)
	}
	return nil
}

func putXCom(tx *gorm.DB, attemptID int64, push flow.Push) error {
	return tx.Exec("REPLACE INTO xcoms (attempt_id, name, value, length, pushed_at) VALUES (?, ?, ?, ?, ?)",
		attemptID, push.Key, string(push.Value), push.Length, flow.Now()).Error
}

// Lengths gives the length of what each source of a mapped task returned, and leaves out one that has none.
func (s *Store) Lengths(ctx context.Context, runID int64, node *flow.Node) (map[string]int, error) {
	type returned struct {
		Pushes int
		Length *int
	}
	lengths := map[string]int{}
	for _, source := range node.Sources {
		from, err := s.RunWithXComsOf(ctx, runID, source.ID)
		if err != nil {
			return nil, err
		}
		row, err := selectOne[returned](s.read(ctx), nil, `SELECT COUNT(*) AS pushes, MAX(x.length) AS length FROM instances i
			JOIN xcoms x ON x.attempt_id = i.attempt_id WHERE i.run_id = ? AND i.task_id = ? AND i.state <> 'removed' AND x.name = ?`,
			from, source.ID, flow.ReturnValueKey)
		switch {
		case err != nil:
			return nil, err
		case source.Expansion != nil:
			lengths[source.ID] = row.Pushes
		case row.Length != nil:
			lengths[source.ID] = *row.Length
		}
	}
	return lengths, nil
}

// RunWithXComsOf gives the run itself or, if that is outside real history and does not run the task, the real one
// with its logical date.
func (s *Store) RunWithXComsOf(ctx context.Context, runID int64, taskID string) (int64, error) {
	history, err := selectOne[int64](s.read(ctx), nil, `SELECT h.id FROM runs r JOIN runs h ON h.dag_id = r.dag_id AND h.scope = 0 AND h.logical_date = r.logical_date
		WHERE r.id = ? AND r.scope <> 0 AND NOT EXISTS (SELECT 1 FROM instances WHERE run_id = r.id AND task_id = ? AND NOT unselected)`, runID, taskID)
	return cmp.Or(valueOf(history), runID), err
}

func dropXComs(tx *gorm.DB, instanceIDs []int64) error {
	attemptIDs, err := selectIn[int64](tx, "SELECT id FROM attempts WHERE instance_id IN ?", instanceIDs)
	if err == nil {
		_, err = execIn(tx, "DELETE FROM xcoms WHERE attempt_id IN ?", attemptIDs)
	}
	return err
}

type xcomRow struct {
	TaskID           string
	MapIndex         int
	Name             string
	Value            string
	Length           *int
	DAGName, RunName string
	PushedAt         time.Time
}

// XComs gives the values of a run's current attempts, the latest pushed first. It reads only what the query
// says of tasks, indexes and key.
func (s *Store) XComs(ctx context.Context, runID int64, asked flow.XComQuery) ([]flow.XCom, error) {
	var rows []xcomRow
	taskIDs, key := asked.TaskIDs, asked.Key
	columns := "d.name AS dag_name, r.name AS run_name, i.task_id, i.map_index, x.name, x.length, x.pushed_at"
	if !asked.WithoutValues {
		columns += ", x.value"
	}
	find := func(taskIDs []string) error {
		query := s.read(ctx).Table("instances i").Select(columns).
			Joins("JOIN xcoms x ON x.attempt_id = i.attempt_id JOIN runs r ON r.id = i.run_id JOIN dags d ON d.id = r.dag_id").
			Where("i.run_id = ? AND i.state <> 'removed'", runID)
		if len(taskIDs) > 0 {
			query = query.Where("i.task_id IN ?", taskIDs)
		}
		if key != "" {
			query = query.Where("x.name = ?", key)
		}
		if indexes := asked.MapIndexes; len(indexes) > 0 {
			query = query.Where("i.map_index BETWEEN ? AND ?", slices.Min(indexes), slices.Max(indexes))
		}
		if asked.Nth != nil {
			query = query.Order("i.map_index").Limit(1).Offset(max(*asked.Nth, 0))
		}
		var found []xcomRow
		err := query.Scan(&found).Error
		rows = append(rows, found...)
		return err
	}
	var err error
	if len(taskIDs) == 0 {
		err = find(nil)
	} else {
		err = inBatches(taskIDs, find)
	}
	if indexes := slices.Sorted(slices.Values(asked.MapIndexes)); len(indexes) > 0 {
		rows = slices.DeleteFunc(rows, func(row xcomRow) bool {
			_, wanted := slices.BinarySearch(indexes, row.MapIndex)
			return !wanted
		})
	}
	slices.SortStableFunc(rows, func(a, b xcomRow) int { return b.PushedAt.Compare(a.PushedAt) })
	return collect(rows, func(row xcomRow) flow.XCom {
		return flow.XCom{
			DAGID: row.DAGName, RunID: row.RunName, TaskID: row.TaskID, MapIndex: row.MapIndex,
			Key: row.Name, Value: json.RawMessage(row.Value), Length: row.Length, Timestamp: row.PushedAt,
		}
	}), err
}

// LatestRunWithXCom gives the latest run, up to a logical date, in which the task, or any task if taskID is
// empty, pushed the key. It gives 0 when there is none.
func (s *Store) LatestRunWithXCom(ctx context.Context, upTo *flow.Run, taskID, key string) (int64, error) {
	if err := s.noteLookback(ctx, upTo, taskID, key); err != nil {
		return 0, err
	}
	id, err := selectOne[int64](s.read(ctx), nil, `SELECT r.id FROM runs r
		JOIN instances i ON i.run_id = r.id JOIN xcoms x ON x.attempt_id = i.attempt_id
		WHERE r.dag_id = ? AND r.scope = ? AND (r.id = ? OR r.logical_date <= ?) AND ? IN ('', i.task_id) AND x.name = ?
		ORDER BY r.id = ? DESC, r.logical_date DESC LIMIT 1`, upTo.DAGID, upTo.Scope, upTo.ID, placeInTime(upTo), taskID, key, upTo.ID)
	return valueOf(id), err
}

// PreviousSuccess gives the latest successful run before this one, or nil.
func (s *Store) PreviousSuccess(ctx context.Context, run *flow.Run) (*flow.Run, error) {
	return selectOne[flow.Run](s.read(ctx), nil, `SELECT * FROM runs WHERE dag_id = ? AND scope = ? AND logical_date < ? AND state = 'success'
		ORDER BY logical_date DESC LIMIT 1`, run.DAGID, run.Scope, placeInTime(run))
}

// placeInTime places a run among the logical dates, whether or not it has one.
func placeInTime(run *flow.Run) time.Time {
	if run.LogicalDate != nil {
		return *run.LogicalDate
	}
	return run.RunAfter
}
