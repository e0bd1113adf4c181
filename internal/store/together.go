package store

import (
	"context"
	"errors"
	"sync"

	"gorm.io/gorm"
)

// company gathers the workers' writes that wait for SQLite's one writer, since beginning and committing cost more than they do.
type company struct {
	mu      sync.Mutex
	waiting []*leaseWrite
}

type leaseWrite struct {
	change func(tx *gorm.DB) error
	err    error
	// alone is set if the shared transaction failed, which need not be this write's fault.
	alone bool
	done  chan struct{}
}

func (c *company) join(w *leaseWrite) (first bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiting = append(c.waiting, w)
	return len(c.waiting) == 1
}

func (c *company) depart() (all []*leaseWrite) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all, c.waiting = c.waiting, nil
	return all
}

// writeTogether is write for a change that, if it fails with ErrLeaseLost, has changed nothing.
// It waits for no timer: the first to come takes along whoever has joined by its turn.
func (d *database) writeTogether(ctx context.Context, change func(tx *gorm.DB) error) error {
	if d.mysql || ctx.Err() != nil {
		return d.write(ctx, change)
	}
	own := &leaseWrite{change: change, done: make(chan struct{})}
	if d.company.join(own) {
		d.commitCompany(ctx)
	}
	<-own.done
	if own.alone {
		return d.write(ctx, change)
	}
	return own.err
}

func (d *database) commitCompany(ctx context.Context) {
	depart := sync.OnceValue(d.company.depart)
	failure := d.write(ctx, func(tx *gorm.DB) error {
		for _, w := range depart() {
			w.err = w.change(tx)
			if w.err != nil && !errors.Is(w.err, ErrLeaseLost) {
				return w.err
			}
		}
		return nil
	})
	for _, w := range depart() {
		if failure != nil {
			w.err, w.alone = failure, len(depart()) > 1
		}
		close(w.done)
	}
}
