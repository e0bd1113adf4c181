package web_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"time"

	"github.com/medusa-scheduler/medusa/internal/broker"
	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/reasons"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/internal/store/instancedb"
	"github.com/medusa-scheduler/medusa/internal/store/leasedb"
	"github.com/medusa-scheduler/medusa/internal/store/logdb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
	"github.com/medusa-scheduler/medusa/internal/tasklog"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

func (s *site) deploy(files map[string]string) {
	var manifest dagfolder.Manifest
	for _, path := range slices.Sorted(maps.Keys(files)) {
		manifest = append(manifest, dagfolder.Entry{Path: path, Hash: fmt.Sprintf("%x", sha256.Sum256([]byte(files[path]))),
			Size: int64(len(files[path]))})
	}
	s.check(s.store.Deploys.PutFiles(s.Context(), manifest,
		func(entry dagfolder.Entry) ([]byte, error) { return []byte(files[entry.Path]), nil }))
	s.deployID = must(s.term.PutDeploy(s.Context(), manifest, deploydb.Deploy{}, nil))
}

// chain defines a DAG whose tasks run one after another.
func chain(id string, tasks ...string) *flow.DAG {
	dag := &flow.DAG{
		Format: flow.DefinitionFormat, ID: id, File: id + ".py", AirflowVersion: 3, Timezone: "Asia/Shanghai",
		Schedule: timetable.Spec{Kind: timetable.KindNone}, MaxActiveRuns: 16, MaxActiveTasks: 16,
	}
	for i, task := range tasks {
		dag.Tasks = append(dag.Tasks, flow.Task{
			ID: task, Operator: "BashOperator", Kind: flow.KindShell, Owner: "data", Downstream: tasks[i+1 : min(i+2, len(tasks))],
			TriggerRule: flow.AllSuccess, Queue: flow.DefaultQueue, Pool: flow.DefaultPool, PoolSlots: 1, PriorityWeight: 1,
			WeightRule: flow.WeightDownstream, RetryDelay: 90_000.5, Command: &flow.Command{Script: "true"},
		})
	}
	return dag
}

func (s *site) publish(dags ...*flow.DAG) {
	for _, dag := range dags {
		version := &flow.Version{DAG: dag}
		s.check(version.Compile())
		s.load(termdb.FileResult{File: dag.File, Versions: []*flow.Version{version}})
	}
}

func (s *site) load(result termdb.FileResult) {
	s.check(s.term.PublishFiles(s.Context(), s.deployID, []termdb.FileResult{result}, false))
	s.broker.Tell(broker.News{})
}

// trigger makes a run whose logical date is a day of January 2026.
func (s *site) trigger(dag, run string, day int) {
	date := time.Date(2026, time.January, day, 0, 0, 0, 0, time.UTC)
	must(ops.New(s.store).Trigger(s.Context(), dag, flow.Trigger{Name: run, LogicalDate: &date, RunAfter: &date, By: "admin"}))
}

func (s *site) apply(plan flow.Transitions) {
	must(s.term.Apply(s.Context(), &plan, nil))
	s.broker.Tell(broker.News{})
}

func (s *site) instance(dag, run, task string) *instancedb.Listed {
	return must(s.store.Instances.Listed(s.Context(), must(s.store.Runs.Listed(s.Context(), dag, run)), task, flow.Unmapped))
}

func (s *site) setRun(dag, name string, state flow.State, reason reasons.Reason) {
	run := must(s.store.Runs.Listed(s.Context(), dag, name)).Run
	run.State, run.Wait = state, reason
	if state != flow.Queued {
		run.StartedAt = &run.QueuedAt
	}
	if state.Done() {
		run.EndedAt = new(flow.Now())
	}
	s.apply(flow.Transitions{Runs: []flow.Run{run}})
}

func (s *site) setInstance(listed *instancedb.Listed, change func(*flow.Instance)) flow.InstanceChange {
	instance := listed.Instance
	change(&instance)
	return flow.InstanceChange{From: listed.State, Instance: instance}
}

func (s *site) end(dag, run, task string, state flow.State) {
	s.apply(flow.Transitions{Instances: []flow.InstanceChange{s.setInstance(s.instance(dag, run, task), func(i *flow.Instance) {
		i.State = state
		i.EndedAt = new(flow.Now())
		i.Wait = reasons.Reason{}
	})}})
}

