package dialect

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"github.com/libtnb/sqlite"
	"github.com/pressly/goose/v3"
	"gorm.io/gorm"
)

// sqLite is the dialect of SQLite.
type sqLite struct{}

// ForUpdate adds nothing, because the one writer holds every lock.
func (sqLite) ForUpdate() string { return "" }

func (sqLite) ThenJoin() string { return " CROSS JOIN " }

// Elapsed has whole milliseconds.
func (sqLite) Elapsed(from, to string) string {
	return fmt.Sprintf("ROUND((julianday(%s) - julianday(%s)) * 86400, 3)", to, from)
}

func (sqLite) DeleteByID(table string) string { return "DELETE FROM " + table + " WHERE id IN ?" }

func (sqLite) VersionQuery() string { return "SELECT 'SQLite ' || sqlite_version()" }

func (sqLite) UpdatesJoins() bool { return false }

func (sqLite) InProcess() bool { return true }

func (sqLite) SnapshotIsolation() sql.IsolationLevel { return sql.LevelDefault }

func (sqLite) LostLock(error) bool { return false }

func (sqLite) Migrator(pool *sql.DB, folders fs.FS, options ...goose.ProviderOption) (*goose.Provider, error) {
	files, err := fs.Sub(folders, "sqlite")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectSQLite3, pool, files, options...)
}

func sqliteIsFull(err error) bool {
	const full = 13
	var failure interface{ Code() int }
	return errors.As(err, &failure) && failure.Code() == full
}

// openSQLite gives the writers one connection to queue for. That is quicker and fairer than SQLite's own sleeping on a
// busy file.
func (c *Connection) openSQLite(driver, path string) error {
	if err := keepPrivate(path); err != nil {
		return err
	}
	// Each commit is flushed, so that a power cut loses nothing which was confirmed. On macOS only fullfsync does that.
	// A checkpoint flushes the disk while every writer waits, so it comes at 32 MB and not at 4.
	dsn := sqliteURL(path, "_pragma=busy_timeout(30000)", "_pragma=journal_mode(WAL)", "_pragma=synchronous(FULL)",
		"_pragma=fullfsync(ON)", "_pragma=wal_autocheckpoint(8000)", "_time_format=sqlite", "_txlock=immediate")
	open := func(connections int) (*gorm.DB, error) {
		pool, err := sql.Open(driver, dsn)
		if err != nil {
			return nil, err
		}
		c.pools = append(c.pools, pool)
		pool.SetMaxOpenConns(connections)
		pool.SetMaxIdleConns(connections)
		return gorm.Open(sqlite.New(sqlite.Config{Conn: pool}), gormConfig())
	}
	c.Dialect = sqLite{}
	var err error
	c.Writer, err = open(1)
	if err != nil {
		return err
	}
	c.Reader, err = open(4)
	return err
}

// keepPrivate makes a database that only its owner can read, and closes an existing one to others. SQLite gives its side
// files the mode of the database.
func keepPrivate(path string) error {
	// Closing a descriptor of an open database would drop SQLite's locks, so only a new file is opened.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		return file.Close()
	}
	for _, name := range []string{path, path + "-wal", path + "-shm"} {
		info, err := os.Stat(name)
		if err != nil || info.Mode().Perm()&0o077 == 0 {
			continue // SQLite reports a database that cannot be reached.
		}
		err = os.Chmod(name, info.Mode().Perm()&0o700)
		// Only the owner can change the mode, and a side file may go at any moment.
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func sqliteURL(path string, options ...string) string {
	return (&url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: strings.Join(options, "&")}).String()
}

// CopyFile writes one moment of an SQLite database to a new file. It refuses a file that lacks the given table.
func (l Location) CopyFile(ctx context.Context, path, requiredTable string) error {
	if _, err := os.Stat(l.path); err != nil {
		return err
	}
	db, err := sql.Open(sqlite.DriverName, sqliteURL(l.path, "mode=ro", "_pragma=busy_timeout(30000)"))
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	if err := db.QueryRowContext(ctx, "SELECT COUNT(*) FROM "+requiredTable).Scan(new(int)); err != nil {
		return fmt.Errorf("%s is not a database of Medusa's, or a backup of one: %w", l.path, err)
	}
	_, err = db.ExecContext(ctx, "VACUUM INTO ?", path)
	return err
}

// SQLiteTables is a query for the names of an SQLite database's tables.
const SQLiteTables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"

// PortableValue turns a value that one driver has read into one that any driver can write, and gives its size. MySQL's
// driver gives text as bytes, and empty bytes must not become NULL.
func PortableValue(value any, column *sql.ColumnType) (portable any, size int) {
	switch value := value.(type) {
	case []byte:
		columnType := column.DatabaseTypeName()
		if strings.HasSuffix(columnType, "BLOB") || strings.HasSuffix(columnType, "BINARY") {
			return append([]byte{}, value...), len(value)
		}
		return string(value), len(value)
	case string:
		return value, len(value)
	}
	return value, 0
}
