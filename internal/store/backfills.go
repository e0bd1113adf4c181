package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
)

// ofBackfill is spelt so that SQLite can use its partial index.
const ofBackfill = "backfill_id = ? AND backfill_id <> 0"

func backfillsOf(db *gorm.DB, runs []flow.Run) (map[int64]*flow.Backfill, error) {
	ids := slices.DeleteFunc(distinct(runs, func(run flow.Run) int64 { return run.BackfillID }), func(id int64) bool { return id == 0 })
	backfills, err := selectIn[flow.Backfill](db, "SELECT * FROM backfills WHERE id IN ?", ids)
	byID := map[int64]*flow.Backfill{}
	for i := range backfills {
		byID[backfills[i].ID] = &backfills[i]
	}
	return byID, err
}

// BackfillsOf gives, by their ids, the backfills that some runs are in.
func (s *Store) BackfillsOf(ctx context.Context, runs []flow.Run) (map[int64]*flow.Backfill, error) {
	return backfillsOf(s.read(ctx), runs)
}

// BackfillAction is what a backfill does about one period.
type BackfillAction string

// The actions.
const (
	BackfillMakes  BackfillAction = "new"
	BackfillReruns BackfillAction = "rerun"
	BackfillLeaves BackfillAction = "exists"
)

// ErrNothingToBackfill refuses a backfill that would leave every period as it is.
var ErrNothingToBackfill = flow.Conflictf("each of those periods has a run already; give --reprocess-behavior failed or completed to run them again, or --isolated")

