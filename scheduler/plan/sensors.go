package plan

import (
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules"
)

func (a *attempt) rank() int64 { return a.id }

// startWatching subscribes an ExternalTaskSensor to the runs that it waits for, and stores them as its edges.
func (w *World) startWatching(a *attempt) {
	sensor := a.condition.External
	r := a.instance.run
	a.watchedTasks = sensor.TaskIDs
	if len(a.watchedTasks) == 0 {
		a.watchedTasks = []string{anyTask}
	}
	for _, query := range rules.SensorQueries(sensor, &r.Run) {
		a.watches = append(a.watches, w.subscribe(a, query, a.watchedTasks...))
	}
	if sensor.RunID == "" {
		edges := sensor.Edges(r.LogicalDate, w.snapshotOf(sensor.DAGID).Live())
		w.newEdges = append(w.newEdges, flow.Edges{RunID: r.ID, TaskID: a.instance.TaskID, Edges: edges})
	}
}

func (w *World) stopWatching(a *attempt) {
	w.unsubscribe(a, a.watches, a.watchedTasks...)
	a.watches = nil
}

// waitsForDatedRun reports whether the attempt is a sensor that waits for a run of some logical date. An attempt
// that waits for a run which it has triggered itself is work in progress, and does not count.
func (a *attempt) waitsForDatedRun() bool {
	return a.condition != nil && a.condition.External != nil && a.condition.External.RunID == ""
}
