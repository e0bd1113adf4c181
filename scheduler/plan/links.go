package plan

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// need is a flow.Link as it stands for one run.
type need struct {
	flow.Link
	basis basis
	// watches are the parent's runs. With a fault, or with no parent instance, it is the parent's DAG alone.
	watches []*watch
	former  []*watch
	fault   error
}

// basis is what of the parent's DAG a need was worked out from.
type basis struct {
	version *flow.Version
	placed  bool
}

func (t *task) wake(w *World) { w.reconsiderTask(t.run, t.node) }

func (t *task) rank() int64 { return t.instances[0].ID }

func (w *World) basisOf(dagID string) basis {
	version := w.liveVersion(dagID)
	return basis{version, version != nil && w.dagsByName[dagID].Next != nil}
}

func (w *World) dropNeeds(t *task) {
	for _, need := range t.needs {
		w.unsubscribe(t, slices.Concat(need.watches, need.former), need.TaskID)
	}
	t.needs = nil
}

// resolve chooses the parents of a task, and stores them as its edges. A link whose runs all exist keeps them.
func (w *World) resolve(t *task) {
	bound := maps.Clone(t.bound)
	for _, n := range t.needs {
		if !slices.ContainsFunc(n.watches, func(watch *watch) bool { return unseen(watch) || watch.seen.RunID == 0 || watch.query.Before }) {
			if bound == nil {
				bound = map[flow.Link][]time.Time{}
			}
			bound[n.Link] = nil
			for _, watch := range n.watches {
				bound[n.Link] = append(bound[n.Link], *watch.query.LogicalDate)
			}
		}
	}
	w.dropNeeds(t)
	r := t.run
	period := r.version.Calendar(r.dag.Cursor).PeriodOf(&r.Run)
	for _, link := range t.node.Links {
		n := need{Link: link, basis: w.basisOf(link.DAGID)}
		query := flow.RunQuery{DAGID: link.DAGID, Scope: r.Scope}
		var dates []time.Time
		if absent := flow.Absence(n.basis.version, link.DAGID, link.TaskID); absent != "" {
			n.fault = errors.New(absent)
		} else if dates = bound[link]; dates == nil {
			dates, n.fault = w.dagsByName[link.DAGID].ParentsOf(link, r.version, period, r.Type == flow.RunBackfill)
		}
		if len(dates) == 0 {
			n.watches = []*watch{w.subscribe(t, query, link.TaskID)}
		}
		for _, date := range dates {
			query.LogicalDate = &date
			n.watches = append(n.watches, w.subscribe(t, query, link.TaskID))
		}
		t.needs = append(t.needs, n)
	}
	w.storeEdges(t)
}

func (w *World) storeEdges(t *task) {
	edges := flow.Edges{RunID: t.run.ID, TaskID: t.node.ID}
	for _, need := range t.needs {
		for _, watch := range need.watches {
			if query := watch.query; query.LogicalDate != nil && !query.Before {
				edges.Edges = append(edges.Edges, flow.Edge{ParentDAG: need.DAGID, ParentTask: need.TaskID, ParentDate: *query.LogicalDate, Rule: need.Match})
			}
		}
	}
	w.newEdges = append(w.newEdges, edges)
}

// lookFurtherBack turns a previous period that was never scheduled into the last one that was, or into none.
func (w *World) lookFurtherBack(t *task, n *need) {
	old := n.watches[0]
	query := old.query
	switch {
	case n.Match != flow.MatchPrevious || query.LogicalDate == nil || query.Scope != flow.HistoryScope || old.seen == nil:
		return
	case query.Before:
		query.Before = false
		query.LogicalDate = old.seen.LogicalDate
	case old.seen.RunID == 0 && w.dagsByName[n.DAGID].Passed(*query.LogicalDate):
		query.Before = true
	default:
		return
	}
	// Another need of the task may share the old watch, so the subscription lasts as long as the task's others.
	n.former = append(n.former, old)
	n.watches = []*watch{w.subscribe(t, query, n.TaskID)}
	w.storeEdges(t)
	w.lookFurtherBack(t, n)
}

// otherDAGs is medusa.Upstream. A parent that has failed leaves the instance waiting for its rerun.
func otherDAGs(w *World, i *instance) verdict {
	t := i.task()
	if len(t.node.Links) == 0 {
		return verdict{}
	}
	if t.needs == nil || slices.ContainsFunc(t.needs, func(n need) bool { return n.basis != w.basisOf(n.DAGID) }) {
		w.resolve(t)
	}
	var progress progress
	var wait flow.Reason
	for index := range t.needs {
		n := &t.needs[index]
		w.lookFurtherBack(t, n)
		switch {
		case n.fault != nil && i.run.Kind() != flow.HistoryRun: // no such parent is within its scope
		case errors.Is(n.fault, flow.ErrEmptyWindow):
			return verdict{end: flow.Failed, reason: flow.Reason{Code: flow.EndEmptyWindow, Text: n.fault.Error()}}
		case n.fault != nil:
			wait = flow.Reason{Code: flow.WaitOtherDAG, Text: n.fault.Error()}
		case n.watches[0].query.LogicalDate == nil:
		case slices.ContainsFunc(n.watches, unseen) || n.watches[0].query.Before:
			wait = flow.Reasonf(flow.WaitOtherDAG, "it depends on %s", n.Link)
		default:
			for _, watch := range n.watches {
				progress.add(watch, n.TaskID, watch.states(n.TaskID).Satisfies() || watch.outsideScope())
			}
		}
	}
	if wait.Code == "" && progress.ready < progress.total {
		wait = w.explain(progress)
	}
	return verdict{reason: wait}
}
