package route

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

const defaultPageSize = 50

// Page reads limit, offset and order_by. As in Airflow, a limit that is too large gives the largest page.
func (c *Call) Page(defaultOrder ...string) paging.Page {
	page := paging.Page{
		Limit:   min(c.Number("limit", 0, defaultPageSize), rest.MaxPageSize),
		Offset:  c.Number("offset", 0, 0),
		OrderBy: c.Names("order_by"),
	}
	if len(page.OrderBy) > maxQueryValues {
		c.Fail(edge.BadField("query", "order_by", "may name %d fields at most", maxQueryValues))
	}
	if len(page.OrderBy) == 0 {
		page.OrderBy = defaultOrder
	}
	return page
}

// Orders has the comparison for each field that a list in memory can be ordered by.
type Orders[T any] map[string]func(a, b T) int

// By compares items by a key.
func By[T any, Key cmp.Ordered](key func(T) Key) func(a, b T) int {
	return func(a, b T) int { return cmp.Compare(key(a), key(b)) }
}

// ByTime compares items by a time, with null first.
func ByTime[T any](key func(T) *rest.Time) func(a, b T) int {
	return func(a, b T) int {
		return wire.ValueOr(key(a), rest.Time{}).Compare(wire.ValueOr(key(b), rest.Time{}).Time)
	}
}

// Page sorts items and cuts a page from them, as the store does for its lists.
func (o Orders[T]) Page(items []T, page paging.Page) ([]T, error) {
	for _, field := range slices.Backward(page.OrderBy) {
		name, reversed := strings.CutPrefix(field, "-")
		compare := o[name]
		if compare == nil {
			return nil, paging.UnknownOrder(name, slices.Collect(maps.Keys(o)))
		}
		slices.SortStableFunc(items, func(a, b T) int {
			if reversed {
				return compare(b, a)
			}
			return compare(a, b)
		})
	}
	items = items[min(page.Offset, len(items)):]
	return wire.OrEmpty(items[:min(page.Limit, len(items))]), nil
}

var likeToRegexp = strings.NewReplacer(`\\%`, "%", `\\_`, "_", "%", ".*", "_", ".")

// Matching keeps the items whose name matches a pattern from Call.Pattern. The call must have no fault.
func Matching[T any](items []T, pattern string, name func(T) string) []T {
	// This cannot panic: the call has refused a pattern that is too long or not UTF-8, and the rest is quoted.
	like := regexp.MustCompile("(?is)" + likeToRegexp.Replace(regexp.QuoteMeta(pattern)))
	return slices.DeleteFunc(items, func(item T) bool { return !like.MatchString(name(item)) })
}
