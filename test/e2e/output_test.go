package e2e

import (
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestCommandsPrintYAMLAndPlainTables(t *testing.T) {
	s := newShell(t, `
with manual("d"):
    bash("a", "true")
`)
	long := strings.Repeat("word ", 100) + "end"
	s.ok("variables set when 2024-01-01")
	s.ok("variables set text value --description", "one\ntwo\t"+long)
	s.ok("dags unpause d")
	s.ok("dags trigger d --run-id first --logical-date 2024-03-01 --wait")

	for _, words := range []string{"variables list", "variables get when", "dags list-runs d", "tasks states-for-dag-run d first", "version"} {
		var got any
		err := yaml.Unmarshal([]byte(s.ok(words, "-o", "yaml")), &got)
		if want := s.json(words).Value; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("medusa %s -o yaml gives %v (%v), want %v", words, got, err, want)
		}
	}
	failed := s.run("variables get absent -o yaml")
	if failed.Status != 1 || !strings.HasPrefix(failed.Stdout, "error: ") || failed.Stderr != "" {
		t.Errorf("an error under -o yaml: %+v", failed)
	}

	variables := strings.Split(s.ok("variables list -o plain"), "\n")
	expectEqual(t, "lines of Variables", len(variables), 3)
	expectContains(t, variables[1], "one two "+long)
	header, run, _ := strings.Cut(s.ok("dags list-runs d -o plain"), "\n")
	expectContains(t, header, "logical_date")
	expectContains(t, run, " 2024-03-01T00:00:00+00:00 ")
	expectEqual(t, "columns of a run", len(strings.Fields(run)), len(strings.Fields(header)))
	expectEqual(t, "lines of the cluster's status", strings.Count(s.ok("cluster status -o plain"), "\n"), 1)

	checked := s.run("dags check -o plain --dags-folder", s.DAGs.Path)
	expectEqual(t, "lines of a check", strings.Count(checked.Stdout, "\n"), 2)
	expectContains(t, checked.Stderr, "1 DAG loaded")
}

func TestVersionPrintsTheVersionAlone(t *testing.T) {
	t.Parallel()
	version := harness.Run(t, "version")
	expectEqual(t, "version", version, harness.Result{Stdout: "dev\n"})
	expectEqual(t, "as YAML", harness.Run(t, "version", "-o", "yaml").Stdout, "version: dev\n")
	expectEqual(t, "the flag", harness.Run(t, "--version").Stdout, "medusa version dev\n")
}

func TestALastLineThatWasNotKeptIsNeverPulledAsNone(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
with manual("d"):
    long = bash("long", "head -c 600000 /dev/zero | tr '\\0' x")
    long >> [bash("ignores", "true"), bash("shell", "echo {{ ti.xcom_pull('long') }}")]
    task(task_id="python")(lambda line: print(line))(long.output)
`)
	run := s.Start().Trigger("d", nil)
	run.Await("failed")
	run.AwaitTask("ignores", "success", "state")
	for _, taskID := range []string{"shell", "python"} {
		expectContains(t, run.Task(taskID).String(), "too long to keep as an XCom")
	}
}
