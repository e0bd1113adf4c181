//go:build cluster

package cluster

import (
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/servers"
)

// Each node is lost in turn, so the test meets the node that holds the queue, the nodes that the processes are connected
// to, and ZooKeeper's own leader.
func TestLosingOneNodeOfEachEnsembleStopsNothing(t *testing.T) {
	t.Parallel()
	own := servers.StartOwn(t, "rabbitmq", "zookeeper")
	s := newSite(t, servers.MySQL)
	s.settings = append(s.settings,
		"MEDUSA_BROKER=amqp://guest:guest@"+strings.Join(own.Addresses("rabbitmq"), ",")+"/",
		"MEDUSA_ZOOKEEPER="+strings.Join(own.Addresses("zookeeper"), ",")+s.zookeeper)
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    bash("first", "true") >> bash("second", "true")
`)
	s.scheduler()
	s.scheduler()
	s.processWorker()
	s.Trigger("d", nil).Await("success")
	term := s.count("SELECT term FROM leadership")
	for i, rabbit := range servers.Nodes("rabbitmq") {
		lost := []string{rabbit, servers.Nodes("zookeeper")[i]}
		if err := own.Kill(lost...); err != nil {
			t.Fatal(err)
		}
		s.Trigger("d", nil).Await("success")
		if err := own.Start(lost...); err != nil {
			t.Fatal(err)
		}
	}
	expectEqual(t, "the leader's term", s.count("SELECT term FROM leadership"), term)
	expectEqual(t, "attempts", s.count("SELECT COUNT(*) FROM attempts"), 8)
}

func TestTasksRunWithNoBrokerAtAll(t *testing.T) {
	t.Parallel()
	s := newSite(t, servers.MySQL)
	nobody := servers.NewProxy(t, "")
	nobody.Cut()
	s.settings = append(s.settings, "MEDUSA_BROKER=amqp://guest:guest@"+nobody.Address+"/")
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    bash("first", "true") >> bash("second", "true")
`)
	s.scheduler()
	s.processWorker()
	s.Trigger("d", nil).Await("success")
}
