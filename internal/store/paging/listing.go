// Package paging builds the queries of lists, and reads one page of a list.
package paging

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/callers"
)

// Span bounds a time. From and To are inclusive, After and Before exclusive, and nil is no bound.
type Span struct {
	From, After, To, Before *time.Time
}

// Since gives the span's lower bound, or nil.
func (s Span) Since() *time.Time { return cmp.Or(s.From, s.After) }

// Range bounds a number as Span does a time.
type Range struct {
	From, After, To, Before *float64
}

// Listing gathers the parts of a list's query. Values enter the query only as placeholders.
type Listing struct {
	Columns, From string
	// CountFrom, if set, leaves out the tables that only the columns and the order need.
	CountFrom string
	// Orders gives the expression for each field that the list can be ordered by.
	Orders map[string]string
	// Key breaks ties, so that pages neither overlap nor skip.
	Key        string
	Conditions []string
	Args       []any
	// Head, if set, narrows a copy of the listing to a beginning of the list, which grows with n. A page of a long list
	// is looked for there first, so that the whole list is not sorted.
	Head func(part *Listing, n int)
}

// Where adds a condition.
func (l *Listing) Where(condition string, args ...any) {
	l.Conditions = append(l.Conditions, "("+condition+")")
	l.Args = append(l.Args, args...)
}

// WhereSet adds a condition unless its value is the zero value.
func WhereSet[T comparable](l *Listing, condition string, value T) {
	if value != *new(T) {
		l.Where(condition, value)
	}
}

// WhereIn limits a column to some values, unless there are none.
func WhereIn[T any](l *Listing, column string, values []T) {
	if len(values) > 0 {
		l.Where(column+" IN ?", values)
	}
}

// Visible limits a column of DAG numbers to the DAGs that a caller acts in.
func (l *Listing) Visible(caller callers.Caller, column string) {
	if !caller.Acts.All {
		condition, args := caller.Condition(column)
		l.Where(condition, args...)
	}
}

// Like matches as Airflow's *_pattern parameters do: anywhere, in any case, with % and _ as wildcards.
func (l *Listing) Like(column, pattern string) {
	if pattern != "" {
		l.Where(LikeCondition(column), LikeArgs(pattern)...)
	}
}

// LikeCondition matches a column against the pattern that LikeArgs gives.
func LikeCondition(column string) string { return "LOWER(" + column + ") LIKE LOWER(?) ESCAPE ?" }

// LikeArgs gives the arguments of one LikeCondition.
func LikeArgs(pattern string) []any { return []any{"%" + pattern + "%", `\`} }

var likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

// Literally gives the pattern that matches a plain text.
func Literally(text string) string { return likeEscaper.Replace(text) }

// boundOperators are in the order of the fields of Span and Range.
var boundOperators = []string{" >= ?", " > ?", " <= ?", " < ?"}

// Within limits a time to a span.
func (l *Listing) Within(column string, span Span) {
	for i, bound := range []*time.Time{span.From, span.After, span.To, span.Before} {
		if bound != nil {
			l.Where(column+boundOperators[i], flow.Instant(*bound))
		}
	}
}

// InRange limits a number to a range.
func (l *Listing) InRange(column string, bounds Range) {
	for i, bound := range []*float64{bounds.From, bounds.After, bounds.To, bounds.Before} {
		WhereSet(l, column+boundOperators[i], bound)
	}
}

// Source gives the query's FROM and WHERE clauses.
func (l *Listing) Source() string {
	if len(l.Conditions) == 0 {
		return " FROM " + l.From
	}
	return " FROM " + l.From + " WHERE " + strings.Join(l.Conditions, " AND ")
}

// Order gives the ORDER BY clause for Airflow's names of fields.
func (l *Listing) Order(fields []string) (string, error) {
	var terms []string
	tieBreak := l.Key
	for i, field := range fields {
		name, reversed := strings.CutPrefix(field, "-")
		term, known := l.Orders[name]
		if !known {
			return "", UnknownOrder(name, slices.Collect(maps.Keys(l.Orders)))
		}
		if reversed {
			term += " DESC"
			if i == 0 {
				tieBreak = strings.ReplaceAll(l.Key, ",", " DESC,") + " DESC"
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

// Copy gives a listing that can be changed without changing this one.
func (l *Listing) Copy() Listing {
	other := *l
	other.Conditions = slices.Clip(l.Conditions)
	other.Args = slices.Clip(l.Args)
	return other
}

// First makes the listing start from the first n rows of another listing, under that table's alias.
func (l *Listing) First(n int, of *Listing, alias, order, joins string) {
	l.From = fmt.Sprintf("(SELECT %s.*%s%s LIMIT %d) %[1]s%[5]s", alias, of.Source(), order, n, joins)
	l.Args = slices.Concat(of.Args, l.Args)
}
