// Package backup copies a whole database to a file, and back.
package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/callers"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// Create writes one moment of a database, which may be in use, to a new file. The file is an SQLite database whatever the
// source is, so it can be restored into either kind.
func Create(ctx context.Context, source dialect.Location, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already; name a new file", path)
	}
	// The backup is renamed into place, so that a file with its name is always whole.
	drafts, err := os.MkdirTemp(filepath.Dir(path), ".medusa-backup-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(drafts) }()
	draft := filepath.Join(drafts, "medusa.db")
	if source.IsFile() {
		err = source.CopyFile(ctx, draft, store.VersionTable)
	} else {
		err = transfer(ctx, source, dialect.SQLite(draft), "")
	}
	if err != nil {
		return err
	}
	if err := os.Chmod(draft, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// Restore fills a database that has never been used from a backup, of this version or an earlier one.
func Restore(ctx context.Context, path string, target dialect.Location) error {
	drafts, err := os.MkdirTemp("", "medusa-restore-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(drafts) }()
	draft := filepath.Join(drafts, "medusa.db")
	if err := dialect.SQLite(path).CopyFile(ctx, draft, store.VersionTable); err != nil {
		return err
	}
	if _, _, err := store.Migrate(ctx, dialect.SQLite(draft)); err != nil {
		return err
	}
	// Jobs and working files are named after attempts, and some may remain from attempts that came after the backup.
	// Numbering on from the clock keeps clear of them.
	renumber := fmt.Sprintf("UPDATE leadership SET last_attempt_id = %[1]d WHERE last_attempt_id < %[1]d", time.Now().UnixMilli())
	return transfer(ctx, dialect.SQLite(draft), target, renumber)
}

// transfer copies every row into a database that has never been used. One of the two databases is SQLite.
func transfer(ctx context.Context, source, target dialect.Location, lastStatement string) (err error) {
	ctx = callers.With(ctx, callers.System())
	from, err := sqldb.Open(ctx, source, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, from.Close()) }()
	if err := store.CheckSchema(ctx, from); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	if _, _, err := store.Migrate(ctx, target); err != nil {
		return err
	}
	to, err := sqldb.Open(ctx, target, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	settings, err := sqldb.SelectAll[string](to.Read(ctx), "SELECT name FROM settings")
	if err != nil {
		return err
	}
	if len(settings) > 0 {
		return fmt.Errorf("%s has been used; a backup is restored only into a new one", target)
	}
	file := to
	if source.IsFile() {
		file = from
	}
	tables, err := sqldb.SelectAll[string](file.Read(ctx), dialect.SQLiteTables+" AND name <> ?", store.VersionTable)
	if err != nil {
		return err
	}
	return copyTables(ctx, from, to, tables, lastStatement)
}

// copyTables uses one transaction on each side.
func copyTables(ctx context.Context, from, to *sqldb.DB, tables []string, lastStatement string) error {
	reading, err := from.Pool().BeginTx(ctx, &sql.TxOptions{Isolation: from.Dialect.SnapshotIsolation()})
	if err != nil {
		return err
	}
	defer func() { _ = reading.Rollback() }()
	writing, err := to.Pool().BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = writing.Rollback() }()
	for _, table := range tables {
		if err := copyTable(ctx, reading, writing, table); err != nil {
			return fmt.Errorf("copying the table %s: %w", table, err)
		}
	}
	if lastStatement != "" {
		if _, err := writing.ExecContext(ctx, lastStatement); err != nil {
			return err
		}
	}
	return writing.Commit()
}

func copyTable(ctx context.Context, reading, writing *sql.Tx, table string) error {
	const batchValues, batchBytes = 500, 1 << 20
	if _, err := writing.ExecContext(ctx, "DELETE FROM "+table); err != nil { // A migration adds a few rows.
		return err
	}
	rows, err := reading.QueryContext(ctx, "SELECT * FROM "+table)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	var batch []any
	size := 0
	tuple := ",(?" + strings.Repeat(",?", len(columns)-1) + ")"
	insert := fmt.Sprintf("INSERT INTO %s (`%s`) VALUES ", table, strings.Join(sqldb.Collect(columns, (*sql.ColumnType).Name), "`,`"))
	flush := func() (err error) {
		if len(batch) > 0 {
			_, err = writing.ExecContext(ctx, insert+strings.Repeat(tuple, len(batch)/len(columns))[1:], batch...)
		}
		batch, size = batch[:0], 0
		return err
	}
	cells := sqldb.Collect(columns, func(*sql.ColumnType) any { return new(any) })
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return err
		}
		for i, cell := range cells {
			value, length := dialect.PortableValue(*cell.(*any), columns[i])
			batch = append(batch, value)
			size += length
		}
		if len(batch) < batchValues && size < batchBytes {
			continue
		}
		if err := flush(); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	return flush()
}
