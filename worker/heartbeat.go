package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store/leasedb"
)

const sweepInterval = 5 * time.Minute

// sendHeartbeats shows that the worker is alive, and learns what has been decided about its attempts.
func (w *Worker) sendHeartbeats(ctx context.Context) {
	service.Every(ctx, w.Heartbeat, w.Broker.Listen(ctx, broker.Workers), func() {
		if err := w.beat(ctx); err != nil {
			w.outage.Note(ctx, err)
			return
		}
		err := w.checkAttempts(ctx)
		w.outage.Note(ctx, err)
	})
}

func (w *Worker) beat(ctx context.Context) error {
	self := flow.Worker{ID: w.id, Address: w.Address, Queues: w.Queues, Slots: w.Slots, Runner: w.Runner.Name()}
	registered, err := w.Store.Workers.Beat(ctx, self)
	if registered {
		w.Broker.Wake(broker.Schedulers)
	}
	return err
}

// checkAttempts acts on what the database says of each attempt: that it is lost, stopped or released.
func (w *Worker) checkAttempts(ctx context.Context) error {
	w.mu.Lock()
	claimed := maps.Clone(w.attempts)
	w.mu.Unlock()
	rows, err := w.Store.Attempts.ByID(ctx, slices.Collect(maps.Keys(claimed)))
	for _, row := range rows {
		attempt := claimed[row.ID]
		switch {
		case row.Lease != attempt.Lease:
			attempt.abandon(leasedb.ErrLost)
		case !row.State.Over() && !row.StopReason.IsZero():
			attempt.stop(row.StopReason.Err())
		}
		if row.WorkerID == 0 {
			failure := attempt.reclaim(ctx, w.id)
			if !leaseLost(failure) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

// sweep removes the Jobs and files of attempts whose workers died before they could.
func (w *Worker) sweep(ctx context.Context) {
	outage := service.Outage{Logger: w.Logger, Job: "clear away what ended attempts have left"}
	whichEnded := func(ids []int64) (map[int64]bool, error) {
		rows, err := w.Store.Attempts.ByID(ctx, ids)
		ended := map[int64]bool{}
		for _, row := range rows {
			ended[row.ID] = row.State.Over() && w.find(row.ID) == nil
		}
		return ended, err
	}
	service.Every(ctx, sweepInterval, nil, func() {
		runnerErr := w.Runner.Sweep(ctx, whichEnded)
		logsErr := sweepFiles(w.LogDir, w.Store.Installation(), whichEnded)
		outage.Note(ctx, errors.Join(runnerErr, logsErr))
	})
}
