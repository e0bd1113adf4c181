package plan

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/i18n"
)

func drawDAG(t *rapid.T, id string) flowtest.Definition {
	dag := flowtest.DAG(id)
	dag.AirflowVersion = rapid.IntRange(2, 3).Draw(t, "airflow")
	dag.MaxActiveRuns, dag.MaxActiveTasks = rapid.IntRange(1, 3).Draw(t, "runs"), rapid.IntRange(1, 4).Draw(t, "tasks")
	for n := range rapid.IntRange(1, 7).Draw(t, "size") {
		task := dag.Task(fmt.Sprint("t", n))
		task.TriggerRule = rapid.SampledFrom(append([]flow.TriggerRule{flow.AllSuccess}, flow.TriggerRules...)).Draw(t, "rule")
		task.Pool, task.PoolSlots = rapid.SampledFrom([]string{flow.DefaultPool, "small"}).Draw(t, "pool"), rapid.IntRange(1, 2).Draw(t, "slots")
		task.Retries = rapid.IntRange(0, 1).Draw(t, "retries")
		task.RetryDelay = 30
		task.PriorityWeight = rapid.IntRange(1, 3).Draw(t, "weight")
		task.MaxActivePerDAG = rapid.Ptr(rapid.IntRange(1, 2), true).Draw(t, "cap")
		switch rapid.IntRange(0, 6).Draw(t, "kind") {
		case 0:
			task.Kind = flow.KindEmpty
		case 1:
			task.Mapping = fixed(rapid.IntRange(0, 2).Draw(t, "length"))
		case 2:
			task.Group = "g"
		case 3:
			task.Mapping = over("list")
		}
		for parent := range n {
			if rapid.Bool().Draw(t, "edge") {
				dag.Tasks[parent].Downstream = append(dag.Tasks[parent].Downstream, task.ID)
			}
		}
	}
	dag.Task("list").Downstream, dag.Groups = []string{"t0"}, []flow.Group{{ID: "g", Mapping: over("list")}}
	return dag
}

const propertySlots, propertyPool = 4, 3

// usage counts the live attempts against every cap that a task is under, by brute force.
func (s *scene) usage(run *flow.RunSnapshot, node *flow.Node) (used, caps []int) {
	var all, pool, tasks, same int
	for _, attempt := range s.live {
		other := s.runs[attempt.RunID-1]
		all++
		if attempt.Pool == "small" && node.Pool == "small" {
			pool += attempt.PoolSlots
		}
		if other.Run.DAGID != run.Run.DAGID {
			continue
		}
		if other == run || run.Version.DAG.AirflowVersion == 2 {
			tasks++
		}
		if s.instances[attempt.InstanceID].TaskID == node.ID {
			same++
		}
	}
	taskCap := math.MaxInt
	if node.MaxActivePerDAG != nil {
		taskCap = *node.MaxActivePerDAG
	}
	return []int{all, tasks, same, pool}, []int{propertySlots, run.Version.DAG.MaxActiveTasks, taskCap, propertyPool}
}

func (s *scene) checkInvariants() {
	running := map[int64]int{}
	for _, run := range s.runs {
		if run.Run.State == flow.Queued && run.Run.Wait.Code == "" {
			s.t.Fatalf("run %d waits with no reason", run.Run.ID)
		}
		if run.Run.State != flow.Running {
			continue
		}
		running[run.Run.DAGID]++
		if running[run.Run.DAGID] > run.Version.DAG.MaxActiveRuns {
			s.t.Fatalf("DAG %s is over max_active_runs", run.Version.DAG.ID)
		}
		for _, instance := range run.Instances {
			node := run.Version.Graph.Node(instance.TaskID)
			if !instance.State.Done() && !instance.State.Active() && instance.Wait.Code == "" {
				s.t.Fatalf("%s of run %d waits with no reason", node.ID, run.Run.ID)
			}
			used, caps := s.usage(run, node)
			wouldFit := true
			for n, amount := range []int{1, 1, 1, node.PoolSlots} {
				if used[n] > caps[n] {
					s.t.Fatalf("%s of run %d: usage %v is over the caps %v", node.ID, run.Run.ID, used, caps)
				}
				wouldFit = wouldFit && used[n]+amount <= caps[n]
			}
			if instance.State == flow.Scheduled && wouldFit {
				s.t.Fatalf("%s of run %d waits although usage %v leaves room under %v", node.ID, run.Run.ID, used, caps)
			}
		}
	}
}

