package store

import (
	"context"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Definition is a live DAG's number with its version.
type Definition struct {
	DAGID int64
	*flow.Version
}

// Definitions gives those of all live DAGs, by name. They need not be read again for as long as the caller holds them.
func (s *Store) Definitions(ctx context.Context) ([]Definition, error) {
	type row struct{ ID, VersionID int64 }
	within, args := inPurview(ctx, "id")
	rows, err := selectAll[row](s.read(ctx), "SELECT id, version_id FROM dags WHERE NOT stale AND "+within+" ORDER BY name", args...)
	if err != nil {
		return nil, err
	}
	versions, err := s.VersionsByID(ctx, collect(rows, func(r row) int64 { return r.VersionID }))
	all := collect(rows, func(r row) Definition { return Definition{r.ID, versions[r.VersionID]} })
	return slices.DeleteFunc(all, func(d Definition) bool { return d.Version == nil }), err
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
	within, args := inPurview(ctx, "d.id")
	return selectAll[string](s.read(ctx), "SELECT DISTINCT t."+column+" FROM "+table+" t JOIN dags d ON d.id = t.dag_id WHERE NOT d.stale AND "+within+" ORDER BY 1", args...)
}

// Edition is a version of a DAG with the deploy that brought it.
type Edition struct {
	ID, DeployID                int64
	Number                      int
	CommitHash, Subject, Author string
	CreatedAt                   time.Time
}

// Editions gives a DAG's latest versions, the newest first.
func (s *Store) Editions(ctx context.Context, dagID int64, limit int) ([]Edition, error) {
	return selectAll[Edition](s.read(ctx), `SELECT v.id, v.deploy_id, v.number, v.created_at, p.commit_hash, p.subject, p.author
		FROM dag_versions v JOIN deploys p ON p.id = v.deploy_id WHERE v.dag_id = ? ORDER BY v.number DESC LIMIT ?`, dagID, limit)
}

// DeployBefore gives the deploy that another replaced, or nil.
func (s *Store) DeployBefore(ctx context.Context, id int64) (*Deploy, error) {
	return selectOne[Deploy](s.read(ctx), nil, "SELECT * FROM deploys WHERE id < ? ORDER BY id DESC LIMIT 1", id)
}

// BackfillDAGs names the DAGs in which a backfill has runs.
func (s *Store) BackfillDAGs(ctx context.Context, id int64) ([]string, error) {
	within, args := inPurview(ctx, "id")
	return selectAll[string](s.read(ctx), "SELECT name FROM dags WHERE "+within+" AND id IN (SELECT dag_id FROM runs WHERE "+ofBackfill+") ORDER BY name", append(args, id)...)
}

// AdHocRuns gives the latest runs of one task by itself.
func (s *Store) AdHocRuns(ctx context.Context, dagID int64, taskID string, limit int) ([]flow.Run, error) {
	return selectAll[flow.Run](s.read(ctx), "SELECT * FROM runs WHERE dag_id = ? AND scope < 0 AND ad_hoc_task = ? ORDER BY scope LIMIT ?", dagID, taskID, limit)
}

// DAGFiles gives the files that define a DAG, or once did.
func (s *Store) DAGFiles(ctx context.Context) (map[string]bool, error) {
	within, args := inPurview(ctx, "id")
	paths, err := selectAll[string](s.read(ctx), "SELECT file FROM dags WHERE "+within, args...)
	files := map[string]bool{}
	for _, path := range paths {
		files[path] = true
	}
	return files, err
}

// ChangesOf gives the latest audit entries that name a task of a run, or the run as a whole.
func (s *Store) ChangesOf(ctx context.Context, run *ListedRun, taskID string, limit int) ([]AuditEntry, error) {
	return selectAll[AuditEntry](s.read(ctx), "SELECT * FROM audit WHERE dag_id = ? AND run_name = ? AND task_id IN ('', ?) ORDER BY id DESC LIMIT ?",
		run.DAGID, run.Name, taskID, limit)
}
