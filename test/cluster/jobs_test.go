//go:build cluster

package cluster

import (
	"fmt"
	"net/netip"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/browser"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

func TestAScheduledDAGRunsAsJobsOnTwoEnvironments(t *testing.T) {
	s := newSite(t, servers.MySQL)
	shellSpace, pythonSpace := newNamespace(t), newNamespace(t)
	s.dags.Write("lib/shop.py", "def total(rows): return sum(rows['amounts'])\n")
	s.writeDAG("sales.py", `
import pendulum
from lib.shop import total
day = pendulum.datetime(2024, 3, 1, tz="Asia/Shanghai")
with DAG("sales", schedule="@daily", start_date=day, end_date=day, default_args=ARGS):
    fetch = bash("fetch", f"""kjob --image {os.environ["SHELL_IMAGE"]} --script 'echo fetching {{{{ ds }}}} with $(echo dollars); {until("go")}; echo fetched; sleep 1'""")
    plain = bash("plain", "echo {{ conn.db.password }}; echo {{ ti.xcom_pull('fetch') }} in $(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace); sleep 1")

    @task(queue=ARGS["queue"] + "-python")
    def extract(data_interval_start=None):
        return {"day": data_interval_start.in_timezone("Asia/Shanghai").to_date_string(), "amounts": [3, 4]}

    @task(queue=ARGS["queue"] + "-python")
    def report(rows):
        where = open("/var/run/secrets/kubernetes.io/serviceaccount/namespace").read()
        return f"{Variable.get('team')} {rows['day']}: {total(rows)} in {where}"

    rows = extract()
    fetch >> plain >> rows
    report(rows)
`)
	s.Call("POST", "/api/v2/variables", map[string]any{"key": "team", "value": "shop"})
	s.Call("POST", "/api/v2/connections", map[string]any{"connection_id": "db", "conn_type": "mysql", "password": "hunter2"})
	s.scheduler()
	run := s.Run("sales", "scheduled__2024-02-29T16:00:00+00:00")
	run.AwaitTask("fetch", "no_worker", "reason", "code")

	shellWorker := s.podWorker(s.queue, shellSpace, shellImage)
	run.AwaitLog("fetch", "fetching 2024-02-29 with dollars\n")
	run.AwaitTask("fetch", "running", "state")
	logURL, _ := url.Parse(run.Task("fetch").At("attempts", 0, "log_url").String())
	if _, err := netip.ParseAddrPort(logURL.Host); err != nil {
		t.Errorf("the log's URL %s is not made of an IP: %v", logURL, err)
	}
	s.ledger.say("go")
	run.AwaitTask("extract", "no_worker", "reason", "code")
	pythonWorker := s.podWorker(s.queue+"-python", pythonSpace, pythonImage)
	run.Await("success")
	expectEqual(t, "the shell task", run.XCom("plain"), "fetched in "+shellSpace)
	expectEqual(t, "the Python tasks", run.XCom("report"), "shop 2024-03-01: 7 in "+pythonSpace)
	expectContains(t, run.Task("report").At("attempts", 0, "image_digest"), "sha256:")

	awaitNoJobs(t, shellSpace)
	awaitNoJobs(t, pythonSpace)
	shellWorker.Kill()
	expectEqual(t, "a worker's exit status", pythonWorker.Stop(), 0)
	expectContains(t, run.Log("fetch"), "fetching 2024-02-29 with dollars\nfetched\n")
	expectContains(t, run.Log("plain"), "\n***\nfetched in")
}

func TestAFailedJobIsRetriedFromTheBrowser(t *testing.T) {
	s := newSite(t, servers.MySQL)
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    load = bash("load", "echo try {{ ti.try_number }}; sleep 1; [ {{ ti.try_number }} = 2 ] || exit 3; " + until("go"))
    load >> bash("publish", "true")
`)
	s.scheduler()
	s.podWorker(s.queue, newNamespace(t), shellImage)
	run := s.Trigger("d", nil)
	run.Await("failed")

	b := browser.Open(t, s.URL+"/dags/d", harness.Password)
	b.Click(`tr[data-task="load"] td[data-state="failed"]`)
	b.Sees("#log-text", "try 1")
	b.Sees("#exit-code", "3")
	b.Click("#rerun")
	b.Sees("#dialog-body", "publish")
	b.Click("#confirm")
	b.Sees(`#task-panel[data-status="running"] #log-text`, "try 2")
	s.ledger.say("go")
	b.Sees(`#task-panel[data-status="success"]`, "load")
	run.Await("success")
}

func TestAJobOutlivesItsWorkerAndRunsOnce(t *testing.T) {
	s, namespace := newSite(t, servers.MySQL), newNamespace(t)
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    bash("work", f"{note('start')}; echo one; {until('two')}; echo two; {until('three')}; echo three; sleep 1; {note('end')}")
`)
	s.scheduler()
	killed := s.podWorker(s.queue, namespace, shellImage)
	run := s.Trigger("d", nil)
	run.AwaitLog("work", "one\n")
	killed.Kill()

	stopped := s.podWorker(s.queue, namespace, shellImage)
	s.ledger.say("two")
	run.AwaitLog("work", "two\n")
	stopped.Stop()
	run.AwaitTask("work", "worker_lost", "reason", "code")

	// It ends while no worker is there.
	s.ledger.say("three")
	s.ledger.await("end", 1)
	s.podWorker(s.queue, namespace, shellImage)
	run.Await("success")
	expectEqual(t, "starts", s.ledger.count("start"), 1)
	expectEqual(t, "attempts", len(run.Task("work").At("attempts").List()), 1)
	expectEqual(t, "lines", strings.Count(run.Log("work"), "\none\ntwo\nthree\n"), 1)
	awaitNoJobs(t, namespace)
}

func TestFailedJobsRecordTheirCause(t *testing.T) {
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.writeDAG("d.py", `
image = os.environ["SHELL_IMAGE"]
TRAPS = "trap 'exit 0' TERM; echo started; sleep 600 & wait"
with manual("d", default_args=ARGS):
    bash("image", "kjob --image 127.0.0.1:5000/no-such-image:1 --script true")
    bash("memory", f"kjob --image {image} --memory 32Mi --script 'sleep 2; exec tail /dev/zero'")
    bash("namespace", f"kjob --image {image} --namespace kube-system --script true")
    bash("slow", TRAPS, execution_timeout=timedelta(seconds=1))
    bash("stopped", TRAPS)
    bash("evicted", "[ $AIRFLOW_CTX_TRY_NUMBER = 2 ] && exit 0; " + TRAPS, retries=1, retry_delay=timedelta(hours=1))
    task(lambda: None, task_id="python")()
`)
	s.scheduler()
	s.podWorker(s.queue, namespace, shellImage)
	run := s.Trigger("d", nil)
	run.AwaitLog("stopped", "started\n")
	run.Mark("stopped", "failed")
	run.AwaitLog("evicted", "started\n")
	kubectl(t, "delete", "pod", "-n", namespace, "--wait=false",
		"-l", "medusa-scheduler.github.io/attempt="+run.Task("evicted").At("attempts", 0, "id").String())
	run.Await("failed")
	awaitNoJobs(t, namespace)
	for taskID, want := range map[string][]string{
		"image":     {`"cause":"could_not_start"`, "no-such-image"},
		"memory":    {`"cause":"out_of_memory"`, "32Mi"},
		"namespace": {`"cause":"could_not_start"`, "--allow-namespace"},
		"slow":      {`"cause":"timed_out"`},
		"stopped":   {`"cause":"stopped"`, "marked failed by admin"},
		"evicted":   {`"cause":"evicted"`},
		"python":    {"no python3"},
	} {
		expectContains(t, run.Task(taskID).At("attempts", 0), want...)
	}
	expectEqual(t, "an eviction spends no retry and waits for no delay", run.Task("evicted").At("state").String(), "success")
}

func TestStandaloneRunsJobsAndRejoinsThemAfterACrash(t *testing.T) {
	s, ledger := harness.NewStandalone(t), newLedger(t)
	s.DAGs.WriteDAG("d.py", `
with manual("d"):
    bash("shell", "wget -q -O - `+ledger.URL+`/note/start; echo started; wget -q -O - `+ledger.URL+`/until/go") >> task(lambda: os.uname().nodename, task_id="python")()
`)
	flags := []string{"--runner", "kubernetes", "--namespace", newNamespace(t), "--default-image", pythonImage, "--listen", hostIP + ":0"}
	run := s.Start(flags...).Trigger("d", nil)
	run.AwaitLog("shell", "started\n")
	s.Process.Kill()
	s.Start(flags...)
	ledger.say("go")
	run.Await("success")
	expectEqual(t, "starts", ledger.count("start"), 1)
	expectContains(t, run.XCom("python"), "d-python-")
}

func TestAShellTaskFindsItsCodeOnAnotherMachine(t *testing.T) {
	s := newSite(t, servers.MariaDB)
	s.dags.Write("data.txt", "pinned\n")
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    bash("read", 'echo "$PWD"; cat "$FILE"', cwd=os.path.dirname(__file__), env={"FILE": os.path.dirname(__file__) + "/data.txt"}, append_env=True)
`)
	s.scheduler()
	home := t.TempDir()
	s.processWorker("--home", home)
	run := s.Trigger("d", nil)
	run.Await("success")
	expectContains(t, run.Log("read"), home, "\npinned\n")
}

