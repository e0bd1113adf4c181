package api

import (
	"encoding"
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/rest"
)

// schema is a JSON Schema.
type schema struct {
	Ref string `json:"$ref"`
	// Type is one name, or a list of names.
	Type                 any
	Format               string
	Items                *schema
	Properties           map[string]*schema
	AdditionalProperties *schema
	Required             []string
}

// types gives the JSON types that a schema allows beside null.
func (s *schema) types() (names []string, nullable bool) {
	given, isList := s.Type.([]any)
	if !isList {
		given = []any{s.Type}
	}
	for _, name := range given {
		if name == "null" {
			nullable = true
		} else {
			names = append(names, fmt.Sprint(name))
		}
	}
	return names, nullable
}

// comparison collects the differences between a schema and a Go type.
type comparison struct {
	named map[string]*schema
	// inRequest relaxes nullability, since the server reads a null as a field that is absent.
	inRequest bool
	// enclosing has the structs that are being compared, so that a recursive type ends.
	enclosing   map[reflect.Type]bool
	differences []string
}

func newComparison(named map[string]*schema, inRequest bool) *comparison {
	return &comparison{named: named, inRequest: inRequest, enclosing: map[reflect.Type]bool{}}
}

func (c *comparison) differs(where, format string, args ...any) {
	c.differences = append(c.differences, where+": "+fmt.Sprintf(format, args...))
}

// body compares a whole body. described is nil if the description has no JSON there.
func (c *comparison) body(where string, described *schema, goType reflect.Type) {
	isJSON := goType != reflect.TypeFor[rest.None]() && goType != reflect.TypeFor[rest.Stream]()
	switch {
	case isJSON && described == nil:
		c.differs(where, "it is not described")
	case isJSON:
		c.value(where, described, goType, false)
	case described != nil:
		c.differs(where, "it is described as JSON, and is %s in Go", goType)
	}
}

func (c *comparison) value(where string, described *schema, goType reflect.Type, mayBeNull bool) {
	if described != nil && described.Ref != "" {
		described = c.named[path.Base(described.Ref)]
	}
	if described == nil {
		c.differs(where, "it is not described")
		return
	}
	if goType == reflect.TypeFor[json.RawMessage]() {
		return // A free-form value fits any schema.
	}
	names, nullable := described.types()
	c.nullability(where, nullable, mayBeNull, goType)
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	want := jsonType(goType)
	if strings.Join(names, " or ") != want {
		c.differs(where, "it is described as %v, and is %s in Go", names, want)
		return
	}
	if isTime(goType) && described.Format != "date-time" {
		c.differs(where, "it is a time in Go, and lacks the format date-time")
	}
	switch {
	case want == "array":
		c.value(where+"[]", described.Items, goType.Elem(), goType.Elem().Kind() == reflect.Pointer)
	case goType.Kind() == reflect.Map:
		c.value(where+".*", described.AdditionalProperties, goType.Elem(), goType.Elem().Kind() == reflect.Pointer)
	case want == "object":
		c.fields(where, described, goType)
	}
}

func (c *comparison) nullability(where string, described, inGo bool, goType reflect.Type) {
	canBeNil := goType.Kind() == reflect.Pointer || goType.Kind() == reflect.Slice
	switch {
	case c.inRequest && canBeNil: // The description may allow null here, or may leave that unsaid.
	case described && !inGo:
		c.differs(where, "it is described as nullable, and cannot be null in Go")
	case inGo && !described:
		c.differs(where, "it may be null in Go, and is not described so")
	}
}

func (c *comparison) fields(where string, described *schema, goType reflect.Type) {
	if c.enclosing[goType] {
		return
	}
	c.enclosing[goType] = true
	defer delete(c.enclosing, goType)
	inGo := map[string]bool{}
	for _, field := range reflect.VisibleFields(goType) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		inGo[name] = true
		optional := strings.HasPrefix(options, "omit")
		if optional && slices.Contains(described.Required, name) {
			c.differs(where+"."+name, "it is described as required, and is optional in Go")
		}
		isNullablePointer := field.Type.Kind() == reflect.Pointer && !optional
		c.value(where+"."+name, described.Properties[name], field.Type, isNullablePointer || field.Tag.Get("nullable") == "true")
	}
	for name := range described.Properties {
		if !inGo[name] {
			c.differs(where+"."+name, "Go has no such field")
		}
	}
}

func isTime(goType reflect.Type) bool {
	return goType == reflect.TypeFor[rest.Time]() || goType == reflect.TypeFor[time.Time]()
}

func jsonType(goType reflect.Type) string {
	if goType == reflect.TypeFor[rest.TaskRef]() {
		return "string or array"
	}
	if goType.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return "string"
	}
	switch goType.Kind() {
	case reflect.String:
		return "string"
	case reflect.Bool:
		return "boolean"
	case reflect.Int, reflect.Int64:
		return "integer"
	case reflect.Float64:
		return "number"
	case reflect.Slice:
		return "array"
	case reflect.Struct, reflect.Map:
		return "object"
	default:
		return goType.String()
	}
}
