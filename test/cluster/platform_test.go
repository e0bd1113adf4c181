//go:build cluster

package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/mailserver"
	"github.com/medusa-scheduler/medusa/test/servers"
)

const trapsTerm = `
TRAPS = "trap 'sleep 2; exit 0' TERM; echo started; sleep 600 & wait"
`

func TestAFinishedJobWhosePodIsGoneHasAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    [bash(name, f"echo started; {until('go')}; echo done; sleep 1") for name in ("kept", "gone")] >> bash("child", note("child"))
`)
	s.scheduler()
	worker := s.podWorker(s.queue, namespace, shellImage)
	run := s.Trigger("d", nil)
	run.AwaitLog("kept", "started\n")
	run.AwaitLog("gone", "started\n")
	worker.Stop()
	s.ledger.say("go")
	kubectl(t, "wait", "jobs", "--all", "-n", namespace, "--for", "condition=Complete", "--timeout", "2m")
	kubectl(t, "delete", "pod", "-n", namespace, podOf(t, namespace, run, "gone", 0))
	s.podWorker(s.queue, namespace, shellImage)
	run.Await("failed")
	expectContains(t, run.Task("gone").At("attempts"), `"cause":"lost"`, "the outcome is unknown")
	awaitNoJobs(t, namespace)
	expectContains(t, run.Log("kept"), "started\ndone\n")
	expectEqual(t, "the other, once its Job is gone", run.Task("kept").At("state").String(), "success")
	expectEqual(t, "starts of their child", s.ledger.count("child"), 0)
}

func TestALogHasEachLineOnceOrSaysWhatIsMissingAtSize(t *testing.T) {
	s := newSite(t, servers.MariaDB)
	namespace := newNamespace(t)
	lines := atSize(60_000, 1_000_000)
	// A node rotates a log every 10 MiB, which is some 220,000 of these lines.
	s.writeDAG("d.py", fmt.Sprintf(`
with manual("d", default_args=ARGS):
    bash("count", f"""seq 1 20000; {until('swapped')}; for n in $(seq 20001 20000 %d); do seq $n $((n + 19999)); sleep 1; done; sleep 2""")
`, lines))
	var cuts atomic.Int32
	gate := newGate(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/log") && cuts.Add(1)%2 == 1 {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(1500 * time.Millisecond))
		}
		server.ServeHTTP(w, r)
	})
	s.scheduler()
	first := s.podWorker(s.queue, namespace, shellImage)
	run := s.Trigger("d", nil)
	run.AwaitLog("count", "\n20000\n")
	first.Kill()
	s.podWorker(s.queue, namespace, shellImage, "--kubeconfig", gate)
	s.awaitCount("SELECT COUNT(*) FROM attempts WHERE lease = 2", 1)
	run.AwaitLog("count", "\n20000\n")
	s.ledger.say("swapped")
	time.Sleep(time.Duration(lines/20_000) * time.Second) // it takes that long to print
	run.Await("success")

	log := run.Log("count")
	last := 0
	missing := 0
	for line := range strings.Lines(log) {
		if n, err := strconv.Atoi(strings.TrimSpace(line)); err == nil && n <= last {
			t.Fatalf("the line %d follows %d", n, last)
		} else if err == nil {
			missing, last = missing+n-last-1, n
		}
	}
	t.Logf("%d lines are missing, after %d streams", missing, cuts.Load())
	if last != lines || cuts.Load() < 2 || missing > 0 && !strings.Contains(log, "Lines may be missing") {
		t.Errorf("the log ends at %d: %s", last, log[len(log)-300:])
	}
}

func TestAPodThatCannotStartSaysWhyAndOutlastsItsRegistry(t *testing.T) {
	t.Parallel()
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	host, repository, _ := strings.Cut(shellImage, "/")
	registry := servers.NewProxy(t, host)
	registry.Cut()
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    bash("invalid", "kjob --image '`+host+`/Not::Valid' --script true")
    bash("outage", "kjob --image `+registry.Address+"/"+repository+` --script true")
`)
	s.scheduler()
	s.podWorker(s.queue, namespace, shellImage)
	run := s.Trigger("d", nil)
	run.AwaitTask("invalid", "failed", "state")
	expectContains(t, run.Task("invalid").At("attempts"), `"cause":"could_not_start"`, "Not::Valid")
	harness.Eventually(t, "the reason to name the registry", func() bool { return strings.Contains(run.Task("outage").At("reason").String(), registry.Address) })
	expectEqual(t, "the state meanwhile", run.Task("outage").At("state").String(), "queued")
	registry.Restore()
	run.AwaitTask("outage", "success", "state")
	expectEqual(t, "its try", run.Task("outage").At("try_number").String(), "1")
}

