//go:build cluster

package store

import (
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/test/servers"
)

// MySQL plans by its statistics, so this asks it how many rows each statement read beside a large young history.
func TestRetentionReadsNoYoungHistoryOnMySQL(t *testing.T) {
	const young = 3000
	r := newRig(t, must(ParseLocation(servers.NewDatabase(t, servers.MySQL)))(t))
	playRetentionScenes(r)
	for _, name := range []string{"computed", "watermark", "chained"} {
		dag := must(r.Snapshot(t.Context(), name))(t)
		runs := make([]flow.Run, young/3)
		for i := range runs {
			at := today.Add(-time.Second * time.Duration(i+1))
			runs[i] = flow.Run{
				DAGID: dag.ID, Name: at.String(), Type: flow.RunScheduled, State: flow.Success, VersionID: dag.Version.ID, DeployID: 1 << 20,
				LogicalDate: &at, RunAfter: at, QueuedAt: at, EndedAt: &at,
			}
		}
		r.check(r.writer.Create(runs).Error)
		instances, attempts := make([]flow.Instance, len(runs)), make([]attemptRow, len(runs))
		for i, run := range runs {
			instances[i] = flow.Instance{RunID: run.ID, TaskID: "a", State: flow.Success, AttemptID: 1e6 + run.ID}
		}
		r.check(r.writer.Create(instances).Error)
		for i, instance := range instances {
			attempts[i].Attempt = flow.Attempt{ID: instance.AttemptID, InstanceID: instance.ID, RunID: instance.RunID, State: flow.AttemptSettled, QueuedAt: today}
		}
		r.check(r.writer.Create(attempts).Error)
	}
	for _, rows := range []string{
		"log_chunks SELECT id, 1, 0, '', ''", "xcoms SELECT id, 'return_value', '1', NULL, queued_at", "edges SELECT id, run_id, 'a', 'watched', '', '', queued_at",
		"asset_events SELECT id, 'k', '', '', '{}', NULL, run_id, 0, queued_at", "asset_event_keys SELECT 'k', id", "asset_deliveries SELECT 1, run_id, id, 'k'",
		"audit SELECT id, queued_at, '', '', 0, '', '', '', '', '', ''",
	} {
		r.exec("INSERT INTO " + rows + " FROM attempts WHERE id > 1e6")
	}
	r.exec("ANALYZE TABLE runs, instances, attempts, log_chunks, xcoms, edges, asset_events, asset_event_keys, asset_deliveries, audit")
	type statement struct {
		DigestText   string
		Calls, Found int64
	}
	read := func() map[string]statement {
		byText := map[string]statement{}
		for _, s := range must(selectAll[statement](r.read(t.Context()), `SELECT digest_text AS digest_text, count_star AS calls, sum_rows_examined AS found
			FROM performance_schema.events_statements_summary_by_digest WHERE schema_name = DATABASE() AND digest_text NOT LIKE '%performance_schema%'`))(t) {
			byText[s.DigestText] = s
		}
		return byText
	}
	before, old := read(), today.Add(-time.Hour)
	if done := must(r.Clean(t.Context(), Expiry{Runs: old, Logs: old, Versions: old, AssetEvents: old, Audit: old, Batch: 20}))(t); done.Runs == 0 {
		t.Fatalf("it had too little to do: %+v", done)
	}
	seen := 0
	for text, now := range read() {
		calls, rows := now.Calls-before[text].Calls, now.Found-before[text].Found
		seen += int(calls)
		if rows >= young/3 {
			t.Errorf("%d calls read %d rows: %s", calls, rows, text)
		}
	}
	if seen < 50 {
		t.Fatalf("the server has counted only %d statements", seen)
	}
}
