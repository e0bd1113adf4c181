package scheduler

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/oncall"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/service"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

// bench drives the real planner and store a pass at a time, and plays the worker.
type bench struct {
	*rapid.T
	*planner
	ctx context.Context
	raw *sql.DB
}

func (b *bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func newBench(t *rapid.T, dir string) *bench {
	b, path := &bench{T: t, ctx: t.Context()}, filepath.Join(dir, "medusa.db")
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
	t.Cleanup(func() { _, _, _ = b.raw.Close(), config.Store.Close(), config.Broker.Close() })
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

// history spells every row that belongs to scope 0.
func (b *bench) history() string {
	const runs = "(SELECT id FROM runs WHERE scope = 0)"
	var text strings.Builder
	for _, from := range []string{
		"runs WHERE scope = 0", "instances WHERE run_id IN " + runs, "attempts WHERE run_id IN " + runs, "edges WHERE run_id IN " + runs,
		"xcoms WHERE attempt_id IN (SELECT id FROM attempts WHERE run_id IN " + runs + ")", "dags", "durations", "asset_events", "asset_deliveries",
	} {
		rows, err := b.raw.Query("SELECT * FROM " + from)
		b.check(err)
		columns, _ := rows.Columns()
		for rows.Next() {
			values := make([]any, len(columns))
			for i := range values {
				values[i] = &values[i]
			}
			b.check(rows.Scan(values...))
			fmt.Fprintln(&text, values...)
		}
		b.check(rows.Err())
	}
	return text.String()
}

func drawWarehouse(t *rapid.T) (results []termdb.FileResult) {
	start := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	reader, started := flowtest.DAG("reader", "t"), flowtest.DAG("started", "t")
	reader.Assets = &flow.AssetCondition{URI: "x"}
	dags := []flowtest.Definition{reader, started}
	for n, id := range []string{"a", "b"} {
		dag := flowtest.DAG(id, "t0 > t1 > t2").Daily(start)
		dag.EndDate = new(start.AddDate(0, 0, 1))
		for i := range dag.Tasks {
			task, parent := &dag.Tasks[i], fmt.Sprint("t", rapid.IntRange(0, 2).Draw(t, "parent"))
			switch kind := rapid.IntRange(0, 5).Draw(t, "kind"); {
			case kind == 0:
				task.Outlets = []flow.Asset{{Name: "x", URI: "x"}}
			case kind == 1:
				task.Kind, task.Condition = flow.KindWait, &flow.Condition{Launch: &flow.Launch{DAGID: "started", RunID: "one", Reset: true}}
			case kind == 2:
				task.Links = []flow.Link{{DAGID: "a", TaskID: parent, Match: flow.MatchPrevious}}
			case n > 0 && kind == 3:
				task.Kind, task.Condition = flow.KindWait, &flow.Condition{External: &flow.External{DAGID: "a", TaskIDs: []string{parent}, Allowed: []flow.State{flow.Success}}}
			case n > 0:
				task.Links = []flow.Link{{DAGID: "a", TaskID: parent, Match: flow.MatchWindow}}
			}
		}
		dags = append(dags, dag)
	}
	for _, dag := range dags {
		results = append(results, termdb.FileResult{File: dag.File, Versions: []*flow.Version{dag.Version()}})
	}
	return results
}

func TestAnIsolatedBackfillNeverChangesHistory(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		b := newBench(t, outer.TempDir())
		b.publish(drawWarehouse(t))
		b.work(1000)
		before := b.history()

		all, err := b.Store.Snapshots.LiveDAGs(b.ctx)
		b.check(err)
		request := &flow.Backfill{
			FromDate: "2024-02-29", ToDate: "2024-03-02", Isolated: true, Downstream: rapid.Bool().Draw(t, "downstream"), Conf: "{}",
			Tasks: rapid.SliceOfN(rapid.SampledFrom([]string{"t0", "t1", "t2"}), 0, 2).Draw(t, "tasks"), MaxActiveRuns: 2, CreatedAt: flow.Now(),
		}
		plan, err := oncall.PlanBackfill(b.ctx, b.Store, all[rapid.SampledFrom([]string{"a", "b"}).Draw(t, "dag")], all, request)
		b.check(err)
		_, err = ops.New(b.Store).CreateBackfill(b.ctx, request, plan.Parts, false)
		b.check(err)
		for range 3 {
			b.work(rapid.IntRange(0, 8).Draw(t, "attempts"))
			runs, _, err := b.Store.Runs.List(b.ctx, rundb.Filter{BackfillID: request.ID}, paging.Page{Limit: 100})
			b.check(err)
			change := rapid.SampledFrom([]edits.BackfillChange{edits.CancelBackfill, edits.RetryBackfill, "clear"}).Draw(t, "change")
			if change == "clear" {
				run := rapid.SampledFrom(runs).Draw(t, "run")
				_, err = ops.New(b.Store).Clear(b.ctx, ops.Clear{RunIDs: []int64{run.ID}, AcrossDAGs: rapid.Bool().Draw(t, "across")})
			} else if _, err = ops.New(b.Store).ChangeBackfill(b.ctx, request.ID, change, "test"); errors.Is(err, flow.ErrConflict) {
				err = nil
			}
			b.check(err)
		}
		b.work(1000)
		if b.history() != before {
			t.Fatalf("history was:\n%s\nand is:\n%s", before, b.history())
		}
	})
}
