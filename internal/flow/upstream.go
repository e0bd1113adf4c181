package flow

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// MaxParents limits the instances of another DAG that one Upstream matches.
const MaxParents = 10_000

// ErrEmptyWindow fails the child, where the other faults of a Link leave it waiting for a merge to mend them.
var ErrEmptyWindow = errors.New("the window is empty")

// Match is a rule that chooses a parent's instances.
type Match string

// The rules.
const (
	MatchLatest   Match = "latest"   // the last that is due at or before the child
	MatchWindow   Match = "window"   // all whose spans start within the child's
	MatchPrevious Match = "previous" // the last whose span ends by the start of the child's
)

// Link is medusa.Upstream: a dependency on a task of any DAG or, with no TaskID, on its run.
type Link struct {
	DAGID  string `json:"dag_id"`
	TaskID string `json:"task_id,omitempty"`
	Match  Match  `json:"match"`
}

// String names the parent.
func (l Link) String() string {
	if l.TaskID == "" {
		return l.DAGID
	}
	return l.DAGID + "." + l.TaskID
}

// Parents gives the logical dates that a period of the child waits for. An error says, for people, why the link
// can never be met; only MatchPrevious may give no dates without one.
func (l Link) Parents(child *Version, period timetable.Period, parent Calendar) ([]time.Time, error) {
	if !parent.Version.HasCalendar() {
		return nil, fmt.Errorf("%s has no cron or interval schedule to match; wait for it with an asset or an ExternalTaskSensor", l.DAGID)
	}
	span := child.Span(period)
	if l.Match == MatchWindow && span.Start.Equal(span.End) {
		return nil, fmt.Errorf("%w: this run covers no time", ErrEmptyWindow)
	}
	switch l.Match {
	case MatchWindow:
		return l.window(span, parent)
	case MatchPrevious:
		// A daily span ends up to a day before its period does.
		found, ok := parent.Latest(span.Start.Add(slack(parent.Version)))
		for ok && (parent.Version.Span(found).End.After(span.Start) || l.DAGID == child.DAG.ID && !found.Start.Before(period.Start)) {
			found, ok = parent.Latest(found.RunAfter.Add(-time.Microsecond))
		}
		if !ok {
			return nil, nil
		}
		return []time.Time{found.Start}, nil
	default:
		found, ok := parent.Latest(period.RunAfter)
		if !ok {
			return nil, fmt.Errorf("%s has no run that is due by %s, and never will", l.DAGID, child.LocalDate(period.RunAfter))
		}
		return []time.Time{found.Start}, nil
	}
}

func slack(v *Version) time.Duration {
	if v.Daily() {
		return 26 * time.Hour
	}
	return 0
}

func (l Link) window(span timetable.Interval, parent Calendar) ([]time.Time, error) {
	var dates []time.Time
	for candidate := range parent.After(span.Start.Add(-time.Microsecond)) {
		start := parent.Version.Span(candidate).Start
		if !start.Before(span.End) {
			break
		}
		if !start.Before(span.Start) {
			dates = append(dates, candidate.Start)
		}
		if len(dates) > MaxParents {
			return nil, fmt.Errorf("the window holds more than %d periods of %s, which is the limit", MaxParents, l.DAGID)
		}
	}
	if len(dates) == 0 {
		const layout = "2006-01-02 15:04 MST"
		zone := parent.Version.Zone
		return nil, fmt.Errorf(`%w: no period of %s starts between %s and %s; match="latest" waits for a slower DAG`,
			ErrEmptyWindow, l.DAGID, span.Start.In(zone).Format(layout), span.End.In(zone).Format(layout))
	}
	return dates, nil
}

// Edge leads from a task of one run to a parent in a run that need not exist yet, within the child's scope.
type Edge struct {
	ParentDAG string
	// ParentTask is empty for the run as a whole.
	ParentTask string
	ParentDate time.Time
	// Rule is empty for a sensor's edge.
	Rule Match
}

// Edges are all those of one task in one run.
type Edges struct {
	RunID  int64
	TaskID string
	Edges  []Edge
}

