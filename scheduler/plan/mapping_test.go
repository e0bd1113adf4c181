package plan

import (
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/rules"
)

func over(taskID string) *flow.Length { return &flow.Length{Op: flow.LengthXCom, TaskID: taskID} }

func fixed(count int) *flow.Length { return &flow.Length{Op: flow.LengthLiteral, Count: count} }

func TestARerunChangesTheNumberOfInstances(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "list > each > sum")
	dag.Task("each").Mapping = over("list")
	s.add(dag)
	s.lengths["list"] = 3
	s.end(s.trigger("d", nil), "list", succeeded)
	s.expect(1, "each[0] is queued", "each[2] is queued", "sum is waiting (upstream)")
	s.restart()
	s.finishAll()

	rerun := func(length int, cleared ...string) {
		s.lengths["list"] = length
		s.clear(1, append(cleared, "list", "sum")...)
		s.end(1, "list", succeeded)
	}
	rerun(1, "each[0]", "each[1]", "each[2]")
	s.expect(1, "each[0] is queued", "each[1] is removed (mapping)", "each[2] is removed")
	s.finishAll()
	rerun(0, "each[0]")
	s.expect(1, "each is skipped (mapping)", "sum is skipped", "the run is success")
	rerun(4, "each")
	s.expect(1, "each[0] is queued", "each[1] is queued", "each[3] is queued", "sum is waiting (upstream)")
	s.finishAll()
	s.expect(1, "sum is success", "the run is success")
	rerun(flow.MaxMapLength+1, "each[0]", "each[1]")
	s.expect(1, "each[0] is upstream_failed (mapping)", "the run is failed")
}

func TestWhatCannotBeMappedOverEndsTheTask(t *testing.T) {
	for name, c := range map[string]struct {
		length int
		result flow.Result
	}{"nothing pushed": {-1, succeeded}, "too long": {flow.MaxMapLength + 1, succeeded}, "failed": {2, failed}} {
		t.Run(name, func(t *testing.T) {
			s, dag := newScene(t, 9), flowtest.DAG("d", "list > each")
			dag.Task("each").Mapping, dag.Task("each").TriggerRule = over("list"), flow.AllDone
			s.add(dag)
			s.lengths["other"] = 1
			if c.length >= 0 {
				s.lengths["list"] = c.length
			}
			s.end(s.trigger("d", nil), "list", c.result)
			s.expect(1, "each is upstream_failed (mapping)", "the run is failed")
		})
	}
}

func TestInAMappedGroupEachIndexGoesItsOwnWay(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "list > g.a > g.b,g.alarm", "g.b > after")
	dag.Groups = []flow.Group{{ID: "g", Mapping: over("list")}}
	for _, id := range []string{"g.a", "g.b", "g.alarm"} {
		dag.Task(id).Group = "g"
	}
	dag.Task("g.alarm").TriggerRule, dag.Task("after").TriggerRule = flow.OneFailed, flow.AllDone
	s.add(dag)
	s.lengths["list"] = 3
	s.end(s.trigger("d", nil), "list", succeeded)
	s.end(1, "g.a[1]", succeeded)
	s.end(1, "g.a[0]", failed)
	s.expect(1, "g.b[0] is upstream_failed", "g.alarm[0] is queued", "g.b[1] is queued", "g.alarm[1] is skipped", "g.b[2] is waiting (upstream)", "after is waiting (upstream)")
	s.end(1, "g.a[2]", flow.Result{Outcome: flow.Success, Sequel: flow.Sequel{Skips: []string{"g.b"}}})
	s.expect(1, "g.b[1] is queued", "g.b[2] is skipped (branch)")
	s.end(1, "g.b[1]", succeeded)
	s.expect(1, "after is queued")
}

func TestARerunGrowsAGroupWhoseOldInstancesAreSkipped(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "list > g.a > g.b")
	dag.Groups = []flow.Group{{ID: "g", Mapping: over("list")}}
	dag.Task("g.a").Group = "g"
	dag.Task("g.b").Group = "g"
	s.add(dag)
	s.lengths["list"] = 1
	s.trigger("d", nil)
	s.finishAll()
	s.lengths["list"] = 2
	s.clear(1, "list", "g.a[0]", "g.b[0]")
	s.end(1, "list", succeeded)
	s.end(1, "g.a[0]", flow.Result{Outcome: flow.Skipped})
	s.end(1, "g.a[1]", succeeded)
	s.expect(1, "g.b[0] is skipped", "g.b[1] is queued")
}

func TestTwoMappedTasksInARowCostTheSumOfTheirWidths(t *testing.T) {
	const width = 500
	s, dag := newScene(t, 16), flowtest.DAG("d", "a > b")
	dag.Task("a").Mapping, dag.Task("b").Mapping = fixed(width), fixed(width)
	s.add(dag)
	s.trigger("d", nil)
	judged := 0
	s.world.judge = func(c *rules.Candidate) rules.Verdict {
		judged++
		return rules.Judge(c)
	}
	s.finishAll()
	s.expect(1, "the run is success")
	if judged > 5*width {
		t.Fatalf("%d instances went through their gates %d times", 2*width, judged)
	}
}

func TestASetupHoldsBackAllThatItServes(t *testing.T) {
	s, dag := newScene(t, 9), flowtest.DAG("d", "up > a > b > down > later", "up > down")
	dag.Task("up").IsSetup = true
	dag.Task("down").IsTeardown = true
	dag.Task("down").TriggerRule = flow.AllDoneSetupSuccess
	dag.Task("b").TriggerRule, dag.Task("later").TriggerRule = flow.AllDone, flow.AllDone
	s.add(dag)
	s.end(s.trigger("d", nil), "up", failed)
	s.expect(1, "a is upstream_failed", "b is upstream_failed", "down is upstream_failed", "later is queued")
}
