package api

import (
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/rest"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/web/api/route"
	"github.com/medusa-scheduler/medusa/web/auth"
)

// description is as much of an OpenAPI document as the Go types can be compared with.
type description struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]*schema }
}

type operation struct {
	RequestBody payload
	Responses   map[string]payload
}

type payload struct {
	Content map[string]struct{ Schema *schema }
}

// json gives nil if the payload is absent or is not JSON.
func (p payload) json() *schema { return p.Content["application/json"].Schema }

var wildcard = regexp.MustCompile(`\{[^}]*\}`)

// routeKey ignores the names of wildcards, which the description spells as Airflow does.
func routeKey(pattern string) string { return wildcard.ReplaceAllString(pattern, "{}") }

func TestDescriptionHasOurRoutesWithTheirGoTypes(t *testing.T) {
	text, err := openAPI()
	if err != nil {
		t.Fatal(err)
	}
	var document description
	if err := json.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	operations := map[string]operation{}
	for path, methods := range document.Paths {
		for method, described := range methods {
			operations[routeKey(strings.ToUpper(method)+" "+path)] = described
		}
	}
	for _, served := range routes(Config{Store: &store.Store{}, Auth: &auth.Authenticator{}}) {
		if !strings.Contains(served.Pattern, rest.MedusaRoot) {
			continue
		}
		key := routeKey(served.Pattern)
		described, ok := operations[key]
		if !ok {
			t.Errorf("openapi.yaml lacks %s", served.Pattern)
			continue
		}
		delete(operations, key)
		for _, difference := range compareRoute(served, described, document.Components.Schemas) {
			t.Errorf("openapi.yaml, %s: %s", served.Pattern, difference)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(operations)) {
		t.Errorf("openapi.yaml has %s, which is not served", key)
	}
}

func compareRoute(served route.Route, described operation, named map[string]*schema) []string {
	if served.Response == nil {
		return []string{"the route has no types; declare its endpoint in package rest"}
	}
	request := newComparison(named, true)
	request.body("request", described.RequestBody.json(), served.Request)
	response := newComparison(named, false)
	if _, ok := described.Responses[strconv.Itoa(served.Status)]; !ok {
		response.differs("response", "the status %d is not described", served.Status)
	}
	for status, answer := range described.Responses {
		if strings.HasPrefix(status, "2") {
			response.body("response", answer.json(), served.Response)
		}
	}
	return append(request.differences, response.differences...)
}

func TestComparisonFindsEachKindOfDrift(t *testing.T) {
	type item struct {
		At *rest.Time `json:"at"`
	}
	type sample struct {
		Name  string `json:"name"`
		Items []item `json:"items"`
	}
	const exact = `{"type": "object", "properties": {"name": {"type": "string"}, "items": {"type": "array",
		"items": {"type": "object", "properties": {"at": {"type": ["string", "null"], "format": "date-time"}}}}}}`
	for _, drift := range []struct{ from, to, want string }{
		{},
		{from: `"name": {"type": "string"},`, want: "body.name: it is not described"},
		{from: `"name":`, to: `"gone": {}, "name":`, want: "body.gone: Go has no such field"},
		{from: `{"type": "string"}`, to: `{"type": "integer"}`, want: "body.name: it is described as [integer], and is string in Go"},
		{from: `{"type": "string"}`, to: `{"type": ["string", "null"]}`, want: "body.name: it is described as nullable, and cannot be null in Go"},
		{from: `["string", "null"]`, to: `"string"`, want: "body.items[].at: it may be null in Go, and is not described so"},
		{from: `, "format": "date-time"`, want: "body.items[].at: it is a time in Go, and lacks the format date-time"},
	} {
		var described schema
		if err := json.Unmarshal([]byte(strings.Replace(exact, drift.from, drift.to, 1)), &described); err != nil {
			t.Fatal(err)
		}
		c := newComparison(nil, false)
		c.body("body", &described, reflect.TypeFor[sample]())
		if got := strings.Join(c.differences, "; "); got != drift.want {
			t.Errorf("got %q, want %q", got, drift.want)
		}
	}
}
