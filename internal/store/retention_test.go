package store

import (
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
	"github.com/medusa-scheduler/medusa/internal/timetable"
)

// retentionScenes each use DAGs of their own, so that one database serves them all.
var retentionScenes = []struct {
	name string
	play func(*rig)
}{
	{"an old run goes with all that it has", func(r *rig) {
		runs := r.history(daily("plain"), 10, "ssssssssss")
		old := r.attempt(runs[10], "old", "1")
		middle := r.attempt(runs[4], "middle", "2")
		young := r.attempt(runs[2], "young", "3")
		r.exec("UPDATE runs SET ended_at = ? WHERE id = ?", today, runs[8].ID) // as a rerun leaves it
		r.expectCleaned(r.clean(Expiry{}), Cleaned{})
		r.expectCleaned(r.clean(Expiry{Runs: daysAgo(4), DAGs: func(name string) bool { return name != "plain" }}), Cleaned{})
		r.expectCleaned(r.clean(Expiry{Runs: daysAgo(4)}), Cleaned{Runs: 4, Instances: 4})
		r.expectDays("plain", "8 5 4 3 2 1")
		if r.rows("instances") != 6 || r.rows("attempts") != 2 || r.rows("xcoms") != 2 || r.rows("log_chunks") != 2 {
			r.Errorf("attempt %d has left rows behind, or others have gone", old.ID)
		}
		r.expectCleaned(r.clean(Expiry{Logs: daysAgo(2)}), Cleaned{Logs: 1})
		_, err := r.LogChunk(r.Context(), middle, 0)
		r.expectError(err, flow.ErrNotFound)
		if string(must(r.LogChunk(r.Context(), young, 0))(r)) != "young" {
			r.Error("a young log has changed")
		}
	}},
	{"an unfinished run keeps its log and its past, and so does the next", func(r *rig) {
		runs := r.history(daily("past"), 20, "sssffmuussfffm")
		log := r.attempt(runs[14], "first try", "")
		r.clean(Expiry{Runs: daysAgo(1), Logs: daysAgo(1)})
		r.expectDays("past", "16 15 14 13 8 7")
		if past := must(r.Past(r.Context(), runs[14], true))(r); past.RunID != runs[16].ID {
			r.Errorf("its past is now %s", past.Name)
		}
		must(r.LogChunk(r.Context(), log, 0))(r)
	}},
	{"the last success stays", func(r *rig) {
		r.history(daily("failing"), 7, "ssfffff")
		r.clean(Expiry{Runs: daysAgo(1)})
		r.expectDays("failing", "6 2 1")
	}},
	{"the oldest run that stays can be rerun", func(r *rig) {
		dag := daily("chained")
		dag.Task("a").DependsOnPast = true
		r.history(dag, 6, "ssssss")
		r.clean(Expiry{Runs: daysAgo(1)})
		r.expectDays("chained", "3 2 1")
	}},
	{"a period that the schedule has yet to reach stays", func(r *rig) {
		r.history(daily("behind"), 20, "sss.mm.m")
		r.scheduledThrough("behind", 18)
		r.clean(Expiry{Runs: daysAgo(1)})
		r.expectDays("behind", "18 16 15 13")
		r.exec("UPDATE dags SET stale = TRUE WHERE name = 'behind'") // a revert may bring its file back
		r.clean(Expiry{Runs: daysAgo(1)})
		r.expectDays("behind", "18 16 15 13")
	}},
	{"what a sensor will look back at stays", func(r *rig) {
		child := daily("looks_back")
		child.Task("a").Kind, child.Task("a").Command = flow.KindWait, nil
		child.Task("a").Condition = &flow.Condition{External: &flow.External{DAGID: "looked_at", Delta: 5 * 86400, Allowed: []flow.State{flow.Success}}}
		r.history(daily("looked_at"), 16, strings.Repeat("s", 16))
		r.history(child, 9, "u.......s")
		r.clean(Expiry{Runs: daysAgo(1)})
		r.expectDays("looked_at", "14 5 4 3 2 1")
	}},
	{"a child that is behind keeps its parents", func(r *rig) {
		child := daily("late_child")
		child.Task("a").Links = []flow.Link{{DAGID: "early_parent", Match: flow.MatchWindow}}
		r.history(daily("early_parent"), 9, "sssssssss")
		r.history(child, 9, "ssss")
		r.clean(Expiry{Runs: daysAgo(1)})
		r.expectDays("early_parent", "5 4 3 2 1")
	}},
	{"a custom timetable that has yet to answer keeps its parents", func(r *rig) {
		child := daily("custom_child")
		child.Schedule = timetable.Spec{Kind: timetable.KindCustom}
		child.Task("a").Kind, child.Task("a").Command = flow.KindWait, nil
		child.Task("a").Condition = &flow.Condition{External: &flow.External{DAGID: "custom_parent", Allowed: []flow.State{flow.Success}}}
		r.history(daily("custom_parent"), 9, "sssssssss")
		r.history(child, 9, "ssss")
		r.exec("UPDATE dags SET next_interval_start = NULL, next_interval_end = NULL, next_run_after = NULL WHERE name = 'custom_child'")
		r.clean(Expiry{Runs: daysAgo(1)})
		r.expectDays("custom_parent", "6 5 4 3 2 1")
	}},
	{"an execution_date_fn is judged by its edges", func(r *rig) {
		child := daily("computed")
		child.Task("a").Watches = "watched"
		r.history(daily("watched"), 12, "ssssssssssss")
		runs := r.history(child, 2, "ss")
		r.clean(Expiry{Runs: daysAgo(1)})
		r.expectDays("watched", "12 11 10 9 8 7 6 5 4 3 2 1")
		must(r.Apply(r.Context(), &flow.Transitions{Edges: []flow.Edges{
			{RunID: runs[1].ID, TaskID: "a", Edges: []flow.Edge{{ParentDAG: "watched", ParentDate: daysAgo(4)}}},
			{RunID: runs[2].ID, TaskID: "a", Edges: []flow.Edge{{ParentDAG: "watched", ParentDate: daysAgo(9)}}},
		}}, nil))(r)
		r.clean(Expiry{Runs: daysAgo(1)})
		r.expectDays("watched", "9 4 3 2 1")
	}},
	{"an XCom that is pulled from prior dates stays", func(r *rig) {
		runs := r.history(daily("watermark"), 8, "ssssssss")
		r.attempt(runs[8], "", "1")
		r.attempt(runs[6], "", "2")
		fromAnotherDAG := &flow.Run{DAGID: runs[4].DAGID, LogicalDate: runs[4].LogicalDate}
		must(r.LatestRunWithXCom(r.Context(), fromAnotherDAG, "a", flow.ReturnValueKey))(r)
		for range 2 {
			r.clean(Expiry{Runs: daysAgo(1)})
			r.expectDays("watermark", "6 2 1")
		}
		r.exec("UPDATE xcom_lookbacks SET pulled_at = ?", daysAgo(401))
		r.clean(Expiry{Runs: daysAgo(1)})
		r.expectDays("watermark", "2 1")
		if r.rows("xcom_lookbacks") != 0 {
			r.Error("a pull is remembered for ever")
		}
	}},
	{"a backfill stays whole while it runs", func(r *rig) {
		r.history(daily("filled"), 6, "ssssss")
		dag := must(r.Snapshot(r.Context(), "filled"))(r)
		backfill := &flow.Backfill{DAGID: dag.ID, Isolated: true, Conf: "{}", CreatedAt: daysAgo(4)}
		must(r.CreateBackfill(r.Context(), backfill, []flow.BackfillPart{{DAG: dag, Period: periodOf(6)}, {DAG: dag, Period: periodOf(5)}}, false))(r)
		runs := must(selectAll[flow.Run](r.read(r.Context()), "SELECT * FROM runs WHERE "+ofBackfill+" ORDER BY id", backfill.ID))(r)
		r.end(&runs[0], flow.Success)
		r.clean(Expiry{Runs: daysAgo(1)})
		r.expectDays("filled", "6 5 5 2 1")
		r.end(&runs[1], flow.Success)
		if done := r.clean(Expiry{Runs: daysAgo(1)}); done.Backfills != 1 || r.rows("backfills") != 0 {
			r.Errorf("got %+v", done)
		}
		r.expectDays("filled", "2 1")
	}},
	{"an asset event stays until its run goes", func(r *rig) {
		runs := r.history(daily("producer"), 8, "ssssssss")
		emit := func(day int) {
			event := flow.Emission{AssetUpdate: flow.AssetUpdate{Asset: flow.Asset{Name: "x", URI: "x"}}, RunID: runs[day].ID}
			must(r.Apply(r.Context(), &flow.Transitions{AssetEvents: []flow.Emission{event}}, nil))(r)
			r.exec("UPDATE asset_events SET created_at = ?", daysAgo(5))
		}
		emit(8)
		consumer := flowtest.DAG("consumer", "a")
		consumer.Assets = &flow.AssetCondition{URI: "x"}
		taken := r.history(consumer, 3, "sss")[3]
		emit(7)
		r.exec("UPDATE asset_deliveries SET run_id = ?", taken.ID)
		emit(6)
		emit(5)
		r.exec("DELETE FROM asset_deliveries WHERE event_id = ?", must(selectAll[int64](r.read(r.Context()), "SELECT id FROM asset_events ORDER BY id DESC LIMIT 1"))(r)[0])
		if done := r.clean(Expiry{Runs: daysAgo(1), AssetEvents: daysAgo(1)}); done.AssetEvents != 2 || r.rows("asset_deliveries") != 1 || r.rows("asset_events") != 2 {
			r.Errorf("got %+v, where the one that waits and the latest should stay", done)
		}
		r.expectDays("producer", "6 2 1")
	}},
	{"old entries leave the audit", func(r *rig) {
		for day := 7; day >= 0; day-- {
			r.check(r.writer.Create(&AuditEntry{CreatedAt: daysAgo(day)}).Error)
		}
		r.expectCleaned(r.clean(Expiry{Audit: daysAgo(2)}), Cleaned{Audit: 5})
		if r.rows("audit") != 3 {
			r.Error("others have gone")
		}
	}},
	{"code stays while anything is pinned to it", func(r *rig) {
		deploys := map[string]int64{}
		var pinned *flow.Run
		for _, name := range strings.Fields("gone run gone2 rollback gone3 previous live") {
			dag := daily("edited")
			dag.Description, deploys[name] = &name, r.deploy(name)
			r.publish(deploys[name], dag)
			if name == "run" {
				pinned = r.scheduled("edited", 50)
				r.end(pinned, flow.Success)
			}
		}
		r.end(r.scheduled("edited", 1), flow.Success)
		r.scheduledThrough("edited", 1)
		r.check(r.PutRuntime(r.Context(), []byte("runtime")))
		r.expectCleaned(r.clean(Expiry{Versions: flow.Now()}), Cleaned{}) // they were live a moment ago
		r.exec("UPDATE deploys SET created_at = ?", daysAgo(9))
		r.exec("UPDATE dag_versions SET created_at = ?", daysAgo(9))
		r.exec("INSERT INTO rollbacks VALUES (1, ?, '', ?)", deploys["rollback"], today)
		// Going back from the rollback leads to gone2.
		r.expectCleaned(r.clean(Expiry{Versions: daysAgo(1)}), Cleaned{Versions: 5, Deploys: 3, Files: 6})
		r.check(r.Resume(r.Context()))
		for _, name := range strings.Fields("run gone2 rollback live") {
			if content := must(r.Blob(r.Context(), must(r.Manifest(r.Context(), deploys[name]))(r)[0].Hash))(r); string(content) != name {
				r.Errorf("the deploy %s holds %s", name, content)
			}
		}
		must(r.ListedRun(r.Context(), "edited", pinned.Name))(r)
		must(r.Runtime(r.Context()))(r)
		r.expectCleaned(r.clean(Expiry{Runs: daysAgo(1), Versions: daysAgo(1)}).ofCode(), Cleaned{Versions: 1, Deploys: 2, Files: 4})
		must(r.RollBack(r.Context(), "", "someone"))(r)
	}},
}

func (c Cleaned) ofCode() Cleaned {
	return Cleaned{Versions: c.Versions, Deploys: c.Deploys, Files: c.Files}
}

func playRetentionScenes(r *rig) {
	outer := r.T
	for _, scene := range retentionScenes {
		outer.Run(scene.name, func(t *testing.T) { r.T = t; scene.play(r) })
	}
	r.T = outer
}

func TestRetention(t *testing.T) { onEachStore(t, playRetentionScenes) }