func TestLengthyAndLookalikeIdsGetJobsOfTheirOwn(t *testing.T) {
	t.Parallel()
	s, namespace := newSite(t, servers.MySQL), newNamespace(t)
	long := strings.Repeat("x", 249)
	tasks := []string{long + "a", long + "b", long + "A", strings.Repeat("数", 250), "-.-"}
	s.writeDAG("d.py", fmt.Sprintf(`
with manual("%[1]sd", default_args=ARGS):
    for name in %[2]q.split(): bash(name, "echo $AIRFLOW_CTX_TASK_ID; sleep 1")
with manual("%[1]sD", default_args=ARGS): pass
`, long, strings.Join(tasks, " ")))
	s.scheduler()
	s.podWorker(s.queue, namespace, shellImage)
	run := s.Trigger(long+"d", nil)
	run.Await("success")
	for _, task := range tasks {
		expectEqual(t, "what a task printed", run.XCom(task), task)
	}
	expectEqual(t, "runs of the DAG that differs in case", s.Get("/api/v2/dags/"+long+"D/dagRuns").At("total_entries").String(), "0")
}

func TestAnEvictionSpendsNoRetry(t *testing.T) {
	t.Parallel()
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.writeDAG("d.py", podPrelude+trapsTerm+`
with manual("d", default_args={**ARGS, "retry_delay": timedelta(hours=1)}):
    for retries in (0, 1):
        pod(f"before{retries}", "true", retries=retries, termination_grace_period=1,
            init_containers=[{"name": "slow", "image": IMAGE, "command": ["sh", "-c", f"{note('init')}; {until('go')}"]}])
        bash(f"after{retries}", "[ $AIRFLOW_CTX_TRY_NUMBER = 2 ] && exit 0; " + TRAPS, retries=retries)
`)
	s.scheduler()
	s.podWorker(s.queue, namespace, shellImage)
	run := s.Trigger("d", nil)
	s.ledger.await("init", 2)
	run.AwaitLog("after0", "started\n")
	run.AwaitLog("after1", "started\n")
	want := map[string]string{"before0": "success 1", "before1": "success 1", "after0": "failed 1", "after1": "success 2"}
	for task := range want {
		evict(t, namespace, podOf(t, namespace, run, task, 0))
	}
	s.ledger.await("init", 4)
	s.ledger.say("go")
	run.Await("failed")
	for task, want := range want {
		got := run.Task(task)
		expectEqual(t, task, fmt.Sprint(got.At("state"), " ", got.At("try_number"), " ", got.At("attempts", 0, "cause")), want+" evicted")
	}
}

func TestTasksWaitForAQuotaAtSize(t *testing.T) {
	t.Parallel()
	s := newSite(t, servers.MariaDB)
	namespace := newNamespace(t)
	tasks := atSize(4, 20)
	kubectl(t, "create", "quota", "two", "-n", namespace, "--hard", "pods=2")
	kubectl(t, "wait", "quota/two", "-n", namespace, "--for", "jsonpath={.status.used.pods}=0")
	s.writeDAG("d.py", fmt.Sprintf(`
with manual("d", default_args=ARGS, max_active_tasks=20):
    for n in range(%d): bash(f"t{n}", until("go"))
`, tasks))
	s.scheduler()
	s.podWorker(s.queue, namespace, shellImage, "--slots", "20", "--start-timeout", "20s")
	run := s.Trigger("d", nil)
	s.awaitCount("SELECT COUNT(*) FROM attempts WHERE wait_text LIKE '%exceeded quota%'", tasks-2)
	s.ledger.say("go")
	s.awaitCount("SELECT COUNT(*) FROM instances WHERE state = 'success'", tasks)
	run.Await("success")
	expectEqual(t, "tries", s.count("SELECT SUM(try_number) FROM instances"), tasks)
}

