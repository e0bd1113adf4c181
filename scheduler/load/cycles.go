package load

import (
	"maps"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules"
	"github.com/medusa-scheduler/medusa/internal/rules/cycles"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// linked holds, by id, the versions that depend on other runs. Only these can be on a cycle.
type linked map[string]*flow.Version

// with gives what would be live once some results were stored.
func (l linked) with(results []termdb.FileResult) linked {
	next := maps.Clone(l)
	sound := map[string]bool{}
	for _, result := range results {
		sound[result.File] = result.Error == nil
	}
	maps.DeleteFunc(next, func(_ string, version *flow.Version) bool { return sound[version.DAG.File] })
	for _, result := range results {
		for _, version := range result.Versions {
			delete(next, version.DAG.ID)
			if version.Linked() {
				next[version.DAG.ID] = version
			}
		}
	}
	return next
}

// refuseCycles turns into errors the results whose changes would close a cycle across DAGs.
func (l linked) refuseCycles(results []termdb.FileResult, evaluationOf func(file string) *evaluation) {
	if !slices.ContainsFunc(results, func(r termdb.FileResult) bool { return slices.ContainsFunc(r.Versions, (*flow.Version).Linked) }) {
		return
	}
	for refused := true; refused; {
		cycle := cycles.Find(l.with(results))
		refused = false
		for i := range results {
			at := slices.IndexFunc(results[i].Versions, func(version *flow.Version) bool {
				id := version.DAG.ID
				return slices.ContainsFunc(cycle, func(task cycles.TaskName) bool { return task.DAGID == id }) && (l[id] == nil || !l[id].Same(version))
			})
			if at >= 0 {
				message := "a cycle across DAGs: " + cycle.String() + `; remove an edge, or point one at an earlier period with match="previous"`
				results[i] = evaluationOf(results[i].File).refused(results[i].Versions[at].DAG.ID, message)
				refused = true
			}
		}
	}
}

// warnOfUnknownParents needs all of a folder's results.
func warnOfUnknownParents(results []termdb.FileResult, evaluationOf func(file string) *evaluation) {
	versions := map[string]*flow.Version{}
	for _, result := range results {
		for _, version := range result.Versions {
			versions[version.DAG.ID] = version
		}
	}
	for i, result := range results {
		for _, version := range result.Versions {
			for _, node := range version.Graph.Nodes {
				for _, fault := range linkFaults(version, node, versions) {
					line := evaluationOf(result.File).lines[version.DAG.ID]
					results[i].Warnings = append(results[i].Warnings, flow.Problem{File: result.File, Line: line, Message: node.ID + " would never run: " + fault})
				}
			}
		}
	}
}

// linkFaults says why a task's dependencies on other DAGs can never be met, as far as the definitions show.
func linkFaults(child *flow.Version, node *flow.Node, versions map[string]*flow.Version) (faults []string) {
	isUnscheduled := child.DAG.Schedule.Kind == timetable.KindNone && child.DAG.Assets == nil
	for _, link := range node.Links {
		absence := rules.Absence(versions[link.DAGID], link.DAGID, link.TaskID)
		switch {
		case !absence.IsZero():
			faults = append(faults, absence.Text.String())
		case !versions[link.DAGID].HasCalendar():
			faults = append(faults, link.DAGID+" has no cron or interval schedule to match")
		case link.Match == flow.MatchWindow && isUnscheduled:
			faults = append(faults, "its DAG has no schedule, and so no window")
		}
	}
	if sensor := node.Sensed(); sensor != nil && !sensor.CheckExistence {
		if absence := rules.Absence(versions[sensor.DAGID], sensor.DAGID, sensor.TaskIDs...); !absence.IsZero() {
			faults = append(faults, absence.Text.String())
		}
	}
	return faults
}
