// Package edgedb stores the edges that lead from a task of one run to the run of another DAG.
package edgedb

import (
	"context"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
)

// Store is this package's part of one database.
type Store struct {
	db *sqldb.DB
}

// New makes a Store.
func New(db *sqldb.DB) *Store {
	return &Store{db: db}
}

// Stored is an edge with its child task.
type Stored struct {
	RunID  int64
	TaskID string
	flow.Edge
}

// TableName tells gorm the table.
func (Stored) TableName() string { return "edges" }

// Replace gives tasks new edges. If a task is listed twice, the last entry counts.
func Replace(tx *gorm.DB, all []flow.Edges) error {
	byRun := map[int64]map[string][]flow.Edge{}
	for _, edges := range all {
		if byRun[edges.RunID] == nil {
			byRun[edges.RunID] = map[string][]flow.Edge{}
		}
		byRun[edges.RunID][edges.TaskID] = edges.Edges
	}
	var rows []Stored
	for runID, byTask := range byRun {
		var taskIDs []string
		for taskID, edges := range byTask {
			taskIDs = append(taskIDs, taskID)
			for _, edge := range edges {
				if canHaveParent(edge) {
					rows = append(rows, Stored{RunID: runID, TaskID: taskID, Edge: edge})
				}
			}
		}
		if _, err := sqldb.ExecIn(tx, "DELETE FROM edges WHERE run_id = ? AND task_id IN ?", taskIDs, runID); err != nil {
			return err
		}
	}
	return sqldb.InsertAll(tx, rows)
}

// canHaveParent is false for an edge whose names or date no run could be stored with.
func canHaveParent(edge flow.Edge) bool {
	validTask := edge.ParentTask == "" || flow.ValidName(edge.ParentTask)
	return flow.ValidName(edge.ParentDAG) && validTask && flow.Storable(&edge.ParentDate)
}

// Bind gives runs the parents that they have had, so that a rerun keeps its parents even if a schedule has changed.
func Bind(db *gorm.DB, runs map[int64]*flow.RunSnapshot) error {
	type boundEdge struct {
		Stored
		Made bool
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(runs)), func(id int64) bool {
		return runs[id].Version == nil || !runs[id].Version.Linked()
	})
	edges, err := sqldb.SelectIn[boundEdge](db,
		`SELECT e.*, p.id IS NOT NULL AS made FROM edges e JOIN runs r ON r.id = e.run_id LEFT JOIN dags d ON d.name = e.parent_dag
		LEFT JOIN runs p ON p.dag_id = d.id AND p.scope = r.scope AND p.logical_date = e.parent_date WHERE e.rule <> ''
		AND e.run_id IN ? ORDER BY made DESC, e.id`, ids)
	for _, edge := range edges {
		run := runs[edge.RunID]
		link := flow.Link{DAGID: edge.ParentDAG, TaskID: edge.ParentTask, Match: edge.Rule}
		if run.Bound == nil {
			run.Bound = map[string]map[flow.Link][]time.Time{}
		}
		if run.Bound[edge.TaskID] == nil {
			run.Bound[edge.TaskID] = map[flow.Link][]time.Time{}
		}
		if links := run.Bound[edge.TaskID]; edge.Made {
			links[link] = append(links[link], edge.ParentDate)
		} else {
			delete(links, link)
		}
	}
	return err
}

// OfRuns gives the edges of the tasks of some runs.
func (s *Store) OfRuns(ctx context.Context, runIDs ...int64) ([]Stored, error) {
	return sqldb.SelectIn[Stored](s.db.Read(ctx), "SELECT * FROM edges WHERE run_id IN ? ORDER BY id", runIDs)
}

// ParentRuns gives the run at the far end of each edge, or nil.
func (s *Store) ParentRuns(ctx context.Context, scope int64, edges []flow.Edge) ([]*flow.Run, error) {
	type key struct {
		dag  string
		date int64
	}
	byKey := map[key]*flow.Run{}
	err := sqldb.InBatches(edges, func(batch []flow.Edge) error {
		names := sqldb.Distinct(sqldb.Collect(batch, func(edge flow.Edge) string { return edge.ParentDAG }))
		found, err := sqldb.SelectAll[rundb.Listed](s.db.Read(ctx),
			`SELECT r.*, d.name AS dag_name FROM runs r JOIN dags d ON d.id = r.dag_id
			WHERE d.name IN ? AND r.scope = ? AND r.logical_date IN ? AND r.`+sqltext.WholeDAG,
			names, scope, sqldb.Collect(batch, func(edge flow.Edge) time.Time { return flow.Instant(edge.ParentDate) }))
		for i, run := range found {
			byKey[key{run.DAGName, run.LogicalDate.UnixMicro()}] = &found[i].Run
		}
		return err
	})
	return sqldb.Collect(edges, func(edge flow.Edge) *flow.Run { return byKey[key{edge.ParentDAG, edge.ParentDate.UnixMicro()}] }), err
}

// Dependants gives the tasks, within a scope, that depend on the run of a DAG with a logical date.
func (s *Store) Dependants(ctx context.Context, scope int64, dagName string, date time.Time) ([]edits.Dependant, error) {
	condition, args := s.db.Caller(ctx).Condition("d.id")
	return dependants(s.db.Read(ctx), scope, dagName, date, condition, args...)
}

// AllDependants is Dependants within a transaction. It includes DAGs that the caller may not see.
func AllDependants(db *gorm.DB, scope int64, dagName string, date time.Time) ([]edits.Dependant, error) {
	return dependants(db, scope, dagName, date, "TRUE")
}

func dependants(db *gorm.DB, scope int64, dagName string, date time.Time, condition string, args ...any) ([]edits.Dependant, error) {
	return sqldb.SelectAll[edits.Dependant](db,
		`SELECT e.*, d.name AS dag_name, r.logical_date FROM edges e JOIN runs r ON r.id = e.run_id JOIN dags d ON d.id = r.dag_id
		WHERE `+condition+" AND e.parent_dag = ? AND e.parent_date = ? AND r.scope + 0 = ?",
		append(args, dagName, flow.Instant(date), scope)...)
}
