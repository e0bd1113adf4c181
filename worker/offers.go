package worker

import (
	"context"
	"errors"
	"time"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

// The time between two looks in the database, while the broker seems to work and while it does not.
const (
	slowLooks = 2 * time.Second
	fastLooks = 200 * time.Millisecond
)

// takeOverPause spaces out the claims of released attempts. A worker that cannot take one over releases it again at once.
const takeOverPause = 5 * time.Second

// offers gives a worker the attempts that it may claim. They normally come from the broker. The worker also looks for them
// in the database, so that no fault of the broker can keep them from starting. One goroutine uses it.
type offers struct {
	broker.Subscription
	brokerHealth func() error
	unclaimed    func(context.Context) ([]flow.Attempt, error)

	// found holds what is left of the last look, and seen all that the last look saw.
	found    []int64
	seen     map[int64]bool
	nextLook time.Time
	// tookOverAt is when a look last found an attempt that a worker had released.
	tookOverAt time.Time
}

// next fails only when ctx ends, or when the subscription is closed.
func (o *offers) next(ctx context.Context) (broker.Delivery, error) {
	for {
		if len(o.found) == 0 && !time.Now().Before(o.nextLook) {
			o.look(ctx)
		}
		if len(o.found) > 0 && ctx.Err() == nil {
			attemptID := o.found[0]
			o.found = o.found[1:]
			return broker.Delivery{AttemptID: attemptID, Ack: func() {}}, nil
		}
		untilLook, cancel := context.WithDeadline(ctx, o.nextLook)
		delivery, err := o.Next(untilLook)
		cancel()
		if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return delivery, err
		}
	}
}

// look passes over an attempt whose message may be on its way, until the next look sees that attempt again.
func (o *offers) look(ctx context.Context) {
	brokerFails := o.brokerHealth() != nil
	attempts, _ := o.unclaimed(ctx) // The heartbeat reports an outage of the database.
	seen := make(map[int64]bool, len(attempts))
	mayTakeOver := time.Since(o.tookOverAt) > takeOverPause
	for _, attempt := range attempts {
		seen[attempt.ID] = true
		isOverdue := brokerFails || o.seen[attempt.ID]
		isNew := attempt.State == flow.AttemptQueued
		if !isOverdue || !isNew && !mayTakeOver {
			continue
		}
		o.found = append(o.found, attempt.ID)
		if !isNew {
			o.tookOverAt = time.Now()
		}
	}
	pause := slowLooks
	if brokerFails || len(o.found) > 0 {
		pause = fastLooks
	}
	o.seen = seen
	o.nextLook = time.Now().Add(pause)
}
