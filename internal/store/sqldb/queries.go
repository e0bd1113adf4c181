package sqldb

import (
	"cmp"
	"database/sql/driver"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
)

// InBatches calls do for each piece of items that fits one statement.
func InBatches[T any](items []T, do func([]T) error) error {
	for batch := range slices.Chunk(items, dialect.BatchSize) {
		if err := do(batch); err != nil {
			return err
		}
	}
	return nil
}

// InsertAll stores rows, of which there may be none.
func InsertAll[Row any](tx *gorm.DB, rows []Row) error {
	return InBatches(rows, func(batch []Row) error { return tx.Create(batch).Error })
}

// SelectIn gathers the rows of a query whose only placeholder is an IN list.
func SelectIn[Row, Key any](db *gorm.DB, query string, keys []Key) ([]Row, error) {
	if db.Error != nil {
		return nil, db.Error
	}
	var all []Row
	err := InBatches(keys, func(batch []Key) error {
		rows, err := SelectAll[Row](db, query, batch)
		all = append(all, rows...)
		return err
	})
	return all, err
}

// ExecIn runs a statement whose last placeholder is an IN list, and counts the rows that it matched.
func ExecIn[Key any](tx *gorm.DB, statement string, keys []Key, args ...any) (int, error) {
	matched := 0
	err := InBatches(keys, func(batch []Key) error {
		result := tx.Exec(statement, append(slices.Clip(args), batch)...)
		matched += int(result.RowsAffected)
		return result.Error
	})
	return matched, err
}

// SelectOne gives the first row of a query. If there is no row it gives nil and the error missing, which may be nil.
func SelectOne[Row any](db *gorm.DB, missing error, query string, args ...any) (*Row, error) {
	rows, err := SelectAll[Row](db, query, args...)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, missing
	}
	return &rows[0], nil
}

// SelectValue gives the first row of a query, or the zero value if there is no row.
func SelectValue[Value any](db *gorm.DB, query string, args ...any) (Value, error) {
	value, err := SelectOne[Value](db, nil, query, args...)
	return ValueOf(value), err
}

// MatchedOr gives a statement's error, or unmatched if it found no row.
func MatchedOr(result *gorm.DB, unmatched error) error {
	if result.Error == nil && result.RowsAffected == 0 {
		return unmatched
	}
	return result.Error
}

// CountStates counts rows by their state. from holds the table and any condition.
func CountStates(db *gorm.DB, from string, args ...any) (map[flow.State]int, error) {
	type count struct {
		State flow.State
		Total int
	}
	rows, err := SelectAll[count](db, "SELECT state, COUNT(*) AS total FROM "+from+" GROUP BY state", args...)
	counts := map[flow.State]int{}
	for _, row := range rows {
		counts[row.State] = row.Total
	}
	return counts, err
}

// Fit makes any text storable in a TEXT column, because a task's output may be anything.
func Fit(text string) string {
	const limit = 16 << 10
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// Binary keeps gorm from spreading a byte slice into a list of placeholders.
type Binary []byte

// Value implements driver.Valuer.
func (b Binary) Value() (driver.Value, error) { return []byte(b), nil }

// Collect gives one value for each item.
func Collect[T, V any](items []T, pick func(T) V) []V {
	values := make([]V, len(items))
	for i, item := range items {
		values[i] = pick(item)
	}
	return values
}

// Distinct gives the values in order, each once.
func Distinct[T cmp.Ordered](values []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// DistinctIDs gives the items' ids in order, each once.
func DistinctIDs[T any](items []T, id func(T) int64) []int64 { return Distinct(Collect(items, id)) }

// ValueOf gives what a pointer points to, or the zero value for nil.
func ValueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
