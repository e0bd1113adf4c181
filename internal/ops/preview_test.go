package ops_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/flow/imported"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/roles"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/callers"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
)

const (
	previewSeeds   = 12
	actionsPerSeed = 25
	historyDays    = 3
)

var (
	dagNames       = []string{"p", "q", "r"}
	taskIDs        = []string{"a", "b", "c", "d", "marker"}
	instanceStates = []flow.State{
		flow.None, flow.Scheduled, flow.Success, flow.Success, flow.Success, flow.Failed, flow.UpstreamFailed, flow.Skipped,
	}
)

// site is a random history of three DAGs, each with a team of its own, and with edges and markers between them.
type site struct {
	*storetest.Rig
	random *rand.Rand
	runs   []*flow.Run
}

func anyOf[T any](s *site, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *site) oneIn(n int) bool { return s.random.IntN(n) == 0 }

// definition gives a DAG in one of several shapes, so that a later version may gain and lose tasks.
func (s *site) definition(name string) flowtest.Definition {
	shape := anyOf(s, "a > b > c > marker", "a > b,d > marker", "a > c > d > marker")
	dag := flowtest.DAG(name, shape).Daily(storetest.DaysAgo(100))
	marker := dag.Task("marker")
	marker.Kind = flow.KindWait
	marker.Command = nil
	marker.Condition = &flow.Condition{Marker: &flow.Marker{DAGID: "p", TaskID: "a", Depth: 1}}
	for i := range dag.Tasks {
		dag.Tasks[i].Owner = name
	}
	return dag
}

func (s *site) build() {
	for _, name := range dagNames {
		byDay := s.History(s.definition(name), historyDays+1, "sfu")
		for _, day := range slices.Sorted(maps.Keys(byDay)) {
			s.runs = append(s.runs, byDay[day])
		}
	}
	for _, run := range s.runs {
		marker := flow.Marker{DAGID: anyOf(s, dagNames...), TaskID: anyOf(s, taskIDs...), LogicalDate: s.anyDate(),
			Depth: anyOf(s, 3, 20, 20)}
		waitsFor := storetest.Must(json.Marshal(flow.Condition{Marker: &marker}))(s)
		s.Exec("UPDATE attempts SET state = 'settled', waits_for = ? WHERE id = ?", string(waitsFor), s.Admit(run, "marker"))
		edge := flow.Edge{ParentDAG: anyOf(s, dagNames...), ParentTask: anyOf(s, "", "a", "b", "c"), ParentDate: s.anyDate()}
		edges := flow.Edges{RunID: run.ID, TaskID: anyOf(s, taskIDs...), Edges: []flow.Edge{edge}}
		storetest.Must(s.Term.Apply(s.Context(), &flow.Transitions{Edges: []flow.Edges{edges}}, nil))(s)
	}
}

func (s *site) anyDate() time.Time { return storetest.DaysAgo(2 + s.random.IntN(historyDays)) }

// stir changes a run as a scheduler might, and sometimes deploys a new version.
func (s *site) stir(run *flow.Run) {
	s.End(run, anyOf(s, flow.Success, flow.Failed, flow.Running))
	for _, instance := range s.Snapshot(run).Instances {
		s.Exec("UPDATE instances SET state = ? WHERE id = ? AND state <> 'removed'", anyOf(s, instanceStates...), instance.ID)
	}
	if s.oneIn(3) && s.Instance(run, "a").State == flow.None {
		s.Claim(s.Admit(run, "a"), 1)
	}
	if s.oneIn(6) {
		s.Publish(s.Deploy("first"), s.definition(anyOf(s, dagNames...)))
	}
}

// anyCaller gives the system, or an operator of two of the three teams.
func (s *site) anyCaller() context.Context {
	if s.oneIn(2) {
		return s.Context()
	}
	return callers.Within(s.Context(), roles.Grants{{Role: roles.Operator, Team: "p"}, {Role: roles.Operator, Team: "q"}}, roles.Operator)
}

func (s *site) anySelection() edits.Selection {
	selection := edits.Selection{Upstream: s.oneIn(4), Downstream: s.oneIn(2), OnlyFailed: s.oneIn(5)}
	if !s.oneIn(4) {
		selection.TaskIDs = []string{anyOf(s, taskIDs...)}
	}
	return selection
}

// action is a person's request. do gives what the person is told, and check looks for that in the database.
type action struct {
	request any
	do      func(dryRun bool) (told any, err error)
	check   func(told any)
}

func (s *site) anyAction() action {
	ctx := s.anyCaller()
	runIDs := []int64{anyOf(s, s.runs...).ID, anyOf(s, s.runs...).ID}
	picks := edits.Picks{runIDs[0]: s.anySelection(), runIDs[1]: s.anySelection()}
	clearing := ops.Clear{RunIDs: runIDs, Selection: s.anySelection(), KeepVersion: s.oneIn(3), AcrossDAGs: s.oneIn(3), By: "ada"}
	switch s.random.IntN(5) {
	case 0, 1:
		return action{request: clearing, check: s.haveState(flow.None), do: func(dryRun bool) (any, error) {
			clearing.DryRun = dryRun
			return s.Ops.Clear(ctx, clearing)
		}}
	case 2:
		return action{request: picks, check: s.haveState(flow.None), do: func(dryRun bool) (any, error) {
			clearing.DryRun = dryRun
			return s.Ops.ClearPicks(ctx, picks, clearing)
		}}
	case 3:
		state := anyOf(s, flow.Success, flow.Failed, flow.Skipped)
		return action{request: picks, check: s.haveState(state), do: func(dryRun bool) (any, error) {
			return s.Ops.MarkPicks(ctx, picks, ops.Mark{State: state, DryRun: dryRun, By: "ada"})
		}}
	default:
		return s.anyBackfill(ctx)
	}
}

