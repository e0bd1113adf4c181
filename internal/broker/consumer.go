package broker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// rabbitSubscription consumes from the first Next until Pause, with a goroutine and a channel for each
// queue. Each channel holds one message at most, and closing the channel gives that message back.
type rabbitSubscription struct {
	link       *link
	queues     []string
	deliveries chan Delivery
	consumers  sync.WaitGroup
	life       context.Context
	end        context.CancelFunc

	// stopConsumers is nil while paused.
	stopConsumers context.CancelFunc
	ackLast       func()
}

func (r *rabbitMQ) Subscribe(queues []string) (Subscription, error) {
	if len(queues) == 0 {
		return nil, errors.New("a worker on RabbitMQ must name at least one queue")
	}
	s := &rabbitSubscription{
		link:       r.link,
		queues:     slices.Compact(slices.Sorted(slices.Values(queues))),
		deliveries: make(chan Delivery),
		ackLast:    func() {},
	}
	s.life, s.end = context.WithCancel(r.life)
	return s, nil
}

func (s *rabbitSubscription) Next(ctx context.Context) (Delivery, error) {
	if ctx.Err() != nil {
		return Delivery{}, ctx.Err()
	}
	if s.life.Err() != nil {
		return Delivery{}, ErrClosed
	}
	s.ackLast()
	if s.stopConsumers == nil {
		s.startConsumers()
	}
	select {
	case delivery := <-s.deliveries:
		s.ackLast = delivery.Ack
		return delivery, nil
	case <-ctx.Done():
		return Delivery{}, ctx.Err()
	case <-s.life.Done():
		return Delivery{}, ErrClosed
	}
}

func (s *rabbitSubscription) Pause() {
	if s.stopConsumers != nil {
		s.stopConsumers()
		s.stopConsumers = nil
	}
}

// Close gives a last acknowledgement the time to leave, but does not wait on a silent server.
func (s *rabbitSubscription) Close() {
	s.end()
	stopped := make(chan struct{})
	go func() {
		s.consumers.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(hangUpTimeout):
	}
}

func (s *rabbitSubscription) startConsumers() {
	ctx, stop := context.WithCancel(s.life)
	s.stopConsumers = stop
	for _, queue := range s.queues {
		name := queueName(queue)
		activity := "consume " + name
		s.consumers.Go(func() {
			s.link.keep(ctx, activity, func(current *session) error {
				return s.consume(ctx, current.consuming, name, activity)
			})
		})
	}
}

// consume returns when ctx ends or the deliveries do, for whatever reason.
func (s *rabbitSubscription) consume(ctx context.Context, conn *amqp.Connection, queue, activity string) error {
	if err := declareQueue(conn, queue); err != nil {
		return err
	}
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	defer func() { _ = channel.Close() }()
	if err := channel.Qos(1, 0, false); err != nil {
		return err
	}
	messages, err := channel.Consume(queue, "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	s.link.report(activity, nil)
	for {
		select {
		case <-ctx.Done():
			return nil
		case m, open := <-messages:
			if !open {
				return nil
			}
			attemptID, err := decodeOffer(m.Body)
			if err != nil {
				s.link.logger.Warn("dropped a malformed message", "queue", queue, "error", err)
			} else if !s.handOver(ctx, attemptID) {
				return nil
			}
			if err := m.Ack(false); err != nil {
				return err
			}
		}
	}
}

// handOver says whether the worker took the attempt and acknowledged it. The acknowledgement may come
// after a Pause.
func (s *rabbitSubscription) handOver(ctx context.Context, attemptID int64) bool {
	acked := make(chan struct{}, 1)
	select {
	case s.deliveries <- Delivery{AttemptID: attemptID, Ack: func() { signal(acked) }}:
	case <-ctx.Done():
		return false
	}
	select {
	case <-acked:
		return true
	case <-s.life.Done():
		return len(acked) > 0
	}
}
