package retention_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/dagfolder"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/store/deploydb"
	"github.com/medusa-scheduler/medusa/internal/store/retention"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
)

func TestRetentionRaces(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		looksAgainAfterAPersonsChange(r)
		removesARunWholeOrLeavesItCleared(r)
		leavesNoDeployWithoutAFile(r)
	})
}

func looksAgainAfterAPersonsChange(r *storetest.Rig) {
	ctx, runs := r.Context(), r.History(storetest.Daily("d"), 9, "sssssssss")
	for _, change := range []func(){
		func() { storetest.Must(r.Ops.Clear(ctx, ops.Clear{RunIDs: []int64{runs[5].ID}}))(r) },
		func() {
			storetest.Must(r.Ops.Trigger(ctx, "d", flow.Trigger{LogicalDate: new(storetest.DaysAgo(7).Add(1e9))}))(r)
		},
	} {
		dag := storetest.Must(r.Store.DAGs.Get(ctx, "d"))(r)
		r.ExpectError(retention.CleanRunsDespite(ctx, r.Store.Retention, *dag, storetest.DaysAgo(1), change), retention.ErrReopened)
	}
	clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
	expectDays(r, "d", "7 6 6 5 2 1")
}

func removesARunWholeOrLeavesItCleared(r *storetest.Rig) {
	ctx, runs := r.Context(), r.History(storetest.Daily("raced"), 40, strings.Repeat("s", 40))
	queued := r.Rows("runs WHERE state = 'queued'")
	var cleaner sync.WaitGroup
	cleaner.Go(func() {
		if _, err := r.Store.Retention.Clean(ctx, retention.Expiry{Runs: storetest.DaysAgo(1), Batch: 1}); err != nil {
			r.Error(err)
		}
	})
	var cleared []*flow.Run
	for day := 40; day > 2; day -= 4 {
		if _, err := r.Ops.Clear(ctx, ops.Clear{RunIDs: []int64{runs[day].ID}}); err == nil {
			cleared = append(cleared, runs[day])
		} else if !errors.Is(err, flow.ErrNotFound) {
			r.Error(err)
		}
	}
	cleaner.Wait()
	for _, run := range cleared {
		r.ExpectStates(run, "a=")
	}
	if r.Rows("runs") != r.Rows("instances") || r.Rows("runs WHERE state = 'queued'") != queued+len(cleared) {
		r.Error("a run is half removed")
	}
}

func leavesNoDeployWithoutAFile(r *storetest.Rig) {
	ctx := r.Context()
	r.Deploy("live")
	deploys := r.Rows("deploys")
	manifest := dagfolder.Manifest{{Path: "d.py", Hash: storetest.Must(r.Store.Deploys.PutBlob(ctx, []byte("reverted")))(r)}}
	r.Check(retention.CleanFiles(ctx, r.Store.Retention))
	if _, err := r.Term.PutDeploy(ctx, manifest, deploydb.Deploy{}, nil); err == nil || r.Rows("deploys") != deploys {
		r.Fatalf("the deploy went through: %v", err)
	}
	r.Deploy("reverted")
}
