// Package wire turns values into the forms that they have in the API's JSON, and back.
package wire

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

// Time gives a time that cannot be null.
func Time(t time.Time) rest.Time { return rest.Time{Time: t} }

// TimeOrNull gives null for nil.
func TimeOrNull(t *time.Time) *rest.Time {
	if t == nil {
		return nil
	}
	return new(Time(*t))
}

// SecondsBetween gives null unless both times are known.
func SecondsBetween(start, end *time.Time) *float64 {
	if start == nil || end == nil {
		return nil
	}
	return new(max(end.Sub(*start), 0).Seconds())
}

// TimeDelta splits a duration as Python's timedelta does.
func TimeDelta(seconds flow.Seconds) rest.TimeDelta {
	const day = 24 * time.Hour
	duration := seconds.Duration().Round(time.Microsecond)
	return rest.TimeDelta{
		Type:         "TimeDelta",
		Days:         int64(duration / day),
		Seconds:      int64(duration % day / time.Second),
		Microseconds: (duration % time.Second).Microseconds(),
	}
}

// UUID gives an integer key the shape that Airflow's clients expect. The order of keys is kept.
func UUID(id int64) string { return fmt.Sprintf("00000000-0000-8000-8000-%012x", id) }

// Reason gives null when there is no reason.
func Reason(reason reasons.Reason) *rest.Reason {
	return OrNull(rest.Reason{Code: reason.Code, Text: reason.Text.String()})
}

// OrNull makes a zero value null.
func OrNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// ValueOr gives the default for a field that is null or absent.
func ValueOr[T any](pointer *T, absent T) T {
	if pointer == nil {
		return absent
	}
	return *pointer
}

// OrEmpty keeps a list from becoming null.
func OrEmpty[List ~[]T, T any](items List) List {
	if items == nil {
		return List{}
	}
	return items
}

// List converts each item. It never gives nil.
func List[From, To any](items []From, convert func(*From) To) []To {
	converted := make([]To, len(items))
	for i := range items {
		converted[i] = convert(&items[i])
	}
	return converted
}

// Text gives the content of a JSON string, and the JSON of any other value.
func Text(value json.RawMessage) string {
	var text *string
	if json.Unmarshal(value, &text) != nil || text == nil {
		return string(value)
	}
	return *text
}

// ListIn is List for bodies that depend on the caller.
func ListIn[From, To any](ctx context.Context, items []From, body func(context.Context, *From) To) []To {
	return List(items, func(item *From) To { return body(ctx, item) })
}
