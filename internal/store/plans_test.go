package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// explaining is a driver that has SQLite explain each statement before it runs.
type explaining struct {
	driver.Driver
	sqliteConn
}

// plans holds each step of a query plan, with a statement that took it.
var plans = map[string]string{}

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
			plans[row[3].(string)] = query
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

func TestTheWayOfATaskScansNoTableThatGrows(t *testing.T) {
	location := SQLite(filepath.Join(t.TempDir(), "medusa.db"))
	first := newRig(t, location)
	first.start("a > b")
	s := must(Open(t.Context(), location.Through("explaining"), testKey))(t)
	defer func() { _ = s.Close() }()
	r, ctx := &rig{T: t, Term: must(s.TakeTerm(t.Context(), "test"))(t)}, t.Context()

	run := must(r.Trigger(ctx, "d", flow.Trigger{LogicalDate: new(flow.Now())}))(t)
	changes := must(r.Changes(ctx))(t)
	must(r.Past(ctx, run, true))(t)
	lease := r.claim(r.admit(run, "a"), 1)
	r.check(lease.Started(ctx, "handle", flow.Now()))
	must(r.OpenAttempts(ctx))(t)
	r.check(lease.Finish(ctx, Ending{Result: flow.Result{Outcome: flow.Success}, LogBytes: 1, LogTail: []byte("x"), ReturnValue: []byte("1")}))
	must(r.EndedAttempts(ctx))(t)
	next := r.admission(run, "b")
	next.Settled, next.Runs = []int64{lease.Attempt.ID}, []flow.Run{*run}
	must(r.Apply(ctx, next, changes))(t)

	if len(plans) < 10 {
		t.Fatalf("only these were explained: %v", plans)
	}
	wide := regexp.MustCompile(`^SCAN (r|i|a|runs|instances|attempts|xcoms|log_chunks|edges|dags|dag_versions)\b|instances_by_state \(state=\?\)`)
	for step, query := range plans {
		if wide.MatchString(step) {
			t.Errorf("%s\nin %s", step, query)
		}
	}
}
