package scheduler

// This test holds the forecast and `why` to the planner. It draws a warehouse and a history, and takes a forecast.
// The real planner then runs the day to its end while every attempt succeeds, as the forecast assumes.

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/oncall/forecast"
	"github.com/medusa-scheduler/medusa/internal/oncall/why"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

const agreementDays = 4

var (
	agreementStart = time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	agreementDAGs  = []string{"a", "b", "c"}
	agreementTasks = []string{"t0", "t1", "t2", "t3"}
)

func dayOfAgreement(n int) time.Time { return agreementStart.AddDate(0, 0, n) }

func chance(t *rapid.T, oneIn int, label string) bool {
	// rapid favours small numbers and shrinks towards them, so the largest stands for the rare case.
	return rapid.IntRange(1, oneIn).Draw(t, label) == oneIn
}

// drawDependentDAG gives a daily DAG whose tasks may wait for those of the earlier DAGs.
func drawDependentDAG(t *rapid.T, id string, earlier []string) flowtest.Definition {
	dag := flowtest.DAG(id, agreementTasks...).Daily(agreementStart)
	dag.EndDate = new(dayOfAgreement(agreementDays - 1))
	dag.MaxActiveRuns = rapid.SampledFrom([]int{16, 2, 1}).Draw(t, "max_active_runs")
	for n := range dag.Tasks {
		task := &dag.Tasks[n]
		for parent := range n {
			if chance(t, 2, "edge") {
				dag.Tasks[parent].Downstream = append(dag.Tasks[parent].Downstream, task.ID)
			}
		}
		if chance(t, 3, "has a rule") {
			task.TriggerRule = rapid.SampledFrom(flow.TriggerRules).Draw(t, "rule")
		}
		task.DependsOnPast = chance(t, 4, "depends_on_past")
		task.WaitForDownstream = task.DependsOnPast && chance(t, 2, "wait_for_downstream")
		drawRole(t, task, earlier)
	}
	return dag
}

func drawRole(t *rapid.T, task *flow.Task, earlier []string) {
	roles := []string{"shell", "shell", "shell", "shell", "empty", "setup", "own pool", "own queue"}
	if len(earlier) > 0 {
		roles = append([]string{"shell", "link", "sensor", "link", "sensor"}, roles...)
	}
	switch rapid.SampledFrom(roles).Draw(t, "role") {
	case "empty":
		task.Kind = flow.KindEmpty
	case "setup":
		task.IsSetup = true
	case "own pool":
		task.Pool = "spare"
		task.PoolSlots = rapid.IntRange(1, 2).Draw(t, "slots")
	case "own queue":
		task.Queue = "spare"
	case "link":
		dagID, taskID := drawParent(t, earlier)
		match := rapid.SampledFrom([]flow.Match{flow.MatchLatest, flow.MatchWindow, flow.MatchPrevious}).Draw(t, "match")
		task.Links = []flow.Link{{DAGID: dagID, TaskID: taskID, Match: match}}
	case "sensor":
		task.Kind = flow.KindWait
		task.Command = nil
		task.Condition = &flow.Condition{External: drawSensor(t, earlier), SoftFail: chance(t, 3, "soft_fail")}
	}
}

func drawParent(t *rapid.T, earlier []string) (dagID, taskID string) {
	dagID = rapid.SampledFrom(earlier).Draw(t, "parent DAG")
	taskID = rapid.SampledFrom(slices.Concat(agreementTasks, []string{""}, agreementTasks, []string{"typo"})).Draw(t, "parent task")
	return dagID, taskID
}

func drawSensor(t *rapid.T, earlier []string) *flow.External {
	dagID, taskID := drawParent(t, earlier)
	sensor := &flow.External{DAGID: dagID, Allowed: []flow.State{flow.Success}}
	if taskID != "" {
		sensor.TaskIDs = []string{taskID}
	}
	if chance(t, 4, "waits for yesterday") {
		sensor.Delta = 24 * 3600
	}
	switch rapid.SampledFrom([]string{"plain", "allows a failure", "fails on a failure", "skips on a skip"}).Draw(t, "sensor") {
	case "allows a failure":
		sensor.Allowed = append(sensor.Allowed, flow.Failed, flow.UpstreamFailed)
	case "fails on a failure":
		sensor.Failed = []flow.State{flow.Failed, flow.UpstreamFailed}
	case "skips on a skip":
		sensor.Skipped = []flow.State{flow.Skipped}
	}
	return sensor
}

