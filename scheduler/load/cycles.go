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

// linkedVersions has, by DAG id, the versions that depend on other runs. Only these can be on a cycle.
type linkedVersions map[string]*flow.Version

// with gives what would be live once some results were stored.
func (l linkedVersions) with(results []termdb.FileResult) linkedVersions {
	next := maps.Clone(l)
	loads := map[string]bool{}
	for _, result := range results {
		loads[result.File] = result.Error == nil
	}
	// A file that loads replaces all its DAGs. A broken file keeps them.
	maps.DeleteFunc(next, func(_ string, version *flow.Version) bool { return loads[version.DAG.File] })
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
func (l linkedVersions) refuseCycles(results []termdb.FileResult, evaluationOf func(file string) *evaluation) {
	hasLinks := func(result termdb.FileResult) bool {
		return slices.ContainsFunc(result.Versions, (*flow.Version).Linked)
	}
	if !slices.ContainsFunc(results, hasLinks) {
		return
	}
	for refused := true; refused; {
		cycle := cycles.Find(l.with(results))
		refused = false
		for i := range results {
			at := slices.IndexFunc(results[i].Versions, func(version *flow.Version) bool {
				id := version.DAG.ID
				isOnCycle := slices.ContainsFunc(cycle, func(task cycles.TaskName) bool { return task.DAGID == id })
				return isOnCycle && (l[id] == nil || !l[id].Same(version))
			})
			if at >= 0 {
				message := "a cycle across DAGs: " + cycle.String() + `; remove an edge, or point one at an earlier period with match="previous"`
				results[i] = evaluationOf(results[i].File).refused(results[i].Versions[at].DAG.ID, message)
				refused = true
			}
		}
	}
}

// warnOfUnknownParents warns of each task that depends on something which the folder lacks. It needs all of the folder's results.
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
					warning := flow.Problem{File: result.File, Line: line, Message: node.ID + " would never run: " + fault}
					results[i].Warnings = append(results[i].Warnings, warning)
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
