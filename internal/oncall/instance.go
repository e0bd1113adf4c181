package oncall

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

const staleText = "succeeded, but is stale: something that it depends on has been cleared since"

func describeState(state flow.State) string {
	return cmp.Or(map[flow.State]string{flow.None: "waiting", flow.Success: "succeeded", flow.Failed: "FAILED"}[state], strings.ReplaceAll(string(state), "_", " "))
}

func (e *explainer) instance(ctx context.Context, view *runView, instance *flow.Instance) (*Cause, error) {
	cause := view.cause(e)
	node := view.version.Graph.Node(instance.TaskID)
	cause.TaskID = node.ID
	cause.MapIndex = instance.MapIndex
	cause.Owner = node.Owner
	cause.State = instance.State
	cause.Queue = node.Queue
	cause.Code = string(instance.Wait.Code)
	cause.Text = cmp.Or(instance.Wait.Text, describeState(instance.State))
	if below, told := e.told[instance.ID]; below {
		cause.Code = "deadlock"
		cause.Text = "DEADLOCK, as it waits for itself through the tasks above; change an edge, or mark one of them"
		return cause, nil
	} else if told {
		cause.Code, cause.Text = "repeated", "see above"
		return cause, nil
	}
	e.told[instance.ID] = true
	defer func() { e.told[instance.ID] = false }()
	switch code := instance.Wait.Code; {
	case instance.State == flow.Success && instance.Stale:
		cause.Code, cause.Text = "stale", staleText
		return cause, nil
	case view.run.State == flow.Queued && !instance.State.Done():
		e.told[instance.ID] = false // its run's other tasks may lead back to it, and that is no deadlock
		whole, err := e.wholeRun(ctx, view)
		if err == nil {
			cause.Code = whole.Code
			cause.Text = whole.Text
			cause.Causes = whole.Causes
			cause.More = whole.More
		}
		return cause, err
	case view.passesOn(instance):
		cause.Text = describeState(instance.State)
		return cause, e.follow(cause, e.leadsTo(ctx, view, view.firstInTrouble(flow.Reach([]*flow.Node{node}, flow.Upstream))))
	case code == flow.WaitUpstream || code == flow.WaitOtherDAG:
		return cause, e.followEdges(ctx, cause, view, view.edgesOf(node))
	case code == flow.WaitOwnPast:
		return cause, e.followPast(ctx, cause, view, node)
	case code == flow.WaitPool:
		return cause, e.followPool(ctx, cause, node.Pool)
	case instance.AttemptID != 0 && !instance.State.Satisfies():
		return cause, e.describeAttempt(ctx, cause, view, instance)
	}
	return cause, nil
}

func (e *explainer) describeAttempt(ctx context.Context, cause *Cause, view *runView, instance *flow.Instance) error {
	attempt, err := e.store.Attempt(ctx, instance.AttemptID)
	if err != nil {
		return err
	}
	failure := attempt.Message
	if attempt.Cause == flow.CauseExitCode && attempt.ExitCode != nil {
		failure = fmt.Sprint("exit ", *attempt.ExitCode)
	}
	switch {
	case instance.State.Active() && attempt.Wait.Code != "":
		cause.Code = string(attempt.Wait.Code)
		cause.Text = attempt.Wait.Text
	case instance.State == flow.Running && attempt.StartedAt != nil:
		cause.Text = "running for " + Spell(e.now.Sub(*attempt.StartedAt))
	case instance.State == flow.UpForRetry:
		cause.Text = fmt.Sprintf("try %d failed, %s; %s", attempt.TryNumber, failure, cause.Text)
		cause.LastLines = attempt.LastLines
	case instance.State == flow.Failed && instance.Wait.Code == "":
		cause.Code = string(attempt.Cause)
		cause.Text = "FAILED, " + failure + ", no retries left"
		cause.LastLines = attempt.LastLines
		if attempt.WaitsFor != nil { // a sensor that gave up
			leads, _, err := e.parents(ctx, view, view.edgesOf(view.version.Graph.Node(instance.TaskID)))
			return cmp.Or(err, e.follow(cause, leads))
		}
	}
	return nil
}

func (e *explainer) followEdges(ctx context.Context, cause *Cause, view *runView, edges []flow.Edge) error {
	leads, ready, err := e.parents(ctx, view, edges)
	switch {
	case len(leads) == 0:
	case len(edges) > 1:
		cause.Code = string(flow.WaitOtherDAG)
		cause.Text = fmt.Sprintf("%d of %d %s ready", ready, len(edges), unitOf(edges))
	default:
		cause.Code = string(flow.WaitOtherDAG)
		cause.Text = "waiting"
	}
	return cmp.Or(err, e.follow(cause, leads))
}

