package edits

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// BackfillPeriods is what a backfill covers.
type BackfillPeriods struct {
	// Parts are in the order of their DAGs' ids, and then of their dates.
	Parts    []flow.BackfillPart
	Warnings []string
}

// periodChooser is the work of one call of ChoosePeriods.
type periodChooser struct {
	source Source
	// dags are the DAGs that the backfill may spread to, by id.
	dags      map[string]*flow.DAGSnapshot
	now       time.Time
	parts     map[partKey]*flow.BackfillPart
	instances int
	warnings  []string
	// pending holds, by DAG, what has been selected and whose dependants have yet to be found.
	pending map[string]tasksByDate
}

// partKey is a DAG's number with a logical date in microseconds.
type partKey struct{ dagID, date int64 }

// tasksByDate holds some tasks for each of some logical dates, in microseconds. The task "" stands for the run as a whole.
type tasksByDate map[int64]map[string]bool

// ChoosePeriods checks a request for a backfill of a DAG, and chooses its periods and tasks. It sets the request's DAGID,
// and isolates a backfill of only some tasks. With Downstream, the backfill spreads to what depends on it in liveDAGs.
func ChoosePeriods(
	source Source, dag *flow.DAGSnapshot, liveDAGs map[string]*flow.DAGSnapshot, request *flow.Backfill,
) (*BackfillPeriods, error) {
	request.DAGID = dag.ID
	request.Isolated = request.Isolated || len(request.Tasks) > 0
	span, err := checkBackfill(dag, request)
	if err != nil {
		return nil, err
	}
	c := &periodChooser{
		source: source, dags: liveDAGs, now: request.CreatedAt, parts: map[partKey]*flow.BackfillPart{}, pending: map[string]tasksByDate{},
	}
	version := dag.Version
	for period := range version.BackfillCalendar(dag.Cursor).Between(span.Start, span.End) {
		if period.RunAfter.After(c.now) {
			c.warn(fmt.Sprintf("the periods from %s on are not due yet, and are left out", version.LocalDate(period.Start)))
			break
		}
		if err := c.add(dag, period, request.Tasks, request.Downstream); err != nil {
			return nil, err
		}
	}
	if len(c.parts) == 0 {
		return nil, flow.Invalidf("%s has no period that is due with a logical date from %s to %s in %s",
			version.DAG.ID, request.FromDate, request.ToDate, version.Zone)
	}
	for request.Downstream && len(c.pending) > 0 {
		if err := c.addDependants(); err != nil {
			return nil, err
		}
	}
	return c.finish(request)
}

// checkBackfill gives the span of logical dates that a request names.
func checkBackfill(dag *flow.DAGSnapshot, request *flow.Backfill) (timetable.Interval, error) {
	version := dag.Version
	from, err := flow.ParseLocal(request.FromDate, version.Zone)
	if err != nil {
		return timetable.Interval{}, err
	}
	to, err := flow.ParseLocal(request.ToDate, version.Zone)
	if err != nil {
		return timetable.Interval{}, err
	}
	span := timetable.Interval{Start: from.Start, End: to.End}
	if err := CheckTasks(version, request.Tasks...); err != nil {
		return span, err
	}
	switch {
	case dag.Removed:
		return span, flow.NotFoundf("DAG %q is no longer in the DAG folder", version.DAG.ID)
	case !version.HasCalendar():
		return span, flow.Invalidf(
			"%s has no cron or interval schedule, and so no periods; `medusa dags trigger --logical-date` makes a run", version.DAG.ID)
	case !span.Start.Before(span.End):
		return span, flow.Invalidf("the last date, %s, is before the first, %s", request.ToDate, request.FromDate)
	}
	return span, nil
}

// CheckTasks refuses an id that is not one of a DAG's tasks, or whose task has no periods.
func CheckTasks(version *flow.Version, ids ...string) error {
	for _, id := range ids {
		node := version.Graph.Node(id)
		if node == nil {
			return flow.NotFoundf("DAG %s has no task %q; `medusa tasks list %[1]s` shows its tasks", version.DAG.ID, id)
		}
		if node.Streaming {
			return flow.Invalidf("%s is a stream, and has no periods", id)
		}
	}
	return nil
}

