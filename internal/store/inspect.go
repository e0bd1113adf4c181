package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/medusa-scheduler/medusa/internal/secret"
)

// Inspection is what a database says of itself.
type Inspection struct {
	// Server names its kind and version.
	Server string
	// Schema is its version, and LatestSchema the one that this Medusa needs.
	Schema, LatestSchema int64
	// Used is set once a process has tied it to a key, and KeyFits if that is the key that was given.
	Used, KeyFits bool
}

// Inspect is Open with no write, which takes a database in any state. key may be nil. The Store must be closed,
// and can be read only if the key fits.
func Inspect(ctx context.Context, location Location, key *secret.Key) (*Store, Inspection, error) {
	db, err := location.connect(ctx)
	if err != nil {
		return nil, Inspection{}, err
	}
	s := &Store{database: db, key: key}
	found, err := s.inspect(ctx)
	if err != nil {
		return nil, found, errors.Join(fmt.Errorf("%s: %w", location, err), db.Close())
	}
	return s, found, nil
}

func (s *Store) inspect(ctx context.Context) (found Inspection, err error) {
	query := map[bool]string{true: "SELECT VERSION()", false: "SELECT 'SQLite ' || sqlite_version()"}[s.mysql]
	if err := s.read(ctx).Raw(query).Scan(&found.Server).Error; err != nil {
		return found, err
	}
	provider, err := s.migrator()
	if err != nil {
		return found, err
	}
	found.Schema, found.LatestSchema, err = s.schemaVersions(ctx, provider)
	if found.Schema > found.LatestSchema {
		return found, nil
	} else if err != nil || found.Schema == 0 {
		return found, err
	}
	values, err := selectAll[string](s.read(ctx), "SELECT value FROM settings WHERE name IN ('installation', 'key_check') ORDER BY name")
	found.Used = len(values) == 2
	if found.Used {
		s.installation, found.KeyFits = values[0], s.key != nil && s.key.Verify("key check", values[0], values[1])
	}
	return found, err
}
