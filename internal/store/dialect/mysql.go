package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"
)

// mySQL is the dialect of MySQL and MariaDB.
type mySQL struct{}

// The server's error numbers.
const (
	mysqlDiskFull     = 1021
	mysqlTableFull    = 1114
	mysqlLockTimeout  = 1205
	mysqlDeadlock     = 1213
	mysqlAccessDenied = 1045
	mysqlNeedsTLS     = 3159

	mysqlTableReadOnly       = 1036
	mysqlOptionPrevents      = 1290
	mysqlTransactionReadOnly = 1792
	mysqlReadOnlyMode        = 1836
	mysqlInnoDBReadOnly      = 1874
)

func (mySQL) ForUpdate() string { return " FOR UPDATE" }

func (mySQL) ThenJoin() string { return " STRAIGHT_JOIN " }

func (mySQL) Elapsed(from, to string) string {
	return fmt.Sprintf("TIMESTAMPDIFF(MICROSECOND, %s, %s) / 1e6", from, to)
}

// DeleteByID names the index. MySQL would rather scan a small table, and then wait for every uncommitted row.
func (mySQL) DeleteByID(table string) string {
	return "DELETE " + table + " FROM " + table + " FORCE INDEX (PRIMARY) WHERE id IN ?"
}

func (mySQL) VersionQuery() string { return "SELECT VERSION()" }

func (mySQL) UpdatesJoins() bool { return true }

func (mySQL) InProcess() bool { return false }

func (mySQL) SnapshotIsolation() sql.IsolationLevel { return sql.LevelRepeatableRead }

func (mySQL) LostLock(err error) bool { return hasMySQLNumber(err, mysqlDeadlock, mysqlLockTimeout) }

// Migrator takes a lock, because several processes may migrate at once.
func (mySQL) Migrator(pool *sql.DB, folders fs.FS, options ...goose.ProviderOption) (*goose.Provider, error) {
	files, err := fs.Sub(folders, "mysql")
	if err != nil {
		return nil, err
	}
	locker, err := lock.NewMySQLTableLocker(lock.WithTableName("schema_lock"), lock.WithTableLockTimeout(time.Second, 600))
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectMySQL, pool, files, append(options, goose.WithLocker(locker))...)
}

func mysqlIsFull(err error) bool { return hasMySQLNumber(err, mysqlDiskFull, mysqlTableFull) }

// ReadOnly reports whether a server has refused a write because it takes none, as a replica or a former primary does.
func ReadOnly(err error) bool {
	return hasMySQLNumber(err, mysqlTableReadOnly, mysqlOptionPrevents, mysqlTransactionReadOnly, mysqlReadOnlyMode, mysqlInnoDBReadOnly)
}

// explainConnectError tells the failures that waiting may mend from the others.
func explainConnectError(err error, config *mysql.Config) error {
	if explained := explainTLS(err); explained != nil {
		return explained
	}
	lacksCertificate := config.TLS != nil && config.TLS.GetClientCertificate == nil
	if lacksCertificate && hasMySQLNumber(err, mysqlAccessDenied) {
		return fmt.Errorf("%w; an account that requires a certificate also needs ssl-cert and ssl-key", err)
	}
	if _, answered := errors.AsType[*mysql.MySQLError](err); answered {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func hasMySQLNumber(err error, numbers ...uint16) bool {
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, failure.Number)
}

func (c *Connection) openMySQL(ctx context.Context, config *mysql.Config) error {
	c.Dialect = mySQL{}
	config.ParseTime = true
	config.Loc = time.UTC
	config.ClientFoundRows = true // a compare-and-set that changes nothing has still matched
	config.InterpolateParams = true
	config.RejectReadOnly = false // The driver would turn the server's reason into "bad connection".
	config.Timeout = cmp.Or(config.Timeout, 5*time.Second)
	config.ReadTimeout = cmp.Or(config.ReadTimeout, time.Minute)
	config.WriteTimeout = cmp.Or(config.WriteTimeout, time.Minute)
	config.Logger = &mysql.NopLogger{}
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	config.Params["time_zone"] = "'+00:00'"
	config.Params["innodb_lock_wait_timeout"] = "10"
	// The server drops a process that froze inside a transaction, and so frees the rows that it locked.
	config.Params["wait_timeout"] = "20"
	if err := config.Apply(mysql.TimeTruncate(time.Microsecond), mysql.Charset("utf8mb4", "utf8mb4_bin")); err != nil {
		return err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	pool := sql.OpenDB(readingCommitted{connector})
	c.pools = append(c.pools, pool)
	pool.SetMaxOpenConns(16)
	pool.SetMaxIdleConns(16)
	pool.SetConnMaxIdleTime(10 * time.Second)
	pool.SetConnMaxLifetime(3 * time.Minute)
	if err := pool.PingContext(ctx); err != nil {
		return explainConnectError(err, config)
	}
	c.Writer, err = gorm.Open(gormmysql.New(gormmysql.Config{Conn: pool, SkipInitializeWithVersion: true}), gormConfig())
	c.Reader = c.Writer
	return err
}

// readingCommitted sets the isolation once for each connection, which spares each transaction a round trip.
// MySQL and MariaDB have different names for the variable.
type readingCommitted struct{ driver.Connector }

func (r readingCommitted) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := r.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.(driver.ExecerContext).ExecContext(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", nil); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
