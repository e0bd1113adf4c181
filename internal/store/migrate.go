package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

//go:embed migrations
var migrations embed.FS

// VersionTable holds the version of the schema.
const VersionTable = "schema_versions"

// Migrate creates or updates the schema, and gives its version before and after.
func Migrate(ctx context.Context, location dialect.Location) (from, to int64, err error) {
	db, err := sqldb.Open(ctx, location, nil)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	from, to, err = migrate(ctx, db)
	if err != nil {
		return from, to, fmt.Errorf("%s: %w", location, err)
	}
	return from, to, nil
}

func migrate(ctx context.Context, db *sqldb.DB) (from, to int64, err error) {
	from, to, err = schemaVersions(ctx, db)
	if err != nil || from == to {
		return from, to, err
	}
	provider, err := migrator(db)
	if err != nil {
		return from, to, err
	}
	_, err = provider.Up(ctx)
	return from, to, err
}

// CheckSchema refuses a database whose schema is older or newer than the one that this Medusa needs.
func CheckSchema(ctx context.Context, db *sqldb.DB) error {
	current, needed, err := schemaVersions(ctx, db)
	if err == nil && current < needed {
		return fmt.Errorf("%w: its schema is at version %d, not %d; run `medusa db migrate`", dialect.ErrUnavailable, current, needed)
	}
	return err
}

// schemaVersions only reads, unlike goose's own calls, which would create goose's table. It refuses a newer schema.
func schemaVersions(ctx context.Context, db *sqldb.DB) (current, latest int64, err error) {
	provider, err := migrator(db)
	if err != nil {
		return 0, 0, err
	}
	sources := provider.ListSources()
	latest = sources[len(sources)-1].Version
	system := db.AsSystem()
	if !system.Read(ctx).Migrator().HasTable(VersionTable) {
		return 0, latest, nil
	}
	current, err = sqldb.SelectValue[int64](system.Read(ctx), "SELECT COALESCE(MAX(version_id), 0) FROM "+VersionTable)
	if current > latest {
		return current, latest, fmt.Errorf("its schema is at version %d, and this Medusa knows only %d; use a newer Medusa", current,
			latest)
	}
	return current, latest, err
}

func migrator(db *sqldb.DB) (*goose.Provider, error) {
	folders, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	return db.Dialect.Migrator(db.Pool(), folders, goose.WithTableName(VersionTable), goose.WithDisableGlobalRegistry(true))
}
