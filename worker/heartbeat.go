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

// keepInTouch shows that the worker is alive, and learns what has been decided about its attempts.
func (w *Worker) keepInTouch(ctx context.Context) {
	service.Every(ctx, w.Heartbeat, w.Broker.Listen(ctx, broker.Workers), func() {
		err := w.beat(ctx)
		if err == nil {
			err = w.checkAttempts(ctx)
		}
		w.outage.Note(ctx, err)
	})
}

func (w *Worker) beat(ctx context.Context) error {
	registered, err := w.Store.Workers.Beat(ctx, flow.Worker{ID: w.id, Address: w.Address, Queues: w.Queues, Slots: w.Slots, Runner: w.Runner.Name()})
	if registered {
		w.Broker.Wake(broker.Schedulers)
	}
	return err
}

func (w *Worker) checkAttempts(ctx context.Context) error {
	w.mu.Lock()
	held := maps.Clone(w.attempts)
	w.mu.Unlock()
	rows, err := w.Store.Attempts.ByID(ctx, slices.Collect(maps.Keys(held)))
	for _, row := range rows {
		attempt := held[row.ID]
		switch {
		case row.Lease != attempt.Lease:
			attempt.abandon(leasedb.ErrLost)
		case row.State.Over():
		case !row.StopReason.IsZero():
			attempt.stop(row.StopReason.Err())
		}
		if row.WorkerID == 0 {
			if failure := attempt.keep(ctx, w.id); !leaseLost(failure) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

// sweep removes the Jobs and files of attempts whose workers died before they could.
func (w *Worker) sweep(ctx context.Context) {
	outage := service.Outage{Logger: w.Logger, Job: "clear away what ended attempts have left"}
	over := func(ids []int64) (map[int64]bool, error) {
		rows, err := w.Store.Attempts.ByID(ctx, ids)
		ended := map[int64]bool{}
		for _, row := range rows {
			ended[row.ID] = row.State.Over() && w.find(row.ID) == nil
		}
		return ended, err
	}
	service.Every(ctx, sweepInterval, nil, func() {
		outage.Note(ctx, errors.Join(w.Runner.Sweep(ctx, over), sweepFiles(w.LogDir, w.Store.Installation(), over)))
	})
}