func TestAMissingPermissionSpendsNoRetry(t *testing.T) {
	s := newSite(t, servers.MariaDB)
	namespace := newNamespace(t)
	files := harness.NewFolder(t)
	kubectl(t, "create", "role", "no-patch", "-n", namespace, "--resource", "jobs", "--verb", "create,get,list,watch,delete")
	kubectl(t, "create", "rolebinding", "no-patch", "-n", namespace, "--role", "no-patch", "--user", namespace)
	config := filepath.Join(files.Path, "kubeconfig")
	files.Write("kubeconfig", kubectl(t, "config", "view", "--minify", "--flatten"))
	user := kubectl(t, "config", "view", "--minify", "-o", "jsonpath={.users[0].name}")
	kubectl(t, "--kubeconfig", config, "config", "set", "users."+user+".act-as", namespace)
	s.writeDAG("d.py", `with manual("d", default_args=ARGS): bash("work", "true")`)
	s.scheduler()
	s.podWorker(s.queue, namespace, shellImage, "--kubeconfig", config)
	run := s.Trigger("d", nil)
	run.AwaitTask("work", "could_not_start", "attempts", 0, "cause")
	expectContains(t, run.Task("work").At("attempts", 0), "cannot resume the Job")
	kubectl(t, "create", "rolebinding", "all", "-n", namespace, "--clusterrole", "cluster-admin", "--user", namespace)
	run.Await("success")
	expectEqual(t, "the try", run.Task("work").At("try_number").String(), "1")
	awaitNoJobs(t, namespace)
}

