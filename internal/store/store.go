// Package store keeps all of Medusa's state, in MySQL, MariaDB or SQLite.
//
// Three kinds of writer share it, each fenced in its own way. The leading scheduler writes through a
// Term, which every transaction checks. A worker writes through a Lease on one attempt. A person's change
// raises the run's revision and leaves a row in the inbox, so the scheduler neither overwrites nor
// misses it.
//
// Transactions lock runs, then attempts, then instances, then the leadership row. They hold no side
// effects, since a deadlock repeats them whole.
package store

import (
	"context"
	"crypto/rand"
	"database/sql/driver"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/secret"
)

// batchSize keeps a statement far below every database's limit on placeholders.
const batchSize = 500

// Store is an open database. It is safe for concurrent use.
type Store struct {
	*database
	key          *secret.Key
	installation string
	versions     versionCache
	totals       totalCache
	logBucket    *logBucket
}

// Open connects to a database that Migrate has brought up to date.
func Open(ctx context.Context, location Location, key *secret.Key) (*Store, error) {
	db, err := location.connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &Store{database: db, key: key}
	err = db.checkSchema(ctx)
	if err == nil {
		err = s.identify(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", location, err), db.Close())
	}
	return s, nil
}

// identify names a new installation, and refuses a key other than the one that it started with.
func (s *Store) identify(ctx context.Context) error {
	var err error
	s.installation, err = s.settleSetting(ctx, "installation", strings.ToLower(rand.Text()[:12]))
	if err != nil {
		return err
	}
	check, err := s.settleSetting(ctx, "key_check", s.key.Sign("key check", s.installation))
	if err == nil && !s.key.Verify("key check", s.installation, check) {
		return errors.New("--secret-key is not the key that this database was first used with")
	}
	return err
}

// settleSetting stores a value unless one is there, and gives the one that stands.
func (s *Store) settleSetting(ctx context.Context, name, proposal string) (string, error) {
	err := s.writer.WithContext(ctx).Exec("INSERT INTO settings (name, value) VALUES (?, ?)", name, proposal).Error
	if !errors.Is(err, gorm.ErrDuplicatedKey) {
		return proposal, err
	}
	value, err := selectOne[string](s.read(ctx), errors.New("a setting has vanished"), "SELECT value FROM settings WHERE name = ?", name)
	return valueOf(value), err
}

// Installation is a short random id that tells this database's Jobs and files from those of any other.
func (s *Store) Installation() string { return s.installation }

// Ping checks that the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.read(ctx).Exec("SELECT 1").Error }

func (d *database) read(ctx context.Context) *gorm.DB { return d.reader.WithContext(d.unwatched(ctx)) }

// unwatched lets what SQLite has begun finish. Watching a context costs two goroutines for each statement, which is
// more than most of them take, and there is no network that could hang.
func (d *database) unwatched(ctx context.Context) context.Context {
	if d.mysql || ctx.Err() != nil {
		return ctx
	}
	return context.WithoutCancel(ctx)
}

// write runs a transaction.
func (d *database) write(ctx context.Context, transaction func(tx *gorm.DB) error) error {
	return throughDeadlocks(func() error {
		return trailOf(ctx).follow(transaction, func(audited func(*gorm.DB) error) error {
			return d.writer.WithContext(d.unwatched(ctx)).Transaction(audited)
		})
	})
}

// writeOne is write for a function with one statement that changes anything. It spares MySQL two round trips.
func (d *database) writeOne(ctx context.Context, change func(tx *gorm.DB) error) error {
	if !d.mysql {
		return d.writeTogether(ctx, change)
	}
	return throughDeadlocks(func() error { return change(d.writer.WithContext(ctx)) })
}

// throughDeadlocks repeats a transaction that the server has picked to break a deadlock.
func throughDeadlocks(transaction func() error) error {
	const tries = 10
	for try := 1; ; try++ {
		if err := transaction(); try == tries || !lostALock(err) {
			return err
		}
		time.Sleep(mathrand.N(time.Duration(try) * 10 * time.Millisecond))
	}
}

// DiskFull reports whether the database has refused something for want of room.
func DiskFull(err error) bool {
	const sqliteFull, mysqlDiskFull, mysqlTableFull = 13, 1021, 1114
	var ofSQLite interface{ Code() int }
	ofMySQL, _ := errors.AsType[*mysql.MySQLError](err)
	return errors.As(err, &ofSQLite) && ofSQLite.Code() == sqliteFull || ofMySQL != nil && (ofMySQL.Number == mysqlDiskFull || ofMySQL.Number == mysqlTableFull)
}

func lostALock(err error) bool {
	const deadlock, lockTimeout = 1213, 1205
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && (failure.Number == deadlock || failure.Number == lockTimeout)
}

// forUpdate ends a SELECT that locks its rows. SQLite has one writer, which holds every lock.
func (d *database) forUpdate() string {
	if d.mysql {
		return " FOR UPDATE"
	}
	return ""
}

// inBatches calls do for each piece of items that fits one statement.
func inBatches[T any](items []T, do func([]T) error) error {
	for batch := range slices.Chunk(items, batchSize) {
		if err := do(batch); err != nil {
			return err
		}
	}
	return nil
}

// selectIn gathers the rows of a query whose only placeholder is an IN list.
func selectIn[Row, Key any](db *gorm.DB, query string, keys []Key) ([]Row, error) {
	var all []Row
	err := inBatches(keys, func(batch []Key) error {
		rows, err := selectAll[Row](db, query, batch)
		all = append(all, rows...)
		return err
	})
	return all, err
}

// execIn runs a statement whose last placeholder is an IN list, and counts the rows that it matched.
func execIn[Key any](tx *gorm.DB, statement string, keys []Key, args ...any) (int, error) {
	matched := 0
	err := inBatches(keys, func(batch []Key) error {
		result := tx.Exec(statement, append(slices.Clip(args), batch)...)
		matched += int(result.RowsAffected)
		return result.Error
	})
	return matched, err
}

// selectOne gives the first row of a query, or missing.
func selectOne[Row any](db *gorm.DB, missing error, query string, args ...any) (*Row, error) {
	rows, err := selectAll[Row](db, query, args...)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, missing
	}
	return &rows[0], nil
}

// matchedOr gives a statement's error, or unmatched if it found no row.
func matchedOr(result *gorm.DB, unmatched error) error {
	if result.Error == nil && result.RowsAffected == 0 {
		return unmatched
	}
	return result.Error
}

// fit makes any text storable in a TEXT column, since a task's output may be anything.
func fit(text string) string {
	const limit = 16 << 10
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// binary keeps gorm from spreading a byte slice into a list of placeholders.
type binary []byte

// Value implements driver.Valuer.
func (b binary) Value() (driver.Value, error) { return []byte(b), nil }

func collect[T, V any](items []T, pick func(T) V) []V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = pick(item)
	}
	return values
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