func (s *site) haveState(state flow.State) func(any) {
	return func(told any) {
		for _, instance := range told.([]flow.Instance) {
			if s.Rows(fmt.Sprintf("instances WHERE id = %d AND state = '%s'", instance.ID, state)) != 1 {
				s.Fatalf("the instance %+v is not %q", instance, state)
			}
		}
	}
}

func (s *site) anyBackfill(ctx context.Context) action {
	dag := storetest.Must(s.Store.Snapshots.DAG(s.Context(), anyOf(s, "p", "q")))(s)
	backfill := &flow.Backfill{
		DAGID: dag.ID, Isolated: s.oneIn(4), Reprocess: anyOf(s, flow.ReprocessNone, flow.ReprocessFailed, flow.ReprocessCompleted),
		Conf: anyOf(s, "{}", `{"n":1}`), CreatedAt: storetest.Today,
	}
	first := 2 + s.random.IntN(historyDays+1)
	parts := []flow.BackfillPart{{DAG: dag, Period: storetest.PeriodOf(first + 1)}, {DAG: dag, Period: storetest.PeriodOf(first)}}
	check := func(told any) {
		left := slices.DeleteFunc(told.([]edits.BackfillAction), func(a edits.BackfillAction) bool { return a == edits.BackfillLeaves })
		if got := s.Rows(fmt.Sprintf("runs WHERE state = 'queued' AND backfill_id = %d", backfill.ID)); got != len(left) {
			s.Fatalf("the backfill has %d runs for %v", got, left)
		}
	}
	do := func(dryRun bool) (any, error) { return s.Ops.CreateBackfill(ctx, backfill, parts, dryRun) }
	return action{request: backfill, do: do, check: check}
}

// state spells what an action can change, apart from times and the inbox.
func (s *site) state() string {
	var text strings.Builder
	for _, query := range []string{
		"SELECT id, state, scope, backfill_id, version_id, deploy_id, conf, wait_text, clear_number, revision FROM runs ORDER BY id",
		`SELECT run_id, task_id, state, max_tries, attempt_id, stale, sla_closed, wait_text FROM instances ORDER BY run_id, task_id`,
		"SELECT id, state, stop_reason FROM attempts ORDER BY id",
		"SELECT id, paused, cancelled FROM backfills ORDER BY id",
	} {
		var rows []map[string]any
		s.Check(s.DB.Read(s.Context()).Raw(query).Scan(&rows).Error)
		text.Write(storetest.Must(json.Marshal(rows))(s))
	}
	return text.String()
}

// try holds an action to its preview, and reports whether the action changed anything.
func (s *site) try(a action) bool {
	before, inbox := s.state(), s.Rows("inbox")
	foretold, foretoldErr := a.do(true)
	if s.state() != before || s.Rows("inbox") != inbox {
		s.Fatalf("the preview of %+v has changed something", a.request)
	}
	told, err := a.do(false)
	if fmt.Sprint(err) != fmt.Sprint(foretoldErr) || !reflect.DeepEqual(told, foretold) {
		s.Fatalf("for %+v\nthe preview gave %+v, %v\nthe action gave  %+v, %v", a.request, foretold, foretoldErr, told, err)
	}
	changed := s.state() != before
	if err != nil && changed {
		s.Fatalf("%+v was refused with %v, and has changed something", a.request, err)
	}
	if err == nil {
		a.check(told)
	}
	return changed
}

func TestAPreviewTellsWhatItsActionDoes(t *testing.T) {
	for seed := range uint64(previewSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			storetest.OnEachStore(t, func(r *storetest.Rig) {
				s := &site{Rig: r, random: rand.New(rand.NewPCG(seed, 0))}
				s.build()
				for _, run := range s.runs {
					s.stir(run)
				}
				changes := 0
				for range actionsPerSeed {
					s.stir(anyOf(s, s.runs...))
					if s.try(s.anyAction()) {
						changes++
					}
				}
				if changes < actionsPerSeed/3 {
					r.Errorf("only %d actions changed anything", changes)
				}
			})
		})
	}
}

func TestAPreviewOfAnImportTellsWhatTheImportDoes(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		ctx := r.Context()
		r.History(storetest.Daily("d"), 5, "su")
		dag := storetest.Must(r.Store.DAGs.Get(ctx, "d"))(r)
		var runs []imported.Run
		for day := 6; day >= 4; day-- {
			runs = append(runs, imported.Run{
				Name: fmt.Sprint("old", day), Type: flow.RunScheduled, State: flow.Success, LogicalDate: new(storetest.DaysAgo(day)),
				RunAfter: storetest.DaysAgo(day), Instances: []imported.Instance{{TaskID: "a", State: flow.Success}},
			})
		}
		for _, importedBefore := range []int{0, 2} {
			foretold := storetest.Must(r.Ops.ImportRuns(ctx, dag, runs, true))(r)
			if r.Rows("runs WHERE name LIKE 'old%'") != importedBefore {
				r.Fatal("the preview has stored runs")
			}
			told := storetest.Must(r.Ops.ImportRuns(ctx, dag, runs, false))(r)
			if !reflect.DeepEqual(told, foretold) || told.Runs != 2 || r.Rows("instances WHERE state = 'success'") != 2 ||
				r.Rows("runs") != 3 {
				r.Fatalf("the preview gave %+v, and the import %+v", foretold, told)
			}
		}
	})
}
