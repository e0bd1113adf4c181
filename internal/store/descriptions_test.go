package store

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

func TestADescriptionIsEncryptedAndSurvivesABackup(t *testing.T) {
	onEachBackend(t, func(t *testing.T, location Location) {
		r, ctx := newRig(t, location), t.Context()
		run := r.start("a")
		lease := r.claim(r.admit(run, "a"), 1)
		r.check(r.PutReport(ctx, lease.Attempt.ID, flow.Report{State: flow.Success, Description: flow.Description{
			Runtime: flow.Runtime{Name: flow.RuntimeAirflow, Version: "3.1.8"},
			Fields:  map[string]json.RawMessage{"sql": []byte(`"private"`)}, Links: map[string]string{"Job": "https://private"},
		}}))
		r.check(lease.Finish(ctx, Ending{Result: flow.Result{Outcome: flow.Success, Sequel: flow.Sequel{CalledBack: true}}}))
		r.expectError(r.DescribeAttempt(ctx, lease.Attempt.ID, flow.Description{}), ErrAttemptOver)
		const inClear = "SELECT id FROM attempts WHERE INSTR(report, 'private') OR INSTR(rendered_fields, 'private') OR INSTR(links, 'private')"
		if len(must(selectAll[int64](r.read(ctx), inClear))(t)) > 0 {
			t.Error("the description is stored in clear")
		}

		backup, restored := filepath.Join(t.TempDir(), "backup"), backends["sqlite"](t)
		r.check(Backup(ctx, location, backup))
		r.check(Restore(ctx, backup, restored))
		r = newRig(t, restored)
		listed := must(r.Relist(ctx, []flow.Instance{r.instance(run, "a")}))(t)
		fields := must(r.RenderedFields(ctx, listed, nil))(t)[lease.Attempt.ID]
		links := must(r.ExtraLinks(ctx, &listed[0]))(t)
		if string(fields["sql"]) != `"private"` || links["Job"] != "https://private" || listed[0].Attempt.Runtime.String() != "Airflow 3.1.8" {
			t.Errorf("the backup has %s, %v and %v", fields, links, listed[0].Attempt.Runtime)
		}
		if !must(r.EndedAttempts(ctx))(t)[0].CalledBack {
			t.Error("the scheduler would call the task's callbacks again")
		}
	})
}
