package retention_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/store/auditdb"
	"github.com/medusa-scheduler/medusa/internal/store/retention"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/sqltext"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// retentionScenes each use DAGs of their own, so that one database serves them all.
var retentionScenes = []struct {
	name string
	play func(*storetest.Rig)
}{
	{"an old run goes with all that it has", func(r *storetest.Rig) {
		runs := r.History(storetest.Daily("plain"), 10, "ssssssssss")
		old := r.Attempt(runs[10], "old", "1")
		middle := r.Attempt(runs[4], "middle", "2")
		young := r.Attempt(runs[2], "young", "3")
		r.Exec("UPDATE runs SET ended_at = ? WHERE id = ?", storetest.Today, runs[8].ID) // as a rerun leaves it
		expectCleaned(r, clean(r, retention.Expiry{}), retention.Cleaned{})
		expectCleaned(r, clean(r, retention.Expiry{Runs: storetest.DaysAgo(4),
			DAGs: func(name string) bool { return name != "plain" }}), retention.Cleaned{})
		expectCleaned(r, clean(r, retention.Expiry{Runs: storetest.DaysAgo(4)}), retention.Cleaned{Runs: 4, Instances: 4})
		expectDays(r, "plain", "8 5 4 3 2 1")
		if r.Rows("instances") != 6 || r.Rows("attempts") != 2 || r.Rows("xcoms") != 2 || r.Rows("log_chunks") != 2 {
			r.Errorf("attempt %d has left rows behind, or others have gone", old.ID)
		}
		expectCleaned(r, clean(r, retention.Expiry{Logs: storetest.DaysAgo(2)}), retention.Cleaned{Logs: 1})
		_, err := r.Store.Logs.Read(r.Context(), middle, 0)
		r.ExpectError(err, flow.ErrNotFound)
		if string(storetest.Must(r.Store.Logs.Read(r.Context(), young, 0))(r)) != "young" {
			r.Error("a young log has changed")
		}
	}},
	{"an unfinished run keeps its log and its past, and so does the next", func(r *storetest.Rig) {
		runs := r.History(storetest.Daily("past"), 20, "sssffmuussfffm")
		log := r.Attempt(runs[14], "first try", "")
		clean(r, retention.Expiry{Runs: storetest.DaysAgo(1), Logs: storetest.DaysAgo(1)})
		expectDays(r, "past", "16 15 14 13 8 7")
		if past := storetest.Must(r.Store.Snapshots.Past(r.Context(), runs[14], true))(r); past.RunID != runs[16].ID {
			r.Errorf("its past is now %s", past.Name)
		}
		storetest.Must(r.Store.Logs.Read(r.Context(), log, 0))(r)
	}},
	{"the last success stays", func(r *storetest.Rig) {
		r.History(storetest.Daily("failing"), 7, "ssfffff")
		clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
		expectDays(r, "failing", "6 2 1")
	}},
	{"the oldest run that stays can be rerun", func(r *storetest.Rig) {
		dag := storetest.Daily("chained")
		dag.Task("a").DependsOnPast = true
		r.History(dag, 6, "ssssss")
		clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
		expectDays(r, "chained", "3 2 1")
	}},
	{"a period that the schedule has yet to reach stays", func(r *storetest.Rig) {
		r.History(storetest.Daily("behind"), 20, "sss.mm.m")
		r.ScheduledThrough("behind", 18)
		clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
		expectDays(r, "behind", "18 16 15 13")
		r.Exec("UPDATE dags SET stale = TRUE WHERE name = 'behind'") // a revert may bring its file back
		clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
		expectDays(r, "behind", "18 16 15 13")
	}},
	{"what a sensor will look back at stays", func(r *storetest.Rig) {
		child := storetest.Daily("looks_back")
		child.Task("a").Kind, child.Task("a").Command = flow.KindWait, nil
		child.Task("a").Condition = &flow.Condition{External: &flow.External{DAGID: "looked_at", Delta: 5 * 86400,
			Allowed: []flow.State{flow.Success}}}
		r.History(storetest.Daily("looked_at"), 16, strings.Repeat("s", 16))
		r.History(child, 9, "u.......s")
		clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
		expectDays(r, "looked_at", "14 5 4 3 2 1")
	}},
	{"a child that is behind keeps its parents", func(r *storetest.Rig) {
		child := storetest.Daily("late_child")
		child.Task("a").Links = []flow.Link{{DAGID: "early_parent", Match: flow.MatchWindow}}
		r.History(storetest.Daily("early_parent"), 9, "sssssssss")
		r.History(child, 9, "ssss")
		clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
		expectDays(r, "early_parent", "5 4 3 2 1")
	}},
	{"a custom timetable that has yet to answer keeps its parents", func(r *storetest.Rig) {
		child := storetest.Daily("custom_child")
		child.Schedule = timetable.Spec{Kind: timetable.KindCustom}
		child.Task("a").Kind, child.Task("a").Command = flow.KindWait, nil
		child.Task("a").Condition = &flow.Condition{External: &flow.External{DAGID: "custom_parent", Allowed: []flow.State{flow.Success}}}
		r.History(storetest.Daily("custom_parent"), 9, "sssssssss")
		r.History(child, 9, "ssss")
		r.Exec("UPDATE dags SET next_interval_start = NULL, next_interval_end = NULL, next_run_after = NULL WHERE name = 'custom_child'")
		clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
		expectDays(r, "custom_parent", "6 5 4 3 2 1")
	}},
	{"an execution_date_fn is judged by its edges", func(r *storetest.Rig) {
		child := storetest.Daily("computed")
		child.Task("a").Watches = "watched"
		r.History(storetest.Daily("watched"), 12, "ssssssssssss")
		runs := r.History(child, 2, "ss")
		clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
		expectDays(r, "watched", "12 11 10 9 8 7 6 5 4 3 2 1")
		storetest.Must(r.Term.Apply(r.Context(), &flow.Transitions{Edges: []flow.Edges{
			{RunID: runs[1].ID, TaskID: "a", Edges: []flow.Edge{{ParentDAG: "watched", ParentDate: storetest.DaysAgo(4)}}},
			{RunID: runs[2].ID, TaskID: "a", Edges: []flow.Edge{{ParentDAG: "watched", ParentDate: storetest.DaysAgo(9)}}},
		}}, nil))(r)
		clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
		expectDays(r, "watched", "9 4 3 2 1")
	}},
	{"an XCom that is pulled from prior dates stays", func(r *storetest.Rig) {
		runs := r.History(storetest.Daily("watermark"), 8, "ssssssss")
		r.Attempt(runs[8], "", "1")
		r.Attempt(runs[6], "", "2")
		fromAnotherDAG := &flow.Run{DAGID: runs[4].DAGID, LogicalDate: runs[4].LogicalDate}
		storetest.Must(r.Store.XComs.LatestRunWith(r.Context(), fromAnotherDAG, "a", flow.ReturnValueKey))(r)
		for range 2 {
			clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
			expectDays(r, "watermark", "6 2 1")
		}
		r.Exec("UPDATE xcom_lookbacks SET pulled_at = ?", storetest.DaysAgo(401))
		clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
		expectDays(r, "watermark", "2 1")
		if r.Rows("xcom_lookbacks") != 0 {
			r.Error("a pull is remembered for ever")
		}
	}},
	{"a backfill stays whole while it runs", func(r *storetest.Rig) {
		r.History(storetest.Daily("filled"), 6, "ssssss")
		dag := storetest.Must(r.Store.Snapshots.DAG(r.Context(), "filled"))(r)
		backfill := &flow.Backfill{DAGID: dag.ID, Isolated: true, Conf: "{}", CreatedAt: storetest.DaysAgo(4)}
		storetest.Must(r.Ops.CreateBackfill(r.Context(), backfill,
			[]flow.BackfillPart{{DAG: dag, Period: storetest.PeriodOf(6)}, {DAG: dag, Period: storetest.PeriodOf(5)}}, false))(r)
		runs := storetest.Must(sqldb.SelectAll[flow.Run](r.DB.Read(r.Context()),
			"SELECT * FROM runs WHERE "+sqltext.OfBackfill+" ORDER BY id", backfill.ID))(r)
		r.End(&runs[0], flow.Success)
		clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)})
		expectDays(r, "filled", "6 5 5 2 1")
		r.End(&runs[1], flow.Success)
		if done := clean(r, retention.Expiry{Runs: storetest.DaysAgo(1)}); done.Backfills != 1 || r.Rows("backfills") != 0 {
			r.Errorf("got %+v", done)
		}
		expectDays(r, "filled", "2 1")
	}},
	{"an asset event stays until its run goes", func(r *storetest.Rig) {
		runs := r.History(storetest.Daily("producer"), 8, "ssssssss")
		emit := func(day int) {
			event := flow.Emission{AssetUpdate: flow.AssetUpdate{Asset: flow.Asset{Name: "x", URI: "x"}}, RunID: runs[day].ID}
			storetest.Must(r.Term.Apply(r.Context(), &flow.Transitions{AssetEvents: []flow.Emission{event}}, nil))(r)
			r.Exec("UPDATE asset_events SET created_at = ?", storetest.DaysAgo(5))
		}
		emit(8)
		consumer := flowtest.DAG("consumer", "a")
		consumer.Assets = &flow.AssetCondition{URI: "x"}
		taken := r.History(consumer, 3, "sss")[3]
		emit(7)
		r.Exec("UPDATE asset_deliveries SET run_id = ?", taken.ID)
		emit(6)
		emit(5)
		r.Exec("DELETE FROM asset_deliveries WHERE event_id = ?",
			storetest.Must(sqldb.SelectAll[int64](r.DB.Read(r.Context()), "SELECT id FROM asset_events ORDER BY id DESC LIMIT 1"))(r)[0])
		if done := clean(r, retention.Expiry{Runs: storetest.DaysAgo(1), AssetEvents: storetest.DaysAgo(1)}); done.AssetEvents != 2 ||
			r.Rows("asset_deliveries") != 1 || r.Rows("asset_events") != 2 {
			r.Errorf("got %+v, where the one that waits and the latest should stay", done)
		}
		expectDays(r, "producer", "6 2 1")
	}},
	{"old entries leave the audit", func(r *storetest.Rig) {
		for day := 7; day >= 0; day-- {
			r.Insert(&auditdb.Entry{CreatedAt: storetest.DaysAgo(day)})
		}
		expectCleaned(r, clean(r, retention.Expiry{Audit: storetest.DaysAgo(2)}), retention.Cleaned{Audit: 5})
		if r.Rows("audit") != 3 {
			r.Error("others have gone")
		}
	}},
	{"code stays while anything is pinned to it", func(r *storetest.Rig) {
		deploys := map[string]int64{}
		var pinned *flow.Run
		for _, name := range strings.Fields("gone run gone2 rollback gone3 previous live") {
			dag := storetest.Daily("edited")
			dag.Description, deploys[name] = &name, r.Deploy(name)
			r.Publish(deploys[name], dag)
			if name == "run" {
				pinned = r.Scheduled("edited", 50)
				r.End(pinned, flow.Success)
			}
		}
		r.End(r.Scheduled("edited", 1), flow.Success)
		r.ScheduledThrough("edited", 1)
		r.Check(r.Term.PutRuntime(r.Context(), []byte("runtime")))
		expectCleaned(r, clean(r, retention.Expiry{Versions: flow.Now()}), retention.Cleaned{}) // they were live a moment ago
		r.Exec("UPDATE deploys SET created_at = ?", storetest.DaysAgo(9))
		r.Exec("UPDATE dag_versions SET created_at = ?", storetest.DaysAgo(9))
		r.Exec("INSERT INTO rollbacks VALUES (1, ?, '', ?)", deploys["rollback"], storetest.Today)
		// Going back from the rollback leads to gone2.
		expectCleaned(r, clean(r, retention.Expiry{Versions: storetest.DaysAgo(1)}), retention.Cleaned{Versions: 5, Deploys: 3, Files: 6})
		r.Check(r.Store.Deploys.Resume(r.Context()))
		for _, name := range strings.Fields("run gone2 rollback live") {
			if content := storetest.Must(r.Store.Deploys.Blob(r.Context(),
				storetest.Must(r.Store.Deploys.Manifest(r.Context(), deploys[name]))(r)[0].Hash))(r); string(content) != name {
				r.Errorf("the deploy %s holds %s", name, content)
			}
		}
		storetest.Must(r.Store.Runs.Listed(r.Context(), "edited", pinned.Name))(r)
		storetest.Must(r.Store.Deploys.Runtime(r.Context()))(r)
		expectCleaned(r, ofCode(clean(r, retention.Expiry{Runs: storetest.DaysAgo(1), Versions: storetest.DaysAgo(1)})),
			retention.Cleaned{Versions: 1, Deploys: 2, Files: 4})
		storetest.Must(r.Store.Deploys.RollBack(r.Context(), "", "someone"))(r)
	}},
}

