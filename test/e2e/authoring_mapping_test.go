package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

// outcomes runs a DAG with `dags test`, and gives "task index state result" for each instance.
func outcomes(t *testing.T, folder, dagID string) string {
	t.Helper()
	result := harness.Run(t, "dags", "test", dagID, "2024-03-01", "--dags-folder", folder, "-o", "json")
	var run harness.JSON
	if err := json.Unmarshal([]byte(result.Stdout), &run.Value); err != nil || run.At("error").Value != nil {
		t.Fatalf("%s\n%s", result.Stdout, result.Stderr)
	}
	t.Log(result.Stderr)
	var lines []string
	for _, instance := range run.At("task_instances").List() {
		value, _ := json.Marshal(instance.At("xcom", "return_value").Value)
		lines = append(lines, fmt.Sprintf("%s %s %s %s\n", instance.At("task_id"), instance.At("map_index"), instance.At("state"), value))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func TestMappingAndXComsGiveAirflowsAnswers(t *testing.T) {
	t.Parallel()
	recorded, err := os.ReadFile("testdata/authoring/sem.txt")
	if err != nil {
		t.Fatal(err)
	}
	got := outcomes(t, "testdata/authoring", "sem")
	for line := range bytes.Lines(recorded) {
		fields := strings.SplitN(string(line), " ", 4)
		var value any
		if err := json.Unmarshal([]byte(fields[3]), &value); err != nil {
			t.Fatal(err)
		}
		compact, _ := json.Marshal(value)
		expectContains(t, "\n"+got, fmt.Sprintf("\n%s %s\n", strings.Join(fields[:3], " "), compact))
	}
}

func TestMappingInAirflow2(t *testing.T) {
	t.Parallel()
	folder := harness.NewFolder(t)
	folder.WriteDAG("d.py", `
from airflow.decorators import task_group
from airflow.sensors.date_time import DateTimeSensor
with manual("d"):
    @task
    def count(n, expanded_ti_count=None): return n * expanded_ti_count
    @task
    def pull(ti=None):
        p = ti.xcom_pull
        return [p("count"), p("count", map_indexes=1), p("count", map_indexes=[1, 5, 0]), p(["count", "nope"])]
    counts = count.expand(n=[1, 2])
    counts >> pull()
    @task_group
    def each(word, end="!"):
        bash("say", "echo $W$E", env={"W": word, "E": end})
    each.expand_kwargs([{"word": "a"}, {"word": "b", "end": "?"}])
    DateTimeSensor.partial(task_id="wait").expand(target_time=["{{ ts }}"])
`)
	expectEqual(t, "outcomes", outcomes(t, folder.Path, "d"), `count 0 success 2
count 1 success 4
each.say 0 success "a!"
each.say 1 success "b?"
pull -1 success [[2,4],4,[4,2],[2,4]]
wait 0 success null
`)
}