func TestCancellingEndsThePodBeforeAnotherStarts(t *testing.T) {
	t.Parallel()
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.writeDAG("d.py", podPrelude+trapsTerm+`
with manual("d", default_args=ARGS):
    bash("stopped", TRAPS)
    bash("cleared", f"[ $AIRFLOW_CTX_TRY_NUMBER = 2 ] && exec {note('second')}; trap 'sleep 3; {note('first-ends')}; exit 0' TERM; echo started; sleep 600 & wait")
with manual("late", default_args=ARGS, dagrun_timeout=timedelta(seconds=3)):
    pod("pending", "true", node_selector={"no": "such-node"})
`)
	s.scheduler()
	worker := s.podWorker(s.queue, namespace, shellImage)
	run, late := s.Trigger("d", nil), s.Trigger("late", nil)
	run.AwaitLog("stopped", "started\n")
	run.AwaitLog("cleared", "started\n")
	late.Await("failed")
	worker.Kill()
	run.Mark("stopped", "failed")
	run.Clear("cleared")
	s.podWorker(s.queue, namespace, shellImage)
	run.Await("failed")
	if ended, began := s.ledger.times("first-ends"), s.ledger.times("second"); len(ended) != 1 || len(began) != 1 || !ended[0].Before(began[0]) {
		t.Errorf("the first try ended at %v, and the second began at %v", ended, began)
	}
	harness.Eventually(t, "every pod to be gone", func() bool { return kubectl(t, "get", "jobs,pods", "-n", namespace, "-o", "name") == "" })
}

func TestEveryKindOfFailureGivesOneAlert(t *testing.T) {
	t.Parallel()
	s := newSite(t, servers.MariaDB)
	namespace := newNamespace(t)
	post := mailserver.Start(t, 3)
	s.settings = append(s.settings, "AIRFLOW_CONN_SMTP_DEFAULT="+post.URI)
	s.writeDAG("d.py", podPrelude+trapsTerm+`
def tell(context): os.system(note("told-" + context["ti"].task_id))
SMALL, HOG = {"limits": {"memory": "32Mi"}}, "sleep 3; tail /dev/zero"
with manual("d", default_args={**ARGS, "email": "team@example.com", "on_failure_callback": tell}):
    pod("memory", "sleep 3; exec tail /dev/zero", container_resources=SMALL)
    pod("child", HOG + "; exit $?", container_resources=SMALL)
    pod("init", "true", init_containers=[{"name": "hog", "image": IMAGE, "command": ["sh", "-c", HOG], "resources": SMALL}])
    pod("unstarted", "true", node_selector={"no": "such-node"}, startup_timeout_seconds=2)
    bash("evicted", TRAPS)
    bash("marked", TRAPS)
`)
	scheduler := s.scheduler()
	s.podWorker(s.queue, namespace, pythonImage)
	run := s.Trigger("d", nil)
	run.AwaitLog("evicted", "started\n")
	evict(t, namespace, podOf(t, namespace, run, "evicted", 0))
	run.AwaitLog("marked", "started\n")
	run.Mark("marked", "failed")
	// A pod that does not start in time is tried again for half an hour.
	s.awaitCount("SELECT COUNT(unstarted_since) FROM instances", 1)
	scheduler.Stop()
	s.exec("UPDATE instances SET unstarted_since = unstarted_since - INTERVAL 1 HOUR")
	s.scheduler()
	run.Await("failed")
	s.awaitCount("SELECT COUNT(*) FROM outbox", 0)
	for task, says := range map[string]string{
		"memory": "out of memory (the limit is 32Mi)", "child": "out of memory (the limit is 32Mi)", "init": "hog ran out of memory (the limit is 32Mi)",
		"unstarted": "no node can take the pod", "evicted": "evicted", "marked": "marked failed by admin",
	} {
		expectContains(t, run.Task(task).At("attempts", 0, "message"), says)
		expectEqual(t, "callbacks of "+task, s.ledger.count("told-"+task), 1)
		mails := slices.DeleteFunc(slices.Clone(post.Received()), func(mail string) bool { return !strings.Contains(mail, "d."+task+" ") })
		expectEqual(t, "mails about "+task, len(mails), 1)
		expectContains(t, mails, says)
	}
}

