package web_test

import (
	"io"
	"strings"
	"testing"
)

// ownDescription is made strict, so that a field which it lacks is a fault.
func ownDescription(s *site) *openAPI {
	return newOpenAPI(strings.ReplaceAll(s.get(v1+"/openapi.json", "Authorization", "").text, `"properties":`,
		`"additionalProperties":false,"properties":`))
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