// makeHistory lets some attempts end in any way, and then lets people interfere.
func (b *bench) makeHistory() {
	queues := []string{flow.DefaultQueue}
	if !chance(b.T, 3, "nobody serves the spare queue") {
		queues = append(queues, "spare")
	}
	_, err := b.Store.Workers.Beat(b.ctx, flow.Worker{ID: 2, Slots: 3, Queues: queues})
	b.check(err)
	b.check(b.Store.Workers.Leave(b.ctx, 1))
	if !chance(b.T, 3, "the spare pool is missing") {
		b.check(b.Store.Pools.Set(b.ctx, flow.Pool{Name: "spare", Slots: rapid.IntRange(1, 2).Draw(b.T, "pool")}))
	}
	b.work(rapid.IntRange(0, 30).Draw(b.T, "attempts"))
	for range rapid.IntRange(0, 2).Draw(b.T, "interferences") {
		b.interfere()
	}
	b.settle()
}

func (b *bench) interfere() {
	dag, err := b.Store.Snapshots.DAG(b.ctx, rapid.SampledFrom(agreementDAGs).Draw(b.T, "DAG"))
	b.check(err)
	taskID := rapid.SampledFrom(agreementTasks).Draw(b.T, "task")
	date := dayOfAgreement(rapid.IntRange(0, agreementDays-1).Draw(b.T, "day"))
	run := b.runOf(dag.Version.DAG.ID, date)
	action := rapid.SampledFrom([]string{"hold", "skip", "freeze", "pause", "drain", "stop the run", "mark failed"}).Draw(b.T, "action")
	switch {
	case action == "pause":
		b.check(b.Store.DAGs.SetSchedulingState(b.ctx, dag.Version.DAG.ID, flow.DAGPaused))
	case action == "drain":
		b.check(b.Store.DAGs.SetSchedulingState(b.ctx, dag.Version.DAG.ID, flow.DAGDraining))
	case action == "stop the run" && run != nil:
		b.check(ops.New(b.Store).MarkRun(b.ctx, run.ID, flow.Failed, "ann"))
	case action == "mark failed" && run != nil && run.State == flow.Running:
		_, err := ops.New(b.Store).Mark(b.ctx, ops.Mark{RunIDs: []int64{run.ID}, Selection: edits.Selection{TaskIDs: []string{taskID}}, State: flow.Failed})
		b.check(err)
	default:
		request := edits.HoldRequest{Kind: edits.KindHold, TaskID: taskID, Date: date.Format(time.RFC3339), By: "ann"}
		switch action {
		case "skip":
			request.Kind = edits.KindSkip
		case "freeze":
			request.Kind = edits.KindFreeze
			request.Date = ""
		}
		// A hold is refused for a date that has started already, or that the DAG lacks.
		_, err := ops.New(b.Store).Hold(b.ctx, dag, request)
		if !errors.Is(err, flow.ErrConflict) && !errors.Is(err, flow.ErrNotFound) {
			b.check(err)
		}
	}
}

func (b *bench) runOf(dagID string, date time.Time) *flow.Run {
	run, err := b.Store.Runs.Find(b.ctx, flow.RunQuery{DAGID: dagID, LogicalDate: &date})
	b.check(err)
	return run
}

func (b *bench) succeedUntilNothingMoves() {
	for open := b.settle(); len(open) > 0; open = b.settle() {
		b.finish(open[0], flow.Success)
	}
	// A new leader shows each reason at once. A running one spaces out the rewriting of a lane's reasons.
	b.world = nil
	b.settle()
}

// fate is what the planner has made of a task.
type fate struct {
	state   flow.State
	blocked bool
	reason  reasons.Reason
}

func (b *bench) fateOf(dagID string, date time.Time, taskID string) fate {
	run := b.runOf(dagID, date)
	if run == nil {
		dag, err := b.Store.Snapshots.DAG(b.ctx, dagID)
		b.check(err)
		return fate{blocked: true, reason: dag.Wait}
	}
	instances, err := b.Store.Instances.OfRun(b.ctx, run.ID)
	b.check(err)
	instance := instances[slices.IndexFunc(instances, func(i flow.Instance) bool { return i.TaskID == taskID })]
	found := fate{state: instance.State, reason: instance.Wait}
	found.blocked = !flow.States(0).WithInstance(instance.State, instance.Wait.Code).Satisfies()
	if run.State == flow.Queued && !instance.State.Done() {
		found.reason = run.Wait
	}
	return found
}

