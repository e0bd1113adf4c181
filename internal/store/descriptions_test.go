package store_test

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/backup"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
)

func TestADescriptionIsEncryptedAndSurvivesABackup(t *testing.T) {
	storetest.OnEachBackend(t, func(t *testing.T, location dialect.Location) {
		r, ctx := storetest.NewRig(t, location), t.Context()
		run := r.Start("a")
		lease := r.Claim(r.Admit(run, "a"), 1)
		r.Check(r.Store.Attempts.PutReport(ctx, lease.Attempt.ID, flow.Report{State: flow.Success, Description: flow.Description{
			Runtime: flow.Runtime{Name: flow.RuntimeAirflow, Version: "3.1.8"},
			Fields:  map[string]json.RawMessage{"sql": []byte(`"private"`)}, Links: map[string]string{"Job": "https://private"},
		}}))
		r.Check(lease.Finish(ctx, attemptdb.Ending{Result: flow.Result{Outcome: flow.Success, Sequel: flow.Sequel{CalledBack: true}}}))
		r.ExpectError(r.Store.Attempts.Describe(ctx, lease.Attempt.ID, flow.Description{}), attemptdb.ErrOver)
		const inClear = "SELECT id FROM attempts" +
			" WHERE INSTR(report, 'private') OR INSTR(rendered_fields, 'private') OR INSTR(links, 'private')"
		if len(storetest.Must(sqldb.SelectAll[int64](r.DB.Read(ctx), inClear))(t)) > 0 {
			t.Error("the description is stored in clear")
		}

		path, restored := filepath.Join(t.TempDir(), "backup"), dialect.SQLite(filepath.Join(t.TempDir(), "restored.db"))
		r.Check(backup.Create(ctx, location, path))
		r.Check(backup.Restore(ctx, path, restored))
		r = storetest.NewRig(t, restored)
		listed := storetest.Must(r.Store.Instances.Relist(ctx, []flow.Instance{r.Instance(run, "a")}))(t)
		fields := storetest.Must(r.Store.Attempts.RenderedFields(ctx, listed, mask.New()))(t)[lease.Attempt.ID]
		links := storetest.Must(r.Store.Attempts.ExtraLinks(ctx, &listed[0]))(t)
		if string(fields["sql"]) != `"private"` || links["Job"] != "https://private" ||
			listed[0].Attempt.Runtime.String() != "Airflow 3.1.8" {
			t.Errorf("the backup has %s, %v and %v", fields, links, listed[0].Attempt.Runtime)
		}
		if !storetest.Must(r.Store.Attempts.Ended(ctx))(t)[0].CalledBack {
			t.Error("the scheduler would call the task's callbacks again")
		}
	})
}
