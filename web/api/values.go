package api

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
)

// bundleName is what Airflow calls the DAG folder.
const bundleName = "dags-folder"

// null is a field of Airflow's that never has a value here.
type null *struct{}

// stamp spells a time as Airflow does: with six decimals or none.
func stamp(t *time.Time) *string {
	if t == nil {
		return nil
	}
	if t.Nanosecond() == 0 {
		return new(t.UTC().Format(time.RFC3339))
	}
	return new(t.UTC().Format("2006-01-02T15:04:05.000000Z"))
}

func secondsBetween(start, end *time.Time) *float64 {
	if start == nil || end == nil {
		return nil
	}
	return new(max(end.Sub(*start), 0).Seconds())
}

// asUUID gives one of our integer keys the shape that Airflow's clients expect, in the same order.
func asUUID(id int64) string { return fmt.Sprintf("00000000-0000-8000-8000-%012x", id) }

// orNull makes a zero value null.
func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func valueOr[T any](pointer *T, absent T) T {
	if pointer == nil {
		return absent
	}
	return *pointer
}

// orEmpty keeps a list from becoming null.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// convert never gives nil.
func convert[From, To any](items []From, each func(*From) To) []To {
	converted := make([]To, len(items))
	for i := range items {
		converted[i] = each(&items[i])
	}
	return converted
}

// collection is a page of a list under its name.
func collection(name string, items any, total int) map[string]any {
	return map[string]any{name: items, "total_entries": total}
}

// orders gives the comparison for each field that a list in memory can be ordered by.
type orders[T any] map[string]func(a, b T) int

func by[T any, K cmp.Ordered](key func(T) K) func(a, b T) int {
	return func(a, b T) int { return cmp.Compare(key(a), key(b)) }
}

// page sorts items and cuts a page from them, as the store does for its lists.
func (o orders[T]) page(items []T, page paging.Page) ([]T, error) {
	for _, field := range slices.Backward(page.OrderBy) {
		name, reversed := strings.CutPrefix(field, "-")
		compare := o[name]
		if compare == nil {
			return nil, paging.UnknownOrder(name, slices.Collect(maps.Keys(o)))
		}
		slices.SortStableFunc(items, func(a, b T) int {
			if reversed {
				a, b = b, a
			}
			return compare(a, b)
		})
	}
	items = items[min(page.Offset, len(items)):]
	return orEmpty(items[:min(page.Limit, len(items))]), nil
}

var likeToRegexp = strings.NewReplacer(`\\%`, "%", `\\_`, "_", "%", ".*", "_", ".")

// matching keeps the items whose name matches a *_pattern parameter.
func matching[T any](items []T, pattern string, name func(T) string) []T {
	// The call's readers have refused a pattern that is too long or not UTF-8, and the rest is quoted.
	like := regexp.MustCompile("(?is)" + likeToRegexp.Replace(regexp.QuoteMeta(pattern)))
	return slices.DeleteFunc(items, func(item T) bool { return !like.MatchString(name(item)) })
}

// only gives the one item of a list by id.
func only[T any](items []T, err error, noun string, id int) (*T, error) {
	if err == nil && len(items) == 0 {
		err = flow.NotFoundf("there is no %s %d", noun, id)
	}
	if err != nil {
		return nil, err
	}
	return &items[0], nil
}

// nothing is the list for a filter that no row can match.
func nothing(name string) map[string]any { return collection(name, []any{}, 0) }
