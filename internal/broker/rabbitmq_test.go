//go:build cluster

package broker

import (
	"crypto/rand"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/medusa-scheduler/medusa/test/servers"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

type logBook struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logBook) count(words string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), words)
}

// rig is a broker under test, with its log and a direct channel to the server.
type rig struct {
	fixture
	log    *logBook
	direct *amqp.Channel
}

func newRig(t *testing.T, address string) rig {
	t.Helper()
	conn, err := amqp.Dial(servers.Broker)
	must(t, err)
	direct, err := conn.Channel()
	must(t, err)
	log := new(logBook)
	b, err := DialRabbitMQ(address, slog.New(slog.NewTextHandler(log, nil)))
	must(t, err)
	prefix, used := "test-"+rand.Text(), map[string]bool{}
	t.Cleanup(func() {
		must(t, b.Close())
		for queue := range used {
			_, err := direct.QueueDelete(queueName(queue), false, false, false)
			must(t, err)
		}
		must(t, conn.Close())
	})
	return rig{fixture{b, func(suffix string) string {
		used[prefix+suffix] = true
		return prefix + suffix
	}}, log, direct}
}

func TestRabbitMQContract(t *testing.T) {
	for name, check := range contract {
		t.Run(name, func(t *testing.T) { check(t, newRig(t, servers.Broker).fixture) })
	}
}

func TestRabbitMQOutlastsACutConnection(t *testing.T) {
	address, err := url.Parse(servers.Broker)
	must(t, err)
	p := servers.NewProxy(t, address.Host)
	address.Host = p.Address
	r := newRig(t, address.String())
	s, wakes := subscribe(t, r, r.queue("")), r.Listen(t.Context(), "test-cut")
	hear(t, wakes)
	r.Publish(r.queue(""), 1)
	stale := expect(t, s, 1)

	const total = 1000
	for id := int64(2); id <= total; id++ {
		if id == total/2 {
			p.Cut()
		}
		r.Publish(r.queue(""), id)
	}
	eventually(t, "three tries", func() bool { return p.TurnedAway() >= 3 })
	if r.Healthy() == nil {
		t.Error("healthy while cut off")
	}
	stale.Ack()
	p.Restore()

	for seen := map[int64]bool{}; len(seen) < total; {
		seen[next(t, s).AttemptID] = true
	}
	hear(t, wakes)
	eventually(t, "the line that says so", func() bool { return r.log.count("is back") == 1 })
	must(t, r.Healthy())
	if r.log.count("cannot reach") != 1 || r.log.count("\n") != 2 {
		t.Errorf("log:\n%s", r.log.text.String())
	}
}

func TestRabbitMQNamesARefusedLogin(t *testing.T) {
	address, err := url.Parse(servers.Broker)
	must(t, err)
	address.User = url.UserPassword("medusa-test-nobody", "mistyped")
	r := newRig(t, address.String())
	eventually(t, "the refusal", func() bool { return r.log.count("refuses the login") == 1 })
	if err := r.Healthy(); err == nil || strings.Contains(err.Error(), "mistyped") || r.log.count("mistyped") > 0 {
		t.Errorf("health: %v", err)
	}
}

func TestRabbitMQCloseSendsWhatIsPending(t *testing.T) {
	r := newRig(t, servers.Broker)
	r.Publish(r.queue(""), 7)
	must(t, r.Close())
	m, ok, err := r.direct.Get("medusa.queue."+r.queue(""), true)
	if err != nil || !ok || m.DeliveryMode != amqp.Persistent || string(m.Body) != `{"version":1,"attempt_id":7}` {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestRabbitMQDropsMalformedMessagesFromAnOperatorsQueue(t *testing.T) {
	r := newRig(t, servers.Broker)
	name := queueName(r.queue(""))
	_, err := r.direct.QueueDeclare(name, true, false, false, false, amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum})
	must(t, err)
	for _, body := range []string{"hello", `{"version":2,"attempt_id":1}`, `{"version":1}`, `{"version":1,"attempt_id":5}`} {
		must(t, r.direct.PublishWithContext(t.Context(), "", name, false, false, amqp.Publishing{Body: []byte(body)}))
	}
	s := subscribe(t, r, r.queue(""))
	expect(t, s, 5).Ack()
	r.Publish(r.queue(""), 6)
	expect(t, s, 6).Ack()
	if got := r.log.count("malformed"); got != 3 {
		t.Errorf("%d lines for 3 messages", got)
	}
}

func TestRabbitMQRemakesADeletedQueue(t *testing.T) {
	r := newRig(t, servers.Broker)
	s := subscribe(t, r, r.queue(""))
	for id := range int64(3) {
		r.Publish(r.queue(""), id+1)
		expect(t, s, id+1).Ack()
		_, err := r.direct.QueueDelete(queueName(r.queue("")), false, false, false)
		must(t, err)
	}
}
