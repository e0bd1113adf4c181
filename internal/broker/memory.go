package broker

import (
	"context"
	"slices"
	"sync"
)

// memory is the broker of a single process.
type memory struct {
	newsMerger
	mu     sync.Mutex
	queues map[string]*backlog
	// turns lists the queues that hold offers, in the order in which they will be served.
	turns       []string
	subscribers map[*memorySubscription]bool
	listeners   map[chan struct{}]Topic
	readers     map[chan News]bool
	closed      bool
}

// NewMemory makes a broker for components that share a process. It merges an id that is already waiting.
func NewMemory() Broker {
	m := &memory{
		queues:      map[string]*backlog{},
		subscribers: map[*memorySubscription]bool{},
		listeners:   map[chan struct{}]Topic{},
		readers:     map[chan News]bool{},
	}
	m.send = m.spread
	return m
}

func (m *memory) Publish(queue string, attemptID int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.push(offer{queue, attemptID})
}

func (m *memory) push(o offer) {
	if m.queues[o.queue] == nil {
		m.queues[o.queue] = new(backlog)
		m.turns = append(m.turns, o.queue)
	}
	m.queues[o.queue].push(o)
	for s := range m.subscribers {
		if s.serves(o.queue) {
			signal(s.changed)
		}
	}
}

// pop takes from the wanted queues in turn, so that a long one does not hold up the others.
func (m *memory) pop(wanted func(queue string) bool) (offer, bool) {
	i := slices.IndexFunc(m.turns, wanted)
	if i < 0 {
		return offer{}, false
	}
	queue := m.turns[i]
	m.turns = slices.Delete(m.turns, i, i+1)
	o := m.queues[queue].take(1)[0]
	if len(m.queues[queue].offers) > 0 {
		m.turns = append(m.turns, queue)
	} else {
		delete(m.queues, queue)
	}
	return o, true
}

func (m *memory) Subscribe(queues []string) (Subscription, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &memorySubscription{broker: m, queues: slices.Clone(queues), changed: make(chan struct{}, 1)}
	m.subscribers[s] = true
	return s, nil
}

func (m *memory) Wake(topic Topic) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for wakes, heard := range m.listeners {
		if heard == topic {
			signal(wakes)
		}
	}
}

func (m *memory) Listen(ctx context.Context, topic Topic) <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	wakes := make(chan struct{}, 1)
	m.listeners[wakes] = topic
	signal(wakes)
	context.AfterFunc(ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.listeners, wakes)
		close(wakes)
	})
	return wakes
}

func (m *memory) spread(news News) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for reader := range m.readers {
		offerNews(reader, news)
	}
}

func (m *memory) Hear(ctx context.Context) <-chan News {
	m.mu.Lock()
	defer m.mu.Unlock()
	reader := make(chan News, newsBuffer)
	m.readers[reader] = true
	reader <- News{}
	context.AfterFunc(ctx, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.readers, reader)
		close(reader)
	})
	return reader
}

func (m *memory) Healthy() error { return nil }

func (m *memory) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	for s := range m.subscribers {
		signal(s.changed)
	}
	return nil
}

type memorySubscription struct {
	broker  *memory
	queues  []string
	changed chan struct{}
	unacked *offer
}

func (s *memorySubscription) serves(queue string) bool {
	return len(s.queues) == 0 || slices.Contains(s.queues, queue)
}

func (s *memorySubscription) Next(ctx context.Context) (Delivery, error) {
	for ctx.Err() == nil {
		delivery, found, err := s.poll()
		if found || err != nil {
			return delivery, err
		}
		select {
		case <-s.changed:
		case <-ctx.Done():
		}
	}
	return Delivery{}, ctx.Err()
}

func (s *memorySubscription) poll() (Delivery, bool, error) {
	m := s.broker
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed || !m.subscribers[s] {
		return Delivery{}, false, ErrClosed
	}
	s.unacked = nil
	o, ok := m.pop(s.serves)
	if !ok {
		return Delivery{}, false, nil
	}
	s.unacked = &o
	ack := func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if s.unacked == &o {
			s.unacked = nil
		}
	}
	return Delivery{AttemptID: o.attemptID, Ack: ack}, true, nil
}

// Pause has nothing to give back, as offers are taken only inside Next.
func (s *memorySubscription) Pause() {}

func (s *memorySubscription) Close() {
	s.broker.mu.Lock()
	defer s.broker.mu.Unlock()
	delete(s.broker.subscribers, s)
	if s.unacked != nil {
		s.broker.push(*s.unacked)
		s.unacked = nil
	}
}
