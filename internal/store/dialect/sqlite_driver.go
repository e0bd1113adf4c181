package dialect

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/libtnb/sqlite"
)

// Parsing a statement costs SQLite more than running it, so each connection caches the statements that it has parsed.
//
// gorm's PrepareStmt cannot take this driver's place, because it parses a transaction's statements again in each
// transaction. With PrepareStmt, Medusa's own process took 30% more CPU time for test/bench's chain, 24% more for fan and
// 17% more for many.
const (
	cachingDriverName = "sqlite-caching-statements"
	cachedStatements  = 100
	// longestCached leaves out the statements with long lists, which are large and seldom come twice.
	longestCached = 2500
)

func init() {
	plain, _ := sql.Open(sqlite.DriverName, "") // This connects to nothing, and fails only for an unknown name.
	sql.Register(cachingDriverName, cachingDriver{plain.Driver()})
}

type cachingDriver struct{ driver.Driver }

func (d cachingDriver) Open(name string) (driver.Conn, error) {
	conn, err := d.Driver.Open(name)
	if err != nil {
		return nil, err
	}
	// NewLRU fails only for a size below 1.
	statements, _ := simplelru.NewLRU(cachedStatements, func(_ string, statement *cachedStatement) { statement.evict() })
	return &cachingConn{conn.(sqliteConn), statements}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

type cachingConn struct {
	sqliteConn
	statements *simplelru.LRU[string, *cachedStatement]
}

type cachedStatement struct {
	driver.Stmt
	// reading is set while the statement's rows are open, and evicted once it has left the cache.
	reading, evicted bool
}

func (s *cachedStatement) evict() {
	s.evicted = true
	if !s.reading {
		_ = s.Close() // This only repeats the error of the last use.
	}
}

// statement gives nil for a query that is too long to cache, is in use, or cannot be parsed.
func (c *cachingConn) statement(query string) *cachedStatement {
	if len(query) > longestCached {
		return nil
	}
	if cached, found := c.statements.Get(query); found {
		if cached.reading {
			return nil
		}
		return cached
	}
	parsed, err := c.Prepare(query)
	if err != nil {
		return nil
	}
	cached := &cachedStatement{Stmt: parsed}
	c.statements.Add(query, cached)
	return cached
}

func (c *cachingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	cached := c.statement(query)
	if cached == nil {
		return c.sqliteConn.ExecContext(ctx, query, args)
	}
	return cached.Stmt.(driver.StmtExecContext).ExecContext(ctx, args)
}

func (c *cachingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	cached := c.statement(query)
	if cached == nil {
		return c.sqliteConn.QueryContext(ctx, query, args)
	}
	rows, err := cached.Stmt.(driver.StmtQueryContext).QueryContext(ctx, args)
	if err != nil {
		return nil, err
	}
	cached.reading = true
	return cachedRows{rows.(driver.RowsColumnTypeDatabaseTypeName), cached}, nil
}

func (c *cachingConn) Close() error {
	c.statements.Purge()
	return c.sqliteConn.Close()
}

type cachedRows struct {
	driver.RowsColumnTypeDatabaseTypeName
	statement *cachedStatement
}

func (r cachedRows) Close() error {
	err := r.RowsColumnTypeDatabaseTypeName.Close()
	r.statement.reading = false
	if r.statement.evicted {
		r.statement.evict()
	}
	return err
}
