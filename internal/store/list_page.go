package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// quickSort is as many rows as a page is simply sorted from.
const quickSort = 2000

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

// since gives its lower bound, or nil.
func (s Span) since() *time.Time { return cmp.Or(s.From, s.After) }

// listing gathers the conditions of a list's query. Values only ever enter it as placeholders.
type listing struct {
	columns, from string
	// countFrom, if set, leaves out the tables that only the columns and the order need.
	countFrom string
	// orders gives the expression for each field that the list can be ordered by.
	orders map[string]string
	// key breaks ties, so that pages neither overlap nor skip.
	key        string
	conditions []string
	args       []any
	// head, if set, narrows a copy of the listing to a beginning of the list, which grows with n. A long list's
	// page is sought there, so that the whole is not sorted.
	head func(part *listing, n int)
}

func (l *listing) where(condition string, args ...any) {
	l.conditions = append(l.conditions, "("+condition+")")
	l.args = append(l.args, args...)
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

var boundOperators = []string{" >= ?", " > ?", " <= ?", " < ?"}

func (l *listing) within(column string, span Span) {
	for i, bound := range []*time.Time{span.From, span.After, span.To, span.Before} {
		if bound != nil {
			l.where(column+boundOperators[i], flow.Instant(*bound))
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
			term += " DESC"
			if i == 0 {
				tieBreak = strings.ReplaceAll(l.key, ",", " DESC,") + " DESC"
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
	read := func(l *listing) ([]Row, error) {
		return selectAll[Row](s.read(ctx), "SELECT "+l.columns+l.source()+order+" LIMIT ? OFFSET ?", append(slices.Clip(l.args), page.Limit, page.Offset)...)
	}
	total := -1
	if l.head != nil {
		total, err = s.total(ctx, l)
		if err != nil || total == 0 || page.Limit == 0 {
			return nil, total, err
		}
		for n := 8; n <= total/8 && total > quickSort && page.Offset+page.Limit < total; n *= 8 {
			part := l.copy()
			l.head(&part, n)
			if rows, err := read(&part); err != nil || len(rows) == page.Limit {
				return rows, total, err
			}
		}
	}
	rows, err := read(l)
	if err != nil || len(rows) < page.Limit && (len(rows) > 0 || page.Offset == 0) {
		return rows, page.Offset + len(rows), err
	}
	if total < 0 {
		total, err = s.total(ctx, l)
	}
	return rows, total, err
}

// listByID is list for a listing of ids, which an index may hold. Only the page's rows are then read, by a query.
func listByID[Row any](ctx context.Context, s *Store, l *listing, page Page, query string, id func(Row) int64) ([]Row, int, error) {
	ids, total, err := list[int64](ctx, s, l, page)
	if err != nil {
		return nil, 0, err
	}
	places := make(map[int64]int, len(ids))
	for place, id := range ids {
		places[id] = place
	}
	rows, err := selectIn[Row](s.read(ctx), query, ids)
	slices.SortFunc(rows, func(a, b Row) int { return places[id(a)] - places[id(b)] })
	return rows, total, err
}

func (l *listing) copy() listing {
	other := *l
	other.conditions = slices.Clip(l.conditions)
	other.args = slices.Clip(l.args)
	return other
}

// first makes the listing start from the first n rows of another, which takes that one's place under its alias.
func (l *listing) first(n int, of *listing, alias, order, joins string) {
	l.from = fmt.Sprintf("(SELECT %s.*%s%s LIMIT %d) %[1]s%[5]s", alias, of.source(), order, n, joins)
	l.args = slices.Concat(of.args, l.args)
}

// selectInOrder begins a query whose tables are read in the order of their CROSS JOINs, which SQLite does anyway.
// Left to its statistics, MySQL sometimes reads a million instances first.
const selectInOrder = "SELECT /*! STRAIGHT_JOIN */ "

// thenJoin joins tables in the order written.
func (d *database) thenJoin() string {
	if d.mysql {
		return " STRAIGHT_JOIN "
	}
	return " CROSS JOIN "
}

// elapsed is an expression for the seconds between two others. SQLite's has whole milliseconds.
func (d *database) elapsed(from, to string) string {
	if d.mysql {
		return fmt.Sprintf("TIMESTAMPDIFF(MICROSECOND, %s, %s) / 1e6", from, to)
	}
	return fmt.Sprintf("ROUND((julianday(%s) - julianday(%s)) * 86400, 3)", to, from)
}

func distinct[T any](items []T, id func(T) int64) []int64 {
	return slices.Compact(slices.Sorted(slices.Values(collect(items, id))))
}
