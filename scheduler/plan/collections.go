package plan

import "container/heap"

// worklist is a set that keeps the order of arrival, so that a step's result does not depend on chance.
type worklist[T comparable] struct {
	items  []T
	listed map[T]bool
}

func (l *worklist[T]) add(item T) {
	if l.listed == nil {
		l.listed = map[T]bool{}
	}
	if !l.listed[item] {
		l.listed[item] = true
		l.items = append(l.items, item)
	}
}

func (l *worklist[T]) len() int { return len(l.items) }

// drain visits every item, also those that a visit adds.
func (l *worklist[T]) drain(visit func(T)) {
	for len(l.items) > 0 {
		item := l.items[0]
		l.items = l.items[1:]
		delete(l.listed, item)
		visit(item)
	}
	l.items = nil
}

// ranked is an item of a queue. It can be in one queue at a time.
type ranked[T any] interface {
	before(other T) bool
	// position is where the queue keeps the item's index.
	position() *int
}

// queue is a priority queue from which any item can be removed.
type queue[T ranked[T]] struct {
	items heapItems[T]
}

func (q *queue[T]) len() int      { return len(q.items) }
func (q *queue[T]) first() T      { return q.items[0] }
func (q *queue[T]) push(item T)   { heap.Push(&q.items, item) }
func (q *queue[T]) remove(item T) { heap.Remove(&q.items, *item.position()) }

type heapItems[T ranked[T]] []T

func (h heapItems[T]) Len() int           { return len(h) }
func (h heapItems[T]) Less(i, j int) bool { return h[i].before(h[j]) }

func (h heapItems[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	*h[i].position(), *h[j].position() = i, j
}

func (h *heapItems[T]) Push(item any) {
	*item.(T).position() = len(*h)
	*h = append(*h, item.(T))
}

func (h *heapItems[T]) Pop() any {
	var gone T
	last := len(*h) - 1
	item := (*h)[last]
	(*h)[last] = gone
	*h = (*h)[:last]
	return item
}

// queuePosition is embedded to give an item its position.
type queuePosition struct{ index int }

func (p *queuePosition) position() *int { return &p.index }
