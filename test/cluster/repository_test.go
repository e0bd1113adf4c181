//go:build cluster

package cluster

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

// scripts/test-images makes it. It has no program but a shell, and its user is not root.
var shellOnlyImage = registry + "/shell-only:1"

const repositoryDAG = `
from pathlib import Path
from medusa import KJobOperator
HERE, ALL = Path(__file__).parent, "pinned included pinned "
SHOW = 'show() { while read -r line; do printf "%s " "$line"; done <"$1"; }; '
def bare(task_id, command, want, **arguments):
    script = SHOW + f'got=$(set -e; {command}) && echo "$got" && [ "$got" = "{want}" ]'
    return bash(task_id, script, executor_config={"KubernetesExecutor": {"image": "SHELL_ONLY"}}, **arguments)
def confined(**mounts):
    security = k8s.V1SecurityContext(read_only_root_filesystem=True, run_as_user=777, run_as_non_root=True)
    container = k8s.V1Container(name="base", security_context=security, volume_mounts=[k8s.V1VolumeMount(name=n, mount_path=p) for n, p in mounts.items()])
    return {"pod_override": k8s.V1Pod(spec=k8s.V1PodSpec(containers=[container], volumes=[k8s.V1Volume(name=n, empty_dir={}) for n in mounts]))}
def read():
    words = [open(path).read().strip() for path in ("/opt/airflow/dags/word.txt", "/opt/airflow/dags/../include/word.txt", HERE / "word.txt")]
    return " ".join([*words, HERE.name, Path(__file__).resolve().parent.name])

with manual("d", default_args=ARGS):
    bash("gate", until("edited")) >> [
        bare("file", f"show '{HERE}/word.txt'; printf '%s ' \"${{MEDUSA_TASK_TOKEN:-no token}}\"; : >'{HERE}/sql/written'", "pinned no token "),
        bare("cwd", 'show word.txt; printf %s "${PWD##*/}"', f"pinned {HERE.name}", cwd=str(HERE)),
        bare("env", 'show "$DIR/word.txt"; show /opt/airflow/dags/../include/word.txt; . "$DIR/inner.sh"', ALL, env={"DIR": "{{ dag.folder }}"}),
        bare("usual", "show /opt/airflow/dags/word.txt; show /opt/airflow/include/word.txt; show $AIRFLOW_HOME/dags/word.txt", ALL),
        bash("large", f"sha256sum <'{HERE}/large.bin'; sleep 1"),
        KJobOperator(task_id="kjob", image=IMAGE, script=f"grep -x pinned '{HERE}/word.txt'"),
        returning("pod", "$(cat \"$DIR/word.txt\" /opt/airflow/dags/word.txt | xargs)", env_vars={"DIR": str(HERE)}),
        task(read, task_id="python", executor_config=confined(tmp="/tmp"))(),
        task(read, task_id="nested", executor_config=confined(tmp="/tmp", cache="/opt/airflow/dags/sql/cache"))(),
    ]
`

func TestThePinnedRepositoryIsInThePod(t *testing.T) {
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	large := make([]byte, 3<<20) // more than a Secret holds
	_, _ = rand.Read(large)
	s.dags.Write("large.bin", string(large))
	s.dags.Write("word.txt", "pinned\n")
	s.dags.Write("sql/a.sql", "")
	s.dags.Write("inner.sh", "show /opt/airflow/dags/word.txt")
	s.dags.Write("../include/word.txt", "included\n")
	s.writeDAG("d.py", podPrelude+strings.Replace(repositoryDAG, "SHELL_ONLY", shellOnlyImage, 1))
	s.scheduler()
	s.podWorker(s.queue, namespace, pythonImage)
	run := s.Trigger("d", nil)
	run.AwaitTask("gate", "running", "state")
	volumes := kubectl(t, "get", "jobs", "-n", namespace, "-o", "jsonpath={..volumes[*].name}")
	expectEqual(t, "the volumes of a task that does not name the folder", volumes, "kjob-log kjob-cues")
	s.dags.Write("word.txt", "edited\n")
	s.writeDAG("later.py", `dag = manual("later")`)
	s.AwaitDAG("later")
	s.ledger.say("edited")
	run.Await("success")
	name := filepath.Base(s.dags.Path)
	python := "pinned included pinned " + name + " " + name
	for taskID, want := range map[string]string{
		"pod": "pinned pinned", "large": fmt.Sprintf("%x  -", sha256.Sum256(large)), "python": python, "nested": python,
	} {
		expectEqual(t, taskID, strings.TrimSpace(run.XCom(taskID)), want)
	}
}

