package api

import (
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// batchFields gives, for each field of a list's body, the parameter of the query that means the same.
type batchFields map[string]string

func newBatchFields(spans []string, others batchFields) batchFields {
	maps.Copy(others, batchFields{"order_by": "order_by", "page_offset": "offset", "page_limit": "limit", "dag_ids": "dag_ids"})
	for _, span := range append(spans, "run_after", "logical_date", "start_date", "end_date") {
		for _, suffix := range []string{"_gte", "_gt", "_lte", "_lt"} {
			others[span+suffix] = span + suffix
		}
	}
	return others
}

var (
	runBatch      = newBatchFields(nil, batchFields{"states": "state"})
	instanceBatch = newBatchFields([]string{"duration"}, batchFields{
		"dag_run_ids": "dag_run_ids", "task_ids": "task_ids", "state": "state", "pool": "pool", "queue": "queue", "executor": "executor",
	})
)

// batch makes a list take its filters in the body, where there is room for more ids.
func batch(fields batchFields, list func(*call) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) {
		var body map[string]json.RawMessage
		if err := c.decode(&body); err != nil {
			return nil, err
		}
		query := url.Values{"limit": {strconv.Itoa(maxPageSize)}}
		origins := map[string]string{}
		for field, value := range body {
			if fields[field] == "" {
				return nil, edge.BadField("body", field, "is not a field of this request")
			}
			var items []json.RawMessage
			if json.Unmarshal(value, &items) != nil {
				items = []json.RawMessage{value}
			}
			origins[fields[field]] = field
			if len(items) > 0 {
				query[fields[field]] = convert(items, func(item *json.RawMessage) string { return asText(*item) })
			}
		}
		inner := c.inner(query, nil)
		inner.maxValues = maxBatchValues
		result, err := list(inner)
		if fault, ok := errors.AsType[*edge.Error](err); ok && len(fault.Location) == 2 {
			name := fault.Location[1]
			return nil, edge.BadField("body", origins[name], "%s", strings.TrimPrefix(fault.Message.String(), name+" "))
		}
		return result, err
	}
}
