package edits_test

import (
	"fmt"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
)

func (w *world) clear(run *flow.Run, selection edits.Selection, options edits.ClearOptions) (edits.Outcome, error) {
	options.By = "ada"
	return edits.Clear(w, now, []int64{run.ID}, selection, options)
}

func TestClear(t *testing.T) {
	chain := func(w *world, state flow.State, instances string) *flow.Run {
		w.define(flowtest.DAG("d", "a > b > c"))
		return w.addRun("d", 1, state, instances)
	}
	playScenes(t, []scene{
		{name: "a finished run is queued again", want: "reset d1.b d1.c; save d1 queued", play: func(w *world) (edits.Outcome, error) {
			return w.clear(chain(w, flow.Failed, "a=success b=failed c=upstream_failed"), edits.Selection{OnlyFailed: true},
				edits.ClearOptions{})
		}},
		{name: "a running task is stopped", want: "stop d1.b (cleared by ada); reset d1.b; save d1 running",
			play: func(w *world) (edits.Outcome, error) {
				return w.clear(chain(w, flow.Running, "a=success b=running c="), edits.Selection{OnlyRunning: true}, edits.ClearOptions{})
			}},
		{name: "a run with nothing selected is left alone", want: "", play: func(w *world) (edits.Outcome, error) {
			return w.clear(chain(w, flow.Success, "a=success b=success c=success"), edits.Selection{OnlyFailed: true}, edits.ClearOptions{})
		}},
		{name: "what has run on a cleared task is stale", want: "reset d1.a; stale=true d1.b d1.c; save d1 running",
			play: func(w *world) (edits.Outcome, error) {
				return w.clear(chain(w, flow.Running, "a=success b=success c="), tasks("a"), edits.ClearOptions{})
			}},
		{name: "a task that will wait for the rerun is no longer stale", want: "reset d1.b; stale=false d1.c; save d1 running",
			play: func(w *world) (edits.Outcome, error) {
				run := chain(w, flow.Running, "a=success b=success c=")
				w.instance(run, "c").Stale = true
				return w.clear(run, tasks("b"), edits.ClearOptions{})
			}},
		{name: "the other indexes of a mapped task are not stale", want: "reset d1.b[1]; stale=true d1.c; save d1 queued",
			play: func(w *world) (edits.Outcome, error) {
				selection := edits.Selection{TaskIDs: []string{"b"}, MapIndexes: map[string][]int{"b": {1}}}
				return w.clear(chain(w, flow.Success, "a=success b[0]=success b[1]=success c=success"), selection, edits.ClearOptions{})
			}},
		{name: "a run moves to the latest version", want: "removed d1.c; reset d1.old; reset d1.b; add new; save d1 queued",
			play: func(w *world) (edits.Outcome, error) {
				run := chain(w, flow.Success, "a=success b=success c=success old=removed")
				w.define(flowtest.DAG("d", "a > b > new", "old"))
				return w.clear(run, downstreamOf("b"), edits.ClearOptions{})
			}},
		{name: "a run can keep its version", want: "reset d1.b d1.c; save d1 queued", play: func(w *world) (edits.Outcome, error) {
			run := chain(w, flow.Success, "a=success b=success c=success")
			w.define(flowtest.DAG("d", "a > b > new"))
			return w.clear(run, downstreamOf("b"), edits.ClearOptions{KeepVersion: true})
		}},
		{name: "another team's run is refused", want: "refused: that would change a DAG", play: func(w *world) (edits.Outcome, error) {
			w.forbidden = "d"
			return w.clear(chain(w, flow.Success, "a=success b=success c=success"), tasks("a"), edits.ClearOptions{})
		}},
	})
}

func TestAClearCountsOnlyForARunThatHadEnded(t *testing.T) {
	for state, want := range map[flow.State]int{flow.Success: 1, flow.Running: 0} {
		w := &world{}
		w.define(flowtest.DAG("d", "a"))
		outcome, err := w.clear(w.addRun("d", 1, state, "a=success"), tasks("a"), edits.ClearOptions{})
		if err != nil {
			t.Fatal(err)
		}
		saved := outcome.Changes[len(outcome.Changes)-1].(edits.SaveRun).Run
		if saved.ClearNumber != want || outcome.Instances[0].State != flow.Success {
			t.Errorf("a run that was %s has the clear number %d, and gave %+v", state, saved.ClearNumber, outcome.Instances)
		}
	}
}

func TestClearAcrossDAGs(t *testing.T) {
	// In p, a leads to q and on to r. The task "other" leads nowhere.
	linked := func(w *world) *flow.Run {
		w.define(flowtest.DAG("p", "a", "other"))
		w.define(flowtest.DAG("q", "x > y"))
		w.define(flowtest.DAG("r", "z"))
		p := w.addRun("p", 1, flow.Success, "a=success other=success")
		q := w.addRun("q", 1, flow.Success, "x=success y=success")
		w.addEdge(p, "a", q, "x")
		w.addEdge(q, "", w.addRun("r", 1, flow.Success, "z=success"), "z")
		return p
	}
	across := edits.ClearOptions{AcrossDAGs: true}
	playScenes(t, []scene{
		{name: "staleness follows edges", want: "reset p1.a; stale=true q1.x q1.y r1.z; save p1 queued",
			play: func(w *world) (edits.Outcome, error) {
				return w.clear(linked(w), tasks("a"), edits.ClearOptions{})
			}},
		{name: "a circle of edges from removed tasks ends", want: "reset p1.other; save p1 queued",
			play: func(w *world) (edits.Outcome, error) {
				p := linked(w)
				w.addEdge(p, "", p, "removed")
				return w.clear(p, tasks("other"), across)
			}},
		{name: "an edge from another task is not followed", want: "reset p1.other; save p1 queued",
			play: func(w *world) (edits.Outcome, error) {
				return w.clear(linked(w), tasks("other"), across)
			}},
		{
			name: "the clear follows edges", want: "reset p1.a; reset q1.x q1.y; reset r1.z; save p1 queued; save q1 queued; save r1 queued",
			play: func(w *world) (edits.Outcome, error) { return w.clear(linked(w), tasks("a"), across) },
		},
		{
			name: "another team's DAG only becomes stale",
			want: "reset p1.a; reset r1.z; stale=true q1.x q1.y; save p1 queued; save r1 queued",
			play: func(w *world) (edits.Outcome, error) {
				w.forbidden = "q"
				return w.clear(linked(w), tasks("a"), across)
			},
		},
	})
}

