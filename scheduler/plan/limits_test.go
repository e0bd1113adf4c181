package plan

import (
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
)

func TestPriorityDecidesWhoGetsASlot(t *testing.T) {
	s := newScene(t, 1)
	for id, weight := range map[string]int{"first": 1, "low": 1, "high": 9} {
		dag := flowtest.DAG(id, "a")
		dag.Task("a").PriorityWeight = weight
		s.add(dag)
	}
	first := s.trigger("first", nil)
	low := s.trigger("low", nil)
	high := s.trigger("high", nil)
	s.end(first, "a", succeeded)
	s.expect(high, "a is queued")
	s.expect(low, "a is scheduled (workers_busy)")
}

func TestPools(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "big,small1,small2")
	for i := range dag.Tasks {
		dag.Tasks[i].Pool = "db"
	}
	dag.Task("big").PoolSlots, dag.Task("big").PriorityWeight = 3, 9
	s.add(dag)
	s.expect(s.trigger("d", nil), "big is scheduled (pool)", "small1 is scheduled (pool)")
	s.setPool("db", 1)
	s.expect(1, "big is scheduled (pool)", "small1 is queued", "small2 is scheduled (pool)")
	s.end(1, "small1", succeeded)
	s.expect(1, "big is scheduled (pool)", "small2 is queued")
	s.setPool("db", 3)
	s.end(1, "small2", succeeded)
	s.expect(1, "big is queued")
}

func TestAQueueWithNoWorkerSaysSoAndHoldsNoPoolSlot(t *testing.T) {
	s, dag := newScene(t, 0), flowtest.DAG("d", "gpu,plain")
	s.workers = []flow.Worker{{Queues: []string{flow.DefaultQueue}, Slots: 1}}
	s.setPool(flow.DefaultPool, 2)
	dag.Task("gpu").Queue = "gpu"
	s.add(dag)
	s.expect(s.trigger("d", nil), "gpu is scheduled (no_worker)", "plain is queued")
	s.workers = append(s.workers, flow.Worker{Queues: []string{"gpu"}, Slots: 1})
	s.setPool(flow.DefaultPool, 2)
	s.expect(1, "gpu is queued")
}

func TestMaxActiveTasksCountsPerDAGInAirflow2AndPerRunIn3(t *testing.T) {
	for airflowVersion, want := range map[int][]string{2: {"a is scheduled (task_limit)"}, 3: {"a is queued", "b is scheduled (task_limit)"}} {
		s, dag := newScene(t, 9), flowtest.DAG("d", "a,b")
		dag.AirflowVersion, dag.MaxActiveTasks = airflowVersion, 1
		s.add(dag)
		s.trigger("d", nil)
		s.pass(time.Second)
		s.expect(s.trigger("d", nil), want...)
	}
}

func TestBlockedWorkStarvesNothing(t *testing.T) {
	s, crowd := newScene(t, 2), flowtest.DAG("crowd", names("t", 10_000))
	crowd.MaxActiveTasks = 1
	for i := range crowd.Tasks {
		crowd.Tasks[i].PriorityWeight = 1000
	}
	s.add(crowd)
	s.add(flowtest.DAG("small", "a"))
	s.trigger("crowd", nil)
	s.expect(s.trigger("small", nil), "a is queued")
}

func TestWritesGrowWithTheTasksAndNotWithTheirSquare(t *testing.T) {
	const width = 1000
	s := newScene(t, 3)
	for _, id := range []string{"one", "two"} {
		dag := flowtest.DAG(id, "first > "+names("t", width)+" > last")
		dag.MaxActiveTasks = 2 // so that this limit and the workers' stop the same lane by turns
		s.add(dag)
		s.trigger(id, nil)
	}
	for len(s.live) > 0 {
		s.now = s.now.Add(10 * time.Millisecond)
		ids := s.liveIDs()
		s.endAttempt(ids[s.writes%len(ids)], succeeded)
	}
	s.expect(2, "the run is success")
	if s.writes > 2*width*6 {
		t.Errorf("%d writes for %d tasks", s.writes, 2*width)
	}
}
