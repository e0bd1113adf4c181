package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// StoredEdge is an edge with its child.
type StoredEdge struct {
	RunID  int64
	TaskID string
	flow.Edge
}

// TableName tells gorm the table.
func (StoredEdge) TableName() string { return "edges" }

// replaceEdges lets a task's last entry stand.
func replaceEdges(tx *gorm.DB, all []flow.Edges) error {
	byRun := map[int64]map[string][]flow.Edge{}
	for _, edges := range all {
		if byRun[edges.RunID] == nil {
			byRun[edges.RunID] = map[string][]flow.Edge{}
		}
		byRun[edges.RunID][edges.TaskID] = edges.Edges
	}
	var rows []StoredEdge
	for runID, byTask := range byRun {
		var taskIDs []string
		for taskID, edges := range byTask {
			taskIDs = append(taskIDs, taskID)
			for _, edge := range edges {
				if flow.ValidName(edge.ParentDAG) && (edge.ParentTask == "" || flow.ValidName(edge.ParentTask)) && flow.Storable(&edge.ParentDate) {
					rows = append(rows, StoredEdge{runID, taskID, edge}) // any other can have no parent
				}
			}
		}
		if _, err := execIn(tx, "DELETE FROM edges WHERE run_id = ? AND task_id IN ?", taskIDs, runID); err != nil {
			return err
		}
	}
	return inBatches(rows, func(batch []StoredEdge) error { return tx.Create(batch).Error })
}

// bindEdges gives runs the parents that they have had, so that a rerun keeps them whatever a schedule has become.
func bindEdges(db *gorm.DB, runs map[int64]*flow.RunSnapshot) error {
	type boundEdge struct {
		StoredEdge
		Made bool
	}
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(runs)), func(id int64) bool { return runs[id].Version == nil || !runs[id].Version.Linked() })
	edges, err := selectIn[boundEdge](db, `SELECT e.*, p.id IS NOT NULL AS made FROM edges e JOIN runs r ON r.id = e.run_id LEFT JOIN dags d ON d.name = e.parent_dag
		LEFT JOIN runs p ON p.dag_id = d.id AND p.scope = r.scope AND p.logical_date = e.parent_date WHERE e.rule <> '' AND e.run_id IN ? ORDER BY made DESC, e.id`, ids)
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

// EdgesOf gives the edges of the tasks of some runs.
func (s *Store) EdgesOf(ctx context.Context, runIDs ...int64) ([]StoredEdge, error) {
	return selectIn[StoredEdge](s.read(ctx), "SELECT * FROM edges WHERE run_id IN ? ORDER BY id", runIDs)
}

// ParentRuns gives the run at the far end of each edge, or nil.
func (s *Store) ParentRuns(ctx context.Context, scope int64, edges []flow.Edge) ([]*flow.Run, error) {
	type key struct {
		dag  string
		date int64
	}
	byKey := map[key]*flow.Run{}
	err := inBatches(edges, func(batch []flow.Edge) error {
		names := slices.Compact(slices.Sorted(slices.Values(collect(batch, func(edge flow.Edge) string { return edge.ParentDAG }))))
		found, err := selectAll[ListedRun](s.read(ctx), `SELECT r.*, d.name AS dag_name FROM runs r JOIN dags d ON d.id = r.dag_id
			WHERE d.name IN ? AND r.scope = ? AND r.logical_date IN ? AND r.ad_hoc_task = ''`,
			names, scope, collect(batch, func(edge flow.Edge) time.Time { return flow.Instant(edge.ParentDate) }))
		for i, run := range found {
			byKey[key{run.DAGName, run.LogicalDate.UnixMicro()}] = &found[i].Run
		}
		return err
	})
	return collect(edges, func(edge flow.Edge) *flow.Run { return byKey[key{edge.ParentDAG, edge.ParentDate.UnixMicro()}] }), err
}

// Dependant is a task of some run that has an edge to a parent.
type Dependant struct {
	StoredEdge
	DAGName     string
	LogicalDate *time.Time
}

// Dependants gives the tasks, within a scope, that depend on the run of a DAG with a logical date.
func (s *Store) Dependants(ctx context.Context, scope int64, dagName string, date time.Time) ([]Dependant, error) {
	condition, args := inPurview(ctx, "d.id")
	return dependants(s.read(ctx), scope, dagName, date, condition, args...)
}

func dependants(db *gorm.DB, scope int64, dagName string, date time.Time, condition string, args ...any) ([]Dependant, error) {
	return selectAll[Dependant](db, `SELECT e.*, d.name AS dag_name, r.logical_date FROM edges e JOIN runs r ON r.id = e.run_id JOIN dags d ON d.id = r.dag_id
		WHERE `+condition+" AND e.parent_dag = ? AND e.parent_date = ? AND r.scope + 0 = ?", append(args, dagName, flow.Instant(date), scope)...)
}