func (b *bench) checkForecast(name string, task *forecast.Task, planner fate) {
	if blocked := !task.Block.IsZero(); blocked != planner.blocked {
		b.Fatalf("%s: the forecast blocks it with %q, and the planner leaves it %q: %q", name, task.Block, planner.state, planner.reason.Text)
	}
	// A DAG that was draining at the time of the forecast has paused since, whether it is the task's own or its parent's.
	ownDrainHasEnded := task.Reason.Code == reasons.WaitDraining && planner.reason.Code == reasons.WaitPaused
	parentsDrainHasEnded := strings.Replace(task.Reason.Text.String(), "is draining", "is paused", 1) == planner.reason.Text.String()
	drainHasEnded := ownDrainHasEnded || parentsDrainHasEnded
	// The counts in the reason of an instance that has ended depend on the order in which its parents ended.
	if !planner.state.Done() && task.Reason != planner.reason && !drainHasEnded {
		b.Fatalf("%s: the forecast's reason is %q, and the planner's %q", name, task.Reason, planner.reason)
	}
}

func (b *bench) checkWhy(name string, cause *why.Cause, planner fate) {
	if explained := !cause.State.Satisfies() || cause.Code == reasons.EndRunStopped; explained != planner.blocked {
		b.Fatalf("%s: why says %q, and the planner leaves it %q", name, cause.Text, planner.state)
	}
	// why shows a waiting sensor's edges as those of the task below it.
	folded := planner.reason.Code == reasons.WaitUpstream && cause.Code == reasons.WaitOtherDAG
	if !planner.state.Done() && cause.Code != planner.reason.Code && !folded {
		b.Fatalf("%s: why's reason is %q, and the planner's %q", name, cause.Reason, planner.reason)
	}
	waitsForTasks := planner.reason.Code == reasons.WaitOwnPast || planner.reason.Code == reasons.WaitUpstream
	if waitsForTasks && len(cause.Causes) == 0 {
		b.Fatalf("%s: why names nothing that it waits for, although its reason is %q", name, planner.reason)
	}
}

func TestTheForecastAndWhyAgreeWithThePlanner(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		b := newBench(t, outer.TempDir())
		var files []termdb.FileResult
		for n, id := range agreementDAGs {
			dag := drawDependentDAG(t, id, agreementDAGs[:n])
			files = append(files, termdb.FileResult{File: dag.File, Versions: []*flow.Version{dag.Version()}})
		}
		b.publish(files)
		b.makeHistory()

		dags, err := b.Store.Snapshots.LiveDAGs(b.ctx)
		b.check(err)
		// A period falls due on the day after its logical date. The forecast reads two days around the one that it lists.
		due := dayOfAgreement(rapid.IntRange(1, agreementDays).Draw(t, "day"))
		runs, err := forecast.Make(b.ctx, b.Store, dags, forecast.Request{Date: due.Format(time.DateOnly)})
		b.check(err)
		if len(runs) != len(agreementDAGs) {
			t.Fatalf("the forecast has %d runs", len(runs))
		}
		hadSucceeded := map[string]bool{}
		for _, run := range runs {
			stored := b.runOf(run.DAGID, run.LogicalDate)
			hadSucceeded[run.DAGID] = stored != nil && stored.State == flow.Success
		}

		b.succeedUntilNothingMoves()
		for _, run := range runs {
			for _, task := range run.Tasks {
				name := fmt.Sprint(run.DAGID, ".", task.TaskID, " of ", run.Date)
				planner := b.fateOf(run.DAGID, run.LogicalDate, task.TaskID)
				if !hadSucceeded[run.DAGID] { // Nothing in a run that has succeeded is called blocked.
					b.checkForecast(name, task, planner)
				}
				tree, err := why.Explain(b.ctx, b.Store, why.Question{DAGID: run.DAGID, TaskID: task.TaskID, Date: run.Date})
				b.check(err)
				b.checkWhy(name, tree.Causes[0], planner)
			}
		}
	})
}

