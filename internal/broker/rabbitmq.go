package broker

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// flushTimeout is how long Close waits for pending messages to be confirmed.
const flushTimeout = 2 * time.Second

type rabbitMQ struct {
	link      *link
	publisher *publisher
	// life ends at Close, and with it every goroutine of the broker.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// DialRabbitMQ fails only if the URL is malformed. It connects in the background, and again whenever the
// connection is lost; until then, what is published waits in memory.
func DialRabbitMQ(url string, logger *slog.Logger) (Broker, error) {
	l, err := newLink(url, logger)
	if err != nil {
		return nil, err
	}
	r := &rabbitMQ{link: l, publisher: newPublisher(l)}
	r.life, r.end = context.WithCancel(context.Background())
	r.running.Go(func() { l.run(r.life) })
	r.running.Go(func() { r.publisher.run(r.life) })
	return r, nil
}

func (r *rabbitMQ) Publish(queue string, attemptID int64) {
	r.publisher.add([]offer{{queueName(queue), attemptID}}, nil)
}

func (r *rabbitMQ) Wake(topic Topic) { r.publisher.add(nil, []Topic{topic}) }

func (r *rabbitMQ) Healthy() error { return r.link.health() }

func (r *rabbitMQ) Close() error {
	flushing, cancel := context.WithTimeout(r.life, flushTimeout)
	defer cancel()
	r.publisher.flush(flushing)
	r.end()
	r.running.Wait()
	return nil
}

func (r *rabbitMQ) Listen(ctx context.Context, topic Topic) <-chan struct{} {
	wakes := make(chan struct{}, 1)
	go func() {
		defer close(wakes)
		listening, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(r.life, cancel)()
		activity := "listen for wake-ups of " + string(topic)
		r.link.keep(listening, activity, func(s *session) error {
			return r.relayWakes(listening, s.consuming, topic, activity, wakes)
		})
		<-ctx.Done()
	}()
	return wakes
}

func (r *rabbitMQ) relayWakes(ctx context.Context, conn *amqp.Connection, topic Topic, activity string, wakes chan<- struct{}) error {
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	defer func() { _ = channel.Close() }()
	exchange, err := declareTopic(channel, topic)
	if err != nil {
		return err
	}
	// We name the queue so that permission for "medusa.*" is all that a user needs.
	name := exchange + "." + rand.Text()
	if _, err := channel.QueueDeclare(name, false, true, true, false, amqp.Table{amqp.QueueMaxLenArg: 1}); err != nil {
		return err
	}
	if err := channel.QueueBind(name, "", exchange, false, nil); err != nil {
		return err
	}
	deliveries, err := channel.Consume(name, "", true, true, false, false, nil)
	if err != nil {
		return err
	}
	r.link.report(activity, nil)
	for open := true; open; {
		signal(wakes)
		select {
		case _, open = <-deliveries:
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}
