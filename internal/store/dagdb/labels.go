package dagdb

import (
	"context"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// ListTags gives a page of the live DAGs' tags, and how many match.
func (s *Store) ListTags(ctx context.Context, pattern string, page paging.Page) ([]string, int, error) {
	visible, args := s.db.Caller(ctx).Condition("d.id")
	l := &paging.Listing{
		Columns: "name", Key: "name", Orders: map[string]string{"name": "name"}, Args: args,
		From: "(SELECT DISTINCT t.name FROM dag_tags t JOIN dags d ON d.id = t.dag_id WHERE NOT d.stale AND " + visible + ") tags",
	}
	l.Like("name", pattern)
	return paging.List[string](ctx, s.db, l, page)
}

// TeamNames gives the teams that own a live DAG.
func (s *Store) TeamNames(ctx context.Context) ([]string, error) {
	return s.labels(ctx, "dag_teams", "team")
}

// TagNames gives the tags of the live DAGs.
func (s *Store) TagNames(ctx context.Context) ([]string, error) {
	return s.labels(ctx, "dag_tags", "name")
}

func (s *Store) labels(ctx context.Context, table, column string) ([]string, error) {
	within, args := s.db.Caller(ctx).Condition("d.id")
	return sqldb.SelectAll[string](s.db.Read(ctx), "SELECT DISTINCT t."+column+" FROM "+table+
		" t JOIN dags d ON d.id = t.dag_id WHERE NOT d.stale AND "+within+" ORDER BY 1", args...)
}

// ReplaceTeams gives a DAG the teams of its owners.
func ReplaceTeams(tx *gorm.DB, dagID int64, owners []string) error {
	if err := tx.Exec("DELETE FROM dag_teams WHERE dag_id = ?", dagID).Error; err != nil {
		return err
	}
	for _, team := range roles.TeamsOf(owners) {
		if err := tx.Exec("INSERT INTO dag_teams (team, dag_id) VALUES (?, ?)", team, dagID).Error; err != nil {
			return err
		}
	}
	return nil
}

// ReplaceTags gives a DAG its tags.
func ReplaceTags(tx *gorm.DB, dagID int64, tags []string) error {
	if err := tx.Exec("DELETE FROM dag_tags WHERE dag_id = ?", dagID).Error; err != nil {
		return err
	}
	for _, tag := range sqldb.Distinct(tags) {
		// MySQL takes two tags that differ only in trailing spaces for one.
		if err := tx.Exec("REPLACE INTO dag_tags (dag_id, name) VALUES (?, ?)", dagID, tag).Error; err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) addTags(ctx context.Context, dags []Listed) error {
	type tagRow struct {
		DAGID int64
		Name  string
	}
	rows, err := sqldb.SelectIn[tagRow](s.db.Read(ctx), "SELECT dag_id, name FROM dag_tags WHERE dag_id IN ? ORDER BY name",
		sqldb.Collect(dags, func(dag Listed) int64 { return dag.ID }))
	tags := map[int64][]string{}
	for _, row := range rows {
		tags[row.DAGID] = append(tags[row.DAGID], row.Name)
	}
	for i := range dags {
		dags[i].Tags = tags[dags[i].ID]
	}
	return err
}

// IsFavorite reports whether a user has marked a DAG.
func (s *Store) IsFavorite(ctx context.Context, user string, dag *Row) (bool, error) {
	row, err := sqldb.SelectOne[int64](s.db.Read(ctx), nil, "SELECT dag_id FROM favorites WHERE user_name = ? AND dag_id = ?", user, dag.ID)
	return row != nil, err
}

// SetFavorite marks a DAG for a user, or takes the mark away.
func (s *Store) SetFavorite(ctx context.Context, user string, dag *Row, favorite bool) error {
	return s.db.Write(ctx, func(tx *gorm.DB) error {
		if favorite {
			return tx.Exec("REPLACE INTO favorites (user_name, dag_id) VALUES (?, ?)", user, dag.ID).Error
		}
		return sqldb.MatchedOr(tx.Exec("DELETE FROM favorites WHERE user_name = ? AND dag_id = ?", user, dag.ID),
			flow.Conflictf("DAG %q is not among your favorites", dag.Name))
	})
}
