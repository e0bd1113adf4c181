package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules"
)

// anyTask is the task id of a watcher that names no single task.
const anyTask = ""

// runKey is a flow.RunQuery without its DAG, and with its date in microseconds.
type runKey struct {
	scope, date int64
	name        string
	before      bool
}

func keyOf(query flow.RunQuery) runKey {
	key := runKey{scope: query.Scope, name: query.RunID, before: query.Before}
	if query.LogicalDate != nil {
		key.date = query.LogicalDate.UnixMicro()
	}
	return key
}

// watcher is a waiting attempt, or a task with links.
type watcher interface {
	sleeper
	// rank orders watchers, so that a step's result does not depend on chance.
	rank() int64
}

// watch is a run that others wait for. The run need not exist yet. A watch that names no run watches the DAG.
type watch struct {
	query flow.RunQuery
	// observed is nil until the scheduler has looked for the run.
	observed *flow.ObservedRun
	// watchers are kept by the task that they name.
	watchers map[string]map[watcher]bool
}

func (w *watch) namesRun() bool { return w.query.RunID != "" || w.query.LogicalDate != nil }

func (w *watch) foundRun() bool { return w.observed != nil && w.observed.RunID != 0 }

// isUnread reports whether the scheduler has yet to look for the run.
func (w *watch) isUnread() bool { return w.observed == nil && w.namesRun() }

// snapshotOf gives nil for a DAG that the World does not know.
func (w *World) snapshotOf(dagID string) *flow.DAGSnapshot {
	if d := w.dagsByName[dagID]; d != nil {
		return &d.DAGSnapshot
	}
	return nil
}

func (w *World) parentRun(watch *watch) rules.ParentRun {
	return rules.ParentRun{Query: watch.query, DAG: w.snapshotOf(watch.query.DAGID), Run: watch.observed}
}

func (w *World) parentRuns(watches []*watch) []rules.ParentRun {
	parents := make([]rules.ParentRun, 0, len(watches))
	for _, watch := range watches {
		if watch.namesRun() {
			parents = append(parents, w.parentRun(watch))
		}
	}
	return parents
}

// TakeRunQueries gives the runs that the scheduler must look for, after it has applied the last step.
func (w *World) TakeRunQueries() []flow.RunQuery {
	var queries []flow.RunQuery
	w.wantObserved.drain(func(watch *watch) { queries = append(queries, watch.query) })
	return queries
}

// PutObservedRun answers one of those queries.
func (w *World) PutObservedRun(query flow.RunQuery, observed *flow.ObservedRun) {
	if watch := w.watched[query.DAGID][keyOf(query)]; watch != nil {
		watch.observed = observed
		w.wakeAllWatchers(watch)
	}
}

func (w *World) subscribe(who watcher, query flow.RunQuery, taskIDs ...string) *watch {
	if w.watched[query.DAGID] == nil {
		w.watched[query.DAGID] = map[runKey]*watch{}
	}
	found := w.watched[query.DAGID][keyOf(query)]
	if found == nil {
		found = &watch{query: query, watchers: map[string]map[watcher]bool{}}
		w.watched[query.DAGID][keyOf(query)] = found
		if found.namesRun() {
			w.wantObserved.add(found)
		}
	}
	for _, taskID := range taskIDs {
		if found.watchers[taskID] == nil {
			found.watchers[taskID] = map[watcher]bool{}
		}
		found.watchers[taskID][who] = true
	}
	return found
}

func (w *World) unsubscribe(who watcher, watches []*watch, taskIDs ...string) {
	for _, watch := range watches {
		for _, taskID := range taskIDs {
			delete(watch.watchers[taskID], who)
			if len(watch.watchers[taskID]) == 0 {
				delete(watch.watchers, taskID)
			}
		}
		if len(watch.watchers) == 0 {
			w.dropWatch(watch)
		}
	}
}

func (w *World) dropWatch(watch *watch) {
	ofDAG := w.watched[watch.query.DAGID]
	key := keyOf(watch.query)
	if ofDAG[key] != watch {
		return // It was dropped already, and a new watch may have taken its key.
	}
	delete(ofDAG, key)
	if len(ofDAG) == 0 {
		delete(w.watched, watch.query.DAGID)
	}
}

// watchesOf gives the watches that name a run, by its id or by its logical date.
func (w *World) watchesOf(r *run) []*watch {
	watches := w.watched[r.version.DAG.ID]
	if watches == nil || r.Kind() == flow.AdHocRun {
		return nil
	}
	found := []*watch{watches[runKey{scope: r.Scope, name: r.Name}]}
	if r.LogicalDate != nil {
		found = append(found, watches[runKey{scope: r.Scope, date: r.LogicalDate.UnixMicro()}])
	}
	return slices.DeleteFunc(found, func(watch *watch) bool { return watch == nil })
}

// publishRun shows a run that is new, or that a person has changed, to its watchers.
func (w *World) publishRun(r *run) {
	for _, watch := range w.watchesOf(r) {
		states := flow.TaskStates{}
		r.eachInstance(func(i *instance) { states.AddInstance(i.TaskID, i.State, i.Wait.Code) })
		watch.observed = &flow.ObservedRun{RunID: r.ID, Revision: r.Revision, LogicalDate: r.LogicalDate, State: r.State, States: states}
		w.wakeAllWatchers(watch)
	}
}

func (w *watch) hasObserved(r *run) bool { return w.observed != nil && w.observed.RunID == r.ID }

func (w *World) publishRunState(r *run) {
	for _, watch := range w.watchesOf(r) {
		if watch.hasObserved(r) {
			watch.observed.State = r.State
			w.wakeAllWatchers(watch)
		}
	}
}

func (w *World) publishTaskStates(r *run, taskID string, states flow.States) {
	for _, watch := range w.watchesOf(r) {
		if watch.hasObserved(r) {
			watch.observed.States[taskID] = states
			w.wakeWatchers(watch.watchers[taskID])
			w.wakeWatchers(watch.watchers[anyTask])
		}
	}
}

// wakeWatchersOfDAG wakes the watchers of the chosen watches.
func (w *World) wakeWatchersOfDAG(d *dag, chosen func(*watch) bool) {
	var watches []*watch
	for _, watch := range w.watched[d.definition().ID] {
		if chosen(watch) {
			watches = append(watches, watch)
		}
	}
	slices.SortFunc(watches, func(a, b *watch) int {
		x, y := keyOf(a.query), keyOf(b.query)
		return cmp.Or(cmp.Compare(x.date, y.date), cmp.Compare(x.scope, y.scope), cmp.Compare(x.name, y.name))
	})
	for _, watch := range watches {
		w.wakeAllWatchers(watch)
	}
}

func (w *World) wakeAllWatchers(watch *watch) {
	for _, taskID := range slices.Sorted(maps.Keys(watch.watchers)) {
		w.wakeWatchers(watch.watchers[taskID])
	}
}

func (w *World) wakeWatchers(watchers map[watcher]bool) {
	byRank := func(a, b watcher) int { return cmp.Compare(a.rank(), b.rank()) }
	for _, who := range slices.SortedFunc(maps.Keys(watchers), byRank) {
		who.wake(w)
	}
}
