package retention

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rules"
	"github.com/medusa-scheduler/medusa/internal/store/dagdb"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/rundb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// needs is the part of history that the unfinished runs, and the runs still to be made, may look at.
type needs struct {
	at   time.Time
	dags map[string]*flow.DAGSnapshot
	// unfinished gives the revision of each unfinished run.
	unfinished map[int64]int64
	// runs are needed one by one, and the runs of backfills together.
	runs, backfills map[int64]bool
	byDAG           map[string]*dagNeeds
}

// dagNeeds is what is needed of one DAG's real history.
type dagNeeds struct {
	// spans hold logical dates, with both ends.
	spans []timetable.Interval
	// viewpoints are the logical dates from which something looks for a previous run.
	viewpoints []time.Time
	// readers are the other DAGs that depend on this DAG.
	readers map[int64]bool
}

var endOfTime = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

const unfinishedRuns = briefRun + "state IN ('queued', 'running')"

func (n *needs) on(dagName string) *dagNeeds {
	if n.byDAG[dagName] == nil {
		n.byDAG[dagName] = &dagNeeds{readers: map[int64]bool{}}
	}
	return n.byDAG[dagName]
}

func (s *Store) readNeeds(ctx context.Context) (n *needs, err error) {
	n = &needs{at: flow.Now(), runs: map[int64]bool{}, backfills: map[int64]bool{}, byDAG: map[string]*dagNeeds{}}
	db := s.db.Read(ctx)
	// The schedules are read before the runs, so that a run which is made in between counts twice and is not missed.
	n.dags, err = s.snapshots.LiveDAGs(ctx)
	if err != nil {
		return nil, err
	}
	for _, dag := range n.dags {
		if err := n.addPeriod(db, dag.ID, dag.Version, n.comingRun(dag), true); err != nil {
			return nil, err
		}
	}
	if err := n.addAssetSources(db, "SELECT id AS dag_id, 0 AS run_id FROM dags"); err != nil {
		return nil, err
	}
	runs, err := sqldb.SelectAll[flow.Run](db, unfinishedRuns)
	if err != nil {
		return nil, err
	}
	versions, err := s.versions.ReadByID(db, sqldb.Collect(runs, func(run flow.Run) int64 { return run.VersionID }))
	if err != nil {
		return nil, err
	}
	n.unfinished = revisions(runs)
	for _, run := range runs {
		n.backfills[run.BackfillID] = run.InBackfill()
		if versions[run.VersionID] != nil {
			if err := n.addPeriod(db, run.DAGID, versions[run.VersionID], &run, false); err != nil {
				return nil, err
			}
		}
	}
	if err := n.addAssetSources(db, "SELECT dag_id, id AS run_id FROM runs WHERE state IN ('queued', 'running')"); err != nil {
		return nil, err
	}
	return n, n.addAwaited(db)
}

// comingRun stands for the earliest run that a DAG has yet to get: its next period, or else a run triggered now.
func (n *needs) comingRun(dag *flow.DAGSnapshot) *flow.Run {
	next := n.nextPeriod(dag)
	if next == nil || next.Start.After(n.at) {
		next = instantPeriod(n.at)
		if latest, ok := dag.Version.Calendar(dag.Cursor).Latest(n.at); ok && dag.Next != nil {
			next.Interval = latest.Interval
		}
	}
	return new(flow.ScheduledRun(*next, dag.Version.DAG.AirflowVersion))
}