// unitOf names parents by their step, if they are one task's in a row.
func unitOf(edges []flow.Edge) string {
	first, last := edges[0], edges[len(edges)-1]
	step := last.ParentDate.Sub(first.ParentDate) / time.Duration(len(edges)-1)
	switch {
	case slices.ContainsFunc(edges, func(edge flow.Edge) bool {
		return edge.ParentDAG != first.ParentDAG || edge.ParentTask != first.ParentTask
	}):
		return "parents"
	case step == time.Hour:
		return "hours"
	case (step - 24*time.Hour).Abs() <= time.Hour:
		return "days"
	default:
		return "periods"
	}
}

// parents gives a lead for each that is not ready, those that have ended first, and counts the others.
func (e *explainer) parents(ctx context.Context, view *runView, edges []flow.Edge) (leads []lead, ready int, err error) {
	runs, err := e.store.ParentRuns(ctx, view.run.Scope, edges)
	if err != nil {
		return nil, 0, err
	}
	var ids []int64
	for _, run := range runs {
		if run != nil {
			ids = append(ids, run.ID)
		}
	}
	states, err := e.store.TaskStates(ctx, ids)
	var later []lead
	for i, edge := range edges {
		run, own := runs[i], flow.States(0)
		if run != nil && edge.ParentTask == "" {
			own = own.With(run.State)
		} else if run != nil {
			own = states[run.ID][edge.ParentTask]
		}
		next := func() (*Cause, error) { return e.parent(ctx, edge, run) }
		switch {
		case own.All(flow.Success) || own.Satisfies() && edge.Rule != "" || run == nil && view.run.Kind() != flow.HistoryRun:
			ready++
		case own.Summary().Done():
			leads = append(leads, next)
		default:
			later = append(later, next)
		}
	}
	return append(leads, later...), ready, err
}

// parent explains the far end of an edge. run is nil if that has not been made.
func (e *explainer) parent(ctx context.Context, edge flow.Edge, run *flow.Run) (*Cause, error) {
	dag, err := e.get(ctx, edge.ParentDAG)
	absent := flow.Absence(live(dag), edge.ParentDAG, edge.ParentTask)
	unknown := &Cause{DAGID: edge.ParentDAG, TaskID: edge.ParentTask, MapIndex: flow.Unmapped, LogicalDate: &edge.ParentDate, Code: "unknown", Text: absent}
	switch {
	case err != nil:
		return nil, err
	case dag == nil && !store.PurviewOf(ctx).All:
		unknown.Code = "hidden"
		unknown.Text = "not ready, and not a DAG of your teams"
		return unknown, nil
	case run == nil && absent != "":
		return unknown, nil
	case run == nil:
		return e.missingRun(ctx, dag, edge.ParentTask, edge.ParentDate)
	}
	view, err := e.view(ctx, run)
	switch {
	case err != nil:
		return nil, err
	case edge.ParentTask == "":
		return e.wholeRun(ctx, view)
	case len(view.byTask[edge.ParentTask]) == 0:
		unknown.Date = dag.Version.LocalDate(edge.ParentDate)
		unknown.Text = "that run has no such task, and never will unless it is cleared"
		return unknown, nil
	default:
		return e.instance(ctx, view, view.worstFirst(edge.ParentTask)[0])
	}
}

func (e *explainer) followPast(ctx context.Context, cause *Cause, view *runView, node *flow.Node) error {
	past, err := e.store.Past(ctx, view.run, view.version.DAG.Catchup)
	if err != nil {
		return err
	}
	awaited := []*flow.Node{node}
	if node.WaitForDownstream {
		awaited = append(awaited, node.Children...)
	}
	var edges []flow.Edge
	for _, other := range awaited {
		if state, existed := past.States.Of(other.ID); existed && !state.Satisfies() && state != flow.Removed {
			edges = append(edges, flow.Edge{ParentDAG: cause.DAGID, ParentTask: other.ID, ParentDate: past.LogicalDate})
			cause.Text = "waiting for its previous period"
		}
	}
	leads, _, err := e.parents(ctx, view, edges)
	return cmp.Or(err, e.follow(cause, leads))
}

func (e *explainer) followPool(ctx context.Context, cause *Cause, pool string) error {
	occupants, err := e.store.Occupants(ctx, pool, 1000)
	var leads []lead
	for i := range occupants {
		leads = append(leads, func() (*Cause, error) {
			view, err := e.view(ctx, &occupants[i].Run.Run)
			if err != nil || occupants[i].Task == nil {
				return &Cause{DAGID: occupants[i].Run.DAGName, TaskID: occupants[i].TaskID, MapIndex: occupants[i].MapIndex, Text: "stopping"}, err
			}
			return e.instance(ctx, view, &occupants[i].Instance)
		})
	}
	if len(leads) > 0 {
		cause.Text += ", held by:"
	}
	return cmp.Or(err, e.follow(cause, leads))
}

// Spell gives a duration in its two largest units, such as 16h28m.
func Spell(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", d.Round(time.Second)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%dd%dh", d/(24*time.Hour), d%(24*time.Hour)/time.Hour)
	}
}
