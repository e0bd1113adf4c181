package oncall

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

type runKey struct{ dagID, date int64 }

// BackfillPlan is what a backfill would make.
type BackfillPlan struct {
	// Parts are in the order of their DAGs' ids, and then of their dates.
	Parts    []flow.BackfillPart
	Warnings []string

	store     *store.Store
	now       time.Time
	parts     map[runKey]*flow.BackfillPart
	instances int
	// fresh holds, by DAG, the tasks and dates whose dependants have yet to be found.
	fresh map[string]map[int64]map[string]bool
}

// PlanBackfill checks a request, completes it, and chooses its periods and tasks. all is needed with Downstream.
func PlanBackfill(ctx context.Context, s *store.Store, dag *flow.DAGSnapshot, all map[string]*flow.DAGSnapshot, request *flow.Backfill) (*BackfillPlan, error) {
	request.DAGID = dag.ID
	request.Isolated = request.Isolated || len(request.Tasks) > 0
	version := dag.Version
	from, fromErr := flow.ParseLocal(request.FromDate, version.Zone)
	to, toErr := flow.ParseLocal(request.ToDate, version.Zone)
	switch err := cmp.Or(fromErr, toErr, CheckTasks(version, request.Tasks...)); {
	case err != nil:
		return nil, err
	case dag.Removed:
		return nil, flow.NotFoundf("DAG %q is no longer in the DAG folder", version.DAG.ID)
	case !version.HasCalendar():
		return nil, flow.Invalidf("%s has no cron or interval schedule, and so no periods; `medusa dags trigger --logical-date` makes a run", version.DAG.ID)
	case !from.Start.Before(to.End):
		return nil, flow.Invalidf("the last date, %s, is before the first, %s", request.ToDate, request.FromDate)
	}
	p := &BackfillPlan{store: s, now: request.CreatedAt, parts: map[runKey]*flow.BackfillPart{}, fresh: map[string]map[int64]map[string]bool{}}
	for period := range version.BackfillCalendar(dag.Cursor).Between(from.Start, to.End) {
		if period.RunAfter.After(p.now) {
			p.Warnings = append(p.Warnings, fmt.Sprintf("the periods from %s on are not due yet, and are left out", version.LocalDate(period.Start)))
			break
		}
		if err := p.add(dag, period, request.Tasks, request.Downstream); err != nil {
			return nil, err
		}
	}
	if len(p.parts) == 0 {
		return nil, flow.Invalidf("%s has no period that is due with a logical date from %s to %s in %s", version.DAG.ID, request.FromDate, request.ToDate, version.Zone)
	}
	for request.Downstream && len(p.fresh) > 0 {
		if err := p.addDependants(ctx, all); err != nil {
			return nil, err
		}
	}
	return p, p.finish(request)
}

// add selects tasks, or with none all, in a period.
func (p *BackfillPlan) add(dag *flow.DAGSnapshot, period timetable.Period, taskIDs []string, downstream bool) error {
	key := runKey{dag.ID, period.Start.UnixMicro()}
	graph := dag.Version.Graph
	id := dag.Version.DAG.ID
	if p.parts[key] == nil {
		p.parts[key] = &flow.BackfillPart{DAG: dag, Period: period, Selected: map[string]bool{}}
		p.instances += len(graph.Nodes)
		if len(p.parts) > flow.MaxBackfillRuns || p.instances > flow.MaxBackfillInstances {
			return flow.Invalidf("the backfill has more than %d runs or %d task instances, which are the limits; give fewer dates", flow.MaxBackfillRuns, flow.MaxBackfillInstances)
		}
	}
	for taskID := range (edits.Selection{TaskIDs: taskIDs, Downstream: downstream, SetupsAndTeardowns: true}).Tasks(graph) {
		if p.parts[key].Selected[taskID] {
			continue
		}
		p.parts[key].Selected[taskID] = true
		if p.fresh[id] == nil {
			p.fresh[id] = map[int64]map[string]bool{}
		}
		if p.fresh[id][key.date] == nil {
			p.fresh[id][key.date] = map[string]bool{"": true}
		}
		p.fresh[id][key.date][taskID] = true
	}
	return nil
}

// addDependants follows one step of edges into other DAGs, as far as their periods are due.
func (p *BackfillPlan) addDependants(ctx context.Context, all map[string]*flow.DAGSnapshot) error {
	fresh := p.fresh
	p.fresh = map[string]map[int64]map[string]bool{}
	for _, id := range slices.Sorted(maps.Keys(all)) {
		for _, node := range all[id].Version.Graph.Nodes {
			for _, rule := range rulesOf(all[id].Version, node, all) {
				if chosen := fresh[rule.parent]; chosen != nil && rule.parent != id {
					if err := p.addChildren(all[id], node, rule, all[rule.parent], chosen); err != nil {
						return err
					}
				}
			}
			if fresh[node.Watches] != nil && node.Watches != id {
				p.warn(fmt.Sprintf("%s.%s chooses its parents in Python, so only those of its runs that have waited for these periods are taken", id, node.ID))
			}
		}
	}
	return p.addWatchers(ctx, all, fresh)
}

