package store

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/libtnb/sqlite"
)

// Parsing a statement costs SQLite more than running it, so each connection keeps those that it has parsed.
const (
	keepingDriver  = "sqlite-keeping-statements"
	keptStatements = 100
	// longestKept leaves out the statements with long lists, which are large and seldom come twice.
	longestKept = 2500
)

func init() {
	plain, _ := sql.Open(sqlite.DriverName, "") // it connects to nothing, and fails only for an unknown name
	sql.Register(keepingDriver, keeping{plain.Driver()})
}

type keeping struct{ driver.Driver }

func (k keeping) Open(name string) (driver.Conn, error) {
	conn, err := k.Driver.Open(name)
	if err != nil {
		return nil, err
	}
	return &keepingConn{conn.(sqliteConn), map[string]*keptStatement{}}, nil
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

type keepingConn struct {
	sqliteConn
	kept map[string]*keptStatement
}

type keptStatement struct {
	driver.Stmt
	// reading is set while its rows are open.
	reading bool
}

// statement gives nil for one that is not kept, or cannot be parsed.
func (c *keepingConn) statement(query string) *keptStatement {
	if kept := c.kept[query]; kept != nil || len(query) > longestKept {
		return kept
	}
	for other, kept := range c.kept { // any will do: a busy one soon comes back
		if len(c.kept) < keptStatements {
			break
		} else if !kept.reading {
			_ = kept.Close() // it only repeats the error of its last use
			delete(c.kept, other)
		}
	}
	if parsed, err := c.Prepare(query); err == nil {
		c.kept[query] = &keptStatement{Stmt: parsed}
	}
	return c.kept[query]
}

func (c *keepingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if kept := c.statement(query); kept != nil && !kept.reading {
		return kept.Stmt.(driver.StmtExecContext).ExecContext(ctx, args)
	}
	return c.sqliteConn.ExecContext(ctx, query, args)
}

func (c *keepingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	kept := c.statement(query)
	if kept == nil || kept.reading {
		return c.sqliteConn.QueryContext(ctx, query, args)
	}
	rows, err := kept.Stmt.(driver.StmtQueryContext).QueryContext(ctx, args)
	kept.reading = err == nil
	if err != nil {
		return nil, err
	}
	return keptRows{rows.(driver.RowsColumnTypeDatabaseTypeName), kept}, nil
}

func (c *keepingConn) Close() error {
	for _, kept := range c.kept {
		_ = kept.Close()
	}
	return c.sqliteConn.Close()
}

type keptRows struct {
	driver.RowsColumnTypeDatabaseTypeName
	of *keptStatement
}

func (r keptRows) Close() error {
	r.of.reading = false
	return r.RowsColumnTypeDatabaseTypeName.Close()
}