// nextPeriod gives the period that a DAG's schedule comes to next, or nil.
func (n *needs) nextPeriod(dag *flow.DAGSnapshot) *timetable.Period {
	definition := dag.Version.DAG
	next := dag.Next
	// The stored period of a paused DAG may be out of date.
	reliable := next != nil && dag.NextVersionID == dag.Version.ID && definition.Catchup
	if dag.Version.HasCalendar() && !reliable {
		next = nil
		if period, ok := dag.Version.Timetable.Next(dag.Last, definition.Bounds(), n.at); ok {
			next = &period
		}
	}
	awaitsTimetable := next == nil && definition.Catchup && definition.Schedule.Kind == timetable.KindCustom
	if !awaitsTimetable {
		return next
	}
	// A custom timetable that has yet to answer may go on from its last period, or begin at its start.
	if dag.Last != nil {
		return &timetable.Period{Interval: *dag.Last, RunAfter: dag.Last.End}
	}
	if start := definition.Bounds().Start; start != nil {
		return instantPeriod(*start)
	}
	return nil
}

func instantPeriod(at time.Time) *timetable.Period {
	return &timetable.Period{Interval: timetable.Interval{Start: at, End: at}, RunAfter: at}
}

// addPeriod adds what one run needs. With onward it also adds what the runs after that run will need.
func (n *needs) addPeriod(db *gorm.DB, dagID int64, version *flow.Version, run *flow.Run, onward bool) error {
	own := n.on(version.DAG.ID)
	place := flow.Instant(rundb.PlaceInTime(run))
	if run.Kind() != flow.HistoryRun { // Such a run takes XComs from the real run, and waits only within its backfill.
		own.spans = append(own.spans, timetable.Interval{Start: place, End: place})
		return nil
	}
	own.viewpoints = append(own.viewpoints, place)
	need := func(dagName string, dates []time.Time, later bool) {
		parent := n.on(dagName)
		parent.readers[dagID] = true
		if len(dates) > 0 {
			span := timetable.Interval{Start: slices.MinFunc(dates, time.Time.Compare), End: slices.MaxFunc(dates, time.Time.Compare)}
			if later {
				span.End = endOfTime
			}
			parent.spans = append(parent.spans, span)
		}
	}
	var cursor flow.Cursor
	if dag := n.dags[version.DAG.ID]; dag != nil {
		cursor = dag.Cursor
	}
	seen := map[flow.Link]bool{}
	for _, node := range version.Graph.Nodes {
		for _, link := range node.Links {
			link.TaskID = ""
			if seen[link] {
				continue
			}
			seen[link] = true
			dates := []time.Time{{}} // Until a missing parent DAG is back, any of its runs may be needed.
			if parent := n.dags[link.DAGID]; parent != nil {
				dates, _ = rules.ParentDates(link, parent, version.Calendar(cursor), run, nil)
			}
			if link.Match == flow.MatchPrevious && len(dates) > 0 { // The match goes further back if that period had no run.
				n.on(link.DAGID).viewpoints = append(n.on(link.DAGID).viewpoints, dates[0])
			}
			if len(dates) == 0 && onward { // A later period may match.
				dates = []time.Time{place}
			}
			need(link.DAGID, dates, onward || n.dags[link.DAGID] == nil)
		}
		if sensed := node.Sensed(); sensed != nil {
			need(sensed.DAGID, sensed.TargetDates(&place), onward && len(sensed.Dates) == 0)
		}
		if node.Watches != "" && !seen[flow.Link{DAGID: node.Watches}] {
			seen[flow.Link{DAGID: node.Watches}] = true
			earliest, err := earliestWatched(db, dagID, place, node.Watches)
			if err != nil {
				return err
			}
			need(node.Watches, []time.Time{earliest}, true)
		}
	}
	return nil
}

// earliestWatched bounds what an execution_date_fn will answer by what it answered in the previous successful run. If there
// is no such run, there is no bound.
func earliestWatched(db *gorm.DB, dagID int64, place time.Time, parent string) (time.Time, error) {
	date, err := sqldb.SelectOne[time.Time](db, nil, `SELECT parent_date FROM edges WHERE run_id = (SELECT id FROM runs
		WHERE dag_id = ? AND `+sqltext.InHistoryByDate+` AND logical_date < ? AND +state = 'success' ORDER BY logical_date DESC LIMIT 1)
		AND +parent_dag = ? ORDER BY parent_date LIMIT 1`, dagID, place, parent)
	return sqldb.ValueOf(date), err
}

