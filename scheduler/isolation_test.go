package scheduler

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/paging"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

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

		request := &flow.Backfill{
			FromDate: "2024-02-29", ToDate: "2024-03-02", Isolated: true, Downstream: rapid.Bool().Draw(t, "downstream"), Conf: "{}",
			Tasks: rapid.SliceOfN(rapid.SampledFrom([]string{"t0", "t1", "t2"}), 0, 2).Draw(t, "tasks"), MaxActiveRuns: 2, CreatedAt: flow.Now(),
		}
		periods, err := ops.New(b.Store).ChoosePeriods(b.ctx, rapid.SampledFrom([]string{"a", "b"}).Draw(t, "dag"), request)
		b.check(err)
		_, err = ops.New(b.Store).CreateBackfill(b.ctx, request, periods.Parts, false)
		b.check(err)
		for range 3 {
			b.work(rapid.IntRange(0, 8).Draw(t, "attempts"))
			runs, _, err := b.Store.Runs.List(b.ctx, rundb.Filter{BackfillID: request.ID}, paging.Page{Limit: 100})
			b.check(err)
			change := rapid.SampledFrom([]edits.BackfillChange{edits.CancelBackfill, edits.RetryBackfill, "clear"}).Draw(t, "change")
			if change == "clear" {
				run := rapid.SampledFrom(runs).Draw(t, "run")
				_, err = ops.New(b.Store).Clear(b.ctx, ops.Clear{RunIDs: []int64{run.ID}, AcrossDAGs: rapid.Bool().Draw(t, "across")})
			} else {
				_, err = ops.New(b.Store).ChangeBackfill(b.ctx, request.ID, change, "test")
			}
			if !errors.Is(err, flow.ErrConflict) { // The backfill may have ended, or have nothing to retry.
				b.check(err)
			}
		}
		b.work(1000)
		if b.history() != before {
			t.Fatalf("history was:\n%s\nand is:\n%s", before, b.history())
		}
	})
}
