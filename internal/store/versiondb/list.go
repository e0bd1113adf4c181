package versiondb

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
)

// Label tells a DAG's versions apart.
type Label struct {
	Number    int
	CreatedAt time.Time
	// CommitHash is empty for a folder that did not come from git.
	CommitHash string
}

// Label gives the label of one version.
func (s *Store) Label(ctx context.Context, id int64) (*Label, error) {
	return sqldb.SelectOne[Label](s.db.Read(ctx), flow.NotFoundf("there is no DAG version %d", id),
		"SELECT v.number, v.created_at, p.commit_hash FROM dag_versions v JOIN deploys p ON p.id = v.deploy_id WHERE v.id = ?", id)
}

// Listed is a version with the names of its DAG.
type Listed struct {
	ID int64
	Label
	DAGName, DAGTitle string
}

// Filter selects versions. Its zero value selects all.
type Filter struct {
	DAGID   int64
	Numbers []int
	Commit  string
}

// List gives a page of versions, and how many match.
func (s *Store) List(ctx context.Context, filter Filter, page paging.Page) ([]Listed, int, error) {
	l := &paging.Listing{
		Columns: "v.id, v.number, v.created_at, p.commit_hash, d.name AS dag_name, " + sqltext.DAGTitle + " AS dag_title", Key: "v.id",
		From:   "dag_versions v JOIN dags d ON d.id = v.dag_id JOIN deploys p ON p.id = v.deploy_id",
		Orders: map[string]string{"id": "v.id", "version_number": "v.number", "bundle_name": "v.id", "bundle_version": "p.commit_hash"},
	}
	l.Visible(s.db.Caller(ctx), "v.dag_id")
	paging.WhereSet(l, "v.dag_id = ?", filter.DAGID)
	paging.WhereIn(l, "v.number", filter.Numbers)
	paging.WhereSet(l, "p.commit_hash = ?", filter.Commit)
	return paging.List[Listed](ctx, s.db, l, page)
}

// Deployed is a version of a DAG with the deploy that brought it.
type Deployed struct {
	ID, DeployID                int64
	Number                      int
	CommitHash, Subject, Author string
	CreatedAt                   time.Time
}

// Latest gives a DAG's latest versions, the newest first.
func (s *Store) Latest(ctx context.Context, dagID int64, limit int) ([]Deployed, error) {
	return sqldb.SelectAll[Deployed](s.db.Read(ctx), `SELECT v.id, v.deploy_id, v.number, v.created_at, p.commit_hash, p.subject, p.author
		FROM dag_versions v JOIN deploys p ON p.id = v.deploy_id WHERE v.dag_id = ? ORDER BY v.number DESC LIMIT ?`, dagID, limit)
}
