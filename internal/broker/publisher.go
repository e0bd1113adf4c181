package broker

import (
	"context"
	"maps"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	batchSize = 256
	// stallTimeout is how long a batch may take before its connection is given up.
	stallTimeout    = 30 * time.Second
	publishActivity = "publish"
)

// publisher holds messages until RabbitMQ has confirmed them. Its offers carry RabbitMQ's queue names.
type publisher struct {
	link  *link
	added chan struct{}

	mu     sync.Mutex
	offers backlog
	// wakes holds the body of each topic's pending wake-up. Two wake-ups for one topic are sent as one with no body.
	wakes map[Topic][]byte
	// drained is nil while nothing is pending or unconfirmed, and is closed on return to that state.
	drained    chan struct{}
	overflowed bool
}

func newPublisher(l *link) *publisher {
	return &publisher{link: l, added: make(chan struct{}, 1), wakes: map[Topic][]byte{}}
}

func (p *publisher) add(offers []offer, wakes map[Topic][]byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range offers {
		kept := p.offers.push(o)
		if !kept && !p.overflowed {
			p.overflowed = true
			p.link.logger.Warn("too many messages await RabbitMQ; further attempts will be offered again later")
		}
	}
	for topic, body := range wakes {
		if _, pending := p.wakes[topic]; pending {
			body = nil
		}
		p.wakes[topic] = body
	}
	if p.drained == nil {
		p.drained = make(chan struct{})
	}
	signal(p.added)
}

// take is called when no batch is under way.
func (p *publisher) take() (offers []offer, wakes map[Topic][]byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	offers = p.offers.take(batchSize)
	wakes = maps.Clone(p.wakes)
	clear(p.wakes)
	if len(offers)+len(wakes) == 0 && p.drained != nil {
		close(p.drained)
		p.drained, p.overflowed = nil, false
	}
	return offers, wakes
}

func (p *publisher) flush(ctx context.Context) {
	p.mu.Lock()
	drained := p.drained
	p.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-ctx.Done():
		}
	}
}

func (p *publisher) run(ctx context.Context) {
	p.link.keep(ctx, publishActivity, func(s *session) error {
		out, err := openOutlet(p.link, s.publishing)
		if err != nil {
			return err
		}
		defer func() { _ = out.channel.Close() }()
		return p.serve(ctx, out)
	})
}

func (p *publisher) serve(ctx context.Context, out *outlet) error {
	for {
		offers, wakes := p.take()
		if len(offers)+len(wakes) == 0 {
			select {
			case <-p.added:
				continue
			case reason := <-out.closed:
				return closeError(reason)
			case <-ctx.Done():
				return nil
			}
		}
		// A write has no deadline, and only closing the socket ends one. After an alarm's block, a new
		// connection would fare no better.
		watchdog := time.AfterFunc(stallTimeout, func() {
			if !p.link.isBlocked() {
				hangUp(out.conn)
			}
		})
		returned, err := out.send(ctx, offers, wakes)
		watchdog.Stop()
		if err != nil {
			p.add(offers, wakes) // Some may have arrived, and a double is harmless.
			return err
		}
		p.link.report(publishActivity, nil)
		if len(returned) > 0 {
			p.add(returned, nil)
		}
	}
}

// outlet is a channel in confirm mode.
type outlet struct {
	link    *link
	conn    *amqp.Connection
	channel *amqp.Channel
	closed  chan *amqp.Error
	returns chan amqp.Return

	queues    map[string]bool
	exchanges map[Topic]string
}

func openOutlet(l *link, conn *amqp.Connection) (*outlet, error) {
	channel, err := conn.Channel()
	if err != nil {
		return nil, err
	}
	out := &outlet{
		link: l, conn: conn, channel: channel,
		closed:  channel.NotifyClose(make(chan *amqp.Error, 1)),
		returns: channel.NotifyReturn(make(chan amqp.Return, batchSize)),
		queues:  map[string]bool{}, exchanges: map[Topic]string{},
	}
	return out, channel.Confirm(false)
}

// send waits for the server's answers, and gives back the offers whose queue has been deleted. What the
// server turns down, as for a full or forbidden queue, is left to the sweep, so it holds up no other queue.
func (o *outlet) send(ctx context.Context, offers []offer, wakes map[Topic][]byte) (returned []offer, err error) {
	var confirms []*amqp.DeferredConfirmation
	for topic, body := range wakes {
		if o.exchanges[topic] == "" {
			o.exchanges[topic], err = declareTopic(o.channel, topic)
			if err != nil {
				return nil, err
			}
		}
		confirm, err := o.channel.PublishWithDeferredConfirm(o.exchanges[topic], "", false, false, amqp.Publishing{Body: body})
		if err != nil {
			return nil, err
		}
		confirms = append(confirms, confirm)
	}
	for _, next := range offers {
		err := o.declare(next.queue)
		if o.refused(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		confirm, err := o.channel.PublishWithDeferredConfirm("", next.queue, true, false, encodeOffer(next.attemptID))
		if err != nil {
			return nil, err
		}
		confirms = append(confirms, confirm)
	}
	for _, confirm := range confirms {
		accepted, err := confirm.WaitContext(ctx)
		if err != nil {
			return nil, err
		}
		if !accepted && o.channel.IsClosed() {
			return nil, closeError(<-o.closed)
		}
	}
	// A message's return arrives before its confirmation.
	for len(o.returns) > 0 {
		r := <-o.returns
		delete(o.queues, r.RoutingKey)
		if attemptID, err := decodeOffer(r.Body); err == nil {
			returned = append(returned, offer{r.RoutingKey, attemptID})
		}
	}
	return returned, nil
}

// refused reports whether the server turned a request down on a connection that still works.
func (o *outlet) refused(err error) bool { return isRefusal(err) && !o.conn.IsClosed() }

func (o *outlet) declare(queue string) error {
	if o.queues[queue] {
		return nil
	}
	err := declareQueue(o.conn, queue)
	if err == nil || o.refused(err) {
		o.link.report("declare "+queue, err)
	}
	o.queues[queue] = err == nil
	return err
}

func closeError(reason *amqp.Error) error {
	if reason == nil {
		return amqp.ErrClosed
	}
	return reason
}
