// Package alerting tells people of root causes, once each.
//
// A failure, a missed SLA and a timeout are written to the outbox as troubles, with the change that they are. A broken
// file, a queue with no worker and a run that is overdue are read from the stored state. Either way the leader traces
// each to its cause, and in one transaction posts the messages, records who has been told of what, and removes the
// troubles. So a new leader goes on where the last one stopped. Each receiver's messages are sent apart from all others'.
package alerting

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/medusa-scheduler/medusa/internal/alert"
	"github.com/medusa-scheduler/medusa/internal/metrics"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

// The stored state is read only at every so many passes, to keep an idle Medusa idle.
const statePasses, overduePasses = 5, 30

// Config configures the alerts of one term.
type Config struct {
	// Store is for reads, and Term for writes.
	Store  *store.Store
	Term   *termdb.Term
	Routes *alert.Routes
	// BaseURL is where links lead. Without it there are none.
	BaseURL string
	// Settled is load.Loader's.
	Settled  func() int64
	Interval time.Duration
	Metrics  *metrics.Scheduler
	Logger   *slog.Logger
}

type alerter struct {
	Config
	// told is nil when it has to be read again.
	told ledger
	// brokenAt is what Settled gave when the broken files were last told.
	brokenAt int64
	// unserved holds since when each queue has had work and no worker.
	unserved map[string]time.Time
	// overdue holds when each run that is overdue is next worth a look.
	overdue map[int64]time.Time
}

// Run works until ctx ends. database hears of the store's errors.
func Run(ctx context.Context, config Config, database *service.Outage) {
	if config.Routes == nil {
		_ = database.Insist(ctx, service.Never, func() error { return config.Term.DropAlerts(ctx) }) // it fails only with ctx
		return
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	a := &alerter{Config: config}
	couriers := map[string]*courier{}
	passes := 0
	service.Every(ctx, config.Interval, nil, func() {
		if err := a.pass(ctx, passes); err != nil {
			a.told = nil
			a.overdue = nil
			a.brokenAt = 0 // they may be ahead of the database
			database.Note(ctx, err)
		}
		passes++
		due, err := config.Store.Outbox.DueReceivers(ctx)
		if err != nil {
			database.Note(ctx, err)
		}
		for _, name := range due {
			if couriers[name] == nil {
				c := newCourier(config, name, database)
				couriers[name] = c
				sending.Go(func() { c.run(ctx) })
			}
			couriers[name].bell.Ring()
		}
	})
}

func (a *alerter) pass(ctx context.Context, number int) (err error) {
	if a.told == nil {
		a.told, err = readLedger(ctx, a.Store)
		if err != nil {
			return err
		}
	}
	if number%statePasses == 0 {
		if err := a.tellUnserved(ctx); err != nil {
			return err
		}
		if err := a.tellBroken(ctx); err != nil {
			return err
		}
	}
	return a.tellTroubles(ctx, number%overduePasses == 0)
}

func (a *alerter) link(path string) string {
	if a.BaseURL == "" {
		return ""
	}
	return a.BaseURL + path
}