func ofCode(c retention.Cleaned) retention.Cleaned {
	return retention.Cleaned{Versions: c.Versions, Deploys: c.Deploys, Files: c.Files}
}

func playRetentionScenes(r *storetest.Rig) {
	outer := r.T
	for _, scene := range retentionScenes {
		outer.Run(scene.name, func(t *testing.T) { r.T = t; scene.play(r) })
	}
	r.T = outer
}

func TestRetention(t *testing.T) { storetest.OnEachStore(t, playRetentionScenes) }

// clean also holds a dry run to changing nothing, and to foretelling the counts.
func clean(r *storetest.Rig, expiry retention.Expiry) retention.Cleaned {
	r.Helper()
	const all = `(SELECT 1 FROM runs UNION ALL SELECT 1 FROM log_chunks UNION ALL SELECT 1 FROM dag_versions UNION ALL SELECT 1 FROM deploys
		UNION ALL SELECT 1 FROM blobs UNION ALL SELECT 1 FROM backfills UNION ALL SELECT 1 FROM asset_events UNION ALL SELECT 1
		FROM audit) every_row`
	rows := r.Rows(all)
	expiry.Batch, expiry.DryRun = 3, true
	foretold := storetest.Must(r.Store.Retention.Clean(r.Context(), expiry))(r)
	if r.Rows(all) != rows {
		r.Fatal("a dry run has removed something")
	}
	expiry.DryRun = false
	done := storetest.Must(r.Store.Retention.Clean(r.Context(), expiry))(r)
	foretold.Objects = done.Objects
	if done != foretold {
		r.Fatalf("a dry run said %+v, and it did %+v", foretold, done)
	}
	return done
}

// expectDays checks which days have a run left.
func expectDays(r *storetest.Rig, name, want string) {
	r.Helper()
	dates := storetest.Must(sqldb.SelectAll[time.Time](r.DB.Read(r.Context()), "SELECT logical_date FROM runs WHERE dag_id = ?"+
		" ORDER BY logical_date", storetest.Must(r.Store.DAGs.Get(r.Context(), name))(r).ID))(r)
	days := sqldb.Collect(dates, func(date time.Time) string { return fmt.Sprint(int(storetest.Today.Sub(date).Hours() / 24)) })
	if got := strings.Join(days, " "); got != want {
		r.Errorf("%s has runs for %s days ago, want %s", name, got, want)
	}
}

func expectCleaned(r *storetest.Rig, got, want retention.Cleaned) {
	r.Helper()
	if got != want {
		r.Errorf("got %+v, want %+v", got, want)
	}
}
