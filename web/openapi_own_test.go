package web_test

import (
	"io"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/web"
)

// ownDescription is made strict, so that a field which it lacks is a fault.
func ownDescription(s *site) *openAPI {
	return newOpenAPI(strings.ReplaceAll(s.get(v1+"/openapi.json", "Authorization", "").text, `"properties":`, `"additionalProperties":false,"properties":`))
}

func TestOurDescriptionHasEachOfOurRoutes(t *testing.T) {
	s, described := newSite(t), map[string]bool{}
	ownDescription(s).eachOperation(func(method, template string, _ map[string]any) {
		described[method+" "+wildcard.ReplaceAllString(template, "*")] = true
	})
	for _, pattern := range web.Patterns(must(web.New(t.Context(), web.Config{Store: s.store, Broker: s.broker, Key: s.key}))) {
		route := wildcard.ReplaceAllString(pattern, "*")
		if strings.Contains(route, v1) && !described[route] {
			t.Errorf("api/openapi.yaml lacks %s", pattern)
		}
		delete(described, route)
	}
	for route := range described {
		t.Errorf("api/openapi.yaml has %s, which is no route", route)
	}
}

func TestOurRoutesFitTheirDescription(t *testing.T) {
	world := newAccessWorld(t)
	own := ownDescription(world.copy(t))
	for _, row := range accessRows() {
		if !strings.HasPrefix(row.path, v1) || row.path == v1+"/events" {
			continue
		}
		s := world.copy(t)
		s.token = world.tokens["site admin"]
		response := s.open(row.method, row.path, row.body)
		own.validate(t, &reply{response, string(must(io.ReadAll(response.Body)))})
		if method := strings.ToLower(row.method); row.body != "" {
			template, _ := own.operation(method, response.Request.URL.Path)
			if err := own.fits(method, template, "requestBody", row.body); err != nil {
				t.Errorf("the body of %s: %v", row.pattern, err)
			}
		}
	}
}