const repositoryScriptsDAG = `
from pathlib import Path
HERE = Path(__file__).parent
with manual("d", default_args=ARGS):
    bash("beside", f"grep -c 'bash[(]\"[bul]' {__file__}")
    bash("usual", "grep -c 'bash[(]\"[bul]' /opt/airflow/dags/d.py")
    bash("loop", f"n=0; for f in $(find {HERE} -name '*.py'); do n=$((n+1)); done; echo $n")
    bash("cwd", "cat model.sql", cwd=str(HERE / "dbt"))
    bash("cwd_template", "cat model.sql", cwd="{{ dag.folder }}/dbt")
    bash("project", "{{ dag.folder }}/dbt/dbt run --project-dir={{ dag.folder }}/dbt")
    bash("project_by_variable", 'cd "$PROJECT" && ./dbt run --project-dir=.', env={"PROJECT": str(HERE / "dbt")}, append_env=True)
    bash("file_location", "cat $(dirname {{ dag.fileloc }})/dbt/model.sql")
    bash("template_file", "scripts/run.sh")
    bash("from_home", "cd $AIRFLOW_HOME && cat dags/dbt/model.sql")
    bash("from_usual_home", "cd /opt/airflow && cat dags/dbt/model.sql")
    bash("from_cwd_home", "cat dags/dbt/model.sql", cwd="/opt/airflow")
    bash("dags_setting", "cat $AIRFLOW__CORE__DAGS_FOLDER/dbt/model.sql")
`

func TestShellTasksInPodsFindTheRepositorysFiles(t *testing.T) {
	s := newSite(t, servers.MariaDB)
	s.dags = harness.FolderAt(t, filepath.Join(t.TempDir(), "dags")) // The commands do not quote their paths.
	s.dags.Write("dbt/model.sql", "select 1\n")
	s.dags.Write("dbt/dbt", `#!/bin/sh`+"\n"+`cd "${2#*=}" && mkdir target && cp model.sql target && cat target/model.sql`)
	sure(0, os.Chmod(filepath.Join(s.dags.Path, "dbt/dbt"), 0o755))(t)
	s.dags.Write("scripts/run.sh", "cat {{ dag.folder }}/dbt/model.sql")
	s.writeDAG("d.py", repositoryScriptsDAG)
	s.scheduler()
	s.podWorker(s.queue, newNamespace(t), pythonImage, "--task-env", "AIRFLOW_HOME=/opt/airflow")
	run := s.Trigger("d", nil)
	harness.Eventually(t, "the run to end", func() bool {
		state := s.Get("/api/medusa/v1" + run.Path()).At("state").String()
		return state == "success" || state == "failed"
	})
	counts := map[string]string{"beside": "3", "usual": "3", "loop": "1"}
	for _, instance := range s.Get("/api/medusa/v1" + run.Path()).At("task_instances").List() {
		taskID := instance.At("task_id").String()
		expectContains(t, run.Log(taskID), "\n"+cmp.Or(counts[taskID], "select 1")+"\n", "succeeded")
	}
}

func TestLockedDownPodsCanWriteAndFindPathsThatTheyAreHanded(t *testing.T) {
	t.Parallel()
	s := newSite(t, servers.MariaDB)
	s.dags = harness.FolderAt(t, filepath.Join(t.TempDir(), "dags"))
	s.dags.Write("dbt/model.sql", "select 1\n")
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    where = task(task_id="where")(lambda: os.path.dirname(__file__) + "/dbt")()
    where >> bash("from_xcom", "cat {{ ti.xcom_pull('where') }}/model.sql")
    bash("from_variable", "cat $DBT_DIR/model.sql", queue=os.environ["QUEUE"] + "-dbt")
    bash("writes", "echo select 1 >out.txt && cp out.txt ~/copy && cat ~/copy")
`)
	files := harness.NewFolder(t)
	files.Write("pod.yml", `
spec:
  securityContext: {runAsUser: 10001}
  containers: [{securityContext: {readOnlyRootFilesystem: true}}]
`)
	s.scheduler()
	namespace, template := newNamespace(t), "--pod-template="+filepath.Join(files.Path, "pod.yml")
	s.podWorker(s.queue, namespace, pythonImage, template)
	s.podWorker(s.queue+"-dbt", namespace, pythonImage, template, "--task-env", "DBT_DIR=/opt/airflow/dags/dbt")
	run := s.Trigger("d", nil)
	run.Await("success")
	for _, taskID := range []string{"from_xcom", "from_variable", "writes"} {
		expectEqual(t, taskID, run.XCom(taskID), "select 1")
	}
}

func TestAPodWaitsForAllItsCodeWhateverBecomesOfItsWorker(t *testing.T) {
	t.Parallel()
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.dags.Write("word.txt", "pinned\n")
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    bash("read", note("start") + "; cat '{{ dag.folder }}/word.txt'; sleep 1")
`)
	web := servers.NewProxyAt(t, hostIP, func() string { return strings.TrimPrefix(s.URL, "http://") })
	web.Cut()
	s.scheduler()
	first := s.podWorker(s.queue, namespace, shellImage, "--url", "http://"+web.Address, "--code-image", pythonImage)
	run := s.Trigger("d", nil)
	harness.Eventually(t, "the pod to ask twice", func() bool { return web.TurnedAway() >= 2 })
	first.Kill()
	expectEqual(t, "starts without the code", s.ledger.count("start"), 0)
	web.Restore()
	s.ledger.await("start", 1)

	// This worker has no image that can fetch the code. It need not, to take the Job over.
	s.podWorker(s.queue, namespace, shellImage)
	run.Await("success")
	expectEqual(t, "what it read", run.XCom("read"), "pinned")
	refused := s.Trigger("d", nil)
	refused.Await("failed")
	expectContains(t, refused.Task("read").At("attempts", 0, "message"), "has no python3", "--code-image")
	expectEqual(t, "starts", s.ledger.count("start"), 1)
}