func (s *scene) checkAdmission(attempt flow.Attempt) {
	run, instance := s.runs[attempt.RunID-1], s.instances[attempt.InstanceID]
	for _, other := range s.live {
		if other.InstanceID == instance.ID && other.ID != attempt.ID {
			s.t.Fatalf("two attempts of %s overlap", instance.TaskID)
		}
	}
	if s.dags[run.Version.DAG.ID].Paused {
		s.t.Fatalf("%s started while its DAG was paused", instance.TaskID)
	}
	if node := run.Version.Graph.Node(instance.TaskID); node.TriggerRule == flow.AllSuccess {
		for _, other := range run.Instances {
			parent := run.Version.Graph.Node(other.TaskID)
			counts := slices.Contains(node.Parents, parent) && (!parent.Pairs(node) || other.MapIndex == instance.MapIndex)
			if counts && other.State != flow.Success && other.State != flow.Removed {
				s.t.Fatalf("%s started before its parent %s had succeeded", instance.Title(), other.Title())
			}
		}
	}
}

func TestInvariantsHoldWhateverHappens(t *testing.T) {
	results := []flow.Result{
		succeeded, succeeded, failed, {Outcome: flow.Skipped},
		flow.Failure(flow.CauseEvicted, flow.BlameInterrupted, i18n.Text{}), flow.Failure(flow.CauseCouldNotStart, flow.BlameNotStarted, i18n.Text{}),
	}
	rapid.Check(t, func(t *rapid.T) {
		s, ids := newScene(t, propertySlots), []string{"x", "y"}
		s.admitted = s.checkAdmission
		s.setPool("small", propertyPool)
		for _, id := range ids {
			s.add(drawDAG(t, id))
		}
		end := func(t *rapid.T) {
			if len(s.live) > 0 {
				s.endAttempt(rapid.SampledFrom(s.liveIDs()).Draw(t, "attempt"), rapid.SampledFrom(results).Draw(t, "result"))
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"":        func(*rapid.T) { s.checkInvariants() },
			"trigger": func(t *rapid.T) { s.trigger(rapid.SampledFrom(ids).Draw(t, "dag"), nil) },
			"pause": func(t *rapid.T) {
				s.pause(rapid.SampledFrom(ids).Draw(t, "dag"), rapid.IntRange(0, 3).Draw(t, "paused") == 0)
			},
			"wait":       func(*rapid.T) { s.pass(20 * time.Second) },
			"new length": func(t *rapid.T) { s.lengths["list"] = rapid.IntRange(0, 3).Draw(t, "length") },
			"restart":    func(*rapid.T) { s.restart() },
			"end":        end, "end another": end,
			"clear": func(t *rapid.T) {
				if len(s.runs) > 0 {
					run := rapid.IntRange(1, len(s.runs)).Draw(t, "run")
					if instance := rapid.SampledFrom(s.runs[run-1].Instances).Draw(t, "instance"); instance.State != flow.Removed {
						s.clear(run, instance.Title())
					}
				}
			},
		})
		for _, id := range ids {
			s.pause(id, false)
		}
		s.pass(time.Hour)
		s.finishAll()
		for _, run := range s.runs {
			if !run.Run.State.Done() {
				t.Fatalf("run %d never ends: %+v", run.Run.ID, run.Instances)
			}
		}
		if w := s.world; len(w.runs)+len(w.lanes)+len(w.used)+len(w.waiting)+w.timers.queue.len() > 0 {
			t.Fatalf("the World keeps something of finished work: %+v", w)
		}
	})
}
