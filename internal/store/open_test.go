package store

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/secret"
)

func TestOpenSaysWhatIsWrong(t *testing.T) {
	onEachBackend(t, func(t *testing.T, location Location) {
		expect := func(key *secret.Key, mentions string) {
			t.Helper()
			if _, err := Open(t.Context(), location, key); err == nil || !strings.Contains(err.Error(), mentions) {
				t.Fatalf("want an error that mentions %q, got %v", mentions, err)
			}
		}
		expect(testKey, "medusa db migrate")

		var together errgroup.Group
		for range map[bool]int{true: 2, false: 1}[location.mysql != nil] { // a home's lock keeps two from one SQLite file
			together.Go(func() error { _, _, err := Migrate(t.Context(), location); return err })
		}
		if err := together.Wait(); err != nil {
			t.Fatal(err)
		}
		s := must(Open(t.Context(), location, testKey))(t)
		defer func() { _ = s.Close() }()
		expect(must(secret.NewKey("another key"))(t), "--secret-key")

		if err := s.writer.Exec("INSERT INTO schema_versions (version_id, is_applied) VALUES (999, true)").Error; err != nil {
			t.Fatal(err)
		}
		expect(testKey, "newer Medusa")
	})
}

func TestAnInterruptedMigrationResumes(t *testing.T) {
	onEachBackend(t, func(t *testing.T, location Location) {
		db := must(location.connect(t.Context()))(t)
		defer func() { _ = db.Close() }()
		// A table in the way of a late statement stops the migration there, as a crash would.
		if err := db.writer.Exec("CREATE TABLE pools (obstacle INT)").Error; err != nil {
			t.Fatal(err)
		}
		if _, _, err := Migrate(t.Context(), location); err == nil {
			t.Fatal("the migration was not stopped")
		}
		if _, err := Open(t.Context(), location, testKey); !errors.Is(err, ErrUnavailable) {
			t.Fatalf("opening half a schema gave %v", err)
		}
		if err := db.writer.Exec("DROP TABLE pools").Error; err != nil {
			t.Fatal(err)
		}
		r := newRig(t, location)
		r.expectStates(r.start("a"), "a=")
	})
}

func TestTheSecondMigrationKeepsRowsAndResumes(t *testing.T) {
	onEachBackend(t, func(t *testing.T, location Location) {
		db := must(location.connect(t.Context()))(t)
		defer func() { _ = db.Close() }()
		must(must(db.migrator())(t).UpTo(t.Context(), 1))(t)
		old := flow.Run{Name: "old", Conf: "{}", RunAfter: flow.Now(), QueuedAt: flow.Now()}
		if err := db.writer.Omit("clear_number").Create(&old).Error; err != nil {
			t.Fatal(err)
		}
		if db.mysql { // Only MySQL can be left with half of a migration.
			if err := db.writer.Exec("ALTER TABLE runs ADD COLUMN clear_number INT NOT NULL DEFAULT 0").Error; err != nil {
				t.Fatal(err)
			}
		}
		r := newRig(t, location)
		if names := must(selectAll[string](r.read(t.Context()), "SELECT name FROM runs WHERE clear_number = 0"))(t); len(names) != 1 {
			t.Errorf("the runs are %q", names)
		}
		r.claim(r.admit(r.start("a"), "a"), 1)
	})
}

func TestALocationNeverShowsItsPassword(t *testing.T) {
	for _, bad := range []string{"mysql://me:hunter2@host", "postgres://me:hunter2@host/db", "mysql://me:hunter2%@host/db", "me:hunter2@tcp(host)/db"} {
		if _, err := ParseLocation(bad); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
	_, err := Open(t.Context(), must(ParseLocation("mysql://me:hunter2@127.0.0.1:1/db"))(t), testKey)
	if !errors.Is(err, ErrUnavailable) || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "127.0.0.1:1/db") {
		t.Errorf("got %v", err)
	}
}
