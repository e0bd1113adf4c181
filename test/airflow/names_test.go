//go:build cluster

package airflow_test

import (
	"path/filepath"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestEachPublicNameOfAirflowIsImitatedOrRefusedByName(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		listing := filepath.Join(t.TempDir(), "names.json")
		output(t, "testdata", p.env(t), p.path(t), "-P", "public_names.py", listing)
		dags := harness.NewFolder(t)
		dags.Write("imitated_names.py", harness.FolderAt(t, "testdata").Read("imitated_names.py"))
		check := []string{"dags", "check", "--dags-folder", dags.Path, "--airflow-version", p.major, "-o", "json"}
		report := decode(t, builtin.run(t, []string{"PUBLIC_NAMES=" + listing}, check...))
		expectEqual(t, "the error", report.At("files", 0, "error").String(), "")
		expectContains(t, report.At("files", 0, "unsupported").String(), "airflow.models.DagBag", "airflow.utils.helpers.ask_yesno")
	})
}

func TestEachMemberThatATaskSeesIsImitatedOrRefusedByName(t *testing.T) {
	onRealAirflow(t, func(t *testing.T, p python) {
		dags := copyOf(t, "")
		dags.Write("members.py", harness.FolderAt(t, "testdata").Read("members.py"))
		result := func(on python, conf string) string {
			test := []string{"tasks", "test", "members", "members", "2024-03-05", "--dags-folder", dags.Path, "-o", "json"}
			tried := decode(t, on.run(t, []string{"AIRFLOW_CONN_DB=http://db"}, append(test, "--airflow-version", p.major, "--conf", conf)...))
			expectEqual(t, "the state on "+on.name+" in "+tried.String(), tried.At("state").String(), "success")
			return tried.At("task_instances", 0, "xcom", "return_value").String()
		}
		members := result(p, "{}")
		expectContains(t, members, "xcom_pull", "bash_command")
		expectEqual(t, "the members to add to _paths/members.py", result(builtin, members), "")
	})
}
