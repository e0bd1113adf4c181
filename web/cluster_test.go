//go:build cluster

package web_test

import (
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/test/servers"
)

func TestAPIOnMySQL(t *testing.T) {
	for product, server := range map[string]string{"MySQL": servers.MySQL, "MariaDB": servers.MariaDB} {
		for name, scenario := range scenarios {
			t.Run(product+"/"+name, func(t *testing.T) {
				t.Parallel()
				scenario(newSiteAt(t, must(store.ParseLocation(servers.NewDatabase(t, server)))))
			})
		}
	}
}

// openAPI is Airflow's description of its API.
type openAPI struct {
	compiler *jsonschema.Compiler
	paths    map[string]any
	checked  int
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

// operation finds the path that matches with the fewest placeholders.
func (o *openAPI) operation(method, path string) (template string, responses map[string]any) {
	for candidate, methods := range o.paths {
		operation, ok := methods.(map[string]any)[method].(map[string]any)
		if ok && (template == "" || strings.Count(candidate, "{") < strings.Count(template, "{")) &&
			regexp.MustCompile("^"+placeholder.ReplaceAllString(candidate, "[^/]+")+"$").MatchString(path) {
			template, responses = candidate, operation["responses"].(map[string]any)
		}
	}
	return template, responses
}

func (o *openAPI) validate(t *testing.T, r *reply) {
	method, status := strings.ToLower(r.Request.Method), strconv.Itoa(r.StatusCode)
	template, responses := o.operation(method, r.Request.URL.EscapedPath())
	if responses[status] == nil {
		if template != "" && r.StatusCode < 300 {
			t.Errorf("%s %s: Airflow never answers %s", method, template, status)
		}
		return
	}
	o.checked++
	pointer := "#/paths/" + url.PathEscape(strings.ReplaceAll(template, "/", "~1")) + "/" + method + "/responses/" + status + "/content/application~1json/schema"
	if err := must(o.compiler.Compile("airflow.json" + pointer)).Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(r.text)))); err != nil {
		t.Errorf("%s %s: %v", method, r.Request.URL.RequestURI(), err)
	}
}

func TestResponsesFitAirflowsSchema(t *testing.T) {
	path := os.Getenv("AIRFLOW_OPENAPI")
	if path == "" {
		t.Skip("set AIRFLOW_OPENAPI to a copy of the /openapi.json that Airflow 3 serves")
	}
	document := must(jsonschema.UnmarshalJSON(strings.NewReader(string(must(os.ReadFile(path))))))
	schema := &openAPI{compiler: jsonschema.NewCompiler(), paths: document.(map[string]any)["paths"].(map[string]any)}
	schema.compiler.AssertFormat()
	if err := schema.compiler.AddResource("airflow.json", document); err != nil {
		t.Fatal(err)
	}
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.observe = func(r *reply) { schema.validate(t, r) }
			scenario(s)
		})
	}
	if t.Logf("checked %d responses", schema.checked); schema.checked == 0 {
		t.Error("the file describes none of the calls")
	}
}