func TestATasksLogIsWholeAfterItsWorkerDiesAndTheNodeRotatesIt(t *testing.T) {
	t.Parallel()
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.writeDAG("d.py", `
FLOOD = """awk 'BEGIN { for (i = 1; i <= 12000; i++) printf "%01000d\\n", i }'"""
with manual("d", default_args=ARGS):
    bash("work", f"echo first; {until('flood')}; {FLOOD}; echo last; exit 3")
`)
	s.scheduler()
	killed := s.podWorker(s.queue, namespace, shellImage)
	run := s.Trigger("d", nil)
	run.AwaitLog("work", "first\n")
	killed.Kill()
	s.ledger.say("flood")
	harness.Eventually(t, "the node to rotate the log", func() bool {
		start, err := exec.Command("kubectl", "logs", "-n", namespace, "-l", "kjob/managed", "--tail=-1", "--limit-bytes=200").Output()
		return err == nil && !strings.Contains(string(start), "first")
	})
	s.podWorker(s.queue, namespace, shellImage)
	run.Await("failed")
	var want strings.Builder
	for n := range 12000 {
		fmt.Fprintf(&want, "%01000d\n", n+1)
	}
	log := run.Log("work")
	expectEqual(t, "the log is whole", strings.Contains(log, "\nfirst\n"+want.String()+"last\n"), true)
	expectEqual(t, "a gap is marked", strings.Contains(log, "missing"), false)
	expectEqual(t, "the exit code", run.Task("work").At("attempts", 0, "exit_code").String(), "3")
}
