package store_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/i18n"
	"github.com/medusa-scheduler/medusa/internal/store"
	"github.com/medusa-scheduler/medusa/internal/store/attemptdb"
	"github.com/medusa-scheduler/medusa/internal/store/backup"
	"github.com/medusa-scheduler/medusa/internal/store/dialect"
	"github.com/medusa-scheduler/medusa/internal/store/sqldb"
	"github.com/medusa-scheduler/medusa/internal/store/storetest"
)

// dump spells every row of a database alike for each kind. The count of attempts is left out, as a restore raises it.
func dump(t *testing.T, location dialect.Location) map[string][]string {
	path := filepath.Join(t.TempDir(), "dump.db")
	if err := backup.Create(t.Context(), location, path); err != nil {
		t.Fatal(err)
	}
	db := storetest.Must(dialect.SQLite(path).Connect(t.Context()))(t)
	defer func() { _ = db.Close() }()
	tables := map[string][]string{}
	for _, table := range storetest.Must(sqldb.SelectAll[string](db.Reader,
		"SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 's_lite%' AND name <> ?", store.VersionTable))(t) {
		var rows []map[string]any
		storetest.Must(0, db.Reader.Raw("SELECT * FROM "+table).Scan(&rows).Error)(t)
		for _, row := range rows {
			delete(row, "last_attempt_id")
			tables[table] = append(tables[table], string(storetest.Must(json.Marshal(row))(t)))
		}
		slices.Sort(tables[table])
	}
	return tables
}

func TestABackupIsRestoredWholeIntoEachKindOfDatabase(t *testing.T) {
	storetest.OnEachBackend(t, func(t *testing.T, source dialect.Location) {
		r := storetest.NewRig(t, source)
		run := r.Start("a > b")
		ending := attemptdb.Ending{Result: flow.Result{Outcome: flow.Failed, Message: i18n.Verbatim("数据 '\\\x00"), ExitCode: new(0)},
			LogBytes: 3, LogTail: []byte{0xff, 0, 1}, ReturnValue: []byte(`""`)}
		r.Check(r.Claim(r.Admit(run, "a"), 1).Finish(t.Context(), ending))
		path := filepath.Join(t.TempDir(), "my backup é.db")
		r.Check(backup.Create(t.Context(), source, path))
		if err := backup.Create(t.Context(), source, path); err == nil || !strings.Contains(err.Error(), "exists") {
			t.Errorf("writing over a backup gave %v", err)
		}
		if err := backup.Restore(t.Context(), path, source); err == nil || !strings.Contains(err.Error(), "has been used") {
			t.Errorf("restoring over a database gave %v", err)
		}
		want := dump(t, source)
		storetest.OnEachBackend(t, func(t *testing.T, target dialect.Location) {
			if err := backup.Restore(t.Context(), path, target); err != nil {
				t.Fatal(err)
			}
			if got := dump(t, target); !reflect.DeepEqual(got, want) || len(got["log_chunks"]) != 1 {
				t.Errorf("got\n%v, want\n%v", got, want)
			}
			restored := storetest.NewRig(t, target)
			restored.ExpectStates(run, "a=queued b=")
			if later := storetest.Must(restored.Ops.Trigger(t.Context(), "d", flow.Trigger{Name: "later"}))(t); later.ID <= run.ID {
				t.Errorf("a new run has the id %d", later.ID)
			}
			if next := storetest.Must(restored.Store.Terms.Leadership(t.Context()))(t).LastAttemptID; next < 1e12 {
				t.Errorf("attempts go on from %d, where Jobs made after the backup may be", next)
			}
		})
	})
}

func TestABackupIsOfOneMoment(t *testing.T) {
	storetest.OnEachBackend(t, func(t *testing.T, source dialect.Location) {
		r := storetest.NewRig(t, source)
		r.Start("a > b")
		ctx, stop := context.WithCancel(t.Context())
		var writer sync.WaitGroup
		writer.Go(func() {
			for ctx.Err() == nil {
				_, _ = r.Ops.Trigger(t.Context(), "d", flow.Trigger{})
			}
		})
		defer writer.Wait()
		defer stop()
		for last, changes := 0, 0; changes < 3; {
			tables := dump(t, source)
			if runs := len(tables["runs"]); len(tables["instances"]) != 2*runs {
				t.Fatalf("a backup has %d runs and %d instances", runs, len(tables["instances"]))
			} else if runs > last {
				last, changes = runs, changes+1
			}
		}
	})
}