func TestClearThroughMarkers(t *testing.T) {
	// The marker of each of the two DAGs names the other DAG's first task.
	marked := func(w *world, depth int) *flow.Run {
		for name, other := range map[string]string{"p": "q", "q": "p"} {
			definition := flowtest.DAG(name, "a > marker")
			marker := &flow.Marker{DAGID: other, TaskID: "a", LogicalDate: march(1), Depth: depth}
			task := definition.Task("marker")
			task.Kind = flow.KindWait
			task.Command = nil
			task.Condition = &flow.Condition{Marker: marker}
			w.define(definition)
		}
		for _, name := range []string{"p", "q"} {
			run := w.addRun(name, 1, flow.Success, "a=success marker=success")
			w.markers[w.instance(run, "marker").ID] = w.versions[run.VersionID-1].Graph.Node("marker").Condition.Marker
		}
		return w.runs[0]
	}
	playScenes(t, []scene{
		{
			name: "a circle of markers ends",
			want: "reset p1.a p1.marker; reset q1.a q1.marker; reset p1.a p1.marker; save p1 queued; save q1 queued",
			play: func(w *world) (edits.Outcome, error) {
				return w.clear(marked(w, 10), downstreamOf("a"), edits.ClearOptions{})
			},
		},
		{name: "markers count only with downstream", want: "reset p1.marker; save p1 queued", play: func(w *world) (edits.Outcome, error) {
			return w.clear(marked(w, 10), tasks("marker"), edits.ClearOptions{})
		}},
		{name: "the depth is limited", want: "refused: the ExternalTaskMarker for a of p lies deeper",
			play: func(w *world) (edits.Outcome, error) {
				return w.clear(marked(w, 1), downstreamOf("a"), edits.ClearOptions{})
			}},
		{name: "another team's DAG is passed over", want: "reset p1.a p1.marker; save p1 queued",
			play: func(w *world) (edits.Outcome, error) {
				w.forbidden = "q"
				return w.clear(marked(w, 10), downstreamOf("a"), edits.ClearOptions{})
			}},
	})
}

func TestMark(t *testing.T) {
	const instances = "a=failed b=upstream_failed c=running d= e=upstream_failed"
	start := func(w *world, state flow.State) int64 {
		w.define(flowtest.DAG("d", "a > b", "c > d", "e"))
		return w.addRun("d", 1, state, instances).ID
	}
	mark := func(taskID string, state flow.State) func(*world) (edits.Outcome, error) {
		return func(w *world) (edits.Outcome, error) {
			return edits.Mark(w, now, edits.Picks{start(w, flow.Failed): tasks(taskID)}, state, "ada")
		}
	}
	markRun := func(from, to flow.State) func(*world) (edits.Outcome, error) {
		return func(w *world) (edits.Outcome, error) { return edits.MarkRun(w, now, start(w, from), to, "ada") }
	}
	playScenes(t, []scene{
		{name: "tasks below get another chance", play: mark("a", flow.Success), want: "success d1.a; reset d1.b; save d1 queued"},
		{name: "a running task is stopped", play: mark("c", flow.Failed),
			want: "stop d1.c (marked failed by ada); failed d1.c; save d1 queued"},
		{name: "the same state changes nothing", play: mark("a", flow.Failed), want: ""},
		{name: "a task cannot be marked running", play: mark("a", flow.Running), want: "refused: a task can be marked"},
		{
			name: "a failed run stops", play: markRun(flow.Running, flow.Failed),
			want: "stop d1.c (the run was marked failed by ada); failed d1.c; skipped d1.d; save d1 failed",
		},
		{
			name: "a successful run succeeds whole", play: markRun(flow.Running, flow.Success),
			want: "stop d1.c (the run was marked success by ada); success d1.a d1.b d1.c d1.d d1.e; save d1 success",
		},
		{name: "a finished run goes on", play: markRun(flow.Failed, flow.Queued), want: "save d1 queued"},
		{name: "a run cannot be marked skipped", play: markRun(flow.Running, flow.Skipped), want: "refused: a run can be marked"},
	})
}

func TestPicking(t *testing.T) {
	whole := func(taskID string) edits.Pick { return edits.Pick{TaskID: taskID, MapIndex: flow.Unmapped} }
	for want, picks := range map[string][]edits.Pick{
		"[] map[]":         {{TaskID: "a", MapIndex: 1}, whole("")},
		"[a b] map[a:[1]]": {{TaskID: "a", MapIndex: 1}, whole("b")},
		"[a] map[]":        {{TaskID: "a", MapIndex: 1}, whole("a")},
	} {
		selection := edits.Selection{}.Picking(picks)
		expect(t, fmt.Sprint(selection.TaskIDs, selection.MapIndexes), want)
	}
}
