package store

import (
	"maps"
	"slices"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// MaxAffectedRuns limits the runs that a clear follows edges into.
const MaxAffectedRuns = 10_000

// reach holds, by run, the ids of some tasks.
type reach map[int64]map[string]bool

// affectedBy gives all that lies downstream of some instances, along stored edges too, themselves included. It
// reports whether that is all, or whether it stopped at MaxAffectedRuns.
func (s *Store) affectedBy(tx *gorm.DB, instances []flow.Instance) (found reach, whole bool, err error) {
	found, pending := reach{}, map[int64][]string{}
	for _, instance := range instances {
		pending[instance.RunID] = append(pending[instance.RunID], instance.TaskID)
	}
	for len(pending) > 0 {
		round := pending
		pending = map[int64][]string{}
		for _, runID := range slices.Sorted(maps.Keys(round)) {
			if len(found) > MaxAffectedRuns {
				return found, false, nil
			}
			children, err := s.spread(tx, found, runID, round[runID])
			if err != nil {
				return nil, false, err
			}
			for _, child := range children {
				pending[child.RunID] = append(pending[child.RunID], child.TaskID)
			}
		}
	}
	return found, true, nil
}

// spread adds tasks of one run, with those below them, and gives what depends on the new ones from elsewhere.
func (s *Store) spread(tx *gorm.DB, found reach, runID int64, taskIDs []string) ([]Dependant, error) {
	taskIDs = slices.DeleteFunc(taskIDs, func(id string) bool { return found[runID][id] })
	if len(taskIDs) == 0 {
		return nil, nil
	}
	run, err := selectOne[flow.Run](tx, flow.NotFoundf("there is no run number %d", runID), "SELECT * FROM runs WHERE id = ?", runID)
	if err != nil {
		return nil, err
	}
	version, err := s.version(tx, run.VersionID)
	if err != nil {
		return nil, err
	}
	if found[runID] == nil {
		found[runID] = map[string]bool{}
	}
	nodes := slices.DeleteFunc(collect(taskIDs, version.Graph.Node), func(node *flow.Node) bool { return node == nil })
	for _, node := range append(nodes, flow.Reach(nodes, flow.Downstream)...) {
		found[runID][node.ID] = true
	}
	if run.LogicalDate == nil || run.Kind() == flow.AdHocRun {
		return nil, nil
	}
	children, err := dependants(tx, run.Scope, version.DAG.ID, *run.LogicalDate, "TRUE")
	return slices.DeleteFunc(children, func(child Dependant) bool { return child.ParentTask != "" && !found[runID][child.ParentTask] }), err
}

// followEdges clears what a clear affects in other runs, if it asks for that, and marks as stale whatever else
// has run on what is being redone, as in another team's DAGs.
func (s *Store) followEdges(tx *gorm.DB, request Clear, cleared []flow.Instance) ([]flow.Instance, error) {
	affected, whole, err := s.affectedBy(tx, cleared)
	if err != nil {
		return nil, err
	}
	if request.AcrossDAGs && !whole {
		return nil, flow.Invalidf("the clear reaches more than %d runs, which is the limit; clear a later date, or without across_dags", MaxAffectedRuns)
	}
	redone := map[int64]bool{}
	byRun := map[int64][]flow.Instance{}
	for _, instance := range cleared {
		redone[instance.ID] = true
		byRun[instance.RunID] = append(byRun[instance.RunID], instance)
	}
	var outdated, waiting []flow.Instance
	for _, runID := range slices.Sorted(maps.Keys(affected)) {
		edit, err := s.beginEdit(tx, runID)
		if err != nil {
			return nil, err
		}
		allowed, err := reaches(tx, edit.run.DAGID)
		if err != nil {
			return nil, err
		}
		spared := edit.sparedSiblings(byRun[runID])
		others := edit.pick(func(i flow.Instance) bool {
			return affected[runID][i.TaskID] && !redone[i.ID] && i.State != flow.Removed && !spared(i)
		})
		var ended []flow.Instance
		for _, i := range others {
			switch {
			case i.State == flow.None || i.State == flow.Scheduled || i.State == flow.Deferred: // it waits for its parents again by itself
				waiting = append(waiting, i)
			case request.AcrossDAGs && allowed:
				ended = append(ended, i)
			case i.State == flow.Success || i.State.Active():
				outdated = append(outdated, i)
			}
		}
		if len(ended) > 0 {
			ended, err = edit.rerun(ended, request)
			if err != nil {
				return nil, err
			}
			cleared = append(cleared, ended...)
		}
	}
	return cleared, s.markStale(tx, outdated, waiting)
}

// markStale also marks those of the waiting instances that will run on an outdated one, and unmarks the rest.
func (s *Store) markStale(tx *gorm.DB, outdated, waiting []flow.Instance) error {
	fresh := slices.DeleteFunc(slices.Clone(waiting), func(i flow.Instance) bool { return !i.Stale })
	if _, err := execIn(tx, "UPDATE instances SET stale = FALSE WHERE id IN ?", instanceIDs(fresh)); err != nil {
		return err
	}
	if len(waiting) > 0 {
		below, _, err := s.affectedBy(tx, outdated)
		if err != nil {
			return err
		}
		outdated = append(outdated, slices.DeleteFunc(waiting, func(i flow.Instance) bool { return !below[i.RunID][i.TaskID] })...)
	}
	_, err := execIn(tx, "UPDATE instances SET stale = TRUE WHERE id IN ?", instanceIDs(outdated))
	return err
}

// sparedSiblings tells the instances of a mapped task, or group, of which only other indexes were cleared.
func (e *runEdit) sparedSiblings(cleared []flow.Instance) func(flow.Instance) bool {
	unit := func(taskID string) string {
		if node := e.graph.Node(taskID); node != nil && node.MappedGroup != "" {
			return node.MappedGroup
		}
		return taskID
	}
	indexes := map[string]map[int]bool{}
	for _, instance := range cleared {
		if indexes[unit(instance.TaskID)] == nil {
			indexes[unit(instance.TaskID)] = map[int]bool{}
		}
		indexes[unit(instance.TaskID)][instance.MapIndex] = true
	}
	return func(i flow.Instance) bool {
		return indexes[unit(i.TaskID)] != nil && !indexes[unit(i.TaskID)][i.MapIndex]
	}
}
