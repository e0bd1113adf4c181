package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// ErrStale means that the database is not in the state that a plan assumed. Nothing was applied.
var ErrStale = errors.New("the plan is out of date")

// Apply writes one step's transitions and removes the inbox rows that it has taken into account. It gives
// the ids of the runs that it made.
func (t *Term) Apply(ctx context.Context, plan *flow.Transitions, handled []Change) (newRunIDs []int64, err error) {
	attempts, err := t.attemptRows(plan.Admitted)
	if err != nil {
		return nil, err
	}
	steps := []func(*gorm.DB) error{
		func(tx *gorm.DB) error { return t.checkRevisions(tx, plan.Revisions) },
		func(tx *gorm.DB) error { return updateRuns(tx, plan.Runs) },
		func(tx *gorm.DB) error { return settleAttempts(tx, plan.Settled) },
		func(tx *gorm.DB) error { return insertAttempts(tx, attempts) },
		func(tx *gorm.DB) error { return concludeAttempts(tx, plan.Concluded) },
		func(tx *gorm.DB) error { return applyStops(tx, plan.Stops) },
		func(tx *gorm.DB) error { return updateInstances(tx, plan.Instances) },
		func(tx *gorm.DB) (err error) { newRunIDs, err = insertPlannedRuns(tx, plan.NewRuns); return err },
		func(tx *gorm.DB) error { return insertInstances(tx, plan.NewInstances) },
		func(tx *gorm.DB) error { return replaceEdges(tx, plan.Edges) },
		func(tx *gorm.DB) error { return blendDurations(tx, plan.Durations) },
		func(tx *gorm.DB) error { return dropHolds(tx, plan.SpentHolds) },
		func(tx *gorm.DB) error { return pruneStreams(tx, plan.Admitted) },
		func(tx *gorm.DB) error { return emitAssetEvents(tx, plan.AssetEvents) },
		func(tx *gorm.DB) error { return t.postCallbacks(tx, plan.Callbacks) },
		func(tx *gorm.DB) error { return t.postMails(tx, plan.Mails...) },
		func(tx *gorm.DB) error { return t.postTroubles(tx, plan.Troubles) },
		func(tx *gorm.DB) error { return updateCursors(tx, plan.Cursors) },
		func(tx *gorm.DB) error { return t.dropChanges(tx, handled) },
	}
	err = t.leadNumbering(ctx, len(attempts), func(tx *gorm.DB) error {
		for _, step := range steps {
			if err := step(tx); err != nil {
				return err
			}
		}
		return nil
	})
	return newRunIDs, err
}

func (t *Term) checkRevisions(tx *gorm.DB, expected map[int64]int64) error {
	type revision struct{ ID, Revision int64 }
	rows, err := selectIn[revision](tx, "SELECT id, revision FROM runs WHERE id IN ?"+t.forUpdate(), slices.Sorted(maps.Keys(expected)))
	if err == nil && (len(rows) != len(expected) || slices.ContainsFunc(rows, func(r revision) bool { return expected[r.ID] != r.Revision })) {
		return fmt.Errorf("%w: a person changed a run meanwhile", ErrStale)
	}
	return err
}

func updateRuns(tx *gorm.DB, runs []flow.Run) error {
	for _, run := range runs {
		err := tx.Exec(`UPDATE runs SET state = ?, interval_start = ?, interval_end = ?, started_at = ?, ended_at = ?,
			wait_code = ?, wait_text = ? WHERE id = ?`,
			run.State, run.IntervalStart, run.IntervalEnd, run.StartedAt, run.EndedAt, run.Wait.Code, run.Wait.Text, run.ID).Error
		if err != nil {
			return err
		}
	}
	return nil
}

func settleAttempts(tx *gorm.DB, ids []int64) error {
	matched, err := execIn(tx, "UPDATE attempts SET state = 'settled' WHERE state = 'ended' AND id IN ?", ids)
	if err == nil && matched != len(ids) {
		return fmt.Errorf("%w: an attempt was settled already", ErrStale)
	}
	return err
}

type attemptRow struct {
	flow.Attempt
	Spec []byte
}

func (attemptRow) TableName() string { return "attempts" }

func (s *Store) attemptRows(admitted []flow.Admission) ([]attemptRow, error) {
	rows := make([]attemptRow, len(admitted))
	for i, admission := range admitted {
		spec, err := s.seal(admission.Spec)
		if err != nil {
			return nil, err
		}
		rows[i] = attemptRow{admission.Attempt, spec}
	}
	return rows, nil
}

