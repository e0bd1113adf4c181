// Package dialect holds all that differs between the databases: how to connect, the few statements that are spelt
// differently, hints for the query optimizer, and error codes. No other package asks which database it has.
package dialect

import (
	"database/sql"
	"io/fs"

	"github.com/pressly/goose/v3"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"
)

// Dialect is one kind of database.
type Dialect interface {
	// ForUpdate ends a SELECT that locks its rows.
	ForUpdate() string
	// ThenJoin joins two tables, which are read in the order written.
	ThenJoin() string
	// Elapsed gives an expression for the seconds between two expressions.
	Elapsed(from, to string) string
	// DeleteByID gives a statement that deletes the rows with a list of ids, and locks no other row.
	DeleteByID(table string) string
	// VersionQuery gives a query for the server's name and version.
	VersionQuery() string
	// UpdatesJoins reports whether one UPDATE can change two tables.
	UpdatesJoins() bool
	// InProcess reports whether the database runs inside this process. It then has one writer and no network.
	InProcess() bool
	// SnapshotIsolation is the level at which a transaction reads one moment of the database.
	SnapshotIsolation() sql.IsolationLevel
	// LostLock reports whether a transaction failed over a lock, so that repeating it may succeed.
	LostLock(err error) bool
	// Migrator reads the dialect's own folder of migrations.
	Migrator(pool *sql.DB, folders fs.FS, options ...goose.ProviderOption) (*goose.Provider, error)
}

// SelectInOrder begins a query whose tables are read in the order of their CROSS JOINs. SQLite does that anyway, and
// takes the hint for a comment. Left to its statistics, MySQL sometimes reads a million instances first.
const SelectInOrder = "SELECT /*! STRAIGHT_JOIN */ "

// BatchSize is how many rows or keys one statement takes. It is far below every database's limit on placeholders.
const BatchSize = 500

// Of gives the dialect of a connection or a transaction.
func Of(db *gorm.DB) Dialect {
	if _, isMySQL := db.Dialector.(*gormmysql.Dialector); isMySQL {
		return mySQL{}
	}
	return sqLite{}
}

// DiskFull reports whether the database has refused something for lack of room.
func DiskFull(err error) bool { return sqliteIsFull(err) || mysqlIsFull(err) }
