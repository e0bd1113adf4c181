package worker

import (
	"context"
	"sync"
	"time"

	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/kjob"
)

// restateInterval is how often the reason of an attempt on a dead node is stored again. Taking an attempt back after
// a silence clears its reason, and the alert depends on that reason.
const restateInterval = 30 * time.Second

// nodeReporter keeps an attempt's log and reason true to the state of its node.
type nodeReporter struct {
	attempt *Attempt
	cancel  context.CancelFunc
	stating sync.WaitGroup
}

// report takes nil for a node that answers again.
func (r *nodeReporter) report(ctx context.Context, node *kjob.SilentNode) {
	r.stop()
	attempt := r.attempt
	var reason reasons.Reason
	switch {
	case node == nil:
		attempt.log.Notef("The node answers again.")
	case node.EndsAt.IsZero():
		reason = reasons.NodeDead.With(node.Name)
	default:
		reason = reasons.NodeDeadUntil.With(node.Name, reasons.Time(node.EndsAt))
	}
	if node != nil {
		attempt.log.Notef("Waiting: %s", reason.Text)
	}
	attempt.lateWrites.Wait() // Storing the start clears the reason.
	ctx, r.cancel = context.WithCancel(ctx)
	store := func() {
		// If the lease is lost, that shows when the result is stored.
		_ = attempt.write(ctx, func() error { return attempt.lease.Waiting(ctx, reason) })
		attempt.notifyPages()
	}
	if node == nil {
		r.stating.Go(store)
		return
	}
	r.stating.Go(func() { service.Every(ctx, restateInterval, nil, store) })
}

func (r *nodeReporter) stop() {
	if r.cancel != nil {
		r.cancel()
	}
	r.stating.Wait()
}
