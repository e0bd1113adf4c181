package oncall

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

const (
	// A node has maxCauses below it. After maxNodes only the first cause of each is followed, down to maxDepth.
	maxCauses = 5
	maxNodes  = 40
	maxDepth  = 1000
)

// Cause is a node of the tree that says why something has not succeeded.
type Cause struct {
	DAGID string `json:"dag_id"`
	// TaskID is empty for a run as a whole.
	TaskID      string     `json:"task_id"`
	MapIndex    int        `json:"map_index"`
	RunID       string     `json:"dag_run_id"`
	LogicalDate *time.Time `json:"logical_date"`
	// Date is the logical date as people name it, in Timezone.
	Date     string     `json:"date"`
	Timezone string     `json:"timezone"`
	Due      *time.Time `json:"due"`
	Owner    string     `json:"owner"`
	Queue    string     `json:"-"`
	State    flow.State `json:"state"`
	// Code is a reason's, a failure's cause, or one of never_scheduled, unknown, hidden, stale, repeated and deadlock.
	Code      string `json:"code"`
	Text      string `json:"text"`
	LastLines string `json:"last_lines,omitempty"`
	// Causes are what it waits for, and More counts those that are left out.
	Causes []*Cause `json:"causes,omitempty"`
	More   int      `json:"more,omitempty"`
}

// Question names what to explain. With no Date and no RunID it is the run that most needs it.
type Question struct {
	DAGID, TaskID, Date, RunID string
}

// Why gives a tree for each task that is the first of its run to wait or to have failed.
func Why(ctx context.Context, s *store.Store, question Question) (*Cause, error) {
	dag, err := s.Snapshot(ctx, question.DAGID)
	if err == nil && question.TaskID != "" && question.RunID == "" {
		err = CheckTasks(dag.Version, question.TaskID)
	}
	if err != nil {
		return nil, err
	}
	e := &explainer{dags: dags{s, map[string]*flow.DAGSnapshot{question.DAGID: dag}}, now: flow.Now(), runs: map[int64]*runView{}, told: map[int64]bool{}}
	named, err := e.choose(ctx, dag, question)
	if err != nil {
		return nil, err
	}
	root := e.about(dag, nil)
	if len(named) == 0 {
		root.Code = string(dag.Wait.Code)
		root.Text = cmp.Or(dag.Wait.Text, "it has had no run, and runs only when it is triggered")
		return root, nil
	}
	var leads []lead
	for _, one := range named {
		if one.Run == nil {
			leads = append(leads, func() (*Cause, error) { return e.missingRun(ctx, dag, question.TaskID, one.Date) })
		} else if one.Run.State != flow.Success || question.TaskID != "" || len(named) == 1 {
			found, err := e.roots(ctx, one.Run, question.TaskID)
			leads = append(leads, found...)
			if err != nil {
				return nil, err
			}
		}
	}
	if len(leads) == 0 {
		root.State = flow.Success
		root.Text = fmt.Sprintf("all %d runs have succeeded", len(named))
	}
	return root, e.follow(root, leads)
}

// lead makes a Cause, if there is room for it.
type lead func() (*Cause, error)

type explainer struct {
	dags
	now  time.Time
	runs map[int64]*runView
	// told holds the instances that have been explained, and true for those that the walk is still below.
	told         map[int64]bool
	nodes, depth int
}

// choose prefers the oldest run that is unfinished, then the latest if it has failed, and then the next.
func (e *explainer) choose(ctx context.Context, dag *flow.DAGSnapshot, question Question) ([]Named, error) {
	if question.RunID != "" {
		run, err := e.store.ListedRun(ctx, question.DAGID, question.RunID)
		if err != nil {
			return nil, err
		}
		return []Named{{Run: &run.Run}}, nil
	}
	if question.Date != "" {
		return Name(ctx, e.store, dag, question.Date)
	}
	runs, _, err := e.store.ListRuns(ctx, unfinishedRuns(dag.ID), store.Page{Limit: 1, OrderBy: []string{"run_after"}})
	if err == nil && len(runs) == 0 {
		runs, _, err = e.store.ListRuns(ctx, store.RunFilter{DAGID: dag.ID}, store.Page{Limit: 1, OrderBy: []string{"-run_after"}})
	}
	switch {
	case len(runs) > 0 && (runs[0].State != flow.Success || dag.Next == nil && dag.Wait.Code == ""):
		return []Named{{Run: &runs[0].Run}}, err
	case dag.Next != nil:
		return []Named{{Date: dag.Next.Start}}, err
	default:
		return nil, err
	}
}

func unfinishedRuns(dagID int64) store.RunFilter {
	return store.RunFilter{DAGID: dagID, States: []flow.State{flow.Queued, flow.Running}}
}

