//go:build long

package airflow_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	interpreter "github.com/medusa-scheduler/medusa/internal/python"
	"github.com/medusa-scheduler/medusa/test/harness"
)

var (
	seed   = flag.Int("seed", 0, "the seed of the generated files; 0 draws one")
	shapes = flag.Int("shapes", 300, "how many files to load on each version")
	runs   = flag.Int("runs", 20, "how many files to run on each version")
)

// generate fills a DAG folder, and gives the names of the generated files without their endings.
func generate(t *testing.T, p python, folder, kind string, count int) (names []string) {
	chosen := strconv.Itoa(cmp.Or(*seed, 1+rand.IntN(1_000_000)))
	t.Logf("to repeat this, add -args -seed %s", chosen)
	generator := exec.Command(builtin.path(t), "-B", "../generated/generate.py", folder,
		"--airflow", p.major, "--seed", chosen, "--"+kind+"s", strconv.Itoa(count))
	if said, err := generator.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	for number := range count {
		names = append(names, fmt.Sprintf("%s_%s_%d", kind, chosen, number))
	}
	return names
}

// answers holds each single value that a runtime gave for one file, by its path.
type answers map[string]string

func (a answers) add(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			a.add(path+" "+key, item)
		}
	default:
		text, _ := json.Marshal(value) // It came from JSON.
		a[path] = string(text)
	}
}

// expectSame lets the built-in runtime refuse an expression by name, and answer one that Airflow cannot.
func expectSame(t *testing.T, file string, fromAirflow, fromBuiltin answers) {
	t.Helper()
	both := maps.Clone(fromAirflow)
	maps.Copy(both, fromBuiltin)
	var differences []string
	for _, path := range slices.Sorted(maps.Keys(both)) {
		want, got := fromAirflow[path], fromBuiltin[path]
		isExcused := strings.HasPrefix(want, `"!`) || got == `"!UnsupportedFeature"`
		if got != want && !isExcused {
			differences = append(differences, fmt.Sprintf("DIFFERS %s: Airflow gives %s, and the built-in runtime %s", path, want, got))
		}
	}
	if len(differences) > 0 {
		text, _ := os.ReadFile(file) // It was there a moment ago.
		t.Errorf("%s\n%s\n%s", filepath.Base(file), strings.Join(differences, "\n"), text)
	}
}

func TestLongGeneratedFilesLoadAsOnAirflow(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		folder := harness.NewFolder(t).Path
		onAirflow, onBuiltin := loaderOf(t, p, folder), loaderOf(t, builtin, folder)
		compared := 0
		for _, name := range generate(t, p, folder, "shape", *shapes) {
			want := onAirflow(name + ".py")
			if want.Error != nil {
				continue
			}
			got := onBuiltin(name + ".py")
			if got.Error != nil && strings.Contains(got.Error.Message, "Medusa does not support") {
				continue
			}
			compared++
			expectSame(t, filepath.Join(folder, name+".py"), definitionOf(t, want), definitionOf(t, got))
		}
		t.Logf("%d of %d files were compared", compared, *shapes)
		if compared < *shapes/3 {
			t.Error("too many files were refused")
		}
	})
}

func loaderOf(t *testing.T, p python, folder string) func(file string) *interpreter.Loaded {
	in := startInterpreter(t, p)
	return func(file string) *interpreter.Loaded {
		loaded, err := in.Load(t.Context(), interpreter.LoadRequest{Folder: folder, File: file})
		if err != nil {
			t.Fatal(err)
		}
		return loaded
	}
}

func definitionOf(t *testing.T, loaded *interpreter.Loaded) answers {
	if loaded.Error != nil {
		return answers{"error": loaded.Error.Traceback}
	}
	text, err := json.Marshal(loaded.DAGs[0])
	if err != nil {
		t.Fatal(err)
	}
	dag := decode(t, harness.Result{Stdout: string(text)}).Value.(map[string]any)
	found := answers{}
	for _, each := range dag["tasks"].([]any) {
		task := each.(map[string]any)
		// Airflow keeps the label of an edge from a group on the group, where no definition has it.
		delete(task, "labels")
		found.add(fmt.Sprint("task ", task["task_id"]), task)
	}
	// Real Airflow keeps a shell from its database.
	maps.DeleteFunc(found, func(path, _ string) bool { return strings.HasSuffix(path, "SQL_ALCHEMY_CONN") })
	delete(dag, "tasks")
	delete(dag, "runtime")
	found.add("dag", dag)
	return found
}

func TestLongGeneratedFilesRunAsOnAirflow(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		folder := harness.NewFolder(t)
		names := generate(t, p, folder.Path, "run", *runs)
		fromAirflow, fromBuiltin := runAll(t, p, folder, names), runAll(t, builtin, folder, names)
		for _, name := range names {
			expectSame(t, filepath.Join(folder.Path, name+".py"), fromAirflow[name], fromBuiltin[name])
		}
	})
}

// runAll runs each DAG once, and gives the states and the XComs.
func runAll(t *testing.T, p python, folder harness.Folder, dagIDs []string) map[string]answers {
	s := harness.NewStandalone(t)
	s.Env = p.env(t, `AIRFLOW_VAR_SHAPE={"sizes": [1, 2]}`, `AIRFLOW_CONN_DB=postgresql://me@db.example:5432/sales?a=1&b=%7B%22c%22%3A2%7D`)
	s.DAGs = folder
	s.Start()
	found := map[string]answers{}
	for i, dagID := range dagIDs {
		s.AwaitDAG(dagID)
		conf := map[string]any{}
		if i%2 == 0 {
			conf = map[string]any{"mode": "append", "undeclared": 1}
		}
		body := map[string]any{"dag_run_id": "trial", "logical_date": "2024-03-05T06:00:00Z", "conf": conf}
		s.Call("POST", "/api/v2/dags/"+dagID+"/dagRuns", body)
		s.Call("PATCH", "/api/v2/dags/"+dagID, map[string]any{"is_paused": false})
		found[dagID] = outcomeOf(t, s, "/api/v2"+s.Run(dagID, "trial").Path())
		s.Call("PATCH", "/api/v2/dags/"+dagID, map[string]any{"is_paused": true})
	}
	return found
}

func outcomeOf(t *testing.T, s *harness.Standalone, run string) answers {
	found := answers{}
	harness.Eventually(t, "the end of "+run, func() bool {
		found["run"] = s.Get(run).At("state").String()
		return found["run"] == "success" || found["run"] == "failed"
	})
	for _, instance := range s.Get(run + "/taskInstances?limit=100").At("task_instances").List() {
		taskID, index := instance.At("task_id").String(), instance.At("map_index").String()
		name := taskID + "[" + index + "]"
		found[name] = instance.At("state").String() + " on try " + instance.At("try_number").String()
		xcoms := run + "/taskInstances/" + taskID + "/xcomEntries"
		for _, entry := range s.Get(xcoms + "?map_index=" + index).At("xcom_entries").List() {
			key := entry.At("key").String()
			// Airflow's operators tell its scheduler of a branch in that XCom, and each runtime stores a rich value its own way.
			if key != "skipmixin_key" && !strings.HasPrefix(taskID, "rich") {
				found.add(name+" "+key, s.Get(xcoms+"/"+url.PathEscape(key)+"?map_index="+index).At("value").Value)
			}
		}
	}
	return found
}