// TargetDates gives the logical dates that a sensor waits for in a run with this one.
func (e *External) TargetDates(logicalDate *time.Time) []time.Time {
	if len(e.Dates) > 0 || logicalDate == nil {
		return e.Dates
	}
	return []time.Time{logicalDate.Add(-e.Delta.Duration())}
}

// Tasks gives the ids that a sensor watches, with "" for the run itself. parent is nil if that DAG is unknown.
func (e *External) Tasks(parent *Version) []string {
	if len(e.TaskIDs) > 0 {
		return e.TaskIDs
	}
	if e.GroupID == "" || parent == nil {
		return []string{""}
	}
	var ids []string
	for _, node := range parent.Graph.Nodes {
		if slices.Contains(node.Groups, e.GroupID) {
			ids = append(ids, node.ID)
		}
	}
	return ids
}

// Edges gives a sensor's edges in a run with this logical date.
func (e *External) Edges(logicalDate *time.Time, parent *Version) []Edge {
	var edges []Edge
	for _, date := range e.TargetDates(logicalDate) {
		for _, taskID := range e.Tasks(parent) {
			edges = append(edges, Edge{ParentDAG: e.DAGID, ParentTask: taskID, ParentDate: Instant(date)})
		}
	}
	return edges
}

// Sensed gives what a task waits for if it is an ExternalTaskSensor that needs no interpreter, and else nil.
func (t *Task) Sensed() *External {
	if t.Condition == nil {
		return nil
	}
	return t.Condition.External
}

// Absence says which of a DAG and its tasks does not exist, or is empty. version is nil for an unknown DAG.
func Absence(version *Version, dagID string, taskIDs ...string) string {
	if version == nil {
		return fmt.Sprintf("there is no DAG %q", dagID)
	}
	for _, id := range taskIDs {
		if node := version.Graph.Node(id); id != "" && node == nil {
			return fmt.Sprintf("DAG %s has no task %q", dagID, id)
		} else if id != "" && node.Streaming {
			return fmt.Sprintf("%s.%s is a stream, which never succeeds", dagID, id)
		}
	}
	return ""
}

// ParentsOf applies a child's link to this DAG. A backfill reaches before the start date, and so does a child that
// is older than its parent, which a backfill of the parent can then free.
func (d *DAGSnapshot) ParentsOf(link Link, child *Version, period timetable.Period, backfill bool) ([]time.Time, error) {
	if !backfill {
		if dates, err := link.Parents(child, period, d.Version.Calendar(d.Cursor)); err == nil || link.Match != MatchLatest {
			return dates, err
		}
	}
	return link.Parents(child, period, d.Version.BackfillCalendar(d.Cursor))
}

// Passed reports whether the schedule has gone by a logical date, which then gets no run unless it has one.
func (d *DAGSnapshot) Passed(date time.Time) bool {
	switch {
	case d.Next != nil:
		return date.Before(d.Next.Start)
	case d.NextVersionID == d.Version.ID && d.Version.HasCalendar():
		return true // its schedule has ended
	default:
		return d.Last != nil && !date.After(d.Last.Start)
	}
}

// WhyNoRun says, after the name of a run that does not exist, what will become of it.
func (d *DAGSnapshot) WhyNoRun(date time.Time, now time.Time) (text string, never bool) {
	period, scheduled := d.Version.Calendar(d.Cursor).At(date)
	switch {
	case !d.Version.HasCalendar() && !d.Paused:
		return "has not been triggered", false
	case d.Version.HasCalendar() && (!scheduled || d.Passed(date)):
		return "was never scheduled, and will not be; `medusa backfill create`, or `medusa dags trigger --logical-date " +
			date.In(d.Version.Zone).Format(time.RFC3339) + "`, can make it", true
	case d.Paused:
		return "has not been made, and that DAG is paused", false
	case period.RunAfter.After(now):
		return "is not due until " + period.RunAfter.In(d.Version.Zone).Format("2006-01-02 15:04 MST"), false
	default:
		return "is due, and waits for that DAG's earlier runs", false
	}
}
