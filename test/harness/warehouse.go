package harness

import (
	"os"
	"path/filepath"
)

// standIn notes each call in the ledger. The hour or the task that $SCRATCH/broken names fails.
const standIn = `#!/bin/sh
call="$(basename "$0") $*"
if [ -s "$SCRATCH/broken" ] && echo "$call" | grep -qf "$SCRATCH/broken"; then
  echo "ERROR: source file oss://raw/orders/$3/_SUCCESS not found"; exit 3
fi
echo "$call" >> "$SCRATCH/ledger"
`

// StartWarehouse runs the example of a warehouse, on the evening of the 25th. The files of a flavour replace the unmodified ones.
func (s *Standalone) StartWarehouse(flavour, broken string, flags ...string) *Standalone {
	t := s.t
	files, _ := filepath.Glob("../e2e/testdata/warehouse/sensors/*.py")
	rewritten, _ := filepath.Glob("../e2e/testdata/warehouse/" + flavour + "/*.py")
	for _, file := range append(files, rewritten...) {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		s.DAGs.Write(filepath.Base(file), string(text))
	}
	commands := t.TempDir()
	for _, name := range []string{"ingest", "spark-sql", "gmv", "mail", "shop"} {
		if err := os.WriteFile(filepath.Join(commands, name), []byte(standIn), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	s.Scratch.Write("broken", broken)
	s.Env = []string{"PATH=" + commands + ":" + os.Getenv("PATH"), "TEST_CLOCK=2026-12-25T23:28:00+08:00"}
	s.Start(append(flags, "--ignore-images", "--paused-at-creation=false")...)
	s.AwaitValue("/api/v2/dags/ods_orders_hourly/dagRuns?state=success&state=failed", "47", "total_entries")
	return s
}
