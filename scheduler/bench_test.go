package scheduler

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"path/filepath"

	"pgregory.net/rapid"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

// bench drives the real planner and store a pass at a time, and plays the worker.
type bench struct {
	tester
	*planner
	// T draws what happens. It is nil in a test with a fixed scenario.
	T   *rapid.T
	ctx context.Context
	raw *sql.DB
}

func (b *bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// tester is what a testing.T and a rapid.T have in common.
type tester interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
	Context() context.Context
	Cleanup(func())
}

func newBench(t tester, dir string) *bench {
	b := &bench{tester: t, ctx: t.Context()}
	b.T, _ = t.(*rapid.T)
	path := filepath.Join(dir, "medusa.db")
	key, err := secret.NewKey("the key of the tests")
	b.check(err)
	_, _, err = store.Migrate(b.ctx, dialect.SQLite(path))
	b.check(err)
	config := &Config{Broker: broker.NewMemory(), Logger: slog.New(slog.DiscardHandler)}
	config.Store, err = store.Open(b.ctx, dialect.SQLite(path), key)
	b.check(err)
	config.Store = config.Store.AsSystem()
	b.raw, err = sql.Open("sqlite", path)
	b.check(err)
	t.Cleanup(func() { _ = errors.Join(b.raw.Close(), config.Store.Close(), config.Broker.Close()) })
	term, err := config.Store.Terms.Take(b.ctx, "test")
	b.check(err)
	renderer := newRenderer(config, term)
	b.planner = &planner{
		Config: config, term: term, renderer: renderer, sweeper: newSweeper(config, term, renderer), bell: service.NewBell(),
		mailer: &mailer{bell: service.NewBell()}, forecaster: &forecaster{bell: service.NewBell()},
	}
	_, err = b.Store.Workers.Beat(b.ctx, flow.Worker{ID: 1, Slots: 3})
	b.check(err)
	return b
}

// settle plans until nothing is due, and gives the attempts that wait for a worker.
func (b *bench) settle() []flow.Attempt {
	for {
		b.check(b.pass(b.ctx))
		b.renderer.wait()
		changes, err := b.Store.Inbox.All(b.ctx)
		b.check(err)
		ended, err := b.Store.Attempts.Ended(b.ctx)
		b.check(err)
		if b.world == nil || len(changes)+len(ended) > 0 {
			continue
		}
		if at, ok := b.world.NextStep(); !ok || at.After(flow.Now()) {
			open, err := b.Store.Attempts.Open(b.ctx)
			b.check(err)
			return open
		}
	}
}

// work ends up to a number of attempts, each as it draws.
func (b *bench) work(attempts int) {
	outcomes := rapid.SampledFrom([]flow.State{flow.Success, flow.Success, flow.Success, flow.Failed, flow.Skipped})
	for open := b.settle(); len(open) > 0 && attempts > 0; open = b.settle() {
		b.finish(open[0], outcomes.Draw(b.T, "outcome"))
		attempts--
	}
}

func (b *bench) finish(attempt flow.Attempt, outcome flow.State) {
	lease, err := b.Store.Leases.Claim(b.ctx, attempt.ID, 1, "")
	b.check(err)
	b.check(lease.Started(b.ctx, "", flow.Now()))
	b.check(lease.Finish(b.ctx, attemptdb.Ending{Result: flow.Result{Outcome: outcome}, ReturnValue: []byte("1")}))
}

func (b *bench) publish(files []termdb.FileResult) {
	deployID, err := b.term.PutDeploy(b.ctx, nil, deploydb.Deploy{}, nil)
	b.check(err)
	b.check(b.term.PublishFiles(b.ctx, deployID, files, false))
}
