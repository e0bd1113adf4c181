package store

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// lookbackLife spans a yearly pull, and still lets go of keys that are made of a date.
const lookbackLife = 400 * 24 * time.Hour

// noteLookback tells retention that an XCom is pulled with include_prior_dates, which no definition shows.
func (s *Store) noteLookback(ctx context.Context, run *flow.Run, taskID, key string) error {
	if run.Kind() != flow.HistoryRun || !flow.ValidName(key) || taskID != "" && !flow.ValidName(taskID) {
		return nil
	}
	return s.writeOne(ctx, func(tx *gorm.DB) error {
		return tx.Exec("REPLACE INTO xcom_lookbacks (dag_id, task_id, name, pulled_at) VALUES (?, ?, ?, ?)", run.DAGID, taskID, key, flow.Now()).Error
	})
}

func (c *cleaning) forgetLookbacks(ctx context.Context, _ time.Time) error {
	if c.DryRun {
		return nil
	}
	return c.remove(ctx, func(tx *gorm.DB) error {
		return tx.Exec("DELETE FROM xcom_lookbacks WHERE pulled_at < ?", flow.Now().Add(-lookbackLife)).Error
	})
}

// previousRuns gives a DAG's latest run, and what each way of looking back finds from each viewpoint. dag is nil
// if it has no definition.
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
	lookbacks, err := selectAll[struct{ TaskID, Name string }](db, "SELECT task_id, name FROM xcom_lookbacks WHERE dag_id = ? AND pulled_at >= ?",
		dagID, flow.Now().Add(-lookbackLife))
	if err != nil {
		return nil, err
	}
	for _, xcom := range lookbacks {
		ways = append(ways, way{`+state IN ('success', 'failed') AND (SELECT 1 FROM instances i JOIN xcoms x ON x.attempt_id = i.attempt_id
			WHERE i.run_id = runs.id AND ? IN ('', i.task_id) AND x.name = ? LIMIT 1) = 1`, []any{xcom.TaskID, xcom.Name}})
	}
	const inOrder = "dag_id = ? AND " + inHistory + " AND run_after "
	latest, err := selectOne[flow.Run](db, nil, briefRun+inOrder+"< ? ORDER BY run_after DESC, id DESC LIMIT 1", dagID, endOfTime)
	if err != nil {
		return nil, err
	}
	found := map[int64]bool{valueOf(latest).ID: true}
	viewpoints = append(slices.Clone(viewpoints), flow.Now())
	if dag != nil && slices.ContainsFunc(dag.Version.Graph.Nodes, func(node *flow.Node) bool { return node.DependsOnPast }) {
		// A rerun of the oldest run that stays must not take some earlier survivor for its previous one.
		oldest, err := selectOne[flow.Run](db, nil, briefRun+inOrder+">= ? ORDER BY run_after LIMIT 1", dagID, before)
		if err != nil {
			return nil, err
		} else if oldest != nil {
			viewpoints = append(viewpoints, placeInTime(oldest))
		}
	}
	slices.SortFunc(viewpoints, func(a, b time.Time) int { return b.Compare(a) })
	for _, way := range ways {
		reached := endOfTime
		for _, viewpoint := range viewpoints {
			if viewpoint.After(reached) {
				continue // it finds the same run
			}
			run, err := selectOne[flow.Run](db, nil, briefRun+"dag_id = ? AND scope = 0 AND logical_date < ? AND "+way.condition+" ORDER BY logical_date DESC LIMIT 1",
				append([]any{dagID, flow.Instant(viewpoint)}, way.args...)...)
			if err != nil {
				return nil, err
			} else if run == nil {
				break
			}
			found[run.ID], reached = true, *run.LogicalDate
		}
	}
	return found, nil
}
