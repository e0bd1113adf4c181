package api

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// maxBodyBytes leaves room for the largest conf or Variable and its escapes.
const maxBodyBytes = 4 << 20

// decode reads the body over the defaults that a struct holds. It gives any fault of the call so far.
func (c *call) decode(into any) error {
	if c.fault != nil {
		return c.fault
	}
	body, err := edge.ReadBody(c.w, c.r, maxBodyBytes)
	if err != nil {
		return err
	}
	c.body = body
	return edge.Decode(body, into)
}

// decodePatch is decode for those fields of the body that update_mask names, or all if it names none.
func (c *call) decodePatch(into any) error {
	mask := c.fields("update_mask")
	var given map[string]json.RawMessage
	if err := c.decode(&given); err != nil {
		return err
	}
	known := reflect.VisibleFields(reflect.TypeOf(into).Elem())
	for _, name := range mask {
		if !slices.ContainsFunc(known, func(field reflect.StructField) bool { return field.Tag.Get("json") == name }) {
			return edge.BadField("query", "update_mask", "names %q, which is not a field of this request", name)
		}
	}
	maps.DeleteFunc(given, func(name string, _ json.RawMessage) bool { return len(mask) > 0 && !slices.Contains(mask, name) })
	body, err := json.Marshal(given)
	if err != nil {
		return err
	}
	c.body = body // the audit must not believe what was left out
	return edge.Decode(body, into)
}

// bodyTime parses a time of the body, which must have its zone.
func (c *call) bodyTime(field string, text *string) *time.Time {
	if text == nil {
		return nil
	}
	parsed, ok := parseTime(*text)
	if !ok {
		c.fail(edge.BadField("body", field, badTime, *text))
	}
	return &parsed
}

func missingField(name string) error { return edge.BadField("body", name, "is required") }

// inner makes a call that one handler asks of another. Its changes are audited as those of the outer one.
func (c *call) inner(query url.Values, body any) *call {
	text, _ := json.Marshal(body) // it was read from JSON
	inner := *c
	inner.r, inner.query = c.r.Clone(c.ctx), query
	inner.r.Body = io.NopCloser(bytes.NewReader(text))
	inner.r.ContentLength = int64(len(text))
	return &inner
}

// checkObject refuses a field that is given and is no JSON object.
func checkObject(field string, value json.RawMessage) error {
	if len(value) > 0 && value[0] != '{' && string(value) != "null" {
		return edge.BadField("body", field, `must be a JSON object, such as {"day": "monday"}`)
	}
	return nil
}
