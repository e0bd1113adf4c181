package e2e

import (
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestWhatATaskLeavesRunningIsGoneBeforeItsRetry(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	// The loader holds a lock for as long as it lives, and the retry succeeds only if that lock is free.
	s.DAGs.Write("loader.py", `import fcntl, os, sys, time
def load(name):
    lock = open(os.environ["SCRATCH"] + "/" + name, "w")
    fcntl.flock(lock, fcntl.LOCK_EX)
    open(lock.name + ".held", "w").close()
    time.sleep(100)
def leave(name):
    while not os.path.exists(os.environ["SCRATCH"] + "/" + name + ".held"):
        time.sleep(0.01)
    sys.exit(1)
def check(name):
    fcntl.flock(open(os.environ["SCRATCH"] + "/" + name), fcntl.LOCK_EX | fcntl.LOCK_NB)
def detach(name):
    import subprocess
    quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    subprocess.Popen([sys.executable, __file__, "load", name], start_new_session=True, **quiet)
def vanish(name):
    import subprocess
    quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env={"SCRATCH": os.environ["SCRATCH"]})
    subprocess.Popen([sys.executable, __file__, "load", name], start_new_session=True, **quiet)
def fork(name):
    if os.fork() == 0:
        os.setsid()
        os.closerange(0, 3)
        load(name)
if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2])
`)
	s.DAGs.WriteDAG("d.py", `
import sys, loader
run = f'"{sys.executable}" "{loader.__file__}"'
starts = {"background": f"({run} load background) >/dev/null 2>&1 &"}
if sys.platform == "linux":
    starts["session"] = f"setsid {run} load session >/dev/null 2>&1 &"
    starts["no_descriptors"] = f"{run} detach no_descriptors;"
    starts["neither"] = f"sleep 1; {run} vanish neither;"
    starts["no_environment"] = f'env -i SCRATCH="$SCRATCH" setsid {run} load no_environment >/dev/null 2>&1 &'
def python(how, ti):
    if ti.try_number == 2:
        return loader.check(how)
    getattr(loader, how)(how)
    loader.leave(how)
with manual("d", default_args={"retries": 1, "retry_delay": 0}):
    for name, start in starts.items():
        bash(name, f"if [ {{{{ ti.try_number }}}} = 1 ]; then {start} {run} leave {name}; else {run} check {name}; fi")
    for how in ("detach", "fork") if sys.platform == "linux" else ():
        task(task_id=how)(python)(how)
`)
	run := s.Start().Trigger("d", nil)
	run.Await("success")
	if runtime.GOOS == "linux" {
		expectContains(t, s.Says("tasks", "logs", "d", "background", run.Name, "--try-number", "1"), "left running were killed")
	}
	expectContains(t, s.Process.Output(), `msg="an attempt has failed"`, "task=background", "cause=exit_code")
}

func TestAnAssetEventWaitsForAConsumerThatIsAbsent(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	const consumer = `
from airflow.datasets import Dataset
with DAG("consumer", schedule=[Dataset("orders")], start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    bash("use", "true")
`
	s.DAGs.WriteDAG("consumer.py", consumer)
	s.DAGs.WriteDAG("producer.py", `
from airflow.datasets import Dataset
with manual("producer"):
    bash("make", "true", outlets=[Dataset("orders")])
`)
	s.Start().AwaitDAG("consumer")
	s.DAGs.Remove("consumer.py")
	s.AwaitValue("/api/v2/dags", "1", "total_entries")
	s.Trigger("producer", nil).Await("success")
	expectEqual(t, "runs of the absent DAG", s.Get("/api/v2/dags/consumer/dagRuns").At("total_entries").String(), "0")
	s.DAGs.WriteDAG("consumer.py", consumer)
	s.AwaitValue("/api/v2/dags/consumer/dagRuns", "success", "dag_runs", 0, "state")
}

const everyKindOfTask = `
import helper
with manual("d"):
    @task
    def python():
        from airflow.sensors.filesystem import FileSensor
        return helper.WORD
    python()
    bash("shell", "echo {{ dag.dag_id | upper }}")
    bash("script", f'cat "{helper.__file__}"')
`

func expectEveryKindToRun(t *testing.T, s *harness.Standalone) {
	t.Helper()
	run := s.Trigger("d", nil)
	run.Await("success")
	expectEqual(t, "the results", run.XCom("python")+run.XCom("shell")+run.XCom("script"), "wordDWORD = 'word'")
	expectEqual(t, "the try", run.Task("python").At("try_number").String(), "1")
}

func forEachFile(t *testing.T, dir string, harm func(path string) error) {
	t.Helper()
	harmed := 0
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		harmed++
		return harm(path)
	})
	if err != nil || harmed == 0 {
		t.Fatalf("%d files of %s were harmed: %v", harmed, dir, err)
	}
}

