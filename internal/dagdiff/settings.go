package dagdiff

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/jsontext"
	"github.com/medusa-scheduler/medusa/internal/mask"
)

// clockSlack allows for a file that reads the clock at some point while it loads.
const clockSlack = time.Minute

// Setting is a value that changed. Before and After are as in JSON, and nil when it is not set.
type Setting struct {
	Name   string `json:"name"`
	Before any    `json:"before"`
	After  any    `json:"after"`
}

// comparison ignores the differences that are caused only by where and when two evaluations ran.
type comparison struct {
	rootBefore, rootAfter string
	gap                   time.Duration
	// masker has the secrets of both evaluations.
	masker *mask.Masker
}

// settings compares two structs by their JSON, so that a field added to a definition needs no code here.
func (c comparison) settings(before, after any, except ...string) []Setting {
	was, is := fields(before), fields(after)
	for _, name := range except {
		delete(was, name)
		delete(is, name)
	}
	return c.differences("", was, is)
}

func fields(value any) (decoded map[string]any) {
	encoded, _ := json.Marshal(value) // Definitions come from JSON, so they go back to it.
	decoder := json.NewDecoder(strings.NewReader(string(encoded)))
	decoder.UseNumber()
	_ = decoder.Decode(&decoded)
	return decoded
}

func (c comparison) differences(prefix string, was, is map[string]any) []Setting {
	names := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
	slices.Sort(names)
	found := []Setting{}
	for _, name := range slices.Compact(names) {
		before, wasObject := was[name].(map[string]any)
		after, isObject := is[name].(map[string]any)
		if wasObject && isObject {
			found = append(found, c.differences(prefix+name+".", before, after)...)
		} else if !c.same(name, was[name], is[name]) {
			found = append(found, Setting{Name: prefix + name, Before: c.shown(prefix+name, was[name]), After: c.shown(prefix+name, is[name])})
		}
	}
	return found
}

func (c comparison) shown(name string, value any) any {
	return jsontext.Parse(string(c.masker.JSON(name, jsontext.Of(value))))
}

// dates are the fields, of definitions and of timetable.Bounds, that files often set from the clock.
var dates = []string{"start_date", "end_date", "Start", "End"}

func (c comparison) same(name string, before, after any) bool {
	switch was := before.(type) {
	case map[string]any:
		is, ok := after.(map[string]any)
		return ok && len(c.differences("", was, is)) == 0
	case []any:
		is, ok := after.([]any)
		return ok && slices.EqualFunc(was, is, func(a, b any) bool { return c.same(name, a, b) })
	case string:
		is, ok := after.(string)
		return ok && c.sameText(name, was, is)
	}
	return before == after
}

func (c comparison) sameText(name, was, is string) bool {
	if was == is || strings.ReplaceAll(was, c.rootBefore, c.rootAfter) == is {
		return true
	}
	return slices.Contains(dates, name) && c.areClockReadings(was, is)
}

// areClockReadings says whether two dates were read from the clock. Dates that people write have no fraction of a second.
func (c comparison) areClockReadings(before, after string) bool {
	was, errBefore := time.Parse(time.RFC3339, before)
	is, errAfter := time.Parse(time.RFC3339, after)
	if errBefore != nil || errAfter != nil {
		return false
	}
	hasFraction := was.Nanosecond() > 0 || is.Nanosecond() > 0
	return hasFraction && is.Sub(was).Abs() <= c.gap
}
