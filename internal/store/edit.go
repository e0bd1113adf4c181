package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// runEdit is a person's change to one run, made while its row is locked.
type runEdit struct {
	*Store
	tx        *gorm.DB
	run       *flow.Run
	graph     *flow.Graph
	instances []flow.Instance
}

var errRollBack = errors.New("roll back")

// writeOrTry does the same work for a dry run and rolls it back, so that a preview cannot differ from the real thing.
func (s *Store) writeOrTry(ctx context.Context, dryRun bool, transaction func(tx *gorm.DB) error) error {
	err := s.write(ctx, func(tx *gorm.DB) error {
		if err := transaction(tx); err != nil || !dryRun {
			return err
		}
		return errRollBack
	})
	if errors.Is(err, errRollBack) {
		return nil
	}
	return err
}

// runChange gives the instances that it has changed, as they were.
type runChange func(*runEdit) ([]flow.Instance, error)

// editRuns makes one change to each run, all or none.
func (s *Store) editRuns(ctx context.Context, runIDs []int64, dryRun bool, change runChange) (changed []flow.Instance, err error) {
	err = s.writeOrTry(ctx, dryRun, func(tx *gorm.DB) error {
		changed, err = s.editEach(tx, runIDs, change)
		return err
	})
	return changed, err
}

func (s *Store) editEach(tx *gorm.DB, runIDs []int64, change runChange) ([]flow.Instance, error) {
	var changed []flow.Instance
	for _, id := range slices.Compact(slices.Sorted(slices.Values(runIDs))) {
		edit, err := s.beginEdit(tx, id)
		if err != nil {
			return nil, err
		}
		instances, err := change(edit)
		if err != nil {
			return nil, err
		}
		changed = append(changed, instances...)
	}
	return changed, nil
}

func (s *Store) beginEdit(tx *gorm.DB, runID int64) (*runEdit, error) {
	run, err := selectOne[flow.Run](tx, flow.NotFoundf("there is no run number %d", runID), "SELECT * FROM runs WHERE id = ?"+s.forUpdate(), runID)
	if err != nil {
		return nil, err
	}
	version, err := s.version(tx, run.VersionID)
	if err != nil {
		return nil, err
	}
	edit := &runEdit{Store: s, tx: tx, run: run, graph: version.Graph}
	edit.instances, err = instancesOf(tx, runID)
	return edit, err
}

func (e *runEdit) pick(keep func(flow.Instance) bool) []flow.Instance {
	var picked []flow.Instance
	for _, instance := range e.instances {
		if keep(instance) {
			picked = append(picked, instance)
		}
	}
	return picked
}

// stop ends the attempts that carry any of the instances.
func (e *runEdit) stop(instances []flow.Instance, reason i18n.Text) error {
	var ids []int64
	for _, instance := range instances {
		if instance.State.Active() {
			ids = append(ids, instance.AttemptID)
		}
	}
	return stopAttempts(e.tx, ids, reason)
}

// end gives instances a final state.
func (e *runEdit) end(instances []flow.Instance, state flow.State, reason reasons.Reason) error {
	if err := e.stop(instances, reason.Text); err != nil {
		return err
	}
	_, err := execIn(e.tx, "UPDATE instances SET state = ?, ended_at = ?, retry_at = NULL, wait_code = ?, wait_text = ? WHERE id IN ?",
		instanceIDs(instances), state, flow.Now(), reason.Code, reason.Text)
	return err
}

// reset lets instances run again, with all their retries.
func (e *runEdit) reset(instances []flow.Instance, reason i18n.Text) error {
	if err := e.stop(instances, reason); err != nil {
		return err
	}
	if err := dropXComs(e.tx, instanceIDs(instances)); err != nil {
		return err
	}
	byRetries := map[int][]int64{}
	for _, instance := range instances {
		retries := e.graph.Node(instance.TaskID).Retries
		byRetries[retries] = append(byRetries[retries], instance.ID)
	}
	for retries, ids := range byRetries {
		_, err := execIn(e.tx, `UPDATE instances SET sla_closed = sla_closed OR state IN ('success', 'skipped'),
			state = '', max_tries = try_number + ?, attempt_id = 0, interruptions = 0,
			unstarted_since = NULL, retry_at = NULL, ended_at = NULL, skips = NULL, sensing_since = NULL, pokes = 0, stale = FALSE,
			wait_code = '', wait_text = '' WHERE id IN ?`, ids, retries)
		if err != nil {
			return err
		}
	}
	return nil
}

// reopen queues a finished run again, so that it waits its turn under max_active_runs.
func (e *runEdit) reopen() {
	if e.run.State.Done() {
		e.run.State = flow.Queued
		e.run.QueuedAt = flow.Now()
		e.run.StartedAt = nil
		e.run.EndedAt = nil
		e.run.Wait = reasons.Reason{}
	}
}

// commit stores the run under a new revision and tells the scheduler.
func (e *runEdit) commit() error {
	run := e.run
	if allowed, err := reaches(e.tx, run.DAGID); err != nil || !allowed {
		return cmp.Or(err, flow.Forbiddenf("that would change a DAG in which you lack the role; ask an admin to do it"))
	}
	err := e.tx.Exec(`UPDATE runs SET state = ?, backfill_id = ?, version_id = ?, deploy_id = ?, queued_at = ?, started_at = ?, ended_at = ?,
		wait_code = ?, wait_text = ?, clear_number = ?, revision = revision + 1 WHERE id = ?`,
		run.State, run.BackfillID, run.VersionID, run.DeployID, run.QueuedAt, run.StartedAt, run.EndedAt, run.Wait.Code, run.Wait.Text,
		run.ClearNumber, run.ID).Error
	if err != nil {
		return err
	}
	return announce(e.tx, ChangedRun, run.ID)
}

func instanceIDs(instances []flow.Instance) []int64 {
	return collect(instances, func(instance flow.Instance) int64 { return instance.ID })
}
