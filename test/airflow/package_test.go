//go:build cluster

package airflow_test

import (
	"archive/zip"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

// output runs a program that must succeed.
func output(t *testing.T, folder string, env []string, command ...string) string {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = folder, append(os.Environ(), env...)
	said, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, said)
	}
	return strings.TrimSpace(string(said))
}

func buildWheel(t *testing.T, version string) string {
	t.Helper()
	folder := t.TempDir()
	return filepath.Join(folder, output(t, "../..", nil, "scripts/package-python", version, folder, builtin.path(t)))
}

// install puts a wheel or a source folder in a folder of its own, and gives the setting that adds that to Python's path.
func install(t *testing.T, source string) string {
	t.Helper()
	target := t.TempDir()
	output(t, ".", nil, builtin.path(t), "-m", "pip", "install", "--no-index", "--no-build-isolation", "--target", target, source)
	return "PYTHONPATH=" + target
}

func TestTheWheelHasAValidVersionAndNoAirflow(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]string{"1.2.0-rc1+3.gabc1234": "1.2.0rc1+3.gabc1234", "1.2.0-nightly": "1.2.0.dev0+nightly"} {
		path := buildWheel(t, version)
		if filepath.Base(path) != "medusa_scheduler-"+want+"-py3-none-any.whl" {
			t.Errorf("the version %s gave %s", version, filepath.Base(path))
		}
		wheel, err := zip.OpenReader(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range wheel.File {
			if !strings.HasPrefix(file.Name, "medusa") {
				t.Errorf("the wheel holds %s", file.Name)
			}
		}
		_ = wheel.Close()
	}
}

func TestATeamsOwnTestsRunWithThePackage(t *testing.T) {
	installed := install(t, buildWheel(t, "1.2.0"))
	onRealAirflow(t, func(t *testing.T, p python) {
		top := harness.FolderAt(t, filepath.Dir(copyOf(t, "package").Path))
		// These clients print the SQL that they are given.
		clients := t.TempDir()
		for _, name := range []string{"mysql", "spark-sql"} {
			err := os.WriteFile(filepath.Join(clients, name), []byte("#!/bin/sh\ngrep SELECT\n"), 0o755)
			if err != nil {
				t.Fatal(err)
			}
		}
		env := p.env(t, installed, "PATH="+clients+":"+os.Getenv("PATH"), "AIRFLOW_CONN_DB=mysql://user:hunter2@127.0.0.1/db",
			"AIRFLOW__CORE__DAGS_FOLDER="+filepath.Join(top.Path, "dags"), "AIRFLOW__CORE__LOAD_EXAMPLES=False")
		output(t, top.Path, env, p.path(t), "database.py")
		log := output(t, top.Path, env, p.path(t), "suite.py")

		var seen struct{ Links, States string }
		err := json.Unmarshal([]byte(top.Read("seen.json")), &seen)
		if err != nil {
			t.Fatal(err)
		}
		const links = "chain>chained from>group.first into>group.first label>labelled left>left list>a list>b mapped>mapped " +
			"one>both output>number reversed>number right>right through>beyond two>both"
		if seen.Links != links || seen.States != "success failed" {
			t.Fatalf("the suite saw %+v\n%s", seen, log)
		}
		if got := top.Read("recorded"); got != "2024-03-01 7\nSELECT '2024-03-01'\nSELECT '20240301'\n" {
			t.Errorf("the scripts gave %q", got)
		}
		if !strings.Contains(log, "exit code 3") || strings.Contains(log, "hunter2") {
			t.Errorf("the log lacks the failure, or shows the password:\n%s", log)
		}
	})
}

func TestMypySeesTheTypesOfThePackageInstalledFromAClone(t *testing.T) {
	t.Parallel()
	// pip builds in the folder that it is given, so it gets a copy.
	clone := t.TempDir()
	err := os.CopyFS(clone, os.DirFS("../../python"))
	if err != nil {
		t.Fatal(err)
	}
	installed := install(t, clone)
	folder := harness.NewFolder(t)
	// Reading all of Airflow would take mypy minutes. An ignore that is not needed fails the check.
	folder.Write("mypy.ini", "[mypy]\nwarn_unused_ignores = True\n[mypy-airflow.*]\nfollow_imports = skip\n")
	folder.Write("user.py", `
from medusa import KJobOperator, Upstream
Upstream("orders", "ingest") >> KJobOperator(task_id="t", image="i", script="true")
Upstream(1)  # type: ignore[arg-type]
KJobOperator(task_id="t", script="true")  # type: ignore[call-arg]
`)
	output(t, folder.Path, []string{installed}, builtin.path(t), "-m", "mypy", "--python-executable", airflow3.path(t), "user.py")
}
