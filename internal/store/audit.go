package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// AuditEntry is a change that somebody made.
type AuditEntry struct {
	ID        int64
	CreatedAt time.Time
	UserName  string
	// Action is a word or two, such as trigger or set_variable.
	Action string
	// DAGID is 0 for a change to no DAG. RunName and TaskID are those that the request named.
	DAGID                    int64
	DAGName, RunName, TaskID string
	// Request is the method and the path, and Detail what else was asked, as JSON with no secret in it.
	Request, Detail string
	Note            string
}

// TableName tells gorm the table.
func (AuditEntry) TableName() string { return "audit" }

// trail is the audit of one request. A nil one records nothing.
type trail struct {
	describe func() AuditEntry
	// recorded holds the DAGs that earlier transactions have an entry for, with 0 for an entry with none.
	recorded []int64
	// partStart is where the part with this detail starts in recorded.
	partStart      int
	detail         string
	dagIDs, runIDs []int64
}

type trailKey struct{}

// Audited makes the context's transactions record an entry with their change: one for the DAG that the entry
// names, and one for each other that they reach. One goroutine uses the context.
func Audited(ctx context.Context, describe func() AuditEntry) context.Context {
	return context.WithValue(ctx, trailKey{}, &trail{describe: describe})
}

// AuditAnew starts a part of a request that gets entries of its own, with this detail.
func AuditAnew(ctx context.Context, detail string) {
	if t := trailOf(ctx); t != nil {
		t.partStart, t.detail = len(t.recorded), detail
	}
}

func trailOf(ctx context.Context) *trail {
	t, _ := ctx.Value(trailKey{}).(*trail)
	return t
}

// AuditedDAGs gives the DAGs that a context has changed so far, with 0 for a change to none.
func AuditedDAGs(ctx context.Context) []int64 { return valueOf(trailOf(ctx)).recorded }

func (t *trail) touch(kind ChangeKind, id int64) {
	switch {
	case t == nil:
	case kind == ChangedDAG:
		t.dagIDs = append(t.dagIDs, id)
	case kind == ChangedRun:
		t.runIDs = append(t.runIDs, id)
	}
}

// follow has commit run a transaction with its entries.
func (t *trail) follow(transaction func(*gorm.DB) error, commit func(func(*gorm.DB) error) error) error {
	if t == nil {
		return commit(transaction)
	}
	var entries []AuditEntry
	t.dagIDs, t.runIDs = nil, nil
	err := commit(func(tx *gorm.DB) (err error) {
		err = transaction(tx)
		if err == nil {
			entries, err = t.entries(tx)
		}
		if err != nil {
			return err
		}
		return inBatches(entries, func(batch []AuditEntry) error { return tx.Create(batch).Error })
	})
	if err == nil {
		t.recorded = append(t.recorded, collect(entries, func(entry AuditEntry) int64 { return entry.DAGID })...)
	}
	return err
}

func (t *trail) entries(tx *gorm.DB) ([]AuditEntry, error) {
	asked := t.describe()
	asked.CreatedAt = flow.Now()
	asked.Request = fit(asked.Request)
	asked.Detail = fit(cmp.Or(t.detail, asked.Detail))
	asked.Note = fit(asked.Note)
	ofRuns, err := selectIn[int64](tx, "SELECT DISTINCT dag_id FROM runs WHERE id IN ?", t.runIDs)
	if err != nil {
		return nil, err
	}
	within, args := inPurview(tx.Statement.Context, "id")
	named, err := selectAll[int64](tx, "SELECT id FROM dags WHERE "+within+" AND name = ?", append(args, asked.DAGName)...)
	if err != nil {
		return nil, err
	}
	dags, err := selectIn[DAG](tx, "SELECT id, name FROM dags WHERE id IN ?", slices.Compact(slices.Sorted(slices.Values(slices.Concat(ofRuns, named, t.dagIDs)))))
	if len(dags) == 0 && len(t.recorded) == t.partStart {
		return []AuditEntry{asked}, err
	}
	var entries []AuditEntry
	for _, dag := range dags {
		entry := asked
		if asked.DAGName != "" && asked.DAGName != dag.Name { // its team may not be allowed to know of the other
			entry.RunName = ""
			entry.TaskID = ""
			entry.Request = ""
			entry.Detail = `{"by_way_of_another_dag":true}`
		}
		entry.DAGID, entry.DAGName = dag.ID, dag.Name
		if !slices.Contains(t.recorded[t.partStart:], dag.ID) {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// Audit records the context's entry for something that changes no row.
func (s *Store) Audit(ctx context.Context) error {
	return s.write(ctx, func(*gorm.DB) error { return nil })
}

// AuditFilter selects entries. Its zero value selects all.
type AuditFilter struct {
	ID                                 int64
	UserName, DAGName, RunName, TaskID string
	Actions, NotActions                []string
	// The patterns match anywhere, in any case, with % and _ as wildcards.
	UserPattern, DAGPattern, RunPattern, TaskPattern, ActionPattern string
	Created                                                         Span
}

// ListAudit gives a page of entries, and how many match. It takes the orders of Airflow's event logs.
func (s *Store) ListAudit(ctx context.Context, filter AuditFilter, page Page) ([]AuditEntry, int, error) {
	l := &listing{columns: "*", from: "audit", key: "id", orders: map[string]string{
		"id": "id", "event_log_id": "id", "dttm": "id", "when": "id", "dag_id": "dag_name", "run_id": "run_name", "task_id": "task_id",
		"event": "action", "owner": "user_name", "extra": "detail",
	}}
	l.inPurview(ctx, "dag_id")
	whereSet(l, "id = ?", filter.ID)
	whereSet(l, "user_name = ?", filter.UserName)
	whereSet(l, "dag_name = ?", filter.DAGName)
	whereSet(l, "run_name = ?", filter.RunName)
	whereSet(l, "task_id = ?", filter.TaskID)
	whereIn(l, "action", filter.Actions)
	whereIn(l, "action NOT", filter.NotActions)
	l.like("user_name", filter.UserPattern)
	l.like("dag_name", filter.DAGPattern)
	l.like("run_name", filter.RunPattern)
	l.like("task_id", filter.TaskPattern)
	l.like("action", filter.ActionPattern)
	l.within("created_at", filter.Created)
	return list[AuditEntry](ctx, s, l, page)
}
