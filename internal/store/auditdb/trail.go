package auditdb

import (
	"cmp"
	"context"
	"slices"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
)

// trail is the audit of one request.
type trail struct {
	describe func() Entry
	// recorded holds the DAGs that earlier transactions have an entry for. An entry with no DAG counts as 0.
	recorded []int64
	// partStart is where the current part of the request starts in recorded, and detail describes that part.
	partStart int
	detail    string
	// dagIDs and runIDs are what the current transaction has changed.
	dagIDs, runIDs []int64
	// secrets are in the request, though neither their names nor their forms show it.
	secrets []string
}

// Audited makes the context's transactions record entries with their change. There is one entry for the DAG that the
// request names, and one for each other DAG that the change reaches. Only one goroutine may use the context.
func Audited(ctx context.Context, describe func() Entry) context.Context {
	return sqldb.WithRecorder(ctx, &trail{describe: describe})
}

// StartPart starts a part of a request that gets entries of its own, with this detail.
func StartPart(ctx context.Context, detail string) {
	if t := trailOf(ctx); t != nil {
		t.partStart = len(t.recorded)
		t.detail = detail
	}
}

func trailOf(ctx context.Context) *trail {
	t, _ := sqldb.RecorderOf(ctx).(*trail)
	return t
}

// ChangedDAGs gives the DAGs that a context has changed so far. A change to no DAG counts as 0.
func ChangedDAGs(ctx context.Context) []int64 { return sqldb.ValueOf(trailOf(ctx)).recorded }

// NoteDAGs has an audited transaction record an entry for each of the DAGs.
func NoteDAGs(tx *gorm.DB, ids []int64) {
	if t := trailOf(tx.Statement.Context); t != nil {
		t.dagIDs = append(t.dagIDs, ids...)
	}
}

// NoteSecrets keeps some secrets out of the entries of an audited transaction.
func NoteSecrets(tx *gorm.DB, secrets []string) {
	if t := trailOf(tx.Statement.Context); t != nil {
		t.secrets = append(t.secrets, secrets...)
	}
}

// NoteRuns has an audited transaction record an entry for the DAG of each of the runs.
func NoteRuns(tx *gorm.DB, ids []int64) {
	if t := trailOf(tx.Statement.Context); t != nil {
		t.runIDs = append(t.runIDs, ids...)
	}
}

// Record implements sqldb.Recorder.
func (t *trail) Record(work sqldb.Transaction, commit func(sqldb.Transaction) error) error {
	var entries []Entry
	t.dagIDs, t.runIDs = nil, nil
	err := commit(func(tx *gorm.DB) (err error) {
		if err := work(tx); err != nil {
			return err
		}
		entries, err = t.entries(tx)
		if err != nil {
			return err
		}
		return sqldb.InsertAll(tx, entries)
	})
	if err != nil {
		return err
	}
	for _, entry := range entries {
		t.recorded = append(t.recorded, entry.DAGID)
	}
	return nil
}

func (t *trail) entries(tx *gorm.DB) ([]Entry, error) {
	asked := t.describe()
	asked.CreatedAt = flow.Now()
	asked.Request = sqldb.Fit(asked.Request)
	masker := mask.New(t.secrets...)
	asked.Detail = sqldb.Fit(string(masker.Values([]byte(cmp.Or(t.detail, asked.Detail)))))
	asked.Note = sqldb.Fit(masker.Text(asked.Note))
	dags, err := t.reachedDAGs(tx, asked.DAGName)
	if err != nil {
		return nil, err
	}
	recordedInPart := t.recorded[t.partStart:]
	if len(dags) == 0 && len(recordedInPart) == 0 {
		return []Entry{asked}, nil
	}
	var entries []Entry
	for _, dag := range dags {
		if slices.Contains(recordedInPart, dag.ID) {
			continue
		}
		entry := asked
		if asked.DAGName != "" && asked.DAGName != dag.Name {
			// This DAG's team may not be allowed to know of the DAG that the request named.
			entry.RunName = ""
			entry.TaskID = ""
			entry.Request = ""
			entry.Detail = `{"by_way_of_another_dag":true}`
		}
		entry.DAGID, entry.DAGName = dag.ID, dag.Name
		entries = append(entries, entry)
	}
	return entries, nil
}

type reachedDAG struct {
	ID   int64
	Name string
}

// reachedDAGs gives the DAG that the request named, and those that the transaction has changed.
func (t *trail) reachedDAGs(tx *gorm.DB, askedName string) ([]reachedDAG, error) {
	ofRuns, err := sqldb.SelectIn[int64](tx, "SELECT DISTINCT dag_id FROM runs WHERE id IN ?", t.runIDs)
	if err != nil {
		return nil, err
	}
	visible, args := sqldb.CallerOf(tx).Condition("id")
	named, err := sqldb.SelectAll[int64](tx, "SELECT id FROM dags WHERE "+visible+" AND name = ?", append(args, askedName)...)
	if err != nil {
		return nil, err
	}
	ids := sqldb.Distinct(slices.Concat(ofRuns, named, t.dagIDs))
	return sqldb.SelectIn[reachedDAG](tx, "SELECT id, name FROM dags WHERE id IN ?", ids)
}
