package edits_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
)

func backfillOf(from, to string) *flow.Backfill {
	return &flow.Backfill{ID: 7, FromDate: from, ToDate: to, Reprocess: flow.ReprocessNone, Conf: "{}", CreatedAt: now}
}

func TestChoosePeriods(t *testing.T) {
	for want, change := range map[string]func(*flow.Backfill){
		"p 1; p 2":                               func(*flow.Backfill) {},
		"p 1 [a]; p 2 [a]":                       func(b *flow.Backfill) { b.Tasks = []string{"a"} },
		"p 1; p 2; q 1; q 2":                     func(b *flow.Backfill) { b.Downstream = true },
		"p 1 [b]; p 2 [b]; q 1 [x y]; q 2 [x y]": func(b *flow.Backfill) { b.Tasks, b.Downstream = []string{"b"}, true },
		"p 9; the periods from 2024-03-10 on are not due yet, and are left out": func(b *flow.Backfill) {
			b.FromDate, b.ToDate = "2024-03-09", "2024-03-20"
		},
		"refused: the last date":               func(b *flow.Backfill) { b.FromDate = "2024-03-05" },
		"refused: p has no period that is due": func(b *flow.Backfill) { b.FromDate, b.ToDate = "2024-04-01", "2024-04-02" },
		`refused: DAG p has no task "c"`:       func(b *flow.Backfill) { b.Tasks = []string{"c"} },
		"refused: p depends on its previous":   func(b *flow.Backfill) { b.Backwards = true },
	} {
		w := &world{}
		parent := flowtest.DAG("p", "a > b").Daily(march(1))
		parent.Task("a").DependsOnPast = true
		child := flowtest.DAG("q", "x > y", "unrelated").Daily(march(1))
		child.Task("x").Links = []flow.Link{{DAGID: "p", TaskID: "b", Match: flow.MatchWindow}}
		dags := map[string]*flow.DAGSnapshot{"p": w.define(parent), "q": w.define(child)}
		request := backfillOf("2024-03-01", "2024-03-02")
		change(request)
		periods, err := edits.ChoosePeriods(w, dags["p"], dags, request)
		if err != nil {
			expect(t, "refused: "+err.Error(), want)
			continue
		}
		var lines []string
		for _, part := range periods.Parts {
			line := fmt.Sprint(part.DAG.Version.DAG.ID, " ", part.Period.Start.Day())
			if part.Selected != nil {
				line += fmt.Sprint(" ", slices.Sorted(maps.Keys(part.Selected)))
			}
			lines = append(lines, line)
		}
		expect(t, strings.Join(append(lines, periods.Warnings...), "; "), want)
	}
}

func TestStartBackfill(t *testing.T) {
	// The first three days of March have a successful, a failed and a running run. The fourth has none.
	start := func(to string, change func(*world, *flow.Backfill)) func(*world) (edits.Outcome, error) {
		return func(w *world) (edits.Outcome, error) {
			dag := w.define(flowtest.DAG("d", "a").Daily(march(1)))
			w.addRun("d", 1, flow.Success, "a=success")
			w.addRun("d", 2, flow.Failed, "a=failed")
			w.addRun("d", 3, flow.Running, "a=running")
			request := backfillOf("2024-03-01", to)
			change(w, request)
			periods, err := edits.ChoosePeriods(w, dag, nil, request)
			if err != nil {
				return edits.Outcome{}, err
			}
			outcome, _, err := edits.StartBackfill(w, request, periods.Parts, now)
			return outcome, err
		}
	}
	reprocess := func(choice flow.Reprocess) func(*world, *flow.Backfill) {
		return func(_ *world, b *flow.Backfill) { b.Reprocess = choice }
	}
	playScenes(t, []scene{
		{name: "runs that exist stay", play: start("2024-03-04", reprocess(flow.ReprocessNone)), want: "make 2024-03-04"},
		{name: "failed runs", play: start("2024-03-04", reprocess(flow.ReprocessFailed)),
			want: "reset d2.a; make 2024-03-04; save d2 queued"},
		{
			name: "completed runs", play: start("2024-03-03", reprocess(flow.ReprocessCompleted)),
			want: "reset d1.a; reset d2.a; save d1 queued; save d2 queued",
		},
		{name: "nothing to do", play: start("2024-03-03", reprocess(flow.ReprocessNone)), want: "refused: each of those periods"},
		{
			name: "an isolated backfill has runs of its own", want: "make 2024-03-01; make 2024-03-02",
			play: start("2024-03-02", func(_ *world, b *flow.Backfill) { b.Isolated = true }),
		},
		{
			name: "the DAG has changed meanwhile", want: "refused: DAG d has changed just now",
			play: start("2024-03-04", func(w *world, _ *flow.Backfill) { w.define(flowtest.DAG("d", "b").Daily(march(1))) }),
		},
		{
			name: "the run id is taken", want: "refused: DAG d has a run backfill__2024-03-05",
			play: start("2024-03-04", func(w *world, _ *flow.Backfill) { w.runs[0].Name = flow.RunName(flow.RunBackfill, march(5)) }),
		},
	})
}

func TestChangeBackfill(t *testing.T) {
	change := func(change edits.BackfillChange, states ...flow.State) func(*world) (edits.Outcome, error) {
		return func(w *world) (edits.Outcome, error) {
			w.define(flowtest.DAG("d", "a"))
			var runs []flow.Run
			for i, state := range states {
				runs = append(runs, *w.addRun("d", i+1, state, "a="+string(state)))
			}
			return edits.ChangeBackfill(w, now, &flow.Backfill{ID: 7, Paused: true}, runs, change, "ada")
		}
	}
	playScenes(t, []scene{
		{name: "pause", play: change(edits.PauseBackfill, flow.Success, flow.Running),
			want: "paused=true cancelled=false; save d2 running"},
		{name: "unpause", play: change(edits.UnpauseBackfill, flow.Running), want: "paused=false cancelled=false; save d1 running"},
		{
			name: "cancel", play: change(edits.CancelBackfill, flow.Success, flow.Running),
			want: "paused=false cancelled=true; stop d2.a (the run was cancelled with its backfill by ada); failed d2.a; save d2 failed",
		},
		{
			name: "a retry leaves it paused", play: change(edits.RetryBackfill, flow.Success, flow.Failed, flow.Running),
			want: "paused=true cancelled=false; reset d2.a; save d2 queued; save d3 running",
		},
		{name: "nothing to retry", play: change(edits.RetryBackfill, flow.Success), want: "refused: nothing in backfill 7 has failed"},
		{name: "nothing to pause", play: change(edits.PauseBackfill, flow.Success), want: "refused: backfill 7 has ended"},
	})
}
