package sqldb

import (
	"context"
	"errors"
	"sync"

	"gorm.io/gorm"
)

// writeQueue gathers the writes that wait for SQLite's one writer. Beginning and committing cost more than a small
// write does, so the writes share a transaction.
type writeQueue struct {
	mu     sync.Mutex
	writes []*queuedWrite
}

type queuedWrite struct {
	work    Transaction
	refusal error
	err     error
	// retryAlone is set if the shared transaction failed, which need not be this write's fault.
	retryAlone bool
	done       chan struct{}
}

func (q *writeQueue) add(write *queuedWrite) (first bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.writes = append(q.writes, write)
	return len(q.writes) == 1
}

func (q *writeQueue) takeAll() []*queuedWrite {
	q.mu.Lock()
	defer q.mu.Unlock()
	all := q.writes
	q.writes = nil
	return all
}

// WriteTogether is Write for work that may share a transaction with other work, and so does not depend on its caller's
// DAGs. If the work fails with refusal, it must have changed nothing. No timer is involved: the first write in the queue
// commits all that have joined by its turn.
func (d *DB) WriteTogether(ctx context.Context, refusal error, work Transaction) error {
	if err := d.CheckCaller(ctx); err != nil {
		return err
	}
	if !d.Dialect.InProcess() || ctx.Err() != nil {
		return d.Write(ctx, work)
	}
	own := &queuedWrite{work: work, refusal: refusal, done: make(chan struct{})}
	first := d.waiting.add(own)
	if first {
		d.commitQueue(ctx)
	}
	<-own.done
	if own.retryAlone {
		return d.Write(ctx, work)
	}
	return own.err
}

func (d *DB) commitQueue(ctx context.Context) {
	// The queue is emptied only once the writer is free, or has failed.
	writes := sync.OnceValue(d.waiting.takeAll)
	failure := d.Write(ctx, func(tx *gorm.DB) error {
		for _, write := range writes() {
			write.err = write.work(tx)
			if write.err != nil && !errors.Is(write.err, write.refusal) {
				return write.err
			}
		}
		return nil
	})
	for _, write := range writes() {
		if failure != nil {
			write.err = failure
			write.retryAlone = len(writes()) > 1
		}
		close(write.done)
	}
}
