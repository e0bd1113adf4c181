package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
)

// namingDAG says how its own path ends while it loads, while a template is rendered and in a task.
const namingDAG = harness.Prelude + `
from pathlib import Path
def ending(): return " ".join("/".join(path.parts[-2:]) for path in (Path(__file__), Path(__file__).resolve()))
with manual("naming", description=ending(), user_defined_macros={"ending": ending}):
    bash("rendered", "echo '{{ ending() }}'")
    task(ending, task_id="run")()
`

func expectFolderName(t *testing.T, s *harness.Standalone, name string) {
	t.Helper()
	run := s.Trigger("naming", nil)
	want := name + "/naming.py " + name + "/naming.py"
	run.Await("success")
	expectEqual(t, "while loading", s.Get("/api/v2/dags/naming").At("description").String(), want)
	expectEqual(t, "while rendering", run.XCom("rendered"), want)
	expectEqual(t, "in a task", run.XCom("run"), want)
}

func TestTheFolderKeepsItsNameAlsoInARollback(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.Write("naming.py", namingDAG)
	s.DAGs.WriteDAG("first.py", `dag = manual("first", description="old")`)
	s.Start().AwaitDAG("first")
	expectFolderName(t, s, filepath.Base(s.DAGs.Path))

	s.DAGs.WriteDAG("first.py", `dag = manual("first", description="new")`)
	s.AwaitValue("/api/v2/dags/first", "new", "description")
	s.DAGs.Write("naming.py", namingDAG+"# A rollback loads this file again.\n")
	s.Call("POST", "/api/medusa/v1/deploys/rollback", map[string]any{"to": "1"})
	s.AwaitValue("/api/v2/dags/first", "old", "description")
	expectFolderName(t, s, filepath.Base(s.DAGs.Path))
}

func TestAFolderFromGitIsNotNamedAfterItsCommit(t *testing.T) {
	t.Parallel()
	for subfolder, name := range map[string]string{"": "dags", "etl/v2": "v2"} {
		git := gitserver.New(t)
		s := harness.NewStandalone(t)
		git.Commit("First", gitserver.Files{filepath.Join(subfolder, "naming.py"): namingDAG})
		s.Start("--git", git.Bare, "--branch", gitserver.Branch, "--git-subfolder", subfolder)
		if info, err := os.Stat(filepath.Join(s.Home, "git")); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("the repository's copy is not private: %v, %v", info, err)
		}
		expectFolderName(t, s, name)
	}
}

func TestALinkToAReleaseNamesTheFolder(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	link := filepath.Join(s.Scratch.Path, "live")
	for i, release := range []string{"3f2a9c1", "77b01de"} {
		s.Scratch.Write(release+"/naming.py", namingDAG+"# "+release)
		s.Scratch.WriteDAG(release+"/release.py", `dag = manual("release", description="`+release+`")`)
		if err := os.Symlink(release, link+".new"); err != nil {
			t.Fatal(err)
		}
		if err := os.Rename(link+".new", link); err != nil {
			t.Fatal(err)
		}
		if i == 0 {
			s.Start("--dags-folder", link)
		}
		s.AwaitValue("/api/v2/dags/release", release, "description")
		expectFolderName(t, s, "live")
	}
}

func TestALocalCommandFindsItsCodeAtTheUsualPaths(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.Write("sql/word.txt", "own")
	s.DAGs.Write("../include/word.txt", "included")
	s.DAGs.WriteDAG("d.py", `
with manual("d"):
    bash("usual", "cat /opt/airflow/dags/sql/word.txt ${AIRFLOW_HOME}/dags/../include/word.txt")
    bash("beside", "cat /opt/airflow/include/word.txt")
    bash("cwd", "cat word.txt $DIR/word.txt", cwd="/opt/airflow/dags/sql", env={"DIR": "/opt/airflow/include"}, append_env=True)
    bash("find", "find /opt/airflow/dags -name '*.txt' | wc -l")
    bash("others", "echo /opt/airflow/dags-old /mnt/opt/airflow/dags /opt/airflow/plugins; test -d /opt/airflow/dags/sql")
`)
	run := s.Start().Trigger("d", nil)
	run.Await("success")
	for taskID, want := range map[string]string{
		"usual": "ownincluded", "beside": "included", "cwd": "ownincluded", "find": "1",
		"others": "/opt/airflow/dags-old /mnt/opt/airflow/dags /opt/airflow/plugins",
	} {
		expectEqual(t, taskID, run.XCom(taskID), want)
	}
}