// job is an attempt on a worker that serves its log.
type job struct {
	*site
	dag, run, task string
	id             int64
	lease          *leasedb.Lease
	log            *tasklog.Writer
	worker         *httptest.Server
}

func (s *site) admit(dag, run, task string, try int) *job {
	listed := s.instance(dag, run, task)
	id := must(s.store.Terms.Leadership(s.Context())).LastAttemptID + 1
	change := s.setInstance(listed, func(i *flow.Instance) {
		i.State = flow.Queued
		i.AttemptID = id
		i.TryNumber = try
		i.Wait = reasons.Reason{}
		i.EndedAt = nil
	})
	spec := flow.NewSpec(must(s.store.Versions.Get(s.Context(), listed.Run.VersionID)), &listed.Run.Run, &change.Instance)
	s.apply(flow.Transitions{Instances: []flow.InstanceChange{change}, Admitted: []flow.Admission{{Spec: spec, Attempt: flow.Attempt{
		ID: id, InstanceID: listed.ID, RunID: listed.RunID, DeployID: listed.Run.DeployID, TryNumber: try, State: flow.AttemptQueued,
		Queue: flow.DefaultQueue, Pool: flow.DefaultPool, PoolSlots: 1, QueuedAt: flow.Now(),
	}}}})
	return &job{site: s, dag: dag, run: run, task: task, id: id}
}

// claim takes the attempt on a new worker, with a new log.
func (j *job) claim() *job {
	log := must(tasklog.Create(filepath.Join(j.TempDir(), "log"), mask.New(), nil))
	worker := httptest.NewServer(tasklog.Handler(j.key, func(int64) *tasklog.Writer { return log }))
	j.Cleanup(func() { worker.Close(); _ = log.Close() })
	j.log, j.worker = log, worker
	registered := flow.Worker{ID: rand.Int64(), Address: worker.Listener.Addr().String(), Slots: 1, Runner: "process"}
	must(j.store.Workers.Beat(j.Context(), registered))
	j.lease = must(j.store.Leases.Claim(j.Context(), j.id, registered.ID, tasklog.URL(registered.Address, j.id)))
	return j
}

func (s *site) start(dag, run, task string) *job {
	j := s.admit(dag, run, task, s.instance(dag, run, task).TryNumber+1).claim()
	s.check(j.lease.Started(s.Context(), "handle", time.Now()))
	s.broker.Tell(broker.News{})
	return j
}

func (j *job) print(text string) *job {
	must(j.log.Write([]byte(text)))
	return j
}

// finish archives the log, stops the worker, and settles the attempt.
func (j *job) finish(result flow.Result) {
	contents, _, _, err := j.log.Contents()
	j.check(err)
	text := must(io.ReadAll(contents))
	ending := attemptdb.Ending{Result: result, LogBytes: int64(len(text))}
	for number := 0; len(text) > logdb.ChunkBytes; number, text = number+1, text[logdb.ChunkBytes:] {
		j.check(j.lease.PutLogChunk(j.Context(), number, text[:logdb.ChunkBytes]))
	}
	ending.LogTail = text
	time.Sleep(2 * time.Millisecond) // SQLite orders durations to the millisecond
	j.check(j.lease.Finish(j.Context(), ending))
	j.worker.Close()
	j.check(j.store.Workers.Leave(j.Context(), j.lease.Attempt.WorkerID))
	j.apply(flow.Transitions{Settled: []int64{j.id}})
	j.end(j.dag, j.run, j.task, result.Outcome)
}

var (
	succeeded = flow.Result{Outcome: flow.Success, ExitCode: new(0)}
	exited3   = flow.Result{
		Outcome: flow.Failed, Cause: flow.CauseExitCode, ExitCode: new(3), Message: i18n.Verbatim("the script exited with status 3"),
		LastLines: "<b>no source file</b>", ImageDigest: "sha256:abc",
	}
)

// failedRun makes a run of etl in which extract succeeded, transform failed and load never ran.
func (s *site) failedRun(run string, day int) {
	s.trigger("etl", run, day)
	s.start("etl", run, "extract").print("extracted\n").finish(succeeded)
	s.start("etl", run, "transform").print("reading\n<b>no source file</b>\n").finish(exited3)
	s.end("etl", run, "load", flow.UpstreamFailed)
	s.setRun("etl", run, flow.Failed, reasons.Reason{})
}

func etl() *flow.DAG { return chain("etl", "extract", "transform", "load") }
