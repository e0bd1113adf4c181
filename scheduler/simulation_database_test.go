package scheduler

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
)

var errInjected = errors.New("the connection to the database broke")

// simulatedDatabase is a driver that leads every connection to one SQLite in memory. Between transactions it
// suspends or fails its callers, and it has each commit checked. A seed is one transaction that is rolled back,
// and the store's are savepoints in it.
type simulatedDatabase struct {
	sqlite   driver.Conn
	prepared map[string]driver.Stmt
	// A thread that is suspended keeps its Store's one writer, so each has its own. The rest share one.
	threadStores [4]*store.Store
	store        *store.Store
	raw          *sql.DB

	simulation    *simulation
	seeds         int
	inTransaction bool
}

var simulatedDrivers atomic.Int64

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// withSimulatedDatabase runs a test under a virtual clock.
func withSimulatedDatabase(t *testing.T, test func(*testing.T, *simulatedDatabase)) {
	// The store's codecs make channels when first used, which other tests could not use if that were in the bubble.
	s := newSimulatedDatabase(t).store
	must(s.Deploys.Manifest(t.Context(), must(must(s.Terms.Take(t.Context(), "")).PutDeploy(t.Context(), nil, deploydb.Deploy{}, nil))))
	synctest.Test(t, func(t *testing.T) { test(t, newSimulatedDatabase(t)) })
}

func newSimulatedDatabase(t *testing.T) *simulatedDatabase {
	plain := must(sql.Open("sqlite", ""))
	db := &simulatedDatabase{sqlite: must(plain.Driver().Open("file::memory:?_time_format=sqlite")), prepared: map[string]driver.Stmt{}}
	name := fmt.Sprint("simulated", simulatedDrivers.Add(1))
	sql.Register(name, db)
	location, key := dialect.SQLite("simulated").Through(name), must(secret.NewKey("the key of the tests"))
	if _, _, err := store.Migrate(t.Context(), location); err != nil {
		t.Fatal(err)
	}
	open := func() *store.Store {
		opened := must(store.Open(t.Context(), location, key)).AsSystem()
		t.Cleanup(func() { _ = opened.Close() })
		return opened
	}
	db.store, db.raw = open(), must(sql.Open(name, ""))
	for i := range db.threadStores {
		db.threadStores[i] = open()
	}
	t.Cleanup(func() { _, _ = db.raw.Close(), plain.Close() })
	for _, statement := range journalSchema() {
		db.exec(statement)
	}
	return db
}

func (db *simulatedDatabase) exec(statement string, args ...any) {
	must(db.raw.Exec(statement, args...))
}

// lend runs a simulation on an empty database.
func (db *simulatedDatabase) lend(s *simulation) {
	db.exec("BEGIN")
	defer db.exec("ROLLBACK")
	db.seeds++ // the Stores keep versions by their ids
	db.exec("INSERT INTO sqlite_sequence VALUES ('dag_versions', ?)", 100*db.seeds)
	db.simulation, db.inTransaction = s, false
	s.run()
}

// caller is whoever makes a call to the store. One that has none in its context meets no faults.
type caller struct {
	name string
	// term and passBegan are a scheduler's.
	term      int64
	passBegan int
	// suspend lets others move, and reports whether the caller is still alive.
	suspend func() bool
}

type callerKey struct{}

func (c *caller) context() context.Context {
	return context.WithValue(context.Background(), callerKey{}, c)
}

func (db *simulatedDatabase) admit(ctx context.Context, query string) (*caller, error) {
	who, _ := ctx.Value(callerKey{}).(*caller)
	// Whether a version is read depends on the garbage collector, so that must draw no random number.
	if who == nil || db.inTransaction || strings.Contains(query, "FROM dag_versions") {
		return who, nil
	}
	if who.suspend != nil && !who.suspend() || db.simulation.mishap(150, "statement failed") {
		return who, errInjected
	}
	return who, nil
}

func (db *simulatedDatabase) statement(ctx context.Context, query string) (driver.Stmt, error) {
	_, err := db.admit(ctx, query)
	if err == nil && db.prepared[query] == nil {
		db.prepared[query], err = db.sqlite.Prepare(query)
	}
	return db.prepared[query], err
}

func (db *simulatedDatabase) Open(string) (driver.Conn, error) { return db, nil }

func (db *simulatedDatabase) Close() error { return nil }

func (db *simulatedDatabase) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }

func (db *simulatedDatabase) Begin() (driver.Tx, error) { return nil, errors.ErrUnsupported }

func (db *simulatedDatabase) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	statement, err := db.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.(driver.StmtExecContext).ExecContext(context.Background(), args)
}

func (db *simulatedDatabase) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	statement, err := db.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.(driver.StmtQueryContext).QueryContext(context.Background(), args)
}

func (db *simulatedDatabase) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	who, err := db.admit(ctx, "")
	if err == nil {
		_, err = db.ExecContext(context.Background(), "SAVEPOINT simulated", nil)
		db.inTransaction = true
	}
	return simulatedTransaction{db, who}, err
}

type simulatedTransaction struct {
	db  *simulatedDatabase
	who *caller
}

func (tx simulatedTransaction) release() error {
	tx.db.inTransaction = false
	_, err := tx.db.ExecContext(context.Background(), "RELEASE simulated", nil)
	return err
}

func (tx simulatedTransaction) Rollback() error {
	_, err := tx.db.ExecContext(context.Background(), "ROLLBACK TO simulated", nil)
	return errors.Join(err, tx.release())
}

func (tx simulatedTransaction) Commit() error {
	s := tx.db.simulation
	if tx.who != nil && s.mishap(100, "commit failed") {
		return errors.Join(errInjected, tx.Rollback())
	}
	if err := tx.release(); err != nil || s == nil {
		return err
	}
	s.record.takeCommit(tx.who)
	if tx.who != nil && s.mishap(60, "answer to a commit lost") {
		return errInjected
	}
	return nil
}
