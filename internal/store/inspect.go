package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// Inspection is what a database says of itself.
type Inspection struct {
	// Server names the database's kind and version.
	Server string
	// Schema is the schema's version, and LatestSchema is the version that this Medusa needs.
	Schema, LatestSchema int64
	// Used is set once a process has tied the database to a key. KeyFits is set if the given key is that key.
	Used, KeyFits bool
}

// Inspect is Open with no write, and accepts a database in any state. key may be nil. The Store must be closed, and can
// be read only if the key fits.
func Inspect(ctx context.Context, location dialect.Location, key *secret.Key) (*Store, Inspection, error) {
	db, err := sqldb.Open(ctx, location, key)
	if err != nil {
		return nil, Inspection{}, err
	}
	found, installation, err := inspect(ctx, db.AsSystem())
	if err != nil {
		return nil, found, errors.Join(fmt.Errorf("%s: %w", location, err), db.Close())
	}
	return assemble(db, newShared(installation)), found, nil
}

func inspect(ctx context.Context, db *sqldb.DB) (found Inspection, installation string, err error) {
	found.Server, err = sqldb.SelectValue[string](db.Read(ctx), db.Dialect.VersionQuery())
	if err != nil {
		return found, "", err
	}
	found.Schema, found.LatestSchema, err = schemaVersions(ctx, db)
	if found.Schema > found.LatestSchema {
		return found, "", nil
	}
	if err != nil || found.Schema == 0 {
		return found, "", err
	}
	values, err := sqldb.SelectAll[string](db.Read(ctx),
		"SELECT value FROM settings WHERE name IN ('installation', 'key_check') ORDER BY name")
	found.Used = len(values) == 2
	if !found.Used {
		return found, "", err
	}
	installation, keyCheck := values[0], values[1]
	found.KeyFits = db.Key != nil && db.Key.Verify(keyCheckPurpose, installation, keyCheck)
	return found, installation, nil
}
