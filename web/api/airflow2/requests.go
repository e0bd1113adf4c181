package airflow2

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/api/wire"
	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// bodyEdit changes the fields of a request's body into Airflow 3's. It reports what is wrong with Call.Fail.
type bodyEdit func(*route.Call, route.Fields)

// translate makes a route whose handler gets the request in Airflow 3's words. parameters names all that the query may
// have, separated by spaces, since Airflow 2 refuses any other.
func translate[Response any](
	pattern string, access route.Access, parameters string, handle func(*route.Call) (Response, error), bodyEdits ...bodyEdit,
) route.Route {
	return route.Untyped(pattern, access, func(c *route.Call) (any, error) {
		query := translateQuery(c, parameters)
		var fields route.Fields
		if c.Request.Method == http.MethodPost || c.Request.Method == http.MethodPatch {
			var err error
			fields, err = route.BodyOf[route.Fields](c).Read()
			if err != nil {
				return nil, err
			}
		}
		for _, edit := range bodyEdits {
			edit(c, fields)
		}
		if err := c.Fault(); err != nil {
			return nil, err
		}
		return handle(c.Inner(query, fields))
	})
}

// renamed has the parameters and orders whose names changed in Airflow 3.
var renamed = strings.NewReplacer("execution_date", "logical_date")

func translateQuery(c *route.Call, parameters string) url.Values {
	query := url.Values{"limit": {strconv.Itoa(rest.MaxPageSize)}}
	for name, values := range c.Query {
		if !slices.Contains(strings.Fields(parameters), name) {
			c.Fail(edge.BadField("query", name, "is not a parameter of this call"))
		}
		switch name {
		case "only_active":
			query.Set("exclude_stale", strconv.FormatBool(c.Flag(name, true)))
		case "order_by":
			query.Set(name, renamed.Replace(c.Text(name)))
		case "execution_date_gte", "execution_date_lte":
			c.Time(name) // The value is checked here, so that a refusal has the name that was sent.
			query[renamed.Replace(name)] = values
		case "state", "tags", "pool", "queue":
			query[name] = strings.Split(strings.Join(values, ","), ",")
		default:
			query[name] = values
		}
	}
	return query
}

// settleLogicalDate gives every run a logical date, as Airflow 2 does. The request may have it under either of its names.
func settleLogicalDate(c *route.Call, fields route.Fields) {
	maps.DeleteFunc(fields, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
	var date *time.Time
	for _, name := range []string{"execution_date", "logical_date"} {
		value, given := fields[name]
		if !given {
			continue
		}
		parsed := c.BodyTime(name, new(wire.Text(value)))
		if date != nil && !date.Equal(*parsed) {
			c.Fail(edge.BadField("body", name, "differs from execution_date; give one of them"))
		}
		date = parsed
	}
	delete(fields, "execution_date")
	fields["logical_date"] = json.RawMessage(strconv.Quote(flow.ISOFormat(wire.ValueOr(date, flow.Now()))))
}

// dropSubDAGs removes the options about SubDAGs, of which there are none to include.
func dropSubDAGs(_ *route.Call, fields route.Fields) {
	delete(fields, "include_subdags")
	delete(fields, "include_parentdag")
}
