package store

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/rules/edits"
)

func TestADeposedLeaderCannotWrite(t *testing.T) {
	onEachStore(t, func(r *rig) {
		run := r.start("a")
		plan := r.admission(run, "a")
		must(r.TakeTerm(r.Context(), "successor"))(r)
		_, err := r.Apply(r.Context(), plan, nil)
		r.expectError(err, ErrDeposed)
		r.expectError(r.PublishFiles(r.Context(), 1, []FileResult{{File: "d.py"}}, false), ErrDeposed)
		r.expectStates(run, "a=")
		if len(must(r.OpenAttempts(r.Context()))(r)) > 0 || must(r.DAG(r.Context(), "d"))(r).Removed {
			r.Fatal("part of a refused transaction was kept")
		}
	})
}

func TestAPlanMadeBeforeAPersonsChangeIsRefused(t *testing.T) {
	onEachStore(t, func(r *rig) {
		run := r.start("a > b")
		plan := r.admission(run, "b")
		must(r.Mark(r.Context(), Mark{RunIDs: []int64{run.ID}, Selection: edits.Selection{TaskIDs: []string{"a"}}, State: flow.Failed}))(r)
		_, err := r.Apply(r.Context(), plan, nil)
		r.expectError(err, ErrStale)
		r.expectStates(run, "a=failed b=")
	})
}

func TestOneOfManyWorkersWinsAClaim(t *testing.T) {
	onEachStore(t, func(r *rig) {
		attemptID := r.admit(r.start("a"), "a")
		var won atomic.Int32
		var workers sync.WaitGroup
		for worker := range int64(8) {
			workers.Go(func() {
				if _, err := r.Claim(r.Context(), attemptID, worker+1, ""); err == nil {
					won.Add(1)
				} else if !errors.Is(err, ErrLeaseLost) {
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
	onEachStore(t, func(r *rig) {
		ctx, run := r.Context(), r.start("a")
		attemptID := r.admit(run, "a")
		old := r.claim(attemptID, 1)
		r.check(r.Reap(ctx, []int64{1}))
		r.check(old.Record(ctx, "job"))
		r.check(old.PutLogChunk(ctx, 0, []byte("stale")))

		successor := r.claim(attemptID, 2)
		if successor.Attempt.Handle != "job" {
			r.Fatalf("the successor has the handle %q", successor.Attempt.Handle)
		}
		for _, err := range []error{
			old.Record(ctx, "second job"), old.Started(ctx, "job", time.Now()), old.Keep(ctx, 1), old.PutLogChunk(ctx, 1, nil), old.Finish(ctx, Ending{}),
		} {
			r.expectError(err, ErrLeaseLost)
		}
		r.check(successor.Started(ctx, "job", time.Now()))
		r.expectStates(run, "a=running")

		result := flow.Failure(flow.CauseExitCode, flow.BlameTask, i18n.Verbatim("not UTF-8: \xff"))
		r.check(successor.Finish(ctx, Ending{Result: result, LogBytes: 4, LogTail: []byte("real")}))
		r.expectError(successor.Finish(ctx, Ending{}), ErrLeaseLost)
		r.expectError(r.PushXCom(ctx, &flow.Attempt{ID: attemptID}, flow.Push{Key: "late", Value: []byte("1")}), ErrAttemptOver)
		attempt := must(r.Attempt(ctx, attemptID))(r)
		if log := must(r.LogChunk(ctx, attempt, 0))(r); string(log) != "real" || attempt.Message.String() != "not UTF-8: \uFFFD" {
			r.Fatalf("got the log %q and %+v", log, attempt)
		}
	})
}
