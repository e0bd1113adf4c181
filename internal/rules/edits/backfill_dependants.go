package edits

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// dependency is what a task waits for in another DAG.
type dependency struct {
	parentDAG   string
	parentTasks []string
	// parentDates gives the logical dates of the parent's runs that a period of the child waits for.
	parentDates func(timetable.Period) []time.Time
	// lead is how long before a parent's span a period of the child can fall due.
	lead time.Duration
}

// dependenciesOf gives those of a task's dependencies that its definition tells.
func (c *periodChooser) dependenciesOf(child *flow.Version, node *flow.Node) []dependency {
	var found []dependency
	for _, link := range node.Links {
		parent := c.dags[link.DAGID]
		if parent == nil {
			continue
		}
		parentDates := func(period timetable.Period) []time.Time {
			// A link that cannot be matched has no dates.
			dates, _ := rules.MatchLink(link, child, period, parent.Version.BackfillCalendar(parent.Cursor))
			return dates
		}
		found = append(found, dependency{parentDAG: link.DAGID, parentTasks: []string{link.TaskID}, parentDates: parentDates})
	}
	if sensed := node.Sensed(); sensed != nil {
		found = append(found, dependency{
			parentDAG:   sensed.DAGID,
			parentTasks: sensed.Tasks(c.dags[sensed.DAGID].Live()),
			parentDates: func(period timetable.Period) []time.Time { return sensed.TargetDates(&period.Start) },
			lead:        max(-sensed.Delta.Duration(), 0),
		})
	}
	return found
}

// addDependants follows one step of edges from what is pending into other DAGs, as far as their periods are due.
func (c *periodChooser) addDependants() error {
	selected := c.pending
	c.pending = map[string]tasksByDate{}
	for _, name := range slices.Sorted(maps.Keys(c.dags)) {
		child := c.dags[name]
		for _, node := range child.Version.Graph.Nodes {
			for _, on := range c.dependenciesOf(child.Version, node) {
				if selected[on.parentDAG] == nil || on.parentDAG == name {
					continue
				}
				if err := c.addChildPeriods(child, node, on, selected[on.parentDAG]); err != nil {
					return err
				}
			}
			if selected[node.Watches] != nil && node.Watches != name {
				c.warn(fmt.Sprintf(
					"%s.%s chooses its parents in Python, so only those of its runs that have waited for these periods are taken",
					name, node.ID))
			}
		}
	}
	for parent, byDate := range selected {
		for date, tasks := range byDate {
			if err := c.addWatchers(parent, time.UnixMicro(date), tasks); err != nil {
				return err
			}
		}
	}
	return nil
}

// addChildPeriods selects a task in each period in which it depends on what is selected of its parent.
func (c *periodChooser) addChildPeriods(child *flow.DAGSnapshot, node *flow.Node, on dependency, selected tasksByDate) error {
	dates := slices.Sorted(maps.Keys(selected))
	first := c.parts[partKey{c.dags[on.parentDAG].ID, dates[0]}]
	lastDate := dates[len(dates)-1]
	isSelected := func(date time.Time) bool {
		return slices.ContainsFunc(on.parentTasks, func(id string) bool { return selected[date.UnixMicro()][id] })
	}
	from := first.DAG.Version.Span(first.Period).Start.Add(-on.lead - time.Microsecond)
	for period := range child.Version.BackfillCalendar(child.Cursor).After(from) {
		parents := on.parentDates(period)
		beyondSelected := len(parents) > 0 && parents[0].UnixMicro() > lastDate
		if period.RunAfter.After(c.now) || beyondSelected {
			break
		}
		if !slices.ContainsFunc(parents, isSelected) {
			continue
		}
		if err := c.add(child, period, []string{node.ID}, true); err != nil {
			return err
		}
	}
	return nil
}

// addWatchers selects the sensors that have waited for some tasks of a parent's run. Only the interpreter knows the rule
// of such a sensor, so this goes by the stored edges.
func (c *periodChooser) addWatchers(parent string, date time.Time, tasks map[string]bool) error {
	children, err := c.source.Dependants(flow.HistoryScope, parent, date)
	if err != nil {
		return err
	}
	for _, child := range children {
		dag := c.dags[child.DAGName]
		inOtherDAG := dag != nil && child.DAGName != parent
		if !inOtherDAG || child.LogicalDate == nil || !tasks[child.ParentTask] {
			continue
		}
		period, scheduled := dag.Version.BackfillCalendar(dag.Cursor).At(*child.LogicalDate)
		node := dag.Version.Graph.Node(child.TaskID)
		if !scheduled || node == nil || node.Watches == "" {
			continue
		}
		if err := c.add(dag, period, []string{node.ID}, true); err != nil {
			return err
		}
	}
	return nil
}
