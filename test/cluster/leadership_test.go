//go:build cluster

package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

var quickElections = []string{"--leader-refresh", "300ms", "--leader-timeout", "3s"}

func probe(t testing.TB, address, path string) int {
	t.Helper()
	response, err := http.Get("http://" + address + path)
	if err != nil {
		t.Fatal(err)
	}
	_ = response.Body.Close()
	return response.StatusCode
}

// member is a scheduler that is ready, with the address that is its identity.
type member struct {
	*harness.Process
	address string
}

func (s *site) readyScheduler(flags ...string) member {
	s.t.Helper()
	process := s.scheduler(flags...)
	m := member{process, process.Await(`started address=(\S+)`)}
	harness.Eventually(s.t, "a scheduler to be ready", func() bool { return probe(s.t, m.address, "/readyz") == http.StatusOK })
	return m
}

func (s *site) leader() (identity string, term int) {
	leader := s.Get("/api/medusa/v1/cluster").At("leader")
	term, _ = strconv.Atoi(leader.At("term").String())
	return leader.At("identity").String(), term
}

func (s *site) awaitLeader(m member) {
	s.t.Helper()
	s.AwaitValue("/api/medusa/v1/cluster", m.address, "leader", "identity")
}

type silence struct{}

func (silence) Printf(string, ...any) {}

func TestTheClusterIsInZooKeeperAndInItsStatus(t *testing.T) {
	s := newSite(t, servers.MySQL)
	first := s.readyScheduler()
	s.awaitLeader(first)
	second, worker := s.readyScheduler(), s.processWorker("--slots", "7").Await(`address=(\S+)`)
	keeper, _, err := zk.Connect([]string{servers.ZooKeeper}, 10*time.Second, zk.WithLogger(silence{}))
	if err != nil {
		t.Fatal(err)
	}
	defer keeper.Close()
	expect := func(leader string, members ...string) {
		t.Helper()
		harness.Eventually(t, fmt.Sprint("ZooKeeper to list ", leader, members), func() bool {
			holder, _, _ := keeper.Get(s.zookeeper + "/airflow/scheduler/running")
			listed, _, _ := keeper.Children(s.zookeeper + "/airflow/brokers")
			return string(holder) == leader && slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(members)))
		})
	}
	expect(first.address, first.address, second.address, worker)
	expectEqual(t, "the leader's exit status", first.Stop(), 0)
	expect(second.address, second.address, worker)

	s.awaitLeader(second)
	s.AwaitValue("/api/medusa/v1/cluster", "7", "workers", 0, "slots")
	expectContains(t, harness.Run(t, "cluster", "status", "--url", s.URL, "--token", s.Token).Stdout, second.address, worker, s.queue)
}

func TestALeaderThatWasCutOffCannotStartATaskAndBecomesAStandby(t *testing.T) {
	for _, fault := range []string{"paused", "no ZooKeeper"} {
		t.Run(fault, func(t *testing.T) {
			s := newSite(t, servers.MySQL)
			s.writeDAG("d.py", twoSteps)
			link := servers.NewProxy(t, servers.ZooKeeper)
			old := s.readyScheduler(append([]string{"--zookeeper", link.Address + s.zookeeper}, quickElections...)...)
			s.awaitLeader(old)
			successor := s.readyScheduler(quickElections...)
			s.processWorker()
			run := s.Trigger("d", nil)
			s.ledger.await("first", 1)

			if fault == "paused" {
				old.Signal(syscall.SIGSTOP)
			} else {
				link.Silence()
			}
			s.awaitLeader(successor)
			// Both have the task's end to act on, and the old one's picture of the run is still right.
			s.ledger.say("go")
			s.ledger.await("first-ends", 1)
			old.Signal(syscall.SIGCONT)
			link.Restore()
			run.Await("success")
			old.Await("no longer leading")
			expectEqual(t, "starts of the next task", s.ledger.count("second"), 1)
			expectEqual(t, "attempts", s.count("SELECT COUNT(*) FROM attempts"), 2)

			successor.Stop()
			s.awaitLeader(old)
			s.Trigger("d", nil).Await("success")
		})
	}
}

func TestEveryPeriodRunsOnceThroughChangesOfLeaderAtSize(t *testing.T) {
	s := newSite(t, servers.MySQL)
	start := time.Now().UTC().Truncate(time.Second)
	s.writeDAG("d.py", fmt.Sprintf(`
start = datetime.fromtimestamp(%d, timezone.utc)
with DAG("d", schedule=timedelta(seconds=2), start_date=start, default_args=ARGS):
    bash("first", note("first-{{ ts_nodash }}")) >> bash("second", note("second-$AIRFLOW_CTX_DAG_RUN_ID"))
`, start.Unix()))
	s.processWorker()
	members := []member{s.readyScheduler(quickElections...), s.readyScheduler(quickElections...)}
	for change := range atSize(6, 20) {
		var at, term int
		harness.Eventually(t, "one of the schedulers to lead", func() bool {
			var identity string
			identity, term = s.leader()
			at = slices.IndexFunc(members, func(m member) bool { return m.address == identity })
			return at >= 0
		})
		signals := []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGTERM}
		fault := signals[change%len(signals)]
		members[at].Signal(fault)
		harness.Eventually(t, "a later term", func() bool { _, now := s.leader(); return now > term })
		members[at].Signal(syscall.SIGCONT)
		if fault != syscall.SIGSTOP {
			members[at].Wait()
			members[at] = s.readyScheduler(quickElections...)
		}
	}

	periods := int(time.Since(start) / (2 * time.Second))
	for n := range periods {
		date := start.Add(time.Duration(n) * 2 * time.Second)
		s.Run("d", "scheduled__"+date.Format("2006-01-02T15:04:05-07:00")).Await("success")
	}
	for n := range periods {
		date := start.Add(time.Duration(n) * 2 * time.Second)
		got := fmt.Sprint(s.ledger.count("first-"+date.Format("20060102T150405")), s.ledger.count("second-scheduled__"+date.Format("2006-01-02T15:04:05-07:00")))
		expectEqual(t, "starts for "+date.String(), got, "1 1")
	}
	expectEqual(t, "runs off the schedule", s.count(fmt.Sprintf("SELECT COUNT(*) FROM runs WHERE TIMESTAMPDIFF(MICROSECOND, '%s', logical_date) %% 2000000 <> 0",
		strings.TrimSuffix(start.String(), " +0000 UTC"))), 0)
	t.Logf("%d periods", periods)
}
