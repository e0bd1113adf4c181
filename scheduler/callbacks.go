package scheduler

import (
	"context"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/outboxdb"
)

const (
	// callbacksPerQueue keeps a flood of callbacks from taking the slots of tasks.
	callbacksPerQueue = 4
	// A callback that the platform interrupted is repeated callbackRepeats times, and one that did not start
	// for callbackPatience.
	callbackRepeats  = 3
	callbackPatience = 24 * time.Hour
	callbackPause    = 5 * time.Second
)

// callBack moves the outbox's callbacks on. It is part of the planning loop, which numbers attempts.
func (p *planner) callBack(ctx context.Context, ended []flow.Attempt) error {
	if len(ended) > 0 {
		if err := p.term.SettleCallbacks(ctx, ended, repeatCallback); err != nil {
			return err
		}
	}
	for _, attempt := range ended {
		p.Metrics.Effect(outboxdb.EffectCallback, attempt.Outcome != flow.Failed)
		if attempt.Outcome == flow.Failed {
			p.Logger.Warn("a callback has failed", "event", attempt.Callback, "attempt", attempt.ID, "reason", attempt.Message)
		}
	}
	if !p.callbacksPending {
		return nil
	}
	due, pending, err := p.Store.Outbox.DueCallbacks(ctx, callbacksPerQueue)
	p.callbacksPending = pending
	if err != nil || len(due) == 0 {
		return err
	}
	for i := range due {
		due[i].AttemptID = p.world.TakeAttemptID()
	}
	if err := p.term.StartCallbacks(ctx, due); err != nil {
		return err
	}
	for _, effect := range due {
		p.Broker.Publish(effect.Queue, effect.AttemptID)
	}
	return nil
}

// repeatCallback never repeats one that failed by itself, since it may have done part of its work.
func repeatCallback(effect *outboxdb.Effect, blame flow.Blame) *time.Time {
	if blame == flow.BlameInterrupted && effect.Tries < callbackRepeats || blame == flow.BlameNotStarted && flow.Now().Sub(effect.CreatedAt) < callbackPatience {
		return new(flow.Now().Add(callbackPause << min(effect.Tries, 6)))
	}
	return nil
}
