//go:build cluster

package cluster

import (
	"net/url"
	"strings"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

// through puts a proxy before the server that a setting names, for the processes that start from now on.
func (s *site) through(setting string) *servers.Proxy {
	for i, entry := range s.settings {
		if address, found := strings.CutPrefix(entry, setting+"="); found {
			server, _ := url.Parse(address)
			proxy := servers.NewProxy(s.t, server.Host)
			server.Host = proxy.Address
			s.settings[i] = setting + "=" + server.String()
			return proxy
		}
	}
	panic("no setting " + setting)
}

const twoSteps = `
with manual("d", default_args=ARGS):
    bash("first", f"{note('first')}; {until('go')}; {note('first-ends')}") >> bash("second", note("second"))
`

func TestLostAndMalformedMessagesCostOnlyTime(t *testing.T) {
	s := newSite(t, servers.MySQL)
	s.writeDAG("d.py", twoSteps)
	s.scheduler("--worker-timeout", "1m")
	link := s.through("MEDUSA_BROKER")
	link.Cut()
	s.processWorker()
	run := s.Trigger("d", nil)
	run.AwaitTask("first", "queued", "state")
	harness.Eventually(t, "a message to purge", func() (purged bool) {
		s.onBroker(func(channel *amqp.Channel) error {
			n, _ := channel.QueuePurge(brokerQueue(s.queue), false) // the queue may not be there yet
			purged = n > 0
			return nil
		})
		return purged
	})
	s.onBroker(func(channel *amqp.Channel) error {
		return channel.PublishWithContext(t.Context(), "", brokerQueue(s.queue), false, false, amqp.Publishing{Body: []byte("nonsense")})
	})
	link.Restore()
	s.ledger.await("first", 1)

	link.Cut() // so the scheduler is not woken when the task ends
	s.ledger.say("go")
	run.AwaitTask("second", "queued", "state")
	link.Restore()
	run.Await("success")
	expectEqual(t, "starts", s.ledger.count("first")+s.ledger.count("second"), 2)
}

func TestATaskOutlastsAnOutageOfTheDatabase(t *testing.T) {
	s := newSite(t, servers.MariaDB)
	s.writeDAG("d.py", twoSteps)
	link := s.through("MEDUSA_DATABASE")
	scheduler, worker := s.scheduler(), s.processWorker()
	run := s.Trigger("d", nil)
	s.ledger.await("first", 1)
	link.Cut()
	s.ledger.say("go")
	s.ledger.await("first-ends", 1)
	for _, process := range []*harness.Process{scheduler, worker} {
		process.Await("cannot use the database")
		address := process.Await(`address=(\S+)`)
		expectEqual(t, "liveness", probe(t, address, "/healthz"), 200)
		expectEqual(t, "readiness", probe(t, address, "/readyz"), 503)
	}
	link.Restore()
	run.Await("success")
	expectEqual(t, "starts", s.ledger.count("first")+s.ledger.count("second"), 2)
}

func TestAWorkerThatWasOnlyPausedKeepsItsProcess(t *testing.T) {
	s := newSite(t, servers.MySQL)
	s.writeDAG("d.py", twoSteps)
	s.scheduler()
	worker := s.processWorker()
	run := s.Trigger("d", nil)
	s.ledger.await("first", 1)
	worker.Signal(syscall.SIGSTOP)
	run.AwaitTask("first", "worker_lost", "reason", "code")
	worker.Signal(syscall.SIGCONT)
	run.AwaitTask("first", "", "reason")
	s.ledger.say("go")
	run.Await("success")
	expectEqual(t, "starts", s.ledger.count("first"), 1)
}
