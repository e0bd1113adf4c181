package broker

// maxBacklog bounds the offers that a process holds. The scheduler's sweep repeats any that are dropped.
const maxBacklog = 100_000

type offer struct {
	queue     string
	attemptID int64
}

// backlog is a first-in, first-out list that holds an offer once at most. Its owner does the locking.
type backlog struct {
	offers  []offer
	waiting map[offer]bool
}

// push says false if the backlog is full.
func (b *backlog) push(o offer) bool {
	if b.waiting[o] {
		return true
	}
	if len(b.offers) >= maxBacklog {
		return false
	}
	if b.waiting == nil {
		b.waiting = map[offer]bool{}
	}
	b.offers = append(b.offers, o)
	b.waiting[o] = true
	return true
}

// take removes the oldest offers, limit at most.
func (b *backlog) take(limit int) []offer {
	n := min(limit, len(b.offers))
	taken := b.offers[:n:n]
	b.offers = b.offers[n:]
	for _, o := range taken {
		delete(b.waiting, o)
	}
	return taken
}

// signal wakes the reader of a channel that has room for one, and never blocks.
func signal(wakes chan<- struct{}) {
	select {
	case wakes <- struct{}{}:
	default:
	}
}
