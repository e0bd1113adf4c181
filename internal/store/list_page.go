package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Page is a part of a list.
type Page struct {
	Limit, Offset int
	// OrderBy holds Airflow's names of fields. A leading minus reverses one.
	OrderBy []string
}

// Span bounds a time. From and To are inclusive, After and Before exclusive, and nil is no bound.
type Span struct {
	From, After, To, Before *time.Time
}

// listing gathers the conditions of a list's query. Values only ever enter it as placeholders.
type listing struct {
	columns, from string
	// orders gives the expression for each field that the list can be ordered by.
	orders map[string]string
	// key breaks ties, so that pages neither overlap nor skip.
	key        string
	conditions []string
	args       []any
}

func (l *listing) where(condition string, args ...any) {
	l.conditions, l.args = append(l.conditions, "("+condition+")"), append(l.args, args...)
}

// whereSet adds a condition unless its value is the zero one.
func whereSet[T comparable](l *listing, condition string, value T) {
	if value != *new(T) {
		l.where(condition, value)
	}
}

func whereIn[T any](l *listing, column string, values []T) {
	if len(values) > 0 {
		l.where(column+" IN ?", values)
	}
}

// like matches as Airflow's *_pattern parameters do: anywhere, in any case, with % and _ as wildcards.
func (l *listing) like(column, pattern string) {
	if pattern != "" {
		l.where(likeCondition(column), likeArgs(pattern)...)
	}
}

func likeCondition(column string) string { return "LOWER(" + column + ") LIKE LOWER(?) ESCAPE ?" }

func likeArgs(pattern string) []any { return []any{"%" + pattern + "%", `\`} }

var likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

func (l *listing) within(column string, span Span) {
	operators := []string{" >= ?", " > ?", " <= ?", " < ?"}
	for i, bound := range []*time.Time{span.From, span.After, span.To, span.Before} {
		if bound != nil {
			l.where(column+operators[i], flow.Instant(*bound))
		}
	}
}

func (l *listing) source() string {
	if len(l.conditions) == 0 {
		return " FROM " + l.from
	}
	return " FROM " + l.from + " WHERE " + strings.Join(l.conditions, " AND ")
}

func (l *listing) order(fields []string) (string, error) {
	var terms []string
	tieBreak := l.key
	for i, field := range fields {
		name, reversed := strings.CutPrefix(field, "-")
		term, known := l.orders[name]
		if !known {
			return "", UnknownOrder(name, slices.Collect(maps.Keys(l.orders)))
		}
		if reversed {
			if term += " DESC"; i == 0 {
				tieBreak += " DESC"
			}
		}
		terms = append(terms, term)
	}
	return " ORDER BY " + strings.Join(append(terms, tieBreak), ", "), nil
}

// UnknownOrder refuses a field that a list cannot be ordered by.
func UnknownOrder(field string, known []string) error {
	return flow.Invalidf("order_by cannot be %q; it can be %s", field, strings.Join(slices.Sorted(slices.Values(known)), ", "))
}

// list gives one page of rows, and how many there are in all.
func list[Row any](ctx context.Context, s *Store, l *listing, page Page) ([]Row, int, error) {
	order, err := l.order(page.OrderBy)
	if err != nil {
		return nil, 0, err
	}
	rows, err := selectAll[Row](s.read(ctx), "SELECT "+l.columns+l.source()+order+" LIMIT ? OFFSET ?",
		append(slices.Clip(l.args), page.Limit, page.Offset)...)
	if err != nil || (len(rows) > 0 && len(rows) < page.Limit) {
		return rows, page.Offset + len(rows), err
	}
	var total int
	err = s.read(ctx).Raw("SELECT COUNT(*)"+l.source(), l.args...).Scan(&total).Error
	return rows, total, err
}

// elapsed is an expression that grows with the time between two others.
func (d *database) elapsed(from, to string) string {
	if d.mysql {
		return fmt.Sprintf("TIMESTAMPDIFF(MICROSECOND, %s, %s)", from, to)
	}
	return fmt.Sprintf("julianday(%s) - julianday(%s)", to, from)
}

func distinct[T any](items []T, id func(T) int64) []int64 {
	return slices.Compact(slices.Sorted(slices.Values(collect(items, id))))
}
