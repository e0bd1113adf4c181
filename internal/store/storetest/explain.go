package storetest

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// explaining is a driver that has SQLite explain each statement before it runs.
type explaining struct {
	driver.Driver
	sqliteConn
}

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
}

// QuerySteps holds each step that SQLite has chosen for a statement of the driver "explaining",
// with a statement that took it.
var QuerySteps = map[string]string{}

func init() {
	plain, _ := sql.Open("sqlite", "")
	sql.Register("explaining", explaining{Driver: plain.Driver()})
}

func (e explaining) Open(name string) (driver.Conn, error) {
	conn, err := e.Driver.Open(name)
	e.sqliteConn, _ = conn.(sqliteConn)
	return e, err
}

func (e explaining) explain(ctx context.Context, query string, args []driver.NamedValue) {
	if rows, err := e.sqliteConn.QueryContext(ctx, "EXPLAIN QUERY PLAN "+query, args); err == nil {
		for row := make([]driver.Value, 4); rows.Next(row) == nil; {
			QuerySteps[row[3].(string)] = query
		}
		_ = rows.Close()
	}
}

func (e explaining) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	e.explain(ctx, query, args)
	return e.sqliteConn.ExecContext(ctx, query, args)
}

func (e explaining) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	e.explain(ctx, query, args)
	return e.sqliteConn.QueryContext(ctx, query, args)
}
