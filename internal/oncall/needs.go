package oncall

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// need is a parent in another run. An optional one passes if it was never scheduled.
type need struct {
	Parent
	optional bool
}

func (f *forecast) needs(run *outlook, node *flow.Node, task *PlannedTask) (needs []need) {
	version := run.dag.Version
	for _, link := range node.Links {
		if f.hides(link.DAGID, task) {
			continue
		}
		dates := []time.Time(nil)
		fault := flow.Absence(live(f.dags[link.DAGID]), link.DAGID, link.TaskID)
		if parent := f.dags[link.DAGID]; fault == "" {
			var err error
			dates, err = parent.ParentsOf(link, version, run.period, false)
			if err != nil {
				fault = err.Error()
			}
		}
		if fault != "" {
			task.root = cmp.Or(task.root, run.name(node.ID)+": "+fault)
		}
		needs = append(needs, need{Parent{link.DAGID, link.TaskID, dates}, link.Match == flow.MatchPrevious})
	}
	if sensed := cmp.Or(node.Sensed(), f.sensed[runKey{run.dag.ID, run.period.Start.UnixMicro()}][node.ID]); sensed != nil {
		for _, taskID := range sensed.Tasks(live(f.dags[sensed.DAGID])) {
			needs = append(needs, need{Parent: Parent{sensed.DAGID, taskID, sensed.TargetDates(&run.period.Start)}})
		}
	} else if node.Watches != "" {
		stored := storedNeeds(run.edges, node.ID)
		needs = append(needs, stored...)
		if len(stored) == 0 {
			task.Note = "which runs of " + node.Watches + " it waits for is not known yet"
		}
	}
	for _, need := range needs {
		if len(need.Dates) > 0 {
			task.Parents = append(task.Parents, need.Parent)
		}
	}
	if !node.DependsOnPast {
		return needs
	}
	if previous, found := version.Calendar(run.dag.Cursor).Latest(run.period.RunAfter.Add(-time.Microsecond)); found {
		needs = append(needs, need{Parent{version.DAG.ID, node.ID, []time.Time{previous.Start}}, true})
	}
	return needs
}

// hides reports whether a parent may be beyond what the asker sees, and notes that on its child.
func (f *forecast) hides(dagID string, child *PlannedTask) bool {
	hidden := f.partial && f.dags[dagID] == nil
	if hidden {
		child.Note = "it also waits for " + dagID + ", which is not a DAG of your teams"
	}
	return hidden
}

func storedNeeds(edges []store.StoredEdge, taskID string) (needs []need) {
	for _, edge := range edges {
		if edge.TaskID != taskID {
			continue
		}
		at := slices.IndexFunc(needs, func(n need) bool { return n.DAGID == edge.ParentDAG && n.TaskID == edge.ParentTask })
		if at < 0 {
			at = len(needs)
			needs = append(needs, need{Parent: Parent{DAGID: edge.ParentDAG, TaskID: edge.ParentTask}})
		}
		needs[at].Dates = append(needs[at].Dates, edge.ParentDate)
	}
	return needs
}

func (f *forecast) await(ctx context.Context, need need, task *PlannedTask, waitFor func(*outlook, *flow.Node, bool) error) error {
	if f.hides(need.DAGID, task) {
		return nil
	}
	dag := f.dags[need.DAGID]
	if absent := flow.Absence(live(dag), need.DAGID, need.TaskID); absent != "" {
		task.root = cmp.Or(task.root, absent)
		return nil
	}
	nodes := dag.Version.Graph.Nodes
	if need.TaskID != "" {
		nodes = []*flow.Node{dag.Version.Graph.Node(need.TaskID)}
	}
	for _, date := range need.Dates {
		run, err := f.find(ctx, dag, date)
		switch {
		case err != nil:
			return err
		case need.optional && (run == nil || run.run == nil && dag.Passed(date)):
			continue
		case run == nil:
			task.root = cmp.Or(task.root, fmt.Sprintf("%s has no run scheduled for %s", need.DAGID, dag.Version.LocalDate(date)))
			continue
		}
		for _, node := range nodes {
			if node.Covers(&date) {
				if err := waitFor(run, node, need.TaskID == "" && !node.DecidesRun); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