// rule gives the dates of a parent's tasks that a period of the child depends on.
type rule struct {
	parent  string
	taskIDs []string
	dates   func(timetable.Period) []time.Time
	// lead is how long before a parent's span such a period can fall due.
	lead time.Duration
}

func rulesOf(child *flow.Version, node *flow.Node, all map[string]*flow.DAGSnapshot) (found []rule) {
	for _, link := range node.Links {
		if parent := all[link.DAGID]; parent != nil {
			found = append(found, rule{link.DAGID, []string{link.TaskID}, func(period timetable.Period) []time.Time {
				dates, _ := rules.MatchLink(link, child, period, parent.Version.BackfillCalendar(parent.Cursor)) // with a fault there are none
				return dates
			}, 0})
		}
	}
	if sensed := node.Sensed(); sensed != nil {
		found = append(found, rule{sensed.DAGID, sensed.Tasks(all[sensed.DAGID].Live()),
			func(period timetable.Period) []time.Time { return sensed.TargetDates(&period.Start) }, max(-sensed.Delta.Duration(), 0)})
	}
	return found
}

func (p *BackfillPlan) addChildren(child *flow.DAGSnapshot, node *flow.Node, rule rule, parent *flow.DAGSnapshot, chosen map[int64]map[string]bool) error {
	dates := slices.Sorted(maps.Keys(chosen))
	first := p.parts[runKey{parent.ID, dates[0]}]
	from := first.DAG.Version.Span(first.Period).Start.Add(-rule.lead - time.Microsecond)
	for period := range child.Version.BackfillCalendar(child.Cursor).After(from) {
		parents := rule.dates(period)
		if period.RunAfter.After(p.now) || len(parents) > 0 && parents[0].UnixMicro() > dates[len(dates)-1] {
			break
		}
		if slices.ContainsFunc(parents, func(date time.Time) bool {
			return slices.ContainsFunc(rule.taskIDs, func(id string) bool { return chosen[date.UnixMicro()][id] })
		}) {
			if err := p.add(child, period, []string{node.ID}, true); err != nil {
				return err
			}
		}
	}
	return nil
}

// addWatchers goes by the stored edges, for the sensors whose rule only the interpreter knows.
func (p *BackfillPlan) addWatchers(ctx context.Context, all map[string]*flow.DAGSnapshot, fresh map[string]map[int64]map[string]bool) error {
	for parent, chosen := range fresh {
		for date, tasks := range chosen {
			children, err := p.store.Edges.Dependants(ctx, flow.HistoryScope, parent, time.UnixMicro(date))
			if err != nil {
				return err
			}
			for _, child := range children {
				dag := all[child.DAGName]
				if dag == nil || child.DAGName == parent || child.LogicalDate == nil || !tasks[child.ParentTask] {
					continue
				}
				period, scheduled := dag.Version.BackfillCalendar(dag.Cursor).At(*child.LogicalDate)
				if node := dag.Version.Graph.Node(child.TaskID); scheduled && node != nil && node.Watches != "" {
					if err := p.add(dag, period, []string{node.ID}, true); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

func (p *BackfillPlan) warn(text string) {
	if !slices.Contains(p.Warnings, text) {
		p.Warnings = append(p.Warnings, text)
	}
}

func (p *BackfillPlan) finish(request *flow.Backfill) error {
	for _, part := range p.parts {
		if !request.Isolated { // real history has whole runs
			part.Selected = nil
		}
		p.Parts = append(p.Parts, *part)
	}
	slices.SortFunc(p.Parts, func(a, b flow.BackfillPart) int {
		return cmp.Or(cmp.Compare(a.DAG.Version.DAG.ID, b.DAG.Version.DAG.ID), a.Period.Start.Compare(b.Period.Start))
	})
	for i, part := range p.Parts {
		version := part.DAG.Version
		if i > 0 && p.Parts[i-1].DAG.ID == part.DAG.ID {
			continue
		}
		if part.DAG.Paused {
			p.warn(fmt.Sprintf("DAG %s is paused, so its runs wait for `medusa dags unpause %[1]s`", version.DAG.ID))
		}
		looksBack := version.Graph.LooksBack || slices.ContainsFunc(version.Graph.Nodes, func(node *flow.Node) bool {
			return slices.ContainsFunc(node.Links, func(link flow.Link) bool { return link.Match == flow.MatchPrevious })
		})
		if request.Backwards && looksBack {
			return flow.Invalidf("%s depends on its previous periods, so it cannot run backwards", version.DAG.ID)
		}
		if _, err := (flow.Trigger{Conf: []byte(request.Conf)}).Run(version, p.now); err != nil {
			return fmt.Errorf("DAG %s: %w", version.DAG.ID, err)
		}
	}
	return nil
}
