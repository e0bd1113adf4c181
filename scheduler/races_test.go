package scheduler

import (
	"errors"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

// onBench runs a test that draws nothing, and so runs once.
func onBench(outer *testing.T, test func(*bench)) {
	rapid.MakeFuzz(func(t *rapid.T) { test(newBench(t, outer.TempDir())) })(outer, nil)
}

func TestAPlanIsRefusedIfAParentInAnotherRunWasClearedMeanwhile(t *testing.T) {
	for name, depend := range map[string]func(*flow.Task){
		"depends_on_past": func(task *flow.Task) { task.DependsOnPast = true },
		"Upstream":        func(task *flow.Task) { task.Links = []flow.Link{{DAGID: "d", TaskID: "t", Match: flow.MatchPrevious}} },
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(b *bench) {
				start := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
				dag := flowtest.DAG("d", "t").Daily(start)
				dag.EndDate, dag.Task("t").Pool = new(start.AddDate(0, 0, 1)), "gate"
				depend(dag.Task("t"))
				results := []termdb.FileResult{{File: dag.File, Versions: []*flow.Version{dag.Version()}}}
				b.check(b.term.PublishFiles(b.ctx, must(b.term.PutDeploy(b.ctx, nil, deploydb.Deploy{}, nil)), results, false))
				b.settle()
				must(ops.New(b.Store).Mark(b.ctx, ops.Mark{RunIDs: []int64{1}, State: flow.Success}))
				b.settle()

				b.check(b.Store.Pools.Set(b.ctx, flow.Pool{Name: "gate", Slots: 1}))
				changes, _, err := b.read(b.ctx)
				b.check(err)
				must(ops.New(b.Store).Clear(b.ctx, ops.Clear{RunIDs: []int64{1}}))
				if err := b.step(b.ctx, changes); !errors.Is(err, termdb.ErrOutOfDate) {
					b.Fatalf("the child was admitted after its parent had been cleared: %v", err)
				}
			})
		})
	}
}

func TestTheWorldIsReadOnlyAfterACommitThatIsUnderWay(t *testing.T) {
	onBench(t, func(b *bench) {
		late := must(b.raw.Begin())
		must(late.Exec("UPDATE leadership SET last_attempt_id = 7"))
		time.AfterFunc(100*time.Millisecond, func() { _ = late.Commit() })
		b.check(b.readEverything(b.ctx))
		if b.world.TakeAttemptID() != 8 {
			b.Fatal("the World lacks the commit")
		}
	})
}
