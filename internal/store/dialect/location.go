package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// ErrUnavailable marks a failure to open that may pass with time: the server does not answer, or has no schema yet.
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

// ParseLocation reads mysql://user:password@host:port/name. The query may hold the driver's options, such as tls=true,
// and MySQL's ssl-mode, ssl-ca, ssl-cert and ssl-key.
func ParseLocation(text string) (Location, error) {
	// The error of url.Parse would quote the password.
	malformed := errors.New("it must look like mysql://user:password@host:3306/name, with any @ : / # in the password percent-encoded")
	parsed, err := url.Parse(text)
	if err != nil {
		return Location{}, malformed
	}
	knownScheme := parsed.Scheme == "mysql" || parsed.Scheme == "mariadb"
	if !knownScheme || parsed.Hostname() == "" || len(parsed.Path) < 2 {
		return Location{}, malformed
	}
	tlsOptions, driverOptions := takeTLSOptions(parsed.RawQuery)
	config, err := mysql.ParseDSN("/?" + driverOptions)
	if err != nil {
		return Location{}, err
	}
	config.Net = "tcp"
	config.Addr = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "3306"))
	config.User = parsed.User.Username()
	config.DBName = parsed.Path[1:]
	config.Passwd, _ = parsed.User.Password()
	if err := tlsOptions.apply(config, parsed.Hostname()); err != nil {
		return Location{}, err
	}
	return Location{mysql: config}, nil
}

func (l Location) String() string {
	if l.mysql == nil {
		return "the database " + l.path
	}
	return fmt.Sprintf("the database mysql://%s/%s", l.mysql.Addr, l.mysql.DBName)
}

// IsFile reports whether the database is an SQLite file.
func (l Location) IsFile() bool { return l.mysql == nil }

// Connection is a pair of connection pools. For MySQL the two are one pool.
type Connection struct {
	Dialect        Dialect
	Reader, Writer *gorm.DB
	// pools has the writer's pool first.
	pools []*sql.DB
}

// Connect opens the database, whatever its schema is.
func (l Location) Connect(ctx context.Context) (*Connection, error) {
	connection := &Connection{}
	var err error
	if l.IsFile() {
		err = connection.openSQLite(cmp.Or(l.driver, cachingDriverName), l.path)
	} else {
		err = connection.openMySQL(ctx, l.mysql.Clone())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", l, err), connection.Close())
	}
	return connection, nil
}

// Pool gives the writer's pool, for code that does not use gorm.
func (c *Connection) Pool() *sql.DB { return c.pools[0] }

// Reconnect drops the idle connections, so that later statements reach whichever server the address leads to now.
func (c *Connection) Reconnect() {
	c.Pool().SetMaxIdleConns(0)
	c.Pool().SetMaxIdleConns(c.Pool().Stats().MaxOpenConnections)
}

// Close disconnects.
func (c *Connection) Close() error {
	var err error
	for _, pool := range c.pools {
		err = errors.Join(err, pool.Close())
	}
	return err
}

func gormConfig() *gorm.Config {
	return &gorm.Config{
		Logger: logger.Discard, NowFunc: flow.Now, TranslateError: true,
		SkipDefaultTransaction: true, DisableAutomaticPing: true, CreateBatchSize: BatchSize,
	}
}
