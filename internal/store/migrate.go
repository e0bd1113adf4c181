package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed migrations
var migrations embed.FS

const versionTable = "schema_versions"

// Migrate creates or updates the schema, and gives its version before and after.
func Migrate(ctx context.Context, location Location) (from, to int64, err error) {
	db, err := location.connect(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	from, to, err = db.migrate(ctx)
	if err != nil {
		err = fmt.Errorf("%s: %w", location, err)
	}
	return from, to, err
}

func (d *database) migrate(ctx context.Context) (from, to int64, err error) {
	provider, err := d.migrator()
	if err != nil {
		return 0, 0, err
	}
	from, to, err = d.schemaVersions(ctx, provider)
	if err == nil && from < to {
		_, err = provider.Up(ctx)
	}
	return from, to, err
}

func (d *database) checkSchema(ctx context.Context) error {
	provider, err := d.migrator()
	if err != nil {
		return err
	}
	current, needed, err := d.schemaVersions(ctx, provider)
	if err == nil && current < needed {
		return fmt.Errorf("%w: its schema is at version %d, not %d; run `medusa db migrate`", ErrUnavailable, current, needed)
	}
	return err
}

// schemaVersions only reads, unlike goose's own calls, which would create its table.
func (d *database) schemaVersions(ctx context.Context, provider *goose.Provider) (current, latest int64, err error) {
	sources := provider.ListSources()
	latest = sources[len(sources)-1].Version
	if !d.read(ctx).Migrator().HasTable(versionTable) {
		return 0, latest, nil
	}
	err = d.read(ctx).Raw("SELECT COALESCE(MAX(version_id), 0) FROM " + versionTable).Scan(&current).Error
	if err == nil && current > latest {
		err = fmt.Errorf("its schema is at version %d, and this Medusa knows only %d; use a newer Medusa", current, latest)
	}
	return current, latest, err
}

func (d *database) migrator() (*goose.Provider, error) {
	dialect := goose.DialectSQLite3
	folder := "migrations/sqlite"
	options := []goose.ProviderOption{goose.WithTableName(versionTable), goose.WithDisableGlobalRegistry(true)}
	if d.mysql {
		dialect = goose.DialectMySQL
		folder = "migrations/mysql"
		locker, err := lock.NewMySQLTableLocker(lock.WithTableName("schema_lock"), lock.WithTableLockTimeout(time.Second, 600))
		if err != nil {
			return nil, err
		}
		options = append(options, goose.WithLocker(locker))
	}
	files, err := fs.Sub(migrations, folder)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect, d.pools[0], files, options...)
}
