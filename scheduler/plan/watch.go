package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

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

// watch is a run, which need not exist yet, that others wait for. One that names no run watches the DAG.
type watch struct {
	query flow.RunQuery
	// seen is nil until the run has been looked for.
	seen *flow.ObservedRun
	// watchers are kept by the task that they name, or under "" if they name none.
	watchers map[string]map[watcher]bool
}

func (w *watch) namesRun() bool { return w.query.RunID != "" || w.query.LogicalDate != nil }

// sought reports whether the scheduler has yet to read the run.
func sought(watch *watch) bool { return watch.seen == nil && watch.namesRun() }

// TakeRunQueries gives the runs that have to be looked for, once the last step has been applied.
func (w *World) TakeRunQueries() []flow.RunQuery {
	var queries []flow.RunQuery
	w.wantObserved.drain(func(watch *watch) { queries = append(queries, watch.query) })
	return queries
}

// PutObservedRun answers one of those requests.
func (w *World) PutObservedRun(query flow.RunQuery, seen *flow.ObservedRun) {
	if watch := w.watched[query.DAGID][keyOf(query)]; watch != nil {
		watch.seen = seen
		w.alertAll(watch)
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
		if dagID, key := watch.query.DAGID, keyOf(watch.query); len(watch.watchers) == 0 && w.watched[dagID][key] == watch {
			delete(w.watched[dagID], key)
			if len(w.watched[dagID]) == 0 {
				delete(w.watched, dagID)
			}
		}
	}
}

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

// sight shows a run that is new, or that a person has changed, to those that wait for it.
func (w *World) sight(r *run) {
	for _, watch := range w.watchesOf(r) {
		watch.seen = &flow.ObservedRun{RunID: r.ID, Revision: r.Revision, LogicalDate: r.LogicalDate, State: r.State, States: flow.TaskStates{}}
		r.eachInstance(func(i *instance) { watch.seen.States.AddInstance(i.TaskID, i.State, i.Wait.Code) })
		w.alertAll(watch)
	}
}

// tellWatchers passes on the state of a task or, with no id, of the run.
func (w *World) tellWatchers(r *run, taskID string, states flow.States) {
	for _, watch := range w.watchesOf(r) {
		switch {
		case watch.seen == nil || watch.seen.RunID != r.ID:
		case taskID == "":
			watch.seen.State = states.Summary()
			w.alertAll(watch)
		default:
			watch.seen.States[taskID] = states
			w.alert(watch.watchers[taskID])
			w.alert(watch.watchers[""])
		}
	}
}

func (w *World) alertWatchersOf(d *dag, concerned func(*watch) bool) {
	watches := slices.DeleteFunc(slices.Collect(maps.Values(w.watched[d.definition().ID])), func(watch *watch) bool { return !concerned(watch) })
	slices.SortFunc(watches, func(a, b *watch) int {
		x, y := keyOf(a.query), keyOf(b.query)
		return cmp.Or(cmp.Compare(x.date, y.date), cmp.Compare(x.scope, y.scope), cmp.Compare(x.name, y.name))
	})
	for _, watch := range watches {
		w.alertAll(watch)
	}
}

func (w *World) alertAll(watch *watch) {
	for _, taskID := range slices.Sorted(maps.Keys(watch.watchers)) {
		w.alert(watch.watchers[taskID])
	}
}

func (w *World) alert(watchers map[watcher]bool) {
	for _, who := range slices.SortedFunc(maps.Keys(watchers), func(a, b watcher) int { return cmp.Compare(a.rank(), b.rank()) }) {
		who.wake(w)
	}
}