// addAssetSources adds the runs that made the events which some runs have taken. Run 0 stands for a DAG's next run.
func (n *needs) addAssetSources(db *gorm.DB, takers string) error {
	ids, err := sqldb.SelectAll[int64](db, dialect.SelectInOrder+"DISTINCT e.run_id FROM ("+takers+
		`) taker CROSS JOIN asset_deliveries d CROSS JOIN asset_events e
		WHERE d.dag_id = taker.dag_id AND d.run_id = taker.run_id AND e.id = d.event_id`)
	n.add(ids)
	return err
}

// addAwaited adds the runs that have something under way, and those that a task waits for by their id.
func (n *needs) addAwaited(db *gorm.DB) error {
	ids, err := runsUnderWay(db)
	n.add(ids)
	if err != nil {
		return err
	}
	waiting, err := sqldb.SelectAll[flow.Attempt](db, "SELECT waits_for FROM attempts WHERE state = 'waiting'")
	for _, attempt := range waiting {
		if external := sqldb.ValueOf(attempt.WaitsFor).External; external != nil && external.RunID != "" {
			run, err := rundb.Find(db, flow.RunQuery{DAGID: external.DAGID, RunID: external.RunID})
			if err != nil {
				return err
			}
			n.runs[sqldb.ValueOf(run).ID] = true
		}
	}
	return err
}

func (n *needs) add(runIDs []int64) {
	for _, id := range runIDs {
		n.runs[id] = true
	}
}

// testFor gives a function that reports whether a finished run of a DAG is needed.
func (n *needs) testFor(ctx context.Context, s *Store, dag dagdb.Row, before time.Time) (_ func(*flow.Run) bool, err error) {
	own, snapshot := n.on(dag.Name), n.dags[dag.Name]
	if snapshot == nil { // The DAG's file may come back.
		snapshot, err = s.snapshots.DAG(ctx, dag.Name)
		if err != nil && !errors.Is(err, sqldb.ErrUnreadable) && !errors.Is(err, flow.ErrNotFound) {
			return nil, err
		}
	}
	previous, err := previousRuns(s.db.Read(ctx), dag.ID, snapshot, own.viewpoints, before)
	return func(run *flow.Run) bool {
		if n.runs[run.ID] || n.backfills[run.BackfillID] || previous[run.ID] {
			return true
		}
		date := run.LogicalDate
		if run.Kind() != flow.HistoryRun || date == nil {
			return false
		}
		covers := func(span timetable.Interval) bool { return !date.Before(span.Start) && !date.After(span.End) }
		return wouldBeMadeAgain(snapshot, *date) || slices.ContainsFunc(own.spans, covers)
	}, err
}

// wouldBeMadeAgain is true for a period that a person or a backfill has run before the schedule reached that period.
func wouldBeMadeAgain(dag *flow.DAGSnapshot, date time.Time) bool {
	if dag == nil || dag.Last != nil && !date.After(dag.Last.Start) {
		return false
	}
	_, scheduled := dag.Version.Calendar(dag.Cursor).At(date)
	return scheduled || dag.Version.DAG.Schedule.Kind == timetable.KindCustom
}

// checkUnchanged fails if a run of the DAG or of its readers has been cleared, or made for a past date, since the needs
// were read.
func (n *needs) checkUnchanged(tx *gorm.DB, dag dagdb.Row) error {
	runs, err := sqldb.SelectIn[flow.Run](tx, unfinishedRuns+" AND dag_id + 0 IN ?",
		append(slices.Collect(maps.Keys(n.on(dag.Name).readers)), dag.ID))
	for _, run := range runs {
		revision, known := n.unfinished[run.ID]
		foreseen := run.Type == flow.RunScheduled || !rundb.PlaceInTime(&run).Before(n.at)
		if run.Revision != revision || !known && !foreseen {
			return errReopened
		}
	}
	return err
}
