//go:build cluster

package cluster

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

func TestNoTaskIsStuckWhenItsMessengerDies(t *testing.T) {
	t.Parallel()
	s := newSite(t, servers.MariaDB)
	s.writeDAG("d.py", twoSteps)
	direct := slices.Clone(s.settings)
	database := s.through("MEDUSA_DATABASE")
	worker := s.processWorker()
	s.AwaitValue("/api/medusa/v1/workers", "1", "total_entries")

	// The scheduler dies between its commit and the message.
	s.settings = slices.Clone(direct)
	s.through("MEDUSA_BROKER").Cut()
	mute := s.scheduler(append([]string{"--worker-timeout", "1m"}, quickElections...)...)
	run := s.Trigger("d", nil)
	run.AwaitTask("first", "queued", "state")
	mute.Kill()

	// The worker dies between the message and its claim.
	s.settings = direct
	database.Silence()
	s.onBroker(func(channel *amqp.Channel) error {
		harness.Eventually(t, "the worker to wait for a message", func() bool {
			queue, _ := channel.QueueDeclarePassive(brokerQueue(s.queue), true, false, false, false, nil)
			return queue.Consumers == 1
		})
		return nil
	})
	s.scheduler()
	s.AwaitValue("/api/medusa/v1/workers", "0", "total_entries") // by now the attempt has been offered again
	worker.Kill()
	database.Cut()

	s.processWorker()
	s.ledger.say("go")
	run.Await("success")
	expectEqual(t, "starts", s.ledger.count("first"), 1)
	expectEqual(t, "attempts", s.count("SELECT COUNT(*) FROM attempts"), 2)
}