// add selects tasks in a period. No ids stand for all tasks.
func (c *periodChooser) add(dag *flow.DAGSnapshot, period timetable.Period, taskIDs []string, downstream bool) error {
	key := partKey{dag.ID, period.Start.UnixMicro()}
	graph := dag.Version.Graph
	part := c.parts[key]
	if part == nil {
		part = &flow.BackfillPart{DAG: dag, Period: period, Selected: map[string]bool{}}
		c.parts[key] = part
		c.instances += len(graph.Nodes)
	}
	if len(c.parts) > flow.MaxBackfillRuns || c.instances > flow.MaxBackfillInstances {
		return flow.Invalidf("the backfill has more than %d runs or %d task instances, which are the limits; give fewer dates",
			flow.MaxBackfillRuns, flow.MaxBackfillInstances)
	}
	selection := Selection{TaskIDs: taskIDs, Downstream: downstream, SetupsAndTeardowns: true}
	for taskID := range selection.Tasks(graph) {
		if !part.Selected[taskID] {
			part.Selected[taskID] = true
			c.addPending(dag.Version.DAG.ID, key.date, taskID)
		}
	}
	return nil
}

func (c *periodChooser) addPending(dagName string, date int64, taskID string) {
	if c.pending[dagName] == nil {
		c.pending[dagName] = tasksByDate{}
	}
	if c.pending[dagName][date] == nil {
		c.pending[dagName][date] = map[string]bool{"": true}
	}
	c.pending[dagName][date][taskID] = true
}

func (c *periodChooser) warn(text string) {
	if !slices.Contains(c.warnings, text) {
		c.warnings = append(c.warnings, text)
	}
}

func (c *periodChooser) finish(request *flow.Backfill) (*BackfillPeriods, error) {
	var parts []flow.BackfillPart
	for _, part := range c.parts {
		if !request.Isolated { // Real history has whole runs.
			part.Selected = nil
		}
		parts = append(parts, *part)
	}
	slices.SortFunc(parts, func(a, b flow.BackfillPart) int {
		return cmp.Or(cmp.Compare(a.DAG.Version.DAG.ID, b.DAG.Version.DAG.ID), a.Period.Start.Compare(b.Period.Start))
	})
	for i, part := range parts {
		if i > 0 && parts[i-1].DAG.ID == part.DAG.ID {
			continue
		}
		if err := c.checkDAG(part.DAG, request); err != nil {
			return nil, err
		}
	}
	if request.Isolated && request.Reprocess != flow.ReprocessNone {
		c.warn("an isolated backfill makes runs of its own, so reprocess_behavior has no effect")
	}
	return &BackfillPeriods{Parts: parts, Warnings: c.warnings}, nil
}

// checkDAG refuses a request that does not suit one of the DAGs that it has reached.
func (c *periodChooser) checkDAG(dag *flow.DAGSnapshot, request *flow.Backfill) error {
	version := dag.Version
	if dag.Paused {
		c.warn(fmt.Sprintf("DAG %s is paused, so its runs wait for `medusa dags unpause %[1]s`", version.DAG.ID))
	}
	if request.Backwards && looksBack(version.Graph) {
		return flow.Invalidf("%s depends on its previous periods, so it cannot run backwards", version.DAG.ID)
	}
	// A trigger checks the conf against the DAG's params.
	trigger := flow.Trigger{Conf: []byte(request.Conf)}
	if _, err := trigger.Run(version, c.now); err != nil {
		return fmt.Errorf("DAG %s: %w", version.DAG.ID, err)
	}
	return nil
}

func looksBack(graph *flow.Graph) bool {
	matchesPrevious := func(link flow.Link) bool { return link.Match == flow.MatchPrevious }
	linksBack := func(node *flow.Node) bool { return slices.ContainsFunc(node.Links, matchesPrevious) }
	return graph.LooksBack || slices.ContainsFunc(graph.Nodes, linksBack)
}
