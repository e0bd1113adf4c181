package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/libtnb/sqlite"
)

// Backup writes one moment of a database, which may be in use, to a new file. The file is a SQLite database
// whatever the source is, so it can be restored into either kind.
func Backup(ctx context.Context, source Location, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already; name a new file", path)
	}
	// A file of this name is always whole.
	drafts, err := os.MkdirTemp(filepath.Dir(path), ".medusa-backup-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(drafts) }()
	draft := filepath.Join(drafts, "medusa.db")
	if source.mysql == nil {
		err = source.vacuumInto(ctx, draft)
	} else {
		err = transfer(ctx, source, SQLite(draft), "")
	}
	err = cmp.Or(err, os.Chmod(draft, 0o600))
	if err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// Restore fills a database that has never been used from a backup, of this version or an earlier one.
func Restore(ctx context.Context, path string, target Location) error {
	drafts, err := os.MkdirTemp("", "medusa-restore-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(drafts) }()
	draft := SQLite(filepath.Join(drafts, "medusa.db"))
	if err := SQLite(path).vacuumInto(ctx, draft.path); err != nil {
		return err
	}
	if _, _, err := Migrate(ctx, draft); err != nil {
		return err
	}
	// Jobs and working files are named after attempts, and some may remain of those that came after the backup.
	// Numbering on from the clock keeps clear of them.
	return transfer(ctx, draft, target, fmt.Sprintf("UPDATE leadership SET last_attempt_id = %[1]d WHERE last_attempt_id < %[1]d", time.Now().UnixMilli()))
}

func (l Location) vacuumInto(ctx context.Context, path string) error {
	if _, err := os.Stat(l.path); err != nil {
		return err
	}
	db, err := sql.Open(sqlite.DriverName, sqliteURL(l.path, "mode=ro", "_pragma=busy_timeout(30000)"))
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	if err := db.QueryRowContext(ctx, "SELECT COUNT(*) FROM "+versionTable).Scan(new(int)); err != nil {
		return fmt.Errorf("%s is not a database of Medusa's, or a backup of one: %w", l.path, err)
	}
	_, err = db.ExecContext(ctx, "VACUUM INTO ?", path)
	return err
}

// transfer copies every row, in one transaction on each side. One of the two is SQLite.
func transfer(ctx context.Context, source, target Location, lastStatement string) (err error) {
	from, err := source.connect(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, from.Close()) }()
	if err := from.checkSchema(ctx); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	if _, _, err := Migrate(ctx, target); err != nil {
		return err
	}
	to, err := target.connect(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	if used, err := selectAll[string](to.read(ctx), "SELECT name FROM settings"); err != nil || len(used) > 0 {
		return cmp.Or(err, fmt.Errorf("%s has been used; a backup is restored only into a new one", target))
	}
	lite := map[bool]*database{true: to, false: from}[from.mysql]
	tables, err := selectAll[string](lite.read(ctx), "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> ?", versionTable)
	if err != nil {
		return err
	}
	reading, err := from.pools[0].BeginTx(ctx, &sql.TxOptions{Isolation: map[bool]sql.IsolationLevel{true: sql.LevelRepeatableRead}[from.mysql]})
	if err != nil {
		return err
	}
	defer func() { _ = reading.Rollback() }()
	writing, err := to.pools[0].BeginTx(ctx, nil)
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
	if _, err := writing.ExecContext(ctx, "DELETE FROM "+table); err != nil { // a migration adds a few rows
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
	insert := fmt.Sprintf("INSERT INTO %s (`%s`) VALUES ", table, strings.Join(collect(columns, (*sql.ColumnType).Name), "`,`"))
	flush := func() (err error) {
		if len(batch) > 0 {
			_, err = writing.ExecContext(ctx, insert+strings.Repeat(tuple, len(batch)/len(columns))[1:], batch...)
		}
		batch, size = batch[:0], 0
		return err
	}
	cells := collect(columns, func(*sql.ColumnType) any { return new(any) })
	for err == nil && rows.Next() {
		err = rows.Scan(cells...)
		for i, cell := range cells {
			value, length := portable(*cell.(*any), columns[i].DatabaseTypeName())
			batch, size = append(batch, value), size+length
		}
		if err == nil && (len(batch) >= batchValues || size >= batchBytes) {
			err = flush()
		}
	}
	return cmp.Or(err, rows.Err(), flush())
}

// portable tells text from bytes, which MySQL's driver gives alike, and no bytes from NULL.
func portable(value any, columnType string) (same any, size int) {
	switch value := value.(type) {
	case []byte:
		if strings.HasSuffix(columnType, "BLOB") || strings.HasSuffix(columnType, "BINARY") {
			return append([]byte{}, value...), len(value)
		}
		return string(value), len(value)
	case string:
		return value, len(value)
	}
	return value, 0
}
