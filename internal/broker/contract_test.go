package broker

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

// patience only ends a test that would otherwise hang.
const patience = 30 * time.Second

// fixture is a broker, and a source of queue names that no other test uses.
type fixture struct {
	Broker
	queue func(suffix string) string
}

func subscribe(t *testing.T, b Broker, queues ...string) Subscription {
	t.Helper()
	s, err := b.Subscribe(queues)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func next(t *testing.T, s Subscription) Delivery {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	delivery, err := s.Next(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return delivery
}

func expect(t *testing.T, s Subscription, want int64) Delivery {
	t.Helper()
	delivery := next(t, s)
	if delivery.AttemptID != want {
		t.Fatalf("got attempt %d, want %d", delivery.AttemptID, want)
	}
	return delivery
}

func hear(t *testing.T, wakes <-chan struct{}) (open bool) {
	t.Helper()
	select {
	case _, open = <-wakes:
	case <-time.After(patience):
		t.Fatal("no wake-up")
	}
	return open
}

var contract = map[string]func(*testing.T, fixture){
	"keeps offers in order until someone subscribes": func(t *testing.T, f fixture) {
		for id := range int64(300) {
			f.Publish(f.queue(""), id+1)
		}
		s := subscribe(t, f, f.queue(""))
		for id := range int64(300) {
			expect(t, s, id+1).Ack()
		}
		if err := f.Healthy(); err != nil {
			t.Error(err)
		}
	},
	"keeps queues of any name apart": func(t *testing.T, f fixture) {
		long := strings.Repeat("é", 200)
		names := []string{"a", "A", "a\n", "a b/#.*", "\xff", long + "1", long + "2"}
		for i, name := range names {
			f.Publish(f.queue(name), int64(i+1))
		}
		for i := len(names) - 1; i >= 0; i-- {
			expect(t, subscribe(t, f, f.queue(names[i])), int64(i+1)).Ack()
		}
	},
	"serves several queues": func(t *testing.T, f fixture) {
		s := subscribe(t, f, f.queue("a"), f.queue("b"))
		for i, name := range []string{"a", "b", "a"} {
			f.Publish(f.queue(name), int64(i+1))
			expect(t, s, int64(i+1)) // Next acknowledges the one before.
		}
	},
	"leaves messages to others while paused": func(t *testing.T, f fixture) {
		full, free := subscribe(t, f, f.queue("")), subscribe(t, f, f.queue(""))
		f.Publish(f.queue(""), 1)
		f.Publish(f.queue(""), 2)
		delivery := expect(t, full, 1)
		full.Pause()
		delivery.Ack()
		delivery.Ack()
		expect(t, free, 2).Ack()
		free.Close()
		f.Publish(f.queue(""), 3)
		expect(t, full, 3).Ack()
	},
	"gives back what was not acknowledged": func(t *testing.T, f fixture) {
		first := subscribe(t, f, f.queue(""))
		f.Publish(f.queue(""), 1)
		expect(t, first, 1)
		first.Close()
		expect(t, subscribe(t, f, f.queue("")), 1).Ack()
	},
	"stops waiting": func(t *testing.T, f fixture) {
		s := subscribe(t, f, f.queue(""))
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		if _, err := s.Next(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		go func() { _ = f.Close() }()
		if _, err := s.Next(t.Context()); !errors.Is(err, ErrClosed) {
			t.Errorf("got %v", err)
		}
	},
	"tells news to all who hear": func(t *testing.T, f fixture) {
		for _, heard := range []<-chan News{f.Hear(t.Context()), f.Hear(t.Context())} {
			// News that is told before a reader has connected is dropped.
			for news, deadline := (News{}), time.After(patience); !slices.Equal(news.Runs, []int64{1, 2}) || !slices.Equal(news.DAGs, []int64{7}); {
				f.Tell(News{DAGs: []int64{7}, Runs: []int64{2, 1, 2}})
				select {
				case news = <-heard:
				case <-time.After(time.Second):
				case <-deadline:
					t.Fatalf("the last news was %v", news)
				}
			}
		}
	},
	"wakes every listener of a topic": func(t *testing.T, f fixture) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		a := f.Listen(ctx, "test-a")
		b := f.Listen(ctx, "test-a")
		other := f.Listen(ctx, "test-b")
		for _, wakes := range []<-chan struct{}{a, b, other} {
			hear(t, wakes) // Connected.
		}
		for range 1000 {
			f.Wake("test-a")
		}
		hear(t, a)
		hear(t, b)
		cancel()
		if hear(t, other) {
			t.Error("another topic was woken")
		}
	},
}

func TestMemoryContract(t *testing.T) {
	for name, check := range contract {
		t.Run(name, func(t *testing.T) { check(t, fixture{NewMemory(), func(suffix string) string { return suffix }}) })
	}
}

func TestMemoryMergesAWaitingIDAndServesEveryQueueInTurn(t *testing.T) {
	b := NewMemory()
	for _, o := range []offer{{"a", 1}, {"a", 1}, {"a", 2}, {"b", 3}} {
		b.Publish(o.queue, o.attemptID)
	}
	s := subscribe(t, b)
	for _, want := range []int64{1, 3, 2} {
		expect(t, s, want).Ack()
	}
	b.Publish("a", 1)
	expect(t, s, 1)
}

func TestBacklogIsBounded(t *testing.T) {
	var b backlog
	for id := range int64(maxBacklog + 1) {
		if b.push(offer{"a", id}) != (id < maxBacklog) {
			t.Fatalf("wrong answer for offer %d", id)
		}
	}
}

func TestMalformedURLIsRefusedWithoutItsPassword(t *testing.T) {
	for _, url := range []string{"", "host:5672", "http://u:secret@h", "amqp://u:secret@h:port", "amqp://u:1/secret@h", "amqp://u:secret%zz@h", "amqp://u:secret@a,b:port"} {
		if _, err := DialRabbitMQ(url, nil); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", url, err)
		}
	}
}
