package retention

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
)

// lookbackLife is long enough for a yearly pull of an XCom, and still lets go of keys that contain a date.
const lookbackLife = 400 * 24 * time.Hour

func (c *cleaner) forgetLookbacks(ctx context.Context, _ time.Time) error {
	if c.DryRun {
		return nil
	}
	return c.remove(ctx, func(tx *gorm.DB) error {
		return tx.Exec("DELETE FROM xcom_lookbacks WHERE pulled_at < ?", flow.Now().Add(-lookbackLife)).Error
	})
}

// previousRuns gives a DAG's latest run, and the run that each way of looking back finds from each viewpoint. dag is nil if
// the DAG has no definition.
func previousRuns(db *gorm.DB, dagID int64, dag *flow.DAGSnapshot, viewpoints []time.Time, before time.Time) (map[int64]bool, error) {
	type way struct {
		condition string
		args      []any
	}
	ways := []way{
		{"+state IN ('success', 'failed')", nil},                      // depends_on_past
		{"+state IN ('success', 'failed') AND type <> 'manual'", nil}, // the same with catch-up, and match="previous"
		{"+state = 'success'", nil},                                   // prev_*_success
	}
	lookbacks, err := sqldb.SelectAll[struct{ TaskID, Name string }](db,
		"SELECT task_id, name FROM xcom_lookbacks WHERE dag_id = ? AND pulled_at >= ?",
		dagID, flow.Now().Add(-lookbackLife))
	if err != nil {
		return nil, err
	}
	for _, xcom := range lookbacks {
		ways = append(ways, way{`+state IN ('success', 'failed') AND (SELECT 1 FROM instances i JOIN xcoms x ON x.attempt_id = i.attempt_id
			WHERE i.run_id = runs.id AND ? IN ('', i.task_id) AND x.name = ? LIMIT 1) = 1`, []any{xcom.TaskID, xcom.Name}})
	}
	const inOrder = "dag_id = ? AND " + sqltext.InHistory + " AND run_after "
	latest, err := sqldb.SelectOne[flow.Run](db, nil, briefRun+inOrder+"< ? ORDER BY run_after DESC, id DESC LIMIT 1", dagID, endOfTime)
	if err != nil {
		return nil, err
	}
	found := map[int64]bool{sqldb.ValueOf(latest).ID: true}
	viewpoints = append(slices.Clone(viewpoints), flow.Now())
	if dag != nil && slices.ContainsFunc(dag.Version.Graph.Nodes, func(node *flow.Node) bool { return node.DependsOnPast }) {
		// A rerun of the oldest run that stays must not take some earlier survivor for its previous one.
		oldest, err := sqldb.SelectOne[flow.Run](db, nil, briefRun+inOrder+">= ? ORDER BY run_after LIMIT 1", dagID, before)
		if err != nil {
			return nil, err
		}
		if oldest != nil {
			viewpoints = append(viewpoints, rundb.PlaceInTime(oldest))
		}
	}
	slices.SortFunc(viewpoints, func(a, b time.Time) int { return b.Compare(a) })
	for _, way := range ways {
		reached := endOfTime
		for _, viewpoint := range viewpoints {
			if viewpoint.After(reached) {
				continue // This viewpoint would find the same run.
			}
			run, err := sqldb.SelectOne[flow.Run](db, nil, briefRun+"dag_id = ? AND "+sqltext.InHistoryByDate+
				" AND logical_date < ? AND "+way.condition+" ORDER BY logical_date DESC LIMIT 1",
				append([]any{dagID, flow.Instant(viewpoint)}, way.args...)...)
			if err != nil {
				return nil, err
			}
			if run == nil {
				break
			}
			found[run.ID] = true
			reached = *run.LogicalDate
		}
	}
	return found, nil
}
