package e2e

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
)

// neutralFile shows no version of Airflow.
const neutralFile = "from airflow import DAG\ndag = DAG('d', schedule=None)\n"

type checkedFolder struct {
	DAGs []struct {
		ID      string `json:"dag_id"`
		Airflow int    `json:"airflow_version"`
	} `json:"dags"`
	Errors   []struct{ Message string } `json:"import_errors"`
	Warnings []struct{ Message string } `json:"warnings"`
}

func checkRepository(t *testing.T, files gitserver.Files, flags ...string) checkedFolder {
	t.Helper()
	repository := harness.NewFolder(t)
	repository.Write("dags/d.py", neutralFile)
	for name, content := range files {
		repository.Write(name, content)
	}
	result := harness.Run(t, append([]string{"dags", "check", "--dags-folder", repository.Path + "/dags", "-o", "json"}, flags...)...)
	var report checkedFolder
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v: %+v", err, result)
	}
	return report
}

func TestWhichAirflowAFileMeans(t *testing.T) {
	t.Parallel()
	const (
		oldPaths = "import airflow.operators.bash\n"
		newPaths = "import airflow.providers.standard.operators.bash\n"
		newName  = "from airflow import Asset\n"
		oldName  = "from airflow.utils.dates import days_ago\n"
	)
	file := func(start string) gitserver.Files { return gitserver.Files{"dags/d.py": start + neutralFile} }
	with := func(files gitserver.Files, name, content string) gitserver.Files {
		more := gitserver.Files{name: content}
		maps.Copy(more, files)
		return more
	}
	for name, c := range map[string]struct {
		files gitserver.Files
		flags []string
		want  int
	}{
		"nothing shows": {want: 2},
		"a name of 3":   {files: file(newName), want: 3},
		"an argument of 3": {files: gitserver.Files{"dags/d.py": strings.Replace(neutralFile, "None", "None, fail_fast=True", 1)},
			want: 3},
		"the new paths":                  {files: file(newPaths), want: 3},
		"a name wins over paths":         {files: file(oldPaths + newName), want: 3},
		"an old name wins over paths":    {files: file(newPaths + oldName), want: 2},
		"an import that is not executed": {files: file("import typing\nif typing.TYPE_CHECKING:\n  import airflow.sdk\n"), want: 2},
		"the other files agree":          {files: with(nil, "dags/other.py", "from airflow.sdk import DAG\n"), want: 3},
		"the file wins over the others":  {files: with(file(oldPaths), "dags/other.py", "from airflow.sdk import DAG\n"), want: 2},
		"requirements":                   {files: with(file(oldPaths), "requirements.txt", "\ufeffApache_Airflow[celery] == 3.1.0\r\n"), want: 3},
		"a pin in a comment":             {files: with(nil, "requirements.txt", "# apache-airflow==3.1.0\n"), want: 2},
		"a provider's pin":               {files: with(nil, "requirements.txt", "apache-airflow-providers-http==3.0.0\n"), want: 2},
		"a Dockerfile":                   {files: with(file(newPaths), "Dockerfile", "FROM apache/airflow:2.10.5-python3.11\n"), want: 2},
		"a pin settles mixed names":      {files: with(file(oldName+newName), "Dockerfile", "FROM apache/airflow:slim-3.1.0\n"), want: 3},
		"the flag wins over a pin": {files: with(nil, "requirements.txt", "apache-airflow==2.10.5"),
			flags: []string{"--airflow-version", "3"}, want: 3},
		"the file wins over the flag": {files: file("AIRFLOW_VERSION = 2\n"), flags: []string{"--airflow-version", "3"}, want: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report := checkRepository(t, c.files, c.flags...)
			if len(report.DAGs) != 1 {
				t.Fatalf("got %+v", report)
			}
			expectEqual(t, "the version", report.DAGs[0].Airflow, c.want)
		})
	}

	mixed := checkRepository(t, file(oldName+newName))
	expectEqual(t, "the errors of a file with names of both", len(mixed.Errors), 1)
	expectContains(t, mixed.Errors[0].Message, "airflow.utils.dates", "airflow.Asset", "AIRFLOW_VERSION", "--airflow-version")

	divided := checkRepository(t, gitserver.Files{"dags/old.py": oldName + "# DAG", "dags/new.py": newName + "# DAG"})
	expectEqual(t, "the version in a divided folder", divided.DAGs[0].Airflow, 2)
	expectEqual(t, "the warnings", len(divided.Warnings), 1)
	expectContains(t, divided.Warnings[0].Message, "other files show both")
}

func TestALiveDAGKeepsItsVersionOfAirflow(t *testing.T) {
	t.Parallel()
	git := gitserver.New(t)
	git.Commit("First", gitserver.Files{"dags/d.py": neutralFile})
	s := harness.NewStandalone(t)
	s.Start("--git", git.Bare, "--branch", gitserver.Branch, "--git-subfolder", "dags", "--poll-interval", "100ms").AwaitDAG("d")
	versionOf := func(dagID string) string { return s.Get("/api/v2/dags/"+dagID).At("runtime", "version").String() }

	git.Remove("dags/d.py")
	git.Commit("Pin Airflow 3, and rename the file", gitserver.Files{
		"requirements.txt": "apache-airflow==3.1.8\n",
		"dags/renamed.py":  neutralFile,
		"dags/new.py":      strings.Replace(neutralFile, "'d'", "'new'", 1),
	})
	s.AwaitDAG("new")
	s.AwaitValue("/api/v2/dags/d", "renamed.py", "relative_fileloc")
	expectEqual(t, "a new DAG", versionOf("new"), "3.1.8")
	expectEqual(t, "the live DAG", versionOf("d"), "2.10.0")
}
