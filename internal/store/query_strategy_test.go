package store_test

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
)

func TestTheWayOfATaskScansNoTableThatGrows(t *testing.T) {
	location := dialect.SQLite(filepath.Join(t.TempDir(), "medusa.db"))
	first := storetest.NewRig(t, location)
	first.Start("a > b")
	r, ctx := storetest.Connect(t, location.Through("explaining")), t.Context()

	run := storetest.Must(r.Ops.Trigger(ctx, "d", flow.Trigger{LogicalDate: new(flow.Now())}))(t)
	changes := storetest.Must(r.Store.Inbox.All(ctx))(t)
	storetest.Must(r.Store.Snapshots.Past(ctx, run, true))(t)
	lease := r.Claim(r.Admit(run, "a"), 1)
	r.Check(lease.Started(ctx, "handle", flow.Now()))
	storetest.Must(r.Store.Attempts.Open(ctx))(t)
	r.Check(lease.Finish(ctx, attemptdb.Ending{Result: flow.Result{Outcome: flow.Success}, LogBytes: 1, LogTail: []byte("x"),
		ReturnValue: []byte("1")}))
	storetest.Must(r.Store.Attempts.Ended(ctx))(t)
	next := r.Admission(run, "b")
	next.Settled, next.Runs = []int64{lease.Attempt.ID}, []flow.Run{*run}
	storetest.Must(r.Term.Apply(ctx, next, changes))(t)

	if len(storetest.QuerySteps) < 10 {
		t.Fatalf("only these were explained: %v", storetest.QuerySteps)
	}
	wide := regexp.MustCompile(`^SCAN (r|i|a|runs|instances|attempts|xcoms|log_chunks|edges|dags|dag_versions)\b|instances_by_state \(state=\?\)`)
	for step, query := range storetest.QuerySteps {
		if wide.MatchString(step) {
			t.Errorf("%s\nin %s", step, query)
		}
	}
}