// blocksOf gives what the forecast says will block each task of a day.
func (b *bench) blocksOf(day int) map[string]string {
	dags, err := b.Store.Snapshots.LiveDAGs(b.ctx)
	b.check(err)
	request := forecast.Request{Date: dayOfAgreement(day + 1).Format(time.DateOnly), OnlyBlocked: true}
	runs, err := forecast.Make(b.ctx, b.Store, dags, request)
	b.check(err)
	blocks := map[string]string{}
	for _, run := range runs {
		for _, task := range run.Tasks {
			blocks[run.DAGID+"."+task.TaskID] = task.Block.String()
		}
	}
	return blocks
}

func TestTheForecastKnowsWaitForDownstreamAndWhatASensorAllows(t *testing.T) {
	etl := flowtest.DAG("etl", "extract > load").Daily(agreementStart)
	etl.EndDate = new(dayOfAgreement(1))
	etl.Task("extract").DependsOnPast = true
	etl.Task("extract").WaitForDownstream = true
	watchers := flowtest.DAG("watchers", "strict,tolerant").Daily(agreementStart)
	watchers.EndDate = &agreementStart
	for id, allowed := range map[string][]flow.State{"strict": {flow.Success}, "tolerant": {flow.Success, flow.Failed}} {
		task := watchers.Task(id)
		task.Kind = flow.KindWait
		task.Command = nil
		task.Condition = &flow.Condition{External: &flow.External{DAGID: "etl", TaskIDs: []string{"load"}, Allowed: allowed}}
	}

	b := newBench(t, t.TempDir())
	b.publish([]termdb.FileResult{{File: etl.File, Versions: []*flow.Version{etl.Version()}}})
	b.finish(b.settle()[0], flow.Success)
	b.finish(b.settle()[0], flow.Failed)
	b.settle()
	// The planner does not run again, so the sensors have not started when the forecast is made.
	b.publish([]termdb.FileResult{{File: watchers.File, Versions: []*flow.Version{watchers.Version()}}})

	const root = "etl.load 2024-03-01: failed"
	for day, want := range []map[string]string{
		{"etl.load": "failed", "watchers.strict": root},
		{"etl.extract": root, "etl.load": root},
	} {
		if got := b.blocksOf(day); !maps.Equal(got, want) {
			t.Errorf("day %d is blocked by %q, want %q", day, got, want)
		}
	}
}

func TestTheForecastGivesTrueStatesAndTimes(t *testing.T) {
	const delay = 3 * 3600
	done := flowtest.DAG("done", "fails > tidies").Daily(agreementStart)
	done.EndDate = &agreementStart
	done.Task("tidies").TriggerRule = flow.AllDone
	open := flowtest.DAG("open", "retries,quick > either", "retries > after").Daily(agreementStart)
	open.EndDate = &agreementStart
	open.Task("retries").Retries = 1
	open.Task("retries").RetryDelay = delay
	open.Task("either").TriggerRule = flow.OneSuccess
	open.Task("quick").PriorityWeight = -10

	b := newBench(t, t.TempDir())
	b.publish([]termdb.FileResult{{File: done.File, Versions: []*flow.Version{done.Version()}}})
	b.finish(b.settle()[0], flow.Failed)
	b.finish(b.settle()[0], flow.Success)
	b.publish([]termdb.FileResult{{File: open.File, Versions: []*flow.Version{open.Version()}}})
	b.finish(b.settle()[0], flow.Failed)
	b.settle()

	dags, err := b.Store.Snapshots.LiveDAGs(b.ctx)
	b.check(err)
	runs, err := forecast.Make(b.ctx, b.Store, dags, forecast.Request{Date: "2024-03-02"})
	b.check(err)
	got := map[string]string{}
	for _, run := range runs {
		for _, task := range run.Tasks {
			got[task.TaskID] = string(task.State)
			if task.Finish != nil {
				got[task.TaskID] = fmt.Sprint("in ", time.Until(*task.Finish).Round(time.Hour))
			}
		}
	}
	want := map[string]string{
		"fails": "failed", "tidies": "success", "quick": "in 0s", "either": "in 0s", "retries": "in 3h0m0s", "after": "in 3h0m0s",
	}
	if !maps.Equal(got, want) {
		t.Errorf("the forecast is %q, want %q", got, want)
	}
}
