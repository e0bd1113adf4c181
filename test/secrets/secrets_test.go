// Package secrets plants secrets of many shapes, lets tasks pass them on, and looks for them wherever people can look.
package secrets

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/hookserver"
	"github.com/medusa-scheduler/medusa/test/mailserver"
	"github.com/medusa-scheduler/medusa/web"
)

var seed = flag.Uint64("seed", 1, "chooses the secrets, their shapes and their names")

func TestMain(m *testing.M) { harness.Main(m) }

func TestNoSecretReachesAViewer(t *testing.T) { plantAndSearch(t, *seed) }

const asksForPassword = `
from datetime import datetime
from airflow import DAG
from airflow.models.param import Param
from airflow.operators.bash import BashOperator
from airflow.operators.trigger_dagrun import TriggerDagRunOperator

params = {"login": Param(type="string", format="password"), "other": Param("moon" + "flower", type="string", format="password")}
with DAG("asks", schedule=None, start_date=datetime(2024, 1, 1), params=params, is_paused_upon_creation=False):
    BashOperator(task_id="a", bash_command='echo {{ params.login }} {{ params.other }} | tee "$SCRATCH/got"')

with DAG("calls", schedule=None):
    TriggerDagRunOperator(task_id="a", trigger_dag_id="asks", conf={"login": "k-123456", "api_key": "k-123456"})
`

func TestPasswordParamsAndTheirDefaultsAreHidden(t *testing.T) {
	site := harness.NewStandalone(t)
	site.Start()
	site.DAGs.Write("asks.py", asksForPassword)
	site.AwaitDAG("asks")
	run := site.Trigger("asks", map[string]any{"login": "sunflower"})
	run.Await("success")
	if got := strings.TrimSpace(site.Scratch.Read("got")); got != "sunflower moonflower" {
		t.Errorf("the task was given %q", got)
	}
	search := &searcher{t, []string{"sunflower", "moonflower"}}
	ofRun := "/api/v2" + run.Path()
	for _, path := range []string{ofRun, ofRun + "/taskInstances/a/logs/1", "/api/v2/eventLogs", "/api/v2/dags/asks/details"} {
		shown := site.Get(path).String()
		search.in(path, shown)
		if !strings.Contains(shown, "***") {
			t.Errorf("%s hides nothing: %s", path, shown)
		}
	}
	// The Params must judge the conf as it was given, and not as it is stored.
	site.Trigger("calls", nil).Await("success")
}

func plantAndSearch(t *testing.T, seed uint64, env ...string) {
	t.Logf("-seed %d", seed)
	mail := mailserver.Start(t, 0)
	hook := hookserver.Start(t, "")
	site := harness.NewStandalone(t)
	site.Env = append(env, "AIRFLOW_CONN_SMTP_DEFAULT="+mail.URI)
	if err := os.Chmod(site.Home, 0o755); err != nil {
		t.Fatal(err)
	}
	site.Start("--alerts", harness.WriteRoutes(t, fmt.Sprintf("gather: 0s\nroutes:\n- {name: all, format: json, webhook: %q}", hook.URL)))
	g := &garden{random: rand.New(rand.NewPCG(seed, 0)), site: site, conf: map[string]any{}}
	for _, kind := range kinds {
		g.plant(kind, g.random.IntN(likeAWord))
		g.plant(kind, likeAWord)
	}
	site.Scratch.Write("places", harness.JSON{Value: g.places}.String())
	site.Scratch.Write("issued", g.token()) // Only its name within an XCom makes this one a secret.
	stored := g.token()
	g.variable("doc_token", stored)
	site.DAGs.Write("travels.py", harness.FolderAt(t, "testdata").Read("travels.py"))
	site.DAGs.WriteDAG("broken.py", `raise ValueError("cannot use " + Variable.get("doc_token"))`)

	site.AwaitDAG("consumer")
	run := site.Trigger("parent", g.conf)
	run.Await("failed")
	site.Call("PATCH", "/api/v2"+run.Path(), map[string]any{"note": "I tried " + stored})
	site.Call("PATCH", "/api/v2"+run.Path()+"/taskInstances/fail", map[string]any{"note": "I tried " + stored})
	for _, dagID := range []string{"child", "consumer"} {
		site.AwaitValue("/api/v2/dags/"+dagID+"/dagRuns", "success", "dag_runs", 0, "state")
	}
	for _, proof := range []string{"read", "use", "shell", "after_shell", "child", "consumer", "variable"} {
		var got []string
		if json.Unmarshal([]byte(site.Scratch.Read(proof)), &got) != nil || !slices.Equal(got, g.values) {
			t.Errorf("%s was given %q, want %q", proof, got, g.values)
		}
	}
	harness.Eventually(t, "the mail and the alert", func() bool { return len(mail.Received()) > 0 && len(hook.Taken()) > 0 })

	search := &searcher{t, g.marks}
	search.in("a mail", strings.Join(mail.Received(), "\n"))
	search.in("an alert", hook.Taken()[0].Body)
	search.in("Medusa's log", site.Process.Output())
	for _, role := range []string{"viewer", "operator"} {
		search.site(site, role)
	}
	backup := filepath.Join(site.Home, "backup.db")
	if result := harness.Run(t, "db", "backup", backup, "--home", site.Home); result.Status != 0 {
		t.Fatal(result.Stderr)
	}
	search.folder(site.Home)
}

type searcher struct {
	t     *testing.T
	marks []string
}

