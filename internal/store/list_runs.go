package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// ListedRun is a run with the names of its DAG and of its code.
type ListedRun struct {
	flow.Run
	DAGName  string
	DAGTitle string
	Owners   []string     `gorm:"serializer:json"`
	Version  VersionLabel `gorm:"embedded;embeddedPrefix:version_"`
}

// RunFilter selects runs. Its zero value selects all of real history; a name or a backfill reaches other scopes.
type RunFilter struct {
	DAGID, BackfillID                     int64
	Name                                  string
	DAGNames, Names                       []string
	NamePattern, UserPattern              string
	States                                []flow.State
	Types                                 []string
	VersionNumbers                        []int
	RunAfter, LogicalDate, Started, Ended Span
	// Updated goes by the latest of its queueing, its start and its end.
	Updated Span
	// HavingInstanceIn keeps the runs that have a task instance in one of these states.
	HavingInstanceIn []flow.State
	// joined says that the search begins with another table.
	joined bool
}

const (
	// inHistory is spelt so that the index by time serves the query, and not the one by scope.
	inHistory  = "scope + 0 = 0"
	runColumns = "r.*, d.name AS dag_name, d.owners, " + dagTitle + ` AS dag_title,
		v.number AS version_number, v.created_at AS version_created_at, p.commit_hash AS version_commit_hash`
	runUpdated = "COALESCE(r.ended_at, r.started_at, r.queued_at)"
	runTables  = "runs r" + runNames
	runNames   = " JOIN dags d ON d.id = r.dag_id JOIN dag_versions v ON v.id = r.version_id JOIN deploys p ON p.id = r.deploy_id"
)

func (f RunFilter) apply(ctx context.Context, l *listing) {
	// A sum or a sign hides a column's index from a planner that cannot tell that another narrows the search more.
	l.inPurview(ctx, "r.dag_id"+map[bool]string{true: " + 0"}[f.DAGID != 0 || f.joined])
	whereSet(l, "r.dag_id = ?", f.DAGID)
	whereSet(l, "r.name = ?", f.Name)
	whereIn(l, "r.name", f.Names)
	if len(f.DAGNames) > 0 {
		l.where("r.dag_id IN (SELECT id FROM dags WHERE name IN ?)", f.DAGNames)
	} else if f.DAGID == 0 && (f.Name != "" || len(f.Names) > 0) {
		l.where("r.dag_id IN (SELECT id FROM dags)") // the index of names begins with the DAG
	}
	if f.BackfillID != 0 {
		l.where("r.backfill_id = ? AND r.backfill_id <> 0", f.BackfillID)
	} else if f.Name == "" && len(f.Names) == 0 {
		l.where("r." + inHistory)
	}
	l.like("r.name", f.NamePattern)
	l.like("r.triggered_by", f.UserPattern)
	whereIn(l, map[bool]string{true: "+"}[slices.Contains(f.States, flow.Success)]+"r.state", f.States)
	whereIn(l, "r.type", f.Types)
	whereIn(l, "(SELECT number FROM dag_versions WHERE id = r.version_id)", f.VersionNumbers)
	l.within("r.run_after", f.RunAfter)
	l.within("r.logical_date", f.LogicalDate)
	l.within("r.started_at", f.Started)
	l.within("r.ended_at", f.Ended)
	l.within(runUpdated, f.Updated)
	if since := f.Updated.since(); since != nil {
		l.where("r.ended_at >= ? OR r.ended_at IS NULL", flow.Instant(*since))
	}
	if len(f.HavingInstanceIn) > 0 {
		l.where("EXISTS (SELECT 1 FROM instances WHERE run_id = r.id AND state IN ?)", f.HavingInstanceIn)
	}
}

// named reports whether it names DAGs, runs or a backfill.
func (f RunFilter) named() bool {
	return f.DAGID != 0 || f.BackfillID != 0 || f.Name != "" || len(f.DAGNames)+len(f.Names) > 0
}

