package store

import (
	"context"
	"errors"
	"fmt"
	"runtime"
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

func (c *versionCache) put(version *flow.Version) {
	pointer := weak.Make(version)
	c.byID.Store(version.ID, pointer)
	runtime.AddCleanup(version, func(id int64) { c.byID.CompareAndDelete(id, pointer) }, version.ID)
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
	version := &flow.Version{ID: row.ID, Number: row.Number}
	if err = s.unseal(row.Content, version); err == nil {
		err = version.Compile()
	}
	if err != nil {
		return nil, fmt.Errorf("DAG version %d %w: %v", id, ErrUnreadable, err)
	}
	s.versions.put(version)
	return version, nil
}
