package store

import (
	"context"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

// ListedVersion is a version with the names of its DAG.
type ListedVersion struct {
	ID int64
	VersionLabel
	DAGName, DAGTitle string
}

// VersionFilter selects versions. Its zero value selects all.
type VersionFilter struct {
	DAGID   int64
	Numbers []int
	Commit  string
}

// ListVersions gives a page of versions, and how many match.
func (s *Store) ListVersions(ctx context.Context, filter VersionFilter, page Page) ([]ListedVersion, int, error) {
	l := &listing{
		columns: "v.id, v.number, v.created_at, p.commit_hash, d.name AS dag_name, " + dagTitle + " AS dag_title", key: "v.id",
		from:   "dag_versions v JOIN dags d ON d.id = v.dag_id JOIN deploys p ON p.id = v.deploy_id",
		orders: map[string]string{"id": "v.id", "version_number": "v.number", "bundle_name": "v.id", "bundle_version": "p.commit_hash"},
	}
	l.inPurview(ctx, "v.dag_id")
	whereSet(l, "v.dag_id = ?", filter.DAGID)
	whereIn(l, "v.number", filter.Numbers)
	whereSet(l, "p.commit_hash = ?", filter.Commit)
	return list[ListedVersion](ctx, s, l, page)
}

// VersionSource gives the file that defined a version, or nil if it is not among those stored, as within a zip.
func (s *Store) VersionSource(ctx context.Context, version *flow.Version) ([]byte, error) {
	deployID, err := s.DeployOf(ctx, version.ID)
	if err != nil {
		return nil, err
	}
	manifest, err := s.Manifest(ctx, deployID)
	at := slices.IndexFunc(manifest, func(entry dagfolder.Entry) bool { return entry.Path == version.DAG.File })
	if at < 0 {
		return nil, err
	}
	return s.Blob(ctx, manifest[at].Hash)
}
