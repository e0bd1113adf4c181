package remote

import (
	"cmp"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Value gives a field that may be null, or its zero value if it is.
func Value[T any](field *T) T {
	if field == nil {
		var zero T
		return zero
	}
	return *field
}

// OrNil gives a field for a request, or nil if the field has its zero value, as a flag does that was not given.
func OrNil[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// Names gives the name of each item.
func Names[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}

// StateName gives a task instance's state, or "none" if it has none yet.
func StateName(state *flow.State) string { return cmp.Or(string(Value(state)), "none") }

// RuntimeName gives the runtime of a DAG or an attempt on one line, or "" if there is none.
func RuntimeName(runtime *flow.Runtime) string {
	if runtime == nil {
		return ""
	}
	return strings.TrimSpace(runtime.Name + " " + runtime.Version)
}