// insertAttempts also drops the XComs of the instances' earlier attempts.
func insertAttempts(tx *gorm.DB, rows []attemptRow) error {
	var retried []int64
	for _, row := range rows {
		if row.TryNumber > 1 && row.Callback == "" {
			retried = append(retried, row.InstanceID)
		}
	}
	if err := dropXComs(tx, retried); err != nil {
		return err
	}
	// A statement must fit the server's packet, and a spec can hold a large script.
	const statementBytes = 2 << 20
	for start, size, i := 0, 0, 0; i < len(rows); i++ {
		size += len(rows[i].Spec)
		if size > statementBytes || i == len(rows)-1 {
			err := tx.Create(rows[start : i+1]).Error
			if errors.Is(err, gorm.ErrDuplicatedKey) {
				return fmt.Errorf("%w: an attempt's id is taken", ErrStale)
			} else if err != nil {
				return err
			}
			start, size = i+1, 0
		}
	}
	return nil
}

func applyStops(tx *gorm.DB, stops []flow.Stop) error {
	byReason := map[i18n.Text][]int64{}
	for _, stop := range stops {
		byReason[stop.Reason] = append(byReason[stop.Reason], stop.AttemptID)
	}
	for reason, ids := range byReason {
		if err := stopAttempts(tx, ids, reason); err != nil {
			return err
		}
	}
	return nil
}

// insertPlannedRuns passes over a period that a manual run has taken.
func insertPlannedRuns(tx *gorm.DB, runs []flow.NewRun) ([]int64, error) {
	var ids []int64
	for _, planned := range runs {
		run := planned.Run
		pin, err := currentPin(tx, run.DAGID)
		if err != nil {
			return nil, err
		}
		if pin.VersionID != planned.Version.ID {
			return nil, fmt.Errorf("%w: DAG %s has a new version", ErrStale, planned.Version.DAG.ID)
		}
		run.VersionID = pin.VersionID
		run.DeployID = pin.DeployID
		err = insertRun(tx, &run, planned.Version, nil)
		taken := errors.Is(err, gorm.ErrDuplicatedKey)
		switch {
		case taken && run.Type == flow.RunScheduled:
			continue
		case taken:
			err = fmt.Errorf("%w: another run has the instant of %s", ErrStale, run.Name)
		case err == nil && run.Type == flow.RunAssetTriggered:
			err = takeAssetEvents(tx, &run)
		}
		if err != nil {
			return nil, err
		}
		ids = append(ids, run.ID)
	}
	return ids, nil
}

func updateCursors(tx *gorm.DB, cursors map[int64]flow.Cursor) error {
	for _, id := range slices.Sorted(maps.Keys(cursors)) {
		cursor, row := cursors[id], DAG{}
		if cursor.Last != nil {
			row.LastIntervalStart = &cursor.Last.Start
			row.LastIntervalEnd = &cursor.Last.End
		}
		if cursor.Next != nil {
			row.NextIntervalStart = &cursor.Next.Start
			row.NextIntervalEnd = &cursor.Next.End
			row.NextRunAfter = &cursor.Next.RunAfter
		}
		err := tx.Exec(`UPDATE dags SET last_interval_start = ?, last_interval_end = ?, next_interval_start = ?,
			next_interval_end = ?, next_run_after = ?, next_version_id = ?, wait_code = ?, wait_text = ? WHERE id = ?`,
			row.LastIntervalStart, row.LastIntervalEnd, row.NextIntervalStart, row.NextIntervalEnd, row.NextRunAfter,
			cursor.NextVersionID, cursor.Wait.Code, cursor.Wait.Text, id).Error
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *database) dropChanges(tx *gorm.DB, changes []Change) error {
	statement := "DELETE FROM inbox WHERE id IN ?"
	if d.mysql { // it would rather scan so small a table, and then wait for every row that is not yet committed
		statement = "DELETE inbox FROM inbox FORCE INDEX (PRIMARY) WHERE id IN ?"
	}
	_, err := execIn(tx, statement, collect(changes, func(change Change) int64 { return change.ID }))
	return err
}

// Abandon fails a run that cannot be planned, and stops its attempts.
func (t *Term) Abandon(ctx context.Context, snapshot flow.RunSnapshot, reason reasons.Reason) error {
	now := flow.Now()
	return t.lead(ctx, func(tx *gorm.DB) error {
		err := tx.Exec(`UPDATE runs SET state = 'failed', ended_at = ?, wait_code = ?, wait_text = ?
			WHERE id = ? AND state IN ('queued', 'running')`, now, reason.Code, reason.Text, snapshot.Run.ID).Error
		if err != nil {
			return err
		}
		if err := stopAttempts(tx, collect(snapshot.Attempts, func(a flow.Attempt) int64 { return a.ID }), reason.Text); err != nil {
			return err
		}
		return tx.Exec(`UPDATE instances SET state = 'failed', ended_at = ?, wait_code = ?, wait_text = ?
			WHERE run_id = ? AND state IN ('', 'scheduled', 'queued', 'running', 'up_for_retry', 'up_for_reschedule', 'deferred')`,
			now, reason.Code, reason.Text, snapshot.Run.ID).Error
	})
}