// CreateBackfill makes all of a backfill's runs, or none, and says what it did about each part. It sets the id.
func (s *Store) CreateBackfill(ctx context.Context, backfill *flow.Backfill, parts []flow.BackfillPart, dryRun bool) (actions []BackfillAction, err error) {
	err = s.writeOrTry(ctx, dryRun, func(tx *gorm.DB) error {
		backfill.ID = 0
		actions = make([]BackfillAction, len(parts))
		if err := tx.Create(backfill).Error; err != nil {
			return err
		}
		var cleared []flow.Instance
		for i, part := range parts {
			existing, err := findRun(tx, flow.RunQuery{DAGID: part.DAG.Version.DAG.ID, LogicalDate: &part.Period.Start, Scope: backfill.Scope()})
			switch {
			case err != nil:
			case existing == nil && dryRun:
				actions[i] = BackfillMakes
			case existing == nil:
				actions[i] = BackfillMakes
				err = addBackfillRun(tx, backfill, part)
			case backfill.Reprocess.Reruns(existing.State):
				var instances []flow.Instance
				instances, err = s.rerunInBackfill(tx, backfill, existing.ID)
				actions[i] = BackfillReruns
				cleared = append(cleared, instances...)
			default:
				actions[i] = BackfillLeaves
			}
			if err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(actions, func(action BackfillAction) bool { return action != BackfillLeaves }) {
			return ErrNothingToBackfill
		}
		_, err := s.followEdges(tx, Clear{}, cleared)
		return err
	})
	return actions, err
}

func addBackfillRun(tx *gorm.DB, backfill *flow.Backfill, part flow.BackfillPart) error {
	pin, err := currentPin(tx, part.DAG.ID)
	if err != nil {
		return err
	}
	if pin.VersionID != part.DAG.Version.ID {
		return flow.Conflictf("DAG %s has changed just now; try again", part.DAG.Version.DAG.ID)
	}
	run := backfill.Run(part.Period)
	run.DAGID = part.DAG.ID
	run.VersionID = pin.VersionID
	run.DeployID = pin.DeployID
	run.QueuedAt = backfill.CreatedAt
	run.TriggeredBy = backfill.CreatedBy
	if err := insertRun(tx, &run, part.DAG.Version, part.Selected); errors.Is(err, gorm.ErrDuplicatedKey) {
		return flow.Conflictf("DAG %s has a run %s already", part.DAG.Version.DAG.ID, run.Name)
	} else if err != nil {
		return err
	}
	return announce(tx, ChangedRun, run.ID)
}

func (s *Store) rerunInBackfill(tx *gorm.DB, backfill *flow.Backfill, runID int64) ([]flow.Instance, error) {
	edit, err := s.beginEdit(tx, runID)
	if err != nil {
		return nil, err
	}
	edit.run.BackfillID = backfill.ID
	if backfill.Conf != "{}" {
		if err := tx.Exec("UPDATE runs SET conf = ? WHERE id = ?", backfill.Conf, runID).Error; err != nil {
			return nil, err
		}
	}
	return edit.clear(Clear{By: fmt.Sprint("backfill ", backfill.ID)})
}

// ListedBackfill is a backfill with its progress.
type ListedBackfill struct {
	flow.Backfill
	DAGName string
	// Runs counts them by state.
	Runs map[flow.State]int `gorm:"-"`
}

// Backfills gives a page of them, the latest first, or with an id that one alone.
func (s *Store) Backfills(ctx context.Context, id int64, page Page) ([]ListedBackfill, int, error) {
	l := &listing{columns: "b.*, d.name AS dag_name", from: "backfills b JOIN dags d ON d.id = b.dag_id", key: "b.id DESC"}
	whereSet(l, "b.id = ?", id)
	l.inPurview(seeing(ctx), "b.dag_id")
	backfills, total, err := list[ListedBackfill](ctx, s, l, page)
	if err == nil && id != 0 && total == 0 {
		err = flow.NotFoundf("there is no backfill %d", id)
	} else if err == nil && id != 0 {
		_, err = s.DAG(ctx, backfills[0].DAGName) // one may see a backfill, and not change it
	}
	for i := range backfills {
		if err == nil {
			backfills[i].Runs, err = countStates(s.read(ctx), "runs WHERE "+ofBackfill, backfills[i].ID)
		}
	}
	return backfills, total, err
}

// BackfillChange is what a person can do to a backfill.
type BackfillChange string

// The changes.
const (
	PauseBackfill   BackfillChange = "pause"
	UnpauseBackfill BackfillChange = "unpause"
	CancelBackfill  BackfillChange = "cancel"
	RetryBackfill   BackfillChange = "retry"
)

// ChangeBackfill also gives the instances that a retry has cleared.
func (s *Store) ChangeBackfill(ctx context.Context, id int64, change BackfillChange, by string) (cleared []flow.Instance, err error) {
	err = s.write(ctx, func(tx *gorm.DB) error {
		err := matchedOr(tx.Exec("UPDATE backfills SET paused = ? OR (paused AND ?), cancelled = ? WHERE id = ?",
			change == PauseBackfill, change == RetryBackfill, change == CancelBackfill, id),
			flow.NotFoundf("there is no backfill %d", id))
		if err != nil {
			return err
		}
		states := map[bool]string{false: " AND state IN ('queued', 'running')"}[change == RetryBackfill]
		runIDs, err := selectAll[int64](tx, "SELECT id FROM runs WHERE "+ofBackfill+states, id)
		if err != nil {
			return err
		}
		cleared, err = s.editEach(tx, runIDs, func(e *runEdit) ([]flow.Instance, error) { return e.changeForBackfill(change, by) })
		switch {
		case err == nil && change == RetryBackfill && len(cleared) == 0:
			return flow.Conflictf("nothing in backfill %d has failed", id)
		case err == nil && len(runIDs) == 0:
			return flow.Conflictf("backfill %d has ended", id)
		}
		return err
	})
	return cleared, err
}

func (e *runEdit) changeForBackfill(change BackfillChange, by string) ([]flow.Instance, error) {
	switch change {
	case CancelBackfill:
		return nil, e.endRun(flow.Failed, reasons.BackfillCancelled.With(by))
	case RetryBackfill:
		// What a cancel skipped has not run either.
		failed := e.pick(func(i flow.Instance) bool {
			return i.State == flow.Failed || i.State == flow.UpstreamFailed || flow.States(0).WithInstance(i.State, i.Wait.Code).CutShort()
		})
		if len(failed) > 0 {
			return e.rerun(failed, Clear{By: by})
		} else if e.run.State.Done() {
			return nil, nil
		}
	}
	return nil, e.commit()
}
