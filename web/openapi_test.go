package web_test

import (
	"cmp"
	"io"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// openAPI is a description of an API.
type openAPI struct {
	compiler *jsonschema.Compiler
	paths    map[string]any
	// succeeded holds the operations that have given a valid success, as "GET /path".
	succeeded sync.Map
	compiling sync.Mutex
}

func newOpenAPI(text string) *openAPI {
	document := must(jsonschema.UnmarshalJSON(strings.NewReader(text)))
	o := &openAPI{compiler: jsonschema.NewCompiler(), paths: document.(map[string]any)["paths"].(map[string]any)}
	o.compiler.AssertFormat()
	must(o, o.compiler.AddResource("api.json", document))
	return o
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

func matches(template, path string) bool {
	return slices.EqualFunc(strings.Split(template, "/"), strings.Split(path, "/"),
		func(a, b string) bool { return a == b || strings.HasPrefix(a, "{") })
}

// operation finds the path that matches with the fewest placeholders.
func (o *openAPI) operation(method, path string) (template string, responses map[string]any) {
	for candidate, methods := range o.paths {
		operation, ok := methods.(map[string]any)[method].(map[string]any)
		if ok && (template == "" || strings.Count(candidate, "{") < strings.Count(template, "{")) && matches(candidate, path) {
			template, responses = candidate, operation["responses"].(map[string]any)
		}
	}
	return template, responses
}

// fits checks JSON against a part of an operation: its requestBody, or one of its responses.
func (o *openAPI) fits(method, template, part, text string) error {
	o.compiling.Lock()
	defer o.compiling.Unlock()
	schema, err := o.compiler.Compile("api.json#/paths/" + url.PathEscape(strings.ReplaceAll(template, "/",
		"~1")) + "/" + method + "/" + part +
		"/content/application~1json/schema")
	if err != nil {
		return err
	}
	return schema.Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(text))))
}

func (o *openAPI) validate(t *testing.T, r *reply) {
	method, status := strings.ToLower(r.Request.Method), strconv.Itoa(r.StatusCode)
	template, responses := o.operation(method, r.Request.URL.EscapedPath())
	if responses[status] == nil {
		if template != "" && r.StatusCode < 300 {
			t.Errorf("%s %s is not described as answering %s", method, template, status)
		}
		return
	}
	if r.Header.Get("Content-Type") == "application/json" {
		if err := o.fits(method, template, "responses/"+status, r.text); err != nil {
			t.Errorf("%s %s: %v", method, r.Request.URL.RequestURI(), err)
		}
	}
	if r.StatusCode < 300 {
		o.succeeded.Store(r.Request.Method+" "+template, true)
	}
}

// watch validates all that some scenarios are answered, and returns when they have ended.
func (o *openAPI) watch(t *testing.T, scenarios map[string]func(*site)) {
	t.Run("scenarios", func(t *testing.T) {
		for name, scenario := range scenarios {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				s := newSite(t)
				s.observe = func(r *reply) { o.validate(t, r) }
				scenario(s)
			})
		}
	})
}

func (o *openAPI) eachOperation(do func(method, template string, operation map[string]any)) {
	for template, methods := range o.paths {
		for method, operation := range methods.(map[string]any) {
			if method != "parameters" {
				do(strings.ToUpper(method), template, operation.(map[string]any))
			}
		}
	}
}

// airflowsDescription gives the path of a file that is Airflow's, and so is not kept here.
func airflowsDescription(t *testing.T) string {
	path := os.Getenv("AIRFLOW_OPENAPI")
	if path == "" {
		t.Skip("set AIRFLOW_OPENAPI to a copy of the /openapi.json that Airflow 3.1 serves")
	}
	return path
}

// lackedOperations reads the manual's table.
func lackedOperations() map[string]bool {
	_, section, _ := strings.Cut(string(must(os.ReadFile("../docs/api.md"))), "### What answers 501")
	section, _, _ = strings.Cut(section, "\n#")
	abbreviations := strings.NewReplacer("TASK", "/dags/{dag_id}/dagRuns/{dag_run_id}/taskInstances/{task_id}", "RUN",
		"/dags/{dag_id}/dagRuns/{dag_run_id}")
	lacked := map[string]bool{}
	for _, match := range regexp.MustCompile("`([A-Z]+) ([^`]+)`").FindAllStringSubmatch(section, -1) {
		lacked[match[1]+" /api/v2"+abbreviations.Replace(match[2])] = true
	}
	return lacked
}

var exampleNames = map[string]string{
	"{dag_id}": "etl", "{dag_run_id}": "one", "{task_id}": "extract", "{map_index}": "-1", "{pool_name}": "default_pool",
}

func examplePath(template string) string {
	return placeholder.ReplaceAllStringFunc(template, func(name string) string { return cmp.Or(exampleNames[name], "1") })
}

func TestEachOfAirflowsOperationsFitsItsSchemaOrIsListedAsLacking(t *testing.T) {
	airflow, lacked := newOpenAPI(string(must(os.ReadFile(airflowsDescription(t))))), lackedOperations()
	airflow.watch(t, scenarios)
	s := newSite(t)
	airflow.eachOperation(func(method, template string, _ map[string]any) {
		name := method + " " + template
		if _, succeeded := airflow.succeeded.Load(name); lacked[name] {
			s.want(501, method, examplePath(template), "{}")
		} else if !succeeded {
			t.Errorf("%s is in no scenario, and docs/api.md does not list it as lacking", name)
		}
		delete(lacked, name)
	})
	for name := range lacked {
		t.Errorf("docs/api.md lists %s, which Airflow does not have", name)
	}
}

// A parameter that is ignored would take a value that is not even text.
func TestNoneOfAirflowsParametersIsIgnored(t *testing.T) {
	airflow := newOpenAPI(string(must(os.ReadFile(airflowsDescription(t)))))
	lacked := lackedOperations()
	s := newSite(t)
	s.publish(etl())
	s.failedRun("one", 1)
	s.want(201, "POST", "/api/v2/variables", `{"key": "1", "value": ""}`)
	s.want(201, "POST", "/api/v2/connections", `{"connection_id": "1", "conn_type": "http"}`)
	airflow.eachOperation(func(method, template string, operation map[string]any) {
		parameters, _ := operation["parameters"].([]any)
		for _, parameter := range parameters {
			name := parameter.(map[string]any)["name"].(string)
			if parameter.(map[string]any)["in"] != "query" || lacked[method+" "+template] {
				continue
			}
			body := `{"note": ""}`
			if template == "/api/v2/dags" {
				body = `{"is_paused": false}`
			}
			response := s.open(method, examplePath(template)+"?"+name+"=%FF&dag_id_pattern=~&interval=1", body)
			if text := string(must(io.ReadAll(response.Body))); response.StatusCode != 422 && response.StatusCode != 501 || !strings.Contains(text, name) {
				t.Errorf("%s %s with a bad %s gives %d %.200s", method, template, name, response.StatusCode, text)
			}
		}
	})
}
