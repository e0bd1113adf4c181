package store

import (
	"context"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// ListTags gives a page of the live DAGs' tags, and how many match.
func (s *Store) ListTags(ctx context.Context, pattern string, page Page) ([]string, int, error) {
	visible, args := inPurview(ctx, "d.id")
	l := &listing{
		columns: "name", key: "name", orders: map[string]string{"name": "name"}, args: args,
		from: "(SELECT DISTINCT t.name FROM dag_tags t JOIN dags d ON d.id = t.dag_id WHERE NOT d.stale AND " + visible + ") tags",
	}
	l.like("name", pattern)
	return list[string](ctx, s, l, page)
}

// RunTally counts a DAG's runs by state.
type RunTally struct {
	DAGName, DAGTitle                string
	Queued, Running, Success, Failed int
}

// RunTallies gives one for each of the DAGs that has runs, or with no names for each that has.
func (s *Store) RunTallies(ctx context.Context, names []string) ([]RunTally, error) {
	columns := "SELECT r.dag_id"
	for _, state := range []flow.State{flow.Queued, flow.Running, flow.Success, flow.Failed} {
		columns += fmt.Sprintf(", SUM(r.state = '%s') AS %[1]s", state)
	}
	l := &listing{from: "runs r"}
	RunFilter{DAGNames: names}.apply(ctx, l)
	return selectAll[RunTally](s.read(ctx), "SELECT d.name AS dag_name, "+dagTitle+" AS dag_title, t.* FROM ("+columns+l.source()+
		" GROUP BY r.dag_id) t JOIN dags d ON d.id = t.dag_id ORDER BY d.name", l.args...)
}

// MissingPool is a pool that a live DAG names and that does not exist.
type MissingPool struct {
	DAGName, DAGTitle, Pool string
	LoadedAt                time.Time
}

// MissingPools gives those of one DAG, or with no name of all, by DAG.
func (s *Store) MissingPools(ctx context.Context, dagName string) ([]MissingPool, error) {
	l := &listing{from: "dags d" + s.thenJoin() + "version_tasks t ON t.version_id = d.version_id"}
	l.where("NOT d.stale AND t.pool <> ? AND t.pool NOT IN (SELECT name FROM pools)", flow.DefaultPool)
	l.inPurview(ctx, "d.id")
	whereSet(l, "d.name = ?", dagName)
	return selectAll[MissingPool](s.read(ctx), "SELECT DISTINCT d.name AS dag_name, "+dagTitle+" AS dag_title, t.pool, d.loaded_at"+l.source()+" ORDER BY d.name, t.pool", l.args...)
}

// IsFavorite reports whether a user has marked a DAG.
func (s *Store) IsFavorite(ctx context.Context, user string, dag *DAG) (bool, error) {
	row, err := selectOne[int64](s.read(ctx), nil, "SELECT dag_id FROM favorites WHERE user_name = ? AND dag_id = ?", user, dag.ID)
	return row != nil, err
}

// SetFavorite marks a DAG for a user, or takes the mark away.
func (s *Store) SetFavorite(ctx context.Context, user string, dag *DAG, favorite bool) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if favorite {
			return tx.Exec("REPLACE INTO favorites (user_name, dag_id) VALUES (?, ?)", user, dag.ID).Error
		}
		return matchedOr(tx.Exec("DELETE FROM favorites WHERE user_name = ? AND dag_id = ?", user, dag.ID), flow.Conflictf("DAG %q is not among your favorites", dag.Name))
	})
}

// SetAllPaused is SetPaused for some DAGs of a list, all or none.
func (s *Store) SetAllPaused(ctx context.Context, dags []ListedDAG, paused bool) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		ids := distinct(dags, func(dag ListedDAG) int64 { return dag.ID })
		_, err := execIn(tx, "UPDATE dags SET paused = ? WHERE id IN ?", ids, paused)
		for _, id := range ids {
			if err == nil {
				err = announce(tx, ChangedDAG, id)
			}
		}
		return err
	})
}
