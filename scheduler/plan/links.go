package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/rules"
)

// dependency is a flow.Link as it stands for one run.
type dependency struct {
	flow.Link
	resolvedWith parentSchedule
	fault        reasons.Reason
	// watches are the parent's runs. If there are none to wait for, one watch names the parent's DAG alone.
	watches []*watch
	// replaced are earlier watches. Another dependency of the task may share one, so they last as long as the others.
	replaced []*watch
}

// parentSchedule is all of a parent's DAG that the choice of its runs depends on.
type parentSchedule struct {
	version *flow.Version
	// hasNext is set once the scheduler has worked out the next period, which fixes where an interval's periods lie.
	hasNext bool
}

func (t *task) wake(w *World) { w.reconsiderTask(t.run, t.node) }

func (t *task) rank() int64 { return t.instances[0].ID }

func (w *World) scheduleOf(dagID string) parentSchedule {
	dag := w.snapshotOf(dagID)
	version := dag.Live()
	return parentSchedule{version: version, hasNext: version != nil && dag.Next != nil}
}

// dependenciesOf gives the task's dependencies as they stand. It chooses their runs again if a parent's schedule has changed.
func (w *World) dependenciesOf(t *task) []rules.Dependency {
	outdated := func(d dependency) bool { return d.resolvedWith != w.scheduleOf(d.DAGID) }
	if t.dependencies == nil || slices.ContainsFunc(t.dependencies, outdated) {
		w.resolveLinks(t)
	}
	standing := make([]rules.Dependency, len(t.dependencies))
	for n := range t.dependencies {
		d := &t.dependencies[n]
		w.lookFurtherBack(t, d)
		standing[n] = rules.Dependency{Link: d.Link, Fault: d.fault, Parents: w.parentRuns(d.watches)}
	}
	return standing
}

func (w *World) dropDependencies(t *task) {
	for _, d := range t.dependencies {
		w.unsubscribe(t, slices.Concat(d.watches, d.replaced), d.TaskID)
	}
	t.dependencies = nil
}

// boundDates gives the dates of each link whose runs all exist. Such a link keeps its runs when a schedule changes.
func (t *task) boundDates() map[flow.Link][]time.Time {
	bound := map[flow.Link][]time.Time{}
	maps.Copy(bound, t.bound)
	lacksRun := func(watch *watch) bool { return !watch.foundRun() || watch.query.Before }
	for _, d := range t.dependencies {
		if slices.ContainsFunc(d.watches, lacksRun) {
			continue
		}
		bound[d.Link] = nil
		for _, watch := range d.watches {
			bound[d.Link] = append(bound[d.Link], *watch.query.LogicalDate)
		}
	}
	return bound
}

// resolveLinks chooses the parents of a task, watches them, and stores them as the task's edges.
func (w *World) resolveLinks(t *task) {
	bound := t.boundDates()
	w.dropDependencies(t)
	r := t.run
	calendar := r.version.Calendar(r.dag.Cursor)
	for _, link := range t.node.Links {
		dates, fault := rules.ParentDates(link, w.snapshotOf(link.DAGID), calendar, &r.Run, bound[link])
		d := dependency{Link: link, resolvedWith: w.scheduleOf(link.DAGID), fault: fault}
		query := flow.RunQuery{DAGID: link.DAGID, Scope: r.Scope}
		if len(dates) == 0 {
			d.watches = []*watch{w.subscribe(t, query, link.TaskID)}
		}
		for _, date := range dates {
			query.LogicalDate = &date
			d.watches = append(d.watches, w.subscribe(t, query, link.TaskID))
		}
		t.dependencies = append(t.dependencies, d)
	}
	w.storeEdges(t)
}

func (w *World) storeEdges(t *task) {
	edges := flow.Edges{RunID: t.run.ID, TaskID: t.node.ID}
	for _, d := range t.dependencies {
		for _, watch := range d.watches {
			if query := watch.query; query.LogicalDate != nil && !query.Before {
				edge := flow.Edge{ParentDAG: d.DAGID, ParentTask: d.TaskID, ParentDate: *query.LogicalDate, Rule: d.Match}
				edges.Edges = append(edges.Edges, edge)
			}
		}
	}
	w.newEdges = append(w.newEdges, edges)
}

func (w *World) lookFurtherBack(t *task, d *dependency) {
	for {
		old := d.watches[0]
		query, replaced := rules.LookFurtherBack(d.Link, w.parentRun(old))
		if !replaced {
			return
		}
		d.replaced = append(d.replaced, old)
		d.watches = []*watch{w.subscribe(t, query, d.TaskID)}
		w.storeEdges(t)
	}
}