func TestAWorkerThatDiesAtAnyRequestStartsNoSecondPod(t *testing.T) {
	t.Parallel()
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    bash("work", note("{{ dag_run.conf.word }}") + " # {{ conn.db.password }}")
`)
	s.Call("POST", "/api/v2/connections", map[string]any{"connection_id": "db", "conn_type": "mysql", "password": "hunter2"})
	s.scheduler("--worker-timeout", "2s")
	type moment struct {
		request string
		after   bool
		died    func()
	}
	var next atomic.Pointer[moment]
	gate := newGate(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		m := next.Load()
		if m == nil || !regexp.MustCompile(m.request).MatchString(r.Method+" "+r.URL.Path) || !next.CompareAndSwap(m, nil) {
			server.ServeHTTP(w, r)
			return
		}
		if m.after {
			server.ServeHTTP(httptest.NewRecorder(), r)
		}
		m.died()
	})
	worker := s.podWorker(s.queue, namespace, shellImage, "--kubeconfig", gate)
	for i, m := range []moment{
		{request: "POST .*/jobs$"}, {request: "POST .*/jobs$", after: true}, {request: "POST .*/secrets$", after: true},
		{request: "PATCH .*/jobs/"}, {request: "PATCH .*/jobs/", after: true}, {request: "DELETE .*/jobs/"},
	} {
		word := fmt.Sprint("start-", i)
		m.died = worker.Kill
		next.Store(&m)
		run := s.Trigger("d", map[string]any{"word": word})
		harness.Eventually(t, "the worker to make the request "+m.request, worker.Ended)
		worker = s.podWorker(s.queue, namespace, shellImage, "--kubeconfig", gate)
		s.onBroker(func(channel *amqp.Channel) error { // and its message comes twice more
			message := amqp.Publishing{Body: fmt.Appendf(nil, `{"version":1,"attempt_id":%s}`, run.Task("work").At("attempts", 0, "id"))}
			return cmp.Or(channel.Publish("", brokerQueue(s.queue), false, false, message), channel.Publish("", brokerQueue(s.queue), false, false, message))
		})
		run.Await("success")
		awaitNoJobs(t, namespace)
		expectEqual(t, fmt.Sprintf("starts and attempts with a death at %s (after it: %v)", m.request, m.after),
			[2]int{s.ledger.count(word), len(run.Task("work").At("attempts").List())}, [2]int{1, 1})
	}
	if strings.Contains(worker.Output(), "malformed") {
		t.Errorf("the doubled messages were not understood: %s", worker.Output())
	}
}

// The broker is the test's own, as its settings change and it is killed.
func TestATaskOutlastsTheBrokersTimeoutAndItsRestartAtSize(t *testing.T) {
	t.Parallel()
	timeout, length := atSize(time.Second, time.Minute), atSize(6*time.Second, 5*time.Minute)
	portShift := atSize(2000, 2050)
	folder := t.TempDir()
	rabbitMQ := func(verb string) {
		command := exec.Command("./services.sh", verb, "rabbitmq")
		command.Env = append(os.Environ(), "MEDUSA_TEST_SERVICES="+folder, fmt.Sprint("MEDUSA_TEST_PORT_SHIFT=", portShift),
			fmt.Sprintf("MEDUSA_TEST_RABBITMQ_ARGS=-rabbit consumer_timeout %d -rabbit channel_tick_interval 200", timeout.Milliseconds()))
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	t.Cleanup(func() { rabbitMQ("down") })
	rabbitMQ("up")
	s := newSite(t, servers.MariaDB)
	s.settings = append(s.settings, fmt.Sprintf("MEDUSA_BROKER=amqp://guest:guest@127.0.0.1:%d/", 25673+portShift))
	s.writeDAG("d.py", twoSteps)
	s.scheduler()
	s.processWorker("--slots", "1")
	s.processWorker("--slots", "1")
	run := s.Trigger("d", nil)
	s.ledger.await("first", 1)
	time.Sleep(length / 2)
	if log, _ := os.ReadFile(filepath.Join(folder, "rabbitmq/rabbitmq.log")); len(log) == 0 || bytes.Contains(log, []byte("timed out")) {
		t.Errorf("the broker's log is:\n%s", log)
	}
	rabbitMQ("kill")
	rabbitMQ("up")
	time.Sleep(length / 2)
	s.ledger.say("go")
	run.Await("success")
	expectEqual(t, "starts", s.ledger.count("first")+s.ledger.count("second"), 2)
}

func TestWorkersScaleToZeroAndBackWhileJobsRunAtSize(t *testing.T) {
	s := newSite(t, servers.MySQL)
	namespace := newNamespace(t)
	jobs := atSize(6, 50)
	s.writeDAG("d.py", fmt.Sprintf(`
with manual("d", default_args=ARGS, max_active_tasks=100):
    for n in range(%d): bash(f"t{n}", f"{note('start')}; {until('go')}")
`, jobs))
	s.scheduler()
	var workers []*harness.Process
	for range 3 {
		workers = append(workers, s.podWorker(s.queue, namespace, shellImage, "--slots", strconv.Itoa((jobs+2)/3)))
	}
	run := s.Trigger("d", nil)
	s.awaitCount("SELECT COUNT(*) FROM attempts WHERE state = 'running'", jobs)
	workers[0].Stop()
	workers[1].Kill()
	workers[2].Stop()
	s.AwaitValue("/api/medusa/v1/workers", "0", "total_entries")
	s.podWorker(s.queue, namespace, shellImage, "--slots", "4")
	s.ledger.say("go")
	s.awaitCount("SELECT COUNT(*) FROM instances WHERE state = 'success'", jobs)
	run.Await("success")
	expectEqual(t, "starts and attempts", [2]int{s.ledger.count("start"), s.count("SELECT COUNT(*) FROM attempts")}, [2]int{jobs, jobs})
}

func TestAPodOutlastsTheWebAndTheDatabaseAtSize(t *testing.T) {
	t.Parallel()
	s, namespace := newSite(t, servers.MariaDB), newNamespace(t)
	s.writeDAG("d.py", `
@task(queue=ARGS["queue"])
def work():
    os.system(f"{note('start')}; {until('go')}; {note('asks')}")
    return Variable.get("answer")
with manual("d"): work()
`)
	s.Call("POST", "/api/v2/variables", map[string]any{"key": "answer", "value": "42"})
	database := s.through("MEDUSA_DATABASE")
	web := s.start("web", "--listen", hostIP+":0")
	url := web.Await(`Medusa is at (\S+)`)
	s.scheduler()
	s.podWorker(s.queue, namespace, pythonImage, "--url", url)
	run := s.Trigger("d", nil)
	s.ledger.await("start", 1)
	database.Cut()
	web.Kill()
	s.ledger.say("go")
	s.ledger.await("asks", 1)
	time.Sleep(atSize(6*time.Second, 5*time.Minute)) // longer than --worker-timeout
	database.Restore()
	s.start("web", "--listen", strings.TrimPrefix(url, "http://"))
	run.Await("success")
	expectEqual(t, "the result and the starts", fmt.Sprint(run.XCom("work"), " ", s.ledger.count("start")), "42 1")
}

func TestABadItemFailsOnceAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	s := newSite(t, servers.MySQL)
	for _, id := range []string{"deleted", "damaged", "sound"} {
		s.writeDAG(id+".py", fmt.Sprintf(`with manual(%q, default_args=ARGS): bash("t", "echo {{ dag.dag_id }}")`, id))
	}
	scheduler := s.scheduler(quickElections...)
	deleted := s.Trigger("deleted", nil)
	damaged := s.Trigger("damaged", nil)
	sound := s.Trigger("sound", nil)
	s.dags.Remove("deleted.py")
	s.AwaitValue("/api/v2/dags/deleted", "true", "is_stale")
	scheduler.Kill()
	s.exec("UPDATE dag_versions SET content = 'nonsense' WHERE dag_id = (SELECT id FROM dags WHERE name = 'damaged')")
	s.onBroker(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(brokerQueue(s.queue), true, false, false, false, nil)
		return cmp.Or(err, channel.Publish("", brokerQueue(s.queue), false, false, amqp.Publishing{Body: []byte("{")}))
	})
	s.scheduler()
	s.processWorker()
	sound.Await("success")
	deleted.Await("success")
	expectEqual(t, "the deleted DAG's own code", deleted.XCom("t"), "deleted")
	s.awaitCount("SELECT COUNT(*) FROM runs WHERE state = 'failed' AND wait_code = 'unreadable' AND name = '"+damaged.Name+"'", 1)
	s.awaitCount("SELECT COUNT(*) FROM dag_versions", 4)
	s.Trigger("damaged", nil).Await("success")
}
