package plan

import (
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// runKey names a run of some DAG by its id, or else by its logical date in microseconds.
type runKey struct {
	name string
	date int64
}

// watch is a run, which need not exist yet, that attempts wait for.
type watch struct {
	query flow.RunQuery
	key   runKey
	// seen is nil until the run has been looked for.
	seen *flow.Sighting
	// watchers holds the attempts by the task that they name, or under "" those that name none.
	watchers map[string]map[*attempt]bool
}

// TakeSightingRequests gives the runs that have to be looked for, once the last step has been applied.
func (w *World) TakeSightingRequests() []flow.RunQuery {
	var queries []flow.RunQuery
	w.wantSighting.drain(func(watch *watch) { queries = append(queries, watch.query) })
	return queries
}

// PutSighting answers one of those requests.
func (w *World) PutSighting(query flow.RunQuery, seen *flow.Sighting) {
	if watch := w.watched[query.DAGID][keyOf(query)]; watch != nil {
		watch.seen = seen
		w.alertAll(watch)
	}
}

func keyOf(query flow.RunQuery) runKey {
	if query.RunID != "" {
		return runKey{name: query.RunID}
	}
	return runKey{date: query.LogicalDate.UnixMicro()}
}

// targets gives the runs that a sensor of a run is about.
func targets(external *flow.External, r *run) []flow.RunQuery {
	if external.RunID != "" {
		return []flow.RunQuery{{DAGID: external.DAGID, RunID: external.RunID}}
	}
	dates := external.Dates
	if len(dates) == 0 && r.LogicalDate != nil {
		dates = []time.Time{r.LogicalDate.Add(-external.Delta.Duration())}
	}
	queries := make([]flow.RunQuery, len(dates))
	for n, date := range dates {
		queries[n] = flow.RunQuery{DAGID: external.DAGID, LogicalDate: new(flow.Instant(date))}
	}
	return queries
}

func (a *attempt) watchedTasks() []string {
	if ids := a.condition.External.TaskIDs; len(ids) > 0 {
		return ids
	}
	return []string{""}
}

func (w *World) startWatching(a *attempt) {
	for _, query := range targets(a.condition.External, a.instance.run) {
		if w.watched[query.DAGID] == nil {
			w.watched[query.DAGID] = map[runKey]*watch{}
		}
		found := w.watched[query.DAGID][keyOf(query)]
		if found == nil {
			found = &watch{query: query, key: keyOf(query), watchers: map[string]map[*attempt]bool{}}
			w.watched[query.DAGID][found.key] = found
			w.wantSighting.add(found)
		}
		for _, taskID := range a.watchedTasks() {
			if found.watchers[taskID] == nil {
				found.watchers[taskID] = map[*attempt]bool{}
			}
			found.watchers[taskID][a] = true
		}
		a.watches = append(a.watches, found)
	}
}

func (w *World) stopWatching(a *attempt) {
	for _, watch := range a.watches {
		for _, taskID := range a.watchedTasks() {
			if delete(watch.watchers[taskID], a); len(watch.watchers[taskID]) == 0 {
				delete(watch.watchers, taskID)
			}
		}
		if dagID := watch.query.DAGID; len(watch.watchers) == 0 {
			if delete(w.watched[dagID], watch.key); len(w.watched[dagID]) == 0 {
				delete(w.watched, dagID)
			}
		}
	}
	a.watches = nil
}

func (w *World) watchesOf(r *run) []*watch {
	watches := w.watched[r.version.DAG.ID]
	if watches == nil || r.Scope != flow.HistoryScope {
		return nil
	}
	found := []*watch{watches[runKey{name: r.Name}]}
	if r.LogicalDate != nil {
		found = append(found, watches[runKey{date: r.LogicalDate.UnixMicro()}])
	}
	return slices.DeleteFunc(found, func(watch *watch) bool { return watch == nil })
}

// sight shows a run that is new, or that a person has changed, to those that wait for it.
func (w *World) sight(r *run) {
	for _, watch := range w.watchesOf(r) {
		watch.seen = &flow.Sighting{RunID: r.ID, State: r.State, States: flow.TaskStates{}}
		r.eachInstance(func(i *instance) { watch.seen.States.Add(i.TaskID, i.State) })
		w.alertAll(watch)
	}
}

// tellWatchers passes on the state of a task or, with no id, of the run.
func (w *World) tellWatchers(r *run, taskID string, state flow.State) {
	for _, watch := range w.watchesOf(r) {
		switch {
		case watch.seen == nil || watch.seen.RunID != r.ID:
		case taskID == "":
			watch.seen.State = state
			w.alertAll(watch)
		default:
			watch.seen.States[taskID] = state
			w.alert(watch.watchers[taskID])
			w.alert(watch.watchers[""])
		}
	}
}

func (w *World) alertAll(watch *watch) {
	for _, taskID := range slices.Sorted(maps.Keys(watch.watchers)) {
		w.alert(watch.watchers[taskID])
	}
}

func (w *World) alert(watchers map[*attempt]bool) {
	for _, a := range slices.SortedFunc(maps.Keys(watchers), func(a, b *attempt) int { return int(a.id - b.id) }) {
		w.dirtyWaits.add(a)
	}
}