func TestCachesAndWorkingFoldersAreRebuilt(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	userHome := t.TempDir()
	s.Env = append(s.Env, "HOME="+userHome, "XDG_CACHE_HOME=")
	s.DAGs.Write("helper.py", "WORD = 'word'\n")
	s.DAGs.WriteDAG("d.py", everyKindOfTask)
	expectEveryKindToRun(t, s.Start())
	caches := []string{filepath.Join(s.Home, "code"), userHome}

	for _, cache := range caches {
		forEachFile(t, cache, os.Remove)
	}
	expectEveryKindToRun(t, s)

	for _, folder := range []string{"code", "logs", "tasks"} {
		harness.FolderAt(t, s.Home).Remove(folder)
	}
	expectEveryKindToRun(t, s)

	s.Process.Stop()
	empty := func(path string) error {
		_ = os.Chmod(path, 0o644)
		return os.Truncate(path, 0)
	}
	for _, cache := range caches {
		forEachFile(t, cache, empty)
	}
	expectEveryKindToRun(t, s.Start())
}

func awaitReadiness(t *testing.T, s *harness.Standalone, want int, text string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("/readyz to give ", want), func() bool {
		status, body := harness.Fetch(t, s.URL+"/readyz")
		return status == want && strings.Contains(body, text)
	})
}

func TestAWorkersFaultSpendsNoRetryAndShowsInReadiness(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"logs", "tasks"} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			s := harness.NewStandalone(t)
			s.DAGs.WriteDAG("d.py", "with manual('d'): bash('a', 'echo {{ ti.try_number }}')")
			s.Start().AwaitDAG("d")
			awaitReadiness(t, s, http.StatusOK, "ok")
			harness.FolderAt(t, s.Home).Remove(folder)
			harness.FolderAt(t, s.Home).Write(folder, "a file in the folder's place")
			run := s.Trigger("d", nil)
			run.AwaitTask("a", "could_not_start", "attempts", 0, "cause")
			awaitReadiness(t, s, http.StatusServiceUnavailable, "not a directory")
			harness.FolderAt(t, s.Home).Remove(folder)
			run.Await("success")
			expectEqual(t, "the try", run.XCom("a"), "1")
			awaitReadiness(t, s, http.StatusOK, "ok")
		})
	}
}

func TestAStandaloneIsNotReadyUntilItsFolderIsLoaded(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
while not os.path.exists(os.environ["SCRATCH"] + "/go"):
    time.sleep(0.01)
dag = manual("d")
`)
	awaitReadiness(t, s.Start(), http.StatusServiceUnavailable, "")
	s.Scratch.Write("go", "")
	awaitReadiness(t, s, http.StatusOK, "ok")
}

func TestEventStreamsLeaveDescriptorsForTasks(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.Write("helper.py", "WORD = 'word'\n")
	s.DAGs.WriteDAG("d.py", everyKindOfTask)
	s.Env = append(s.Env, "TEST_MAX_DESCRIPTORS=256")
	s.Start().AwaitDAG("d")
	for range 300 {
		stream, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		defer stream.Close()
		fmt.Fprintf(stream, "GET /api/medusa/v1/events HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n\r\n", stream.RemoteAddr(), s.Token)
	}
	expectEveryKindToRun(t, s)
}

func TestWaitingForACoreDoesNotTimeAFileOut(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells how long a process has waited for a core")
	}
	t.Parallel()
	dags := harness.NewFolder(t)
	const files = 10
	for i := range files {
		dags.WriteDAG(fmt.Sprintf("d%d.py", i), fmt.Sprintf(`
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
while time.process_time() < 0.5:
    pass
dag = manual("d%d")
`, i))
	}
	result := harness.Run(t, "GOMAXPROCS=16", "dags", "check", "--dags-folder", dags.Path, "--load-timeout", "2s")
	if result.Status != 0 {
		t.Errorf("%s%s", result.Stdout, result.Stderr)
	}
}
