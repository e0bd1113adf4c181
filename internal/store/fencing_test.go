package store_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/ops"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/leasedb"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
	"github.com/medusa-scheduler/medusa/internal/store/termdb"
)

func TestADeposedLeaderCannotWrite(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		run := r.Start("a")
		plan := r.Admission(run, "a")
		storetest.Must(r.Store.Terms.Take(r.Context(), "successor"))(r)
		_, err := r.Term.Apply(r.Context(), plan, nil)
		r.ExpectError(err, termdb.ErrDeposed)
		r.ExpectError(r.Term.PublishFiles(r.Context(), 1, []termdb.FileResult{{File: "d.py"}}, false), termdb.ErrDeposed)
		r.ExpectStates(run, "a=")
		if len(storetest.Must(r.Store.Attempts.Open(r.Context()))(r)) > 0 || storetest.Must(r.Store.DAGs.Get(r.Context(), "d"))(r).Removed {
			r.Fatal("part of a refused transaction was kept")
		}
	})
}

func TestAPlanMadeBeforeAPersonsChangeIsRefused(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		run := r.Start("a > b")
		plan := r.Admission(run, "b")
		storetest.Must(r.Ops.Mark(r.Context(),
			ops.Mark{RunIDs: []int64{run.ID}, Selection: edits.Selection{TaskIDs: []string{"a"}}, State: flow.Failed}))(r)
		_, err := r.Term.Apply(r.Context(), plan, nil)
		r.ExpectError(err, termdb.ErrOutOfDate)
		r.ExpectStates(run, "a=failed b=")
	})
}

func TestOneOfManyWorkersWinsAClaim(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		attemptID := r.Admit(r.Start("a"), "a")
		var won atomic.Int32
		var workers sync.WaitGroup
		for worker := range int64(8) {
			workers.Go(func() {
				if _, err := r.Store.Leases.Claim(r.Context(), attemptID, worker+1, ""); err == nil {
					won.Add(1)
				} else if !errors.Is(err, leasedb.ErrLost) {
					r.Error(err)
				}
			})
		}
		workers.Wait()
		if won.Load() != 1 {
			r.Fatalf("%d workers won", won.Load())
		}
	})
}

func TestALeaseHoldsUntilAnotherWorkerClaims(t *testing.T) {
	storetest.OnEachStore(t, func(r *storetest.Rig) {
		ctx, run := r.Context(), r.Start("a")
		attemptID := r.Admit(run, "a")
		old := r.Claim(attemptID, 1)
		r.Check(r.Term.Reap(ctx, []int64{1}))
		r.Check(old.Record(ctx, "job"))
		r.Check(old.PutLogChunk(ctx, 0, []byte("stale")))

		successor := r.Claim(attemptID, 2)
		if successor.Attempt.Handle != "job" {
			r.Fatalf("the successor has the handle %q", successor.Attempt.Handle)
		}
		for _, err := range []error{
			old.Record(ctx, "second job"), old.Started(ctx, "job", time.Now()), old.Keep(ctx, 1), old.PutLogChunk(ctx, 1, nil),
			old.Finish(ctx, attemptdb.Ending{}),
		} {
			r.ExpectError(err, leasedb.ErrLost)
		}
		r.Check(successor.Started(ctx, "job", time.Now()))
		r.ExpectStates(run, "a=running")

		result := flow.Failure(flow.CauseExitCode, flow.BlameTask, i18n.Verbatim("not UTF-8: \xff"))
		r.Check(successor.Finish(ctx, attemptdb.Ending{Result: result, LogBytes: 4, LogTail: []byte("real")}))
		r.ExpectError(successor.Finish(ctx, attemptdb.Ending{}), leasedb.ErrLost)
		r.ExpectError(r.Store.XComs.Push(ctx, &flow.Attempt{ID: attemptID}, flow.Push{Key: "late", Value: []byte("1")}), attemptdb.ErrOver)
		attempt := storetest.Must(r.Store.Attempts.Get(ctx, attemptID))(r)
		if log := storetest.Must(r.Store.Logs.Read(ctx, attempt, 0))(r); string(log) != "real" ||
			attempt.Message.String() != "not UTF-8: \uFFFD" {
			r.Fatalf("got the log %q and %+v", log, attempt)
		}
	})
}
