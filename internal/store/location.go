package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/libtnb/sqlite"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// ErrUnavailable marks a failure to open that waiting may mend: no answer, or no schema yet.
var ErrUnavailable = errors.New("not available")

// Location says where a database is. It prints without its password.
type Location struct {
	path, driver string
	mysql        *mysql.Config
}

// SQLite locates a database file.
func SQLite(path string) Location { return Location{path: path} }

// Through has an SQLite database opened by another registered driver, such as one that simulates faults.
func (l Location) Through(driver string) Location {
	l.driver = driver
	return l
}

// ParseLocation reads mysql://user:password@host:port/name. Its query may hold the driver's options,
// such as tls=true.
func ParseLocation(text string) (Location, error) {
	const form = "it must look like mysql://user:password@host:3306/name, with any @ : / # in the password percent-encoded"
	parsed, err := url.Parse(text)
	if err != nil || (parsed.Scheme != "mysql" && parsed.Scheme != "mariadb") || parsed.Hostname() == "" || len(parsed.Path) < 2 {
		return Location{}, errors.New(form) // url's own error would quote the password
	}
	config, err := mysql.ParseDSN("/?" + parsed.RawQuery)
	if err != nil {
		return Location{}, err
	}
	config.Net = "tcp"
	config.Addr = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "3306"))
	config.User = parsed.User.Username()
	config.DBName = parsed.Path[1:]
	config.Passwd, _ = parsed.User.Password()
	if config.TLS != nil && !config.TLS.InsecureSkipVerify {
		config.TLS.ServerName = parsed.Hostname()
	}
	return Location{mysql: config}, nil
}

func (l Location) String() string {
	if l.mysql == nil {
		return "the database " + l.path
	}
	return fmt.Sprintf("the database mysql://%s/%s", l.mysql.Addr, l.mysql.DBName)
}

// database is a pair of connection pools, which are one and the same for MySQL.
type database struct {
	reader, writer *gorm.DB
	pools          []*sql.DB
	mysql          bool
	company        company
}

// Close disconnects.
func (d *database) Close() error {
	var err error
	for _, pool := range d.pools {
		err = errors.Join(err, pool.Close())
	}
	return err
}

func (l Location) connect(ctx context.Context) (*database, error) {
	db := &database{mysql: l.mysql != nil}
	var err error
	if db.mysql {
		err = db.connectMySQL(ctx, l.mysql.Clone())
	} else {
		err = db.connectSQLite(cmp.Or(l.driver, keepingDriver), l.path)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", l, err), db.Close())
	}
	return db, nil
}

func (d *database) connectMySQL(ctx context.Context, config *mysql.Config) error {
	config.ParseTime, config.Loc = true, time.UTC
	config.ClientFoundRows = true // a compare-and-set that changes nothing has still matched
	config.InterpolateParams = true
	config.RejectReadOnly = true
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
	d.pools = append(d.pools, pool)
	pool.SetMaxOpenConns(16)
	pool.SetMaxIdleConns(16)
	pool.SetConnMaxIdleTime(10 * time.Second)
	pool.SetConnMaxLifetime(3 * time.Minute)
	if err := pool.PingContext(ctx); err != nil {
		if _, answered := errors.AsType[*mysql.MySQLError](err); answered {
			return err
		}
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	d.writer, err = gorm.Open(gormmysql.New(gormmysql.Config{Conn: pool, SkipInitializeWithVersion: true}), gormConfig())
	d.reader = d.writer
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

// connectSQLite gives writers one connection to queue for, which is quicker and fairer than SQLite's
// own sleeping on a busy file.
func (d *database) connectSQLite(driver, path string) error {
	// A checkpoint flushes the disk while every writer waits, so it comes at 32 MB and not at 4.
	dsn := sqliteURL(path, "_pragma=busy_timeout(30000)", "_pragma=journal_mode(WAL)", "_pragma=synchronous(NORMAL)",
		"_pragma=wal_autocheckpoint(8000)", "_time_format=sqlite", "_txlock=immediate")
	open := func(connections int) (*gorm.DB, error) {
		pool, err := sql.Open(driver, dsn)
		if err != nil {
			return nil, err
		}
		d.pools = append(d.pools, pool)
		pool.SetMaxOpenConns(connections)
		pool.SetMaxIdleConns(connections)
		return gorm.Open(sqlite.New(sqlite.Config{Conn: pool}), gormConfig())
	}
	var err error
	d.writer, err = open(1)
	if err == nil {
		d.reader, err = open(4)
	}
	return err
}

func sqliteURL(path string, options ...string) string {
	return (&url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: strings.Join(options, "&")}).String()
}

func gormConfig() *gorm.Config {
	return &gorm.Config{
		Logger: logger.Discard, NowFunc: flow.Now, TranslateError: true,
		SkipDefaultTransaction: true, DisableAutomaticPing: true, CreateBatchSize: batchSize,
	}
}
