package route

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"strconv"

	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// maxSearchValues is how many values one filter of a search may have.
const maxSearchValues = 5000

// Search makes the handler of a list take its filters from the body. See rest.Search for how the two are matched.
func Search[Request, Response any](list func(*Call) (Response, error)) func(*Call, Body[Request]) (Response, error) {
	known := fieldsOf[Request]()
	return func(c *Call, _ Body[Request]) (Response, error) {
		var none Response
		body, err := BodyOf[Fields](c).Read()
		if err != nil {
			return none, err
		}
		query := url.Values{"limit": {strconv.Itoa(rest.MaxPageSize)}}
		fieldOfParameter := map[string]string{}
		for name, value := range body {
			field, ok := known[name]
			if !ok {
				return none, edge.BadField("body", name, "is not a field of this request")
			}
			parameter := cmp.Or(field.Tag.Get("query"), name)
			fieldOfParameter[parameter] = name
			if values := valuesOf(value); len(values) > 0 {
				query[parameter] = values
			}
		}
		inner := c.Inner(query, nil)
		inner.maxValues = maxSearchValues
		result, err := list(inner)
		if fault, ok := errors.AsType[*edge.Error](err); ok && len(fault.Location) == 2 {
			return none, fault.Renamed("body", fieldOfParameter[fault.Location[1]])
		}
		return result, err
	}
}

// valuesOf spells a list, or a single value, as the values of a parameter.
func valuesOf(value json.RawMessage) []string {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		items = []json.RawMessage{value}
	}
	return wire.List(items, func(item *json.RawMessage) string { return wire.Text(*item) })
}
