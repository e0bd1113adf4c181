package route

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/web/internal/edge"
)

// maxBodyBytes leaves room for the largest conf or Variable with its escapes.
const maxBodyBytes = 4 << 20

// Fields are the members of a JSON object, each still as its JSON.
type Fields map[string]json.RawMessage

// Body is the body of a call, which has not been read yet. Each way to read it first gives any fault that the call has.
type Body[T any] struct{ call *Call }

// BodyOf gives a call's body. A route does this for its handler, so only an inner call needs it.
func BodyOf[T any](c *Call) Body[T] { return Body[T]{c} }

// Read decodes the body.
func (b Body[T]) Read() (T, error) {
	var zero T
	return b.ReadOver(zero)
}

// ReadOver decodes the body over a value that has the defaults.
func (b Body[T]) ReadOver(defaults T) (T, error) {
	err := b.call.decode(&defaults)
	return defaults, err
}

// ReadUnaudited decodes a body that the audit must not keep, because it is a login or is very large.
func (b Body[T]) ReadUnaudited(maxBytes int64) (T, error) {
	var value T
	text, err := edge.ReadBody(b.call.Writer, b.call.Request, maxBytes)
	if err != nil {
		return value, err
	}
	err = edge.Decode(text, &value)
	return value, err
}

// Patch decodes over a value those fields of the body that update_mask names, or all if it names none.
func (b Body[T]) Patch(value *T) error {
	mask := b.call.Names("update_mask")
	given, err := BodyOf[Fields](b.call).Read()
	if err != nil {
		return err
	}
	known := fieldsOf[T]()
	for _, name := range mask {
		if _, ok := known[name]; !ok {
			return edge.BadField("query", "update_mask", "names %q, which is not a field of this request", name)
		}
	}
	if len(mask) > 0 {
		maps.DeleteFunc(given, func(name string, _ json.RawMessage) bool { return !slices.Contains(mask, name) })
	}
	text, err := json.Marshal(given)
	if err != nil {
		return err
	}
	b.call.body = text // The audit must not record the fields that were left out.
	return edge.Decode(text, value)
}

// fieldsOf gives the fields of a struct by their names in JSON.
func fieldsOf[T any]() map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" {
			fields[name] = field
		}
	}
	return fields
}

func (c *Call) decode(into any) error {
	if c.fault != nil {
		return c.fault
	}
	text, err := edge.ReadBody(c.Writer, c.Request, maxBodyBytes)
	if err != nil {
		return err
	}
	c.body = text
	return edge.Decode(text, into)
}

// AuditedBody gives the text of the body, once a handler has read it.
func (c *Call) AuditedBody() []byte { return c.body }

// Missing refuses a body that lacks a field.
func Missing(field string) error { return edge.BadField("body", field, "is required") }

// CheckObject refuses a field that is given and is not a JSON object.
func CheckObject(field string, value json.RawMessage) error {
	if len(value) > 0 && value[0] != '{' && string(value) != "null" {
		return edge.BadField("body", field, `must be a JSON object, such as {"day": "monday"}`)
	}
	return nil
}
