//go:build cluster

package cluster

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestAFullDiskIsReportedAndCorruptsNothing(t *testing.T) {
	t.Parallel()
	s, ledger := harness.NewStandalone(t), newLedger(t)
	if err := syscall.Mount("tmpfs", s.Home, "tmpfs", 0, "size=32m"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(s.Home, syscall.MNT_DETACH) })
	s.Env = []string{"LEDGER=" + ledger.URL}
	s.DAGs.WriteDAG("d.py", prelude+`
with manual("d"):
    bash("first", f"{note('first')}; {until('go')}; seq 100000; {note('first-ends')}") >> bash("second", note("second"))
`)
	run := s.Start().Trigger("d", nil)
	ledger.await("first", 1)
	ballast := filepath.Join(s.Home, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	accepted := 0
	for ; ; accepted++ { // the journal may have some room of its own
		status, text := s.Try("POST", "/api/v2/variables", map[string]any{"key": fmt.Sprint("v", accepted), "value": "x"})
		if status != 201 {
			expectContains(t, fmt.Sprint(status, text), "507", "disk is full")
			break
		}
	}
	ledger.say("go")
	ledger.await("first-ends", 1)
	s.Process.Await("cannot use the database.*disk is full")
	expectEqual(t, "reading meanwhile", s.Get("/api/v2/variables").At("total_entries").String(), strconv.Itoa(accepted))

	if err := os.Remove(ballast); err != nil {
		t.Fatal(err)
	}
	run.Await("success")
	expectEqual(t, "starts", ledger.count("first")+ledger.count("second"), 2)
	expectContains(t, run.Log("first"), "no space left on device")
	s.Process.Stop()
	db, err := sql.Open("sqlite", filepath.Join(s.Home, "medusa.db"))
	var verdict string
	if err == nil {
		err = errors.Join(db.QueryRow("PRAGMA integrity_check").Scan(&verdict), db.Close())
	}
	expectEqual(t, "SQLite's check", fmt.Sprint(verdict, err), "ok<nil>")
}

// mountImage mounts a file that holds a file system.
func mountImage(t *testing.T, image, folder string) {
	output(t, "mount", "-o", "loop", image, folder)
	t.Cleanup(func() { _ = syscall.Unmount(folder, syscall.MNT_DETACH) })
}

// A copy of a mounted image has only what its file system has flushed, as a disk has after a power cut.
func TestAPowerCutLosesNothingThatWasConfirmed(t *testing.T) {
	t.Parallel()
	s, ledger := harness.NewStandalone(t), newLedger(t)
	disk := filepath.Join(t.TempDir(), "disk")
	output(t, "mkfs.ext4", "-q", disk, "64M")
	mountImage(t, disk, s.Home)
	s.Env = []string{"LEDGER=" + ledger.URL}
	s.DAGs.WriteDAG("d.py", prelude+`
with manual("d"):
    bash("once", note("ran") + "; echo result")
    task(task_id="python")(lambda: "from Python")()
`)
	run := s.Start().Trigger("d", nil)
	run.Await("success")
	s.Call("POST", "/api/v2/variables", map[string]any{"key": "confirmed", "value": "x"})
	s.Process.Kill()
	output(t, "cp", disk, disk+".after")

	s.Home = t.TempDir()
	mountImage(t, disk+".after", s.Home)
	s.Start()
	expectEqual(t, "the Variable", s.Get("/api/v2/variables/confirmed").At("value").String(), "x")
	expectEqual(t, "the result", run.XCom("once"), "result")
	expectContains(t, run.Log("once"), "result")
	expectEqual(t, "starts", ledger.count("ran"), 1)
	s.Trigger("d", nil).Await("success")
}