// ListRuns gives a page of runs, and how many match.
func (s *Store) ListRuns(ctx context.Context, filter RunFilter, page Page) ([]ListedRun, int, error) {
	l := &listing{columns: "r.id", from: "runs r", countFrom: "runs r", key: "r.id", orders: map[string]string{
		"id": "r.id", "state": "r.state", "dag_id": "d.name", "run_id": "r.name", "dag_run_id": "r.name", "conf": "r.conf",
		"logical_date": "r.logical_date", "run_after": "r.run_after", "start_date": "r.started_at", "end_date": "r.ended_at",
		"updated_at": runUpdated, "duration": s.elapsed("r.started_at", "r.ended_at"),
	}}
	if slices.Contains(page.OrderBy, "dag_id") || slices.Contains(page.OrderBy, "-dag_id") {
		l.from = "dags d JOIN runs r ON r.dag_id = d.id"
	}
	if order := map[string]string{"dag_id": " ORDER BY d.name", "-dag_id": " ORDER BY d.name DESC"}[cmp.Or(page.OrderBy...)]; order != "" {
		l.head = func(part *listing, n int) {
			part.first(n, dagsWithin(ctx), "d", order, s.thenJoin()+"runs r ON r.dag_id = d.id")
		}
	}
	if cmp.Or(filter.RunAfter.since(), filter.LogicalDate.since(), filter.Started.since(), filter.Ended.since(), filter.Updated.since()) != nil {
		l.key, l.orders["id"] = "r.id + 0", "r.id + 0" // or all older runs would be read first
	}
	filter.apply(ctx, l)
	return listByID(ctx, s, l, page, "SELECT "+runColumns+" FROM "+runTables+" WHERE r.id IN ?", func(run ListedRun) int64 { return run.ID })
}

// ListedRun finds a run by its DAG's id and its run id.
func (s *Store) ListedRun(ctx context.Context, dagName, name string) (*ListedRun, error) {
	condition, args := inPurview(ctx, "d.id")
	run, err := selectOne[ListedRun](s.read(ctx), nil, "SELECT "+runColumns+" FROM "+runTables+" WHERE "+condition+" AND d.name = ? AND r.name = ?",
		append(args, dagName, name)...)
	if run != nil || err != nil {
		return run, err
	}
	if _, err := s.DAG(ctx, dagName); err != nil {
		return nil, err
	}
	return nil, flow.NotFoundf("DAG %q has no run %q", dagName, name)
}

// RunsLaterThan counts the runs of a run's DAG that follow it in the order of run_after.
func (s *Store) RunsLaterThan(ctx context.Context, run *flow.Run) (count int, err error) {
	err = s.read(ctx).Raw("SELECT COUNT(*) FROM runs WHERE dag_id = ? AND "+inHistory+" AND run_after >= ? AND (run_after > ? OR id > ?)",
		run.DAGID, flow.Instant(run.RunAfter), flow.Instant(run.RunAfter), run.ID).Scan(&count).Error
	return count, err
}

// RecentRuns gives, by DAG, the latest runs of a page of DAGs, oldest first and with only their names, states and dates.
func (s *Store) RecentRuns(ctx context.Context, dagIDs []int64, each int) (map[int64][]flow.Run, error) {
	if len(dagIDs) == 0 {
		return nil, nil
	}
	// One small read of the index for each DAG, where a window function would read all history.
	var parts []string
	var args []any
	for i, id := range dagIDs {
		parts = append(parts, fmt.Sprintf(`SELECT * FROM (SELECT id, dag_id, name, state, logical_date, run_after FROM runs
			WHERE dag_id = ? AND `+inHistory+` ORDER BY run_after DESC, id DESC LIMIT ?) recent%d`, i))
		args = append(args, id, each)
	}
	runs, err := selectAll[flow.Run](s.read(ctx), strings.Join(parts, " UNION ALL ")+" ORDER BY run_after, id", args...)
	byDAG := map[int64][]flow.Run{}
	for _, run := range runs {
		byDAG[run.DAGID] = append(byDAG[run.DAGID], run)
	}
	return byDAG, err
}

// SetRunNote replaces a run's note, which the scheduler never reads or writes.
func (s *Store) SetRunNote(ctx context.Context, runID int64, note string) error {
	if len(note) > flow.MaxNoteBytes {
		return flow.Invalidf("note has %d bytes, and the limit is %d", len(note), flow.MaxNoteBytes)
	}
	return s.write(ctx, func(tx *gorm.DB) error { return tx.Exec("UPDATE runs SET note = ? WHERE id = ?", note, runID).Error })
}