func (e *explainer) follow(cause *Cause, leads []lead) error {
	e.depth++
	defer func() { e.depth-- }()
	for n, next := range leads {
		if n == maxCauses || e.depth > maxDepth || n > 0 && e.nodes > maxNodes {
			cause.More = len(leads) - n
			break
		}
		e.nodes++
		found, err := next()
		if err != nil {
			return err
		}
		cause.Causes = append(cause.Causes, found)
	}
	return nil
}

func (e *explainer) about(dag *flow.DAGSnapshot, date *time.Time) *Cause {
	cause := &Cause{DAGID: dag.Version.DAG.ID, MapIndex: flow.Unmapped, LogicalDate: date, Timezone: dag.Version.Zone.String()}
	if date != nil {
		cause.Date = dag.Version.LocalDate(*date)
	}
	return cause
}

// roots gives the task that was asked about or, for a run, its first tasks in trouble.
func (e *explainer) roots(ctx context.Context, run *flow.Run, taskID string) ([]lead, error) {
	view, err := e.view(ctx, run)
	if err != nil {
		return nil, err
	}
	instances := view.firstInTrouble(view.version.Graph.Nodes)
	if taskID != "" {
		instances = view.worstFirst(taskID)
		if len(instances) == 0 {
			return nil, flow.NotFoundf("the run %s has no task %q", run.Name, taskID)
		}
	}
	if len(instances) == 0 || run.State == flow.Queued && taskID == "" {
		return []lead{func() (*Cause, error) { return e.wholeRun(ctx, view) }}, nil
	}
	return e.leadsTo(ctx, view, instances), nil
}

func (e *explainer) leadsTo(ctx context.Context, view *runView, instances []*flow.Instance) []lead {
	leads := make([]lead, len(instances))
	for i, instance := range instances {
		leads[i] = func() (*Cause, error) { return e.instance(ctx, view, instance) }
	}
	return leads
}

// missingRun explains a period that has no run.
func (e *explainer) missingRun(ctx context.Context, dag *flow.DAGSnapshot, taskID string, date time.Time) (*Cause, error) {
	cause := e.about(dag, &date)
	text, never := dag.WhyNoRun(date, e.now)
	cause.TaskID, cause.Text = taskID, "its run "+text
	if taskID != "" && dag.Version.Graph.Node(taskID) != nil {
		cause.Owner = dag.Version.Graph.Node(taskID).Owner
	}
	period, scheduled := dag.Version.Calendar(dag.Cursor).At(date)
	if scheduled {
		cause.Due = &period.RunAfter
	}
	if hold := dag.HoldOn(taskID, &flow.Run{LogicalDate: &date}); hold != nil {
		cause.Text += "; " + hold.Reason().Text
	}
	switch {
	case never || !scheduled && !dag.Paused:
		cause.Code = "never_scheduled"
	case dag.Paused:
		cause.Code = string(flow.WaitPaused)
	case period.RunAfter.After(e.now):
		cause.Code = string(flow.WaitNotDue)
	default:
		cause.Code = string(flow.WaitRunLimit)
		cause.Text = "its run is due, but " + cmp.Or(dag.Wait.Text, "the scheduler has not made it yet")
		return cause, e.followRunsAhead(ctx, cause, unfinishedRuns(dag.ID))
	}
	return cause, nil
}

func (e *explainer) followRunsAhead(ctx context.Context, cause *Cause, filter store.RunFilter) error {
	filter.States = []flow.State{flow.Running}
	runs, _, err := e.store.ListRuns(ctx, filter, store.Page{Limit: maxCauses + 1, OrderBy: []string{"run_after"}})
	var leads []lead
	for i := range runs {
		found, failure := e.roots(ctx, &runs[i].Run, "")
		leads = append(leads, found...)
		err = cmp.Or(err, failure)
	}
	return cmp.Or(err, e.follow(cause, leads))
}

func (e *explainer) wholeRun(ctx context.Context, view *runView) (*Cause, error) {
	cause, run := view.cause(e), view.run
	cause.State = run.State
	cause.Code = string(run.Wait.Code)
	cause.Text = cmp.Or(run.Wait.Text, describeState(run.State))
	switch {
	case run.Wait.Code == flow.WaitRunLimit:
		return cause, e.followRunsAhead(ctx, cause, store.RunFilter{DAGID: run.DAGID, BackfillID: run.BackfillID})
	case run.State == flow.Success && slices.ContainsFunc(view.instances, func(i flow.Instance) bool { return i.Stale }):
		cause.Code, cause.Text = "stale", staleText
		return cause, nil
	default:
		return cause, e.follow(cause, e.leadsTo(ctx, view, view.firstInTrouble(view.version.Graph.Nodes)))
	}
}