// in reports each secret only where it first shows.
func (s *searcher) in(where, text string) {
	var unseen []string
	for _, mark := range s.marks {
		at := strings.Index(text, mark)
		if at < 0 {
			unseen = append(unseen, mark)
			continue
		}
		s.t.Errorf("%s shows the secret %s: %q", where, mark, text[max(at-100, 0):min(at+50, len(text))])
	}
	s.marks = unseen
}

// folder also checks that nobody else can open what is in it.
func (s *searcher) folder(top string) {
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if filepath.Dir(path) == top && info.Mode().Perm()&0o077 != 0 {
			s.t.Errorf("%s has the mode %s", path, info.Mode())
		}
		if !entry.Type().IsRegular() {
			return nil
		}
		content, err := os.ReadFile(path)
		s.in(path, string(content))
		return err
	})
	if err != nil {
		s.t.Error(err)
	}
}

// patterns gives the routes from the router itself, so that a new one is read with no change here.
func patterns(t *testing.T) []string {
	location := dialect.SQLite(filepath.Join(t.TempDir(), "empty.db"))
	if _, _, err := store.Migrate(t.Context(), location); err != nil {
		t.Fatal(err)
	}
	key := storetest.Must(secret.NewKey("any key"))(t)
	empty := storetest.Must(store.Open(t.Context(), location, key))(t)
	defer func() { _ = empty.Close() }()
	return storetest.Must(web.New(t.Context(), web.Config{Store: empty, Broker: broker.NewMemory(), Key: key}))(t).Patterns()
}

var wildcard = regexp.MustCompile(`\{(\w+|\$)(\.\.\.)?\}`)

// subjects gives a set of values for the wildcards for each task instance, Variable and Connection.
func subjects(admin *harness.API) (all []map[string]string) {
	for _, instance := range admin.Get("/api/v2/dags/~/dagRuns/~/taskInstances?limit=100").At("task_instances").List() {
		all = append(all, map[string]string{
			"dag": instance.At("dag_id").String(), "run": instance.At("dag_run_id").String(),
			"task": instance.At("task_id").String(), "map_index": instance.At("map_index").String(),
			"key": "return_value", "rest": "tries", "$": "",
		})
	}
	for _, variable := range admin.Get("/api/v2/variables").At("variables").List() {
		all = append(all, map[string]string{"name": variable.At("key").String()})
	}
	for _, connection := range admin.Get("/api/v2/connections").At("connections").List() {
		all = append(all, map[string]string{"name": connection.At("connection_id").String()})
	}
	return all
}

// addresses fills a route's path in for a subject, with each query that shows more of that subject.
func addresses(pattern string, subject map[string]string) []string {
	path := wildcard.ReplaceAllStringFunc(pattern, func(name string) string {
		if name == "{$}" {
			return ""
		}
		return url.PathEscape(cmp.Or(subject[strings.Trim(name, "{.}")], "1"))
	})
	all := []string{path, path + "?asset=1&interval=1&result=read&result=shell"}
	if subject["task"] == "" || !strings.Contains(pattern, "{dag}") {
		return all
	}
	ofRun := url.Values{"run": {subject["run"]}, "dag_run_id": {subject["run"]}}.Encode()
	ofTask := url.Values{"task": {subject["task"]}, "map_index": {subject["map_index"]}, "q": {"line"}}.Encode()
	all = append(all, path+"?"+ofRun)
	if strings.Contains(pattern, "{task}") {
		return append(all, path+"?"+ofTask)
	}
	if pattern == "/dags/{dag}" {
		for _, tab := range []string{"log", "why", "command", "dependencies", "code", "history"} {
			all = append(all, path+"?"+ofRun+"&"+ofTask+"&tab="+tab)
		}
	}
	return all
}

// site reads every route and page with a role.
func (s *searcher) site(site *harness.Standalone, role string) {
	token := site.Call("POST", "/api/medusa/v1/tokens", map[string]any{"name": role, "role": role}).At("token").String()
	all := subjects(site.API)
	requested := map[string]bool{}
	var seen strings.Builder
	for _, pattern := range patterns(s.t) {
		method, path, _ := strings.Cut(pattern, " ")
		isSearch := method == http.MethodPost && strings.HasSuffix(path, "/list")
		if method != http.MethodGet && !isSearch {
			continue
		}
		if isSearch {
			path = strings.NewReplacer("{dag}", "~", "{run}", "~").Replace(path)
		}
		for _, subject := range all {
			for _, address := range addresses(path, subject) {
				if requested[method+address] {
					continue
				}
				requested[method+address] = true
				text := s.read(method, site.URL+address, token)
				s.in(role+"'s "+address, text)
				seen.WriteString(text)
			}
		}
	}
	// These show that the search has reached the places where secrets were.
	reached := []string{"line: ***", "spilt", "I tried ***", "Uses ***", "cannot use ***", `"value":["***"`, `"rows":["***"`}
	if role == "operator" {
		reached = append(reached, `name="login0" type="password"`)
	}
	for _, want := range append(reached, "plain: bert-base-1 prod/db/1") {
		if !strings.Contains(seen.String(), want) {
			s.t.Errorf("nothing that the %s has read holds %s", role, want)
		}
	}
}

// read gives an answer, or the start of a stream of events.
func (s *searcher) read(method, address, token string) string {
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	request := storetest.Must(http.NewRequestWithContext(ctx, method, address, strings.NewReader("{}")))(s.t)
	request.Header.Set("Authorization", "Bearer "+token)
	response := storetest.Must(http.DefaultClient.Do(request))(s.t)
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusInternalServerError {
		s.t.Errorf("%s has failed", address)
	}
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return storetest.Must(bufio.NewReader(response.Body).ReadString('\n'))(s.t)
	}
	return string(storetest.Must(io.ReadAll(response.Body))(s.t))
}
