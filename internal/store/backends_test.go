package store

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/secret"
)

// backends makes an empty database of each kind. The cluster build tag adds the servers.
var backends = map[string]func(*testing.T) Location{
	"sqlite": func(t *testing.T) Location { return SQLite(filepath.Join(t.TempDir(), "é #1?.db")) },
}

func onEachBackend(t *testing.T, test func(*testing.T, Location)) {
	for name, create := range backends {
		t.Run(name, func(t *testing.T) { test(t, create(t)) })
	}
}

// onEachStore runs a test as the leader of a new store of each kind.
func onEachStore(t *testing.T, test func(*rig)) {
	onEachBackend(t, func(t *testing.T, location Location) { test(newRig(t, location)) })
}

func newRig(t *testing.T, location Location) *rig {
	if _, _, err := Migrate(t.Context(), location); err != nil {
		t.Fatal(err)
	}
	s := must(Open(t.Context(), location, testKey))(t)
	t.Cleanup(func() { _ = s.Close() })
	return &rig{T: t, Term: must(s.TakeTerm(t.Context(), "test"))(t)}
}

var testKey, _ = secret.NewKey("the key of the tests")

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// rig does the scheduler's and a worker's part, a step at a time.
type rig struct {
	*testing.T
	*Term
	lastAttemptID int64
}

func (r *rig) check(err error) {
	r.Helper()
	r.expectError(err, nil)
}

func (r *rig) expectError(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got the error %v, want %v", err, want)
	}
}

func (r *rig) deploy(content string, changing ...string) int64 {
	r.Helper()
	manifest := dagfolder.Manifest{{Path: "d.py", Hash: must(r.putBlob(r.Context(), []byte(content)))(r), Size: int64(len(content))}}
	return must(r.PutDeploy(r.Context(), manifest, Deploy{}, changing))(r)
}

func (r *rig) publish(deployID int64, dag flowtest.Definition) {
	r.Helper()
	r.check(r.PublishFiles(r.Context(), deployID, []FileResult{{File: dag.File, Versions: []*flow.Version{dag.Version()}}}, false))
}

// start makes a DAG "d" of the given chains live, and triggers it.
func (r *rig) start(chains ...string) *flow.Run {
	r.Helper()
	r.publish(r.deploy("first"), flowtest.DAG("d", chains...))
	return must(r.Trigger(r.Context(), "d", flow.Trigger{}))(r)
}

func (r *rig) snapshot(run *flow.Run) flow.RunSnapshot {
	r.Helper()
	return must(r.RunSnapshots(r.Context(), []int64{run.ID}))(r)[0]
}

func (r *rig) instance(run *flow.Run, taskID string) flow.Instance {
	r.Helper()
	for _, instance := range r.snapshot(run).Instances {
		if instance.TaskID == taskID {
			return instance
		}
	}
	r.Fatalf("there is no instance of %s", taskID)
	return flow.Instance{}
}

// admission plans an attempt at a task.
func (r *rig) admission(run *flow.Run, taskID string) *flow.Transitions {
	snapshot, instance := r.snapshot(run), r.instance(run, taskID)
	from := instance.State
	instance.State = flow.Queued
	instance.AttemptID = r.lastAttemptID + 1
	instance.TryNumber = instance.TryNumber + 1
	return &flow.Transitions{
		Revisions: map[int64]int64{run.ID: snapshot.Run.Revision}, Instances: []flow.InstanceChange{{From: from, Instance: instance}},
		Admitted: []flow.Admission{{Spec: flow.NewSpec(snapshot.Version, run, &instance), Attempt: flow.Attempt{
			ID: instance.AttemptID, InstanceID: instance.ID, RunID: run.ID, TryNumber: instance.TryNumber, State: flow.AttemptQueued, QueuedAt: flow.Now(),
		}}},
	}
}

func (r *rig) admit(run *flow.Run, taskID string) int64 {
	r.Helper()
	must(r.Apply(r.Context(), r.admission(run, taskID), nil))(r)
	r.lastAttemptID++
	return r.lastAttemptID
}

func (r *rig) claim(attemptID, workerID int64) *Lease {
	r.Helper()
	return must(r.Claim(r.Context(), attemptID, workerID, "http://127.0.0.1:1/logs"))(r)
}

// expectStates checks a run against a text such as "a=success b=".
func (r *rig) expectStates(run *flow.Run, want string) {
	r.Helper()
	var got []string
	for _, instance := range must(r.Instances(r.Context(), run.ID))(r) {
		got = append(got, instance.TaskID+"="+string(instance.State))
	}
	if strings.Join(got, " ") != want {
		r.Fatalf("got %s, want %s", strings.Join(got, " "), want)
	}
}