func TestATaskReachesNoCredentialButItsOwn(t *testing.T) {
	t.Parallel()
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.writeDAG("d.py", `
import ssl, urllib.request as web
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount/"
def status(path):
    request = web.Request("https://`+hostIP+`:6443" + path, headers={"Authorization": "Bearer " + open(ACCOUNT + "token").read()})
    try: return web.urlopen(request, context=ssl.create_default_context(cafile=ACCOUNT + "ca.crt")).status
    except web.HTTPError as error: return error.code
@task(queue=ARGS["queue"])
def pry():
    os.system(f"{note('start')}; {until('go')}")
    here = f"namespaces/{open(ACCOUNT + 'namespace').read()}"
    variables = [open(f"/proc/{pid}/environ").read() for pid in os.listdir("/proc") if pid.isdigit()]
    return {"hex": "".join(variables).encode().hex(), "api": [status(f"/api/v1/{here}/secrets"), status(f"/api/v1/{here}/pods"), status(f"/apis/batch/v1/{here}/jobs")]}
with manual("d"): pry.override(task_id="a")(), pry.override(task_id="b")()
`)
	s.Call("POST", "/api/v2/variables", map[string]any{"key": "k", "value": "v"})
	s.scheduler()
	s.podWorker(s.queue, namespace, pythonImage)
	run := s.Trigger("d", nil)
	s.ledger.await("start", 2)
	tokens := strings.Fields(kubectl(t, "get", "secrets", "-n", namespace, "-o", `go-template={{range .items}}{{range .data}}{{base64decode .}} {{end}}{{end}}`))
	asPod := func(token, method, path string) int {
		pod := *s.API
		pod.Token = token
		status, _ := pod.Try(method, path, map[string]string{"key": "k"})
		return status
	}
	statuses := func(token string) string {
		return fmt.Sprint(asPod(token, "GET", "/task/v1/context"), asPod(token, "GET", "/task/v1/code.zip"),
			asPod(token, "POST", "/task/v1/call/variable"), asPod(token, "GET", "/api/v2/dags"))
	}
	expectEqual(t, "tokens", len(tokens), 2)
	expectEqual(t, "a running attempt's calls", statuses(tokens[0]), "200 200 200 401")
	own, signature, _ := strings.Cut(tokens[0], ".")
	other, _, _ := strings.Cut(tokens[1], ".")
	expectEqual(t, "the signature of attempt "+own+" on another", statuses(other+"."+signature), "401 401 401 401")
	s.ledger.say("go")
	run.Await("success")
	expectEqual(t, "an ended attempt's calls", statuses(tokens[0]), "401 401 401 401")

	seen, holds := run.XCom("a"), func(seen, text string) bool { return strings.Contains(seen, fmt.Sprintf("%x", text)) }
	expectContains(t, seen, `"api":[403,403,403]`)
	expectEqual(t, "the pod has one token and not the other", holds(seen, tokens[0]) != holds(seen, tokens[1]), true)
	for _, secret := range []string{"mysql://", "amqp://", "the key of this test's site", harness.Password, s.zookeeper} {
		expectEqual(t, "the pod has "+secret, holds(seen, secret), false)
	}
}
