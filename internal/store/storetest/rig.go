// Package storetest gives tests a real store of each kind, and plays the scheduler's and a worker's part on it.
package storetest

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/secret"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/leasedb"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

// backends makes an empty database of each kind. UseServers adds the servers.
var backends = map[string]func(*testing.T) dialect.Location{
	"sqlite": func(t *testing.T) dialect.Location { return dialect.SQLite(filepath.Join(t.TempDir(), "é #1?.db")) },
}

// OnEachBackend runs a test on an empty database of each kind.
func OnEachBackend(t *testing.T, test func(*testing.T, dialect.Location)) {
	for name, create := range backends {
		t.Run(name, func(t *testing.T) { test(t, create(t)) })
	}
}

// OnEachStore runs a test as the leader of a new store of each kind.
func OnEachStore(t *testing.T, test func(*Rig)) {
	OnEachBackend(t, func(t *testing.T, location dialect.Location) { test(NewRig(t, location)) })
}

// NewRig migrates an empty database, and connects to it.
func NewRig(t *testing.T, location dialect.Location) *Rig {
	if _, _, err := store.Migrate(t.Context(), location); err != nil {
		t.Fatal(err)
	}
	return Connect(t, location)
}

// Connect opens a database that has been migrated, and takes the lead.
func Connect(t *testing.T, location dialect.Location) *Rig {
	s := Must(store.Open(t.Context(), location, Key))(t).AsSystem()
	db := Must(sqldb.Open(t.Context(), location, Key))(t).AsSystem()
	t.Cleanup(func() { _, _ = s.Close(), db.Close() })
	return &Rig{T: t, Store: s, DB: db, Ops: ops.New(s), Term: Must(s.Terms.Take(t.Context(), "test"))(t)}
}

// Key encrypts the tests' databases.
var Key, _ = secret.NewKey("the key of the tests")

// Must gives a value, or fails the test with the error.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// Rig does the scheduler's and a worker's part, a step at a time.
type Rig struct {
	*testing.T
	// Store is the system's view, and DB a second connection for a test's own SQL.
	Store *store.Store
	DB    *sqldb.DB
	Term  *termdb.Term
	Ops   *ops.Ops

	lastAttemptID int64
}

// Check fails the test on any error.
func (r *Rig) Check(err error) {
	r.Helper()
	r.ExpectError(err, nil)
}

// ExpectError fails the test unless an error is the wanted one.
func (r *Rig) ExpectError(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got the error %v, want %v", err, want)
	}
}

// Deploy makes a folder live whose one file has the content.
func (r *Rig) Deploy(content string, changing ...string) int64 {
	r.Helper()
	manifest := dagfolder.Manifest{{Path: "d.py", Hash: Must(r.Store.Deploys.PutBlob(r.Context(), []byte(content)))(r),
		Size: int64(len(content))}}
	return Must(r.Term.PutDeploy(r.Context(), manifest, deploydb.Deploy{}, changing))(r)
}

// Publish makes a definition live.
func (r *Rig) Publish(deployID int64, dag flowtest.Definition) {
	r.Helper()
	r.Check(r.Term.PublishFiles(r.Context(), deployID, []termdb.FileResult{{File: dag.File, Versions: []*flow.Version{dag.Version()}}},
		false))
}

// Start makes a DAG "d" of the given chains live, and triggers it.
func (r *Rig) Start(chains ...string) *flow.Run {
	r.Helper()
	r.Publish(r.Deploy("first"), flowtest.DAG("d", chains...))
	return Must(r.Ops.Trigger(r.Context(), "d", flow.Trigger{}))(r)
}

// Snapshot reads a run whole.
func (r *Rig) Snapshot(run *flow.Run) flow.RunSnapshot {
	r.Helper()
	return Must(r.Store.Snapshots.Runs(r.Context(), []int64{run.ID}))(r)[0]
}

// Instance gives the first instance of a task.
func (r *Rig) Instance(run *flow.Run, taskID string) flow.Instance {
	r.Helper()
	for _, instance := range r.Snapshot(run).Instances {
		if instance.TaskID == taskID {
			return instance
		}
	}
	r.Fatalf("there is no instance of %s", taskID)
	return flow.Instance{}
}

// Admission plans an attempt at a task.
func (r *Rig) Admission(run *flow.Run, taskID string) *flow.Transitions {
	snapshot, instance := r.Snapshot(run), r.Instance(run, taskID)
	from := instance.State
	instance.State = flow.Queued
	instance.AttemptID = r.lastAttemptID + 1
	instance.TryNumber++
	return &flow.Transitions{
		Revisions: map[int64]int64{run.ID: snapshot.Run.Revision}, Instances: []flow.InstanceChange{{From: from, Instance: instance}},
		Admitted: []flow.Admission{{Spec: flow.NewSpec(snapshot.Version, run, &instance), Attempt: flow.Attempt{
			ID: instance.AttemptID, InstanceID: instance.ID, RunID: run.ID, TryNumber: instance.TryNumber, State: flow.AttemptQueued,
			QueuedAt: flow.Now(),
		}}},
	}
}

// Admit queues an attempt at a task, and gives its id.
func (r *Rig) Admit(run *flow.Run, taskID string) int64 {
	r.Helper()
	Must(r.Term.Apply(r.Context(), r.Admission(run, taskID), nil))(r)
	r.lastAttemptID++
	return r.lastAttemptID
}

// Claim takes an attempt as a worker.
func (r *Rig) Claim(attemptID, workerID int64) *leasedb.Lease {
	r.Helper()
	return Must(r.Store.Leases.Claim(r.Context(), attemptID, workerID, "http://127.0.0.1:1/logs"))(r)
}

// ExpectStates checks a run against a text such as "a=success b=".
func (r *Rig) ExpectStates(run *flow.Run, want string) {
	r.Helper()
	var got []string
	for _, instance := range Must(r.Store.Instances.OfRun(r.Context(), run.ID))(r) {
		got = append(got, instance.TaskID+"="+string(instance.State))
	}
	if strings.Join(got, " ") != want {
		r.Fatalf("got %s, want %s", strings.Join(got, " "), want)
	}
}
