package store

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"
	"weak"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// ErrUnreadable marks a stored value that this Medusa cannot use, however often it tries.
var ErrUnreadable = errors.New("cannot be read")

type dagVersion struct {
	ID        int64
	DAGID     int64
	Number    int
	DeployID  int64
	Content   []byte
	CreatedAt time.Time
}

// versionCache shares each compiled version for as long as anybody holds it.
type versionCache struct {
	byID sync.Map
}

func (c *versionCache) get(id int64) *flow.Version {
	if held, ok := c.byID.Load(id); ok {
		return held.(weak.Pointer[flow.Version]).Value()
	}
	return nil
}

// share gives the copy of a version that is held already, or else makes it that copy.
func (c *versionCache) share(version *flow.Version) *flow.Version {
	if held := c.get(version.ID); held != nil {
		return held
	}
	pointer := weak.Make(version)
	c.byID.Store(version.ID, pointer)
	runtime.AddCleanup(version, func(id int64) { c.byID.CompareAndDelete(id, pointer) }, version.ID)
	return version
}

// Version gives a compiled version, which the caller must not change.
func (s *Store) Version(ctx context.Context, id int64) (*flow.Version, error) {
	return s.version(s.read(ctx), id)
}

func (s *Store) version(db *gorm.DB, id int64) (*flow.Version, error) {
	if version := s.versions.get(id); version != nil {
		return version, nil
	}
	row, err := selectOne[dagVersion](db, fmt.Errorf("DAG version %d %w: it is missing", id, ErrUnreadable),
		"SELECT * FROM dag_versions WHERE id = ?", id)
	if err != nil {
		return nil, err
	}
	return s.compile(row)
}

// readableVersions gives versions by their ids, leaving out any that cannot be read.
func (s *Store) readableVersions(db *gorm.DB, ids []int64) (map[int64]*flow.Version, error) {
	versions := make(map[int64]*flow.Version, len(ids))
	var missing []int64
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		versions[id] = s.versions.get(id)
		if versions[id] == nil {
			missing = append(missing, id)
		}
	}
	rows, err := selectIn[dagVersion](db, "SELECT * FROM dag_versions WHERE id IN ?", missing)
	for i := range rows {
		versions[rows[i].ID], _ = s.compile(&rows[i]) // Version says what is wrong with it
	}
	return versions, err
}

// LiveVersions gives each DAG's live version. They need not be read again for as long as the caller holds them.
func (s *Store) LiveVersions(ctx context.Context) (map[int64]*flow.Version, error) {
	condition, args := inPurview(ctx, "id")
	ids, err := selectAll[int64](s.read(ctx), "SELECT version_id FROM dags WHERE NOT stale AND "+condition, args...)
	if err != nil {
		return nil, err
	}
	return s.readableVersions(s.read(ctx), ids)
}

func (s *Store) compile(row *dagVersion) (*flow.Version, error) {
	version := &flow.Version{ID: row.ID, Number: row.Number}
	err := s.unseal(row.Content, version)
	if err == nil {
		err = version.Compile()
	}
	if err != nil {
		return nil, fmt.Errorf("DAG version %d %w: %v", row.ID, ErrUnreadable, err)
	}
	return s.versions.share(version), nil
}
