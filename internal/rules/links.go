package rules

import (
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// MaxParents limits the runs of another DAG that one link matches.
const MaxParents = 10_000

// Absence says which of a DAG and its tasks does not exist, or cannot be waited for. It gives no reason if all can.
// version is nil for a DAG that no file defines, and an empty task id stands for a whole run.
func Absence(version *flow.Version, dagID string, taskIDs ...string) reasons.Reason {
	if version == nil {
		return reasons.NoSuchDAG.With(dagID)
	}
	for _, id := range taskIDs {
		if id == "" {
			continue
		}
		node := version.Graph.Node(id)
		if node == nil {
			return reasons.NoSuchTask.With(dagID, id)
		}
		if node.Streaming {
			return reasons.ParentIsStream.With(dagID, id)
		}
	}
	return reasons.Reason{}
}

// ParentDates gives the logical dates of the parent's runs that a run waits for, or a fault that says why the link
// cannot be met. parent is nil for an unknown DAG. bound are the dates that were chosen earlier, if all their runs
// exist. The link then keeps them, even if a schedule has changed since.
func ParentDates(link flow.Link, parent *flow.DAGSnapshot, child flow.Calendar, run *flow.Run, bound []time.Time) ([]time.Time, reasons.Reason) {
	if absence := Absence(parent.Live(), link.DAGID, link.TaskID); !absence.IsZero() {
		return nil, absence
	}
	if bound != nil {
		return bound, reasons.Reason{}
	}
	period := child.PeriodOf(run)
	if run.Type != flow.RunBackfill {
		dates, fault := MatchLink(link, child.Version, period, parent.Version.Calendar(parent.Cursor))
		if fault.IsZero() || link.Match != flow.MatchLatest {
			return dates, fault
		}
	}
	// A backfill reaches before the parent's start date. So does a child that is older than its parent, because a
	// backfill of the parent can then let it run.
	return MatchLink(link, child.Version, period, parent.Version.BackfillCalendar(parent.Cursor))
}

// MatchLink picks, from the parent's calendar, the logical dates that a period of the child waits for. Only
// MatchPrevious can give neither dates nor a fault.
func MatchLink(link flow.Link, child *flow.Version, period timetable.Period, parent flow.Calendar) ([]time.Time, reasons.Reason) {
	if !parent.Version.HasCalendar() {
		return nil, reasons.ParentHasNoSchedule.With(link.DAGID)
	}
	switch link.Match {
	case flow.MatchWindow:
		return matchWindow(link, child.Span(period), parent)
	case flow.MatchPrevious:
		return matchPrevious(link, child, period, parent), reasons.Reason{}
	default:
		latest, found := parent.Latest(period.RunAfter)
		if !found {
			return nil, reasons.NoParentDue.With(link.DAGID, child.LocalDate(period.RunAfter))
		}
		return []time.Time{latest.Start}, reasons.Reason{}
	}
}

func matchPrevious(link flow.Link, child *flow.Version, period timetable.Period, parent flow.Calendar) []time.Time {
	start := child.Span(period).Start
	searchFrom := start
	if parent.Version.Daily() {
		// A daily span ends at midnight, which is up to a day before its period falls due.
		searchFrom = start.Add(26 * time.Hour)
	}
	candidate, found := parent.Latest(searchFrom)
	for found {
		overlaps := parent.Version.Span(candidate).End.After(start)
		isOwnFuture := link.DAGID == child.DAG.ID && !candidate.Start.Before(period.Start)
		if !overlaps && !isOwnFuture {
			return []time.Time{candidate.Start}
		}
		candidate, found = parent.Latest(candidate.RunAfter.Add(-time.Microsecond))
	}
	return nil
}

func matchWindow(link flow.Link, window timetable.Interval, parent flow.Calendar) ([]time.Time, reasons.Reason) {
	if window.Start.Equal(window.End) {
		return nil, reasons.WindowHasNoWidth.With()
	}
	var dates []time.Time
	for candidate := range parent.After(window.Start.Add(-time.Microsecond)) {
		start := parent.Version.Span(candidate).Start
		if !start.Before(window.End) {
			break
		}
		if !start.Before(window.Start) {
			dates = append(dates, candidate.Start)
		}
		if len(dates) > MaxParents {
			return nil, reasons.WindowTooLarge.With(MaxParents, link.DAGID)
		}
	}
	if len(dates) == 0 {
		zone := parent.Version.Zone
		return nil, reasons.WindowHasNoPeriod.With(link.DAGID, reasons.LocalTime(window.Start, zone), reasons.LocalTime(window.End, zone))
	}
	return dates, reasons.Reason{}
}

// LookFurtherBack gives the query that takes the place of a link's parent, if there is one. For MatchPrevious, a
// period that was never scheduled gives way to the last run before it. If there is no such run, the final query has
// no date, and the link is met.
func LookFurtherBack(link flow.Link, parent ParentRun) (next flow.RunQuery, replaced bool) {
	next = parent.Query
	namesHistory := next.LogicalDate != nil && next.Scope == flow.HistoryScope
	switch {
	case link.Match != flow.MatchPrevious || !namesHistory || parent.Run == nil:
		return next, false
	case next.Before:
		next.Before = false
		next.LogicalDate = parent.Run.LogicalDate
		return next, true
	case !parent.exists() && parent.DAG.Passed(*next.LogicalDate):
		next.Before = true
		return next, true
	default:
		return next, false
	}
}

// Dependency is a link as it stands for one run. It has a Fault, or else the Parents that ParentDates chose.
type Dependency struct {
	Link    flow.Link
	Fault   reasons.Reason
	Parents []ParentRun
}

// dependenciesMet is the gate of medusa.Upstream. A parent that has failed leaves the instance waiting for its rerun.
func dependenciesMet(c *Candidate) Verdict {
	if len(c.Node.Links) == 0 {
		return pass
	}
	var progress progress
	var obstacle reasons.Reason
	for _, dependency := range c.Facts.Dependencies() {
		fault := dependency.Fault
		switch {
		case !fault.IsZero() && c.Run.Kind() != flow.HistoryRun:
			// No such parent is within the run's scope, so the link counts as met.
		case fault.Code == reasons.EndEmptyWindow:
			return end(flow.Failed, fault)
		case !fault.IsZero():
			obstacle = fault // A merge can still fix it.
		case anyUnread(dependency.Parents):
			obstacle = reasons.ParentsUnread.With(dependency.Link)
		default:
			taskID := dependency.Link.TaskID
			for _, parent := range dependency.Parents {
				progress.add(parent, taskID, parent.MeetsLink(taskID))
			}
		}
	}
	switch {
	case !obstacle.IsZero():
		return wait(obstacle)
	case progress.ready < progress.total:
		return wait(progress.explain(c.Now))
	default:
		return pass
	}
}
