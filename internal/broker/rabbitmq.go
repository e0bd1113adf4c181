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
	newsMerger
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
	r.send = func(news News) { r.publisher.add(nil, map[Topic][]byte{pages: encodeNews(news)}) }
	r.life, r.end = context.WithCancel(context.Background())
	r.running.Go(func() { l.run(r.life) })
	r.running.Go(func() { r.publisher.run(r.life) })
	return r, nil
}

func (r *rabbitMQ) Publish(queue string, attemptID int64) {
	r.publisher.add([]offer{{queueName(queue), attemptID}}, nil)
}

func (r *rabbitMQ) Wake(topic Topic) { r.publisher.add(nil, map[Topic][]byte{topic: nil}) }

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
		r.listen(ctx, topic, 1, func([]byte) { signal(wakes) })
	}()
	return wakes
}

func (r *rabbitMQ) Hear(ctx context.Context) <-chan News {
	reader := make(chan News, newsBuffer)
	go func() {
		defer close(reader)
		r.listen(ctx, pages, newsBuffer, func(body []byte) { offerNews(reader, decodeNews(body)) })
	}()
	return reader
}

// listen passes on a topic's messages until ctx ends, and an empty one whenever it has connected.
func (r *rabbitMQ) listen(ctx context.Context, topic Topic, kept int, heard func(body []byte)) {
	listening, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.life, cancel)()
	activity := "listen for wake-ups of " + string(topic)
	r.link.keep(listening, activity, func(s *session) error {
		return r.relay(listening, s.consuming, topic, kept, activity, heard)
	})
	<-ctx.Done()
}

func (r *rabbitMQ) relay(ctx context.Context, conn *amqp.Connection, topic Topic, kept int, activity string, heard func([]byte)) error {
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
	if _, err := channel.QueueDeclare(name, false, true, true, false, amqp.Table{amqp.QueueMaxLenArg: kept}); err != nil {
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
	heard(nil) // Messages may have been missed while there was no connection.
	for {
		select {
		case delivery, open := <-deliveries:
			if !open {
				return nil
			}
			heard(delivery.Body)
		case <-ctx.Done():
			return nil
		}
	}
}
