//go:build cluster

package cluster

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/medusa-scheduler/medusa/test/servers"
)

// TestATaskCostsFewStatementsAndReadsNoHistory goes by MySQL's own counts, of all that the scheduler, the worker and the web send.
func TestATaskCostsFewStatementsAndReadsNoHistory(t *testing.T) {
	const tasks, mostStatements, mostRows = 100, 21, 25
	s := newSite(t, servers.MySQL)
	// What timers send would depend on the machine's speed.
	s.settings = append(s.settings, "MEDUSA_SWEEP_INTERVAL=20s", "MEDUSA_HEARTBEAT=20s", "MEDUSA_WORKER_TIMEOUT=5m")
	s.writeDAG("past.py", fleet("past", 200, 2))
	s.writeDAG("d.py", fmt.Sprintf(`
for shape in ("chain", "fan"):
    with manual(shape, default_args=ARGS):
        steps, last = [bash(f"t{n}", "true") for n in range(%d)], bash("last", note(shape))
        for step, later in zip(steps, [*steps[1:], last]): step >> (later if shape == "chain" else last)
with manual("first", default_args=ARGS): bash("t", "true")
`, tasks-1))
	s.scheduler()
	s.processWorker()
	s.AwaitDAG("past_199")
	s.Trigger("first", nil).Await("success")
	past := history{t, s.db}
	past.add("past%", 1, 25)
	for _, shape := range []string{"chain", "fan"} {
		past.exec("TRUNCATE performance_schema.events_statements_summary_by_digest")
		run := s.Trigger(shape, nil)
		s.ledger.await(shape, 1)
		const ours = " FROM performance_schema.events_statements_summary_by_digest WHERE SCHEMA_NAME = DATABASE() AND DIGEST_TEXT NOT LIKE '%performance_schema%'"
		statements, rows := s.count("SELECT SUM(COUNT_STAR)"+ours), s.count("SELECT SUM(SUM_ROWS_EXAMINED)"+ours)
		t.Logf("%s: %d statements read %d rows", shape, statements, rows)
		if statements < tasks || statements > mostStatements*tasks || rows > mostRows*tasks {
			var worst string
			sure(0, s.db.QueryRow("SELECT CONCAT(SUM_ROWS_EXAMINED, ' rows: ', DIGEST_TEXT)"+ours+" ORDER BY SUM_ROWS_EXAMINED DESC LIMIT 1").Scan(&worst))(t)
			t.Errorf("a task may cost %d statements and %d rows; the most were %s", mostStatements, mostRows, worst)
		}
		run.Await("success")
	}
}

func TestAMergeReadsOnlyTheStoredFilesThatItAdds(t *testing.T) {
	const files, mostRows = 300, 20
	s := newSite(t, servers.MySQL)
	for n := range files {
		s.dags.Write(fmt.Sprintf("sql/%d.sql", n), fmt.Sprint("SELECT ", n))
	}
	s.writeDAG("first.py", `with manual("first"): bash("t", "true")`)
	s.scheduler()
	s.AwaitDAG("first")
	history{t, s.db}.exec("TRUNCATE performance_schema.events_statements_summary_by_digest")
	s.writeDAG("second.py", `with manual("second"): bash("t", "true")`)
	s.AwaitDAG("second")
	rows := s.count("SELECT SUM(SUM_ROWS_EXAMINED) FROM performance_schema.events_statements_summary_by_digest " +
		"WHERE SCHEMA_NAME = DATABASE() AND DIGEST_TEXT LIKE '%FROM `blobs`%'")
	if rows == 0 || rows > mostRows {
		t.Errorf("one new file among %d read %d stored files, want from 1 to %d", files, rows, mostRows)
	}
}

// An import or a restore fills the tables long before MySQL looks at them again.
func TestPagesReadFewInstancesWhileMySQLsStatisticsAreOutOfDate(t *testing.T) {
	s := newSite(t, servers.MySQL)
	s.writeDAG("fleet.py", fleet("f", 50, 10))
	s.writeDAG("seed.py", `with manual("seed", default_args=ARGS): bash("t", "true")`)
	s.scheduler()
	s.processWorker()
	s.AwaitValue("/api/v2/dags?limit=1", "51", "total_entries")
	s.Trigger("seed", nil).Await("success")
	past := history{t, s.db}
	past.exec("ALTER TABLE instances STATS_AUTO_RECALC = 0")
	past.exec("ANALYZE TABLE instances")
	past.add("f%", 1, 60)
	// To open the table once more makes MySQL believe that one run has all the rows.
	past.exec("SELECT 1 FROM instances a, instances b, instances c, instances d, instances e, instances f LIMIT 1")
	const fetched = "SELECT COUNT_FETCH FROM performance_schema.table_io_waits_summary_by_table " +
		"WHERE OBJECT_SCHEMA = DATABASE() AND OBJECT_NAME = 'instances'"
	for _, page := range []string{"/", "/instances", "/instances?state=success&task=t0009", "/api/v2/dags/f_1/dagRuns/~/taskInstances"} {
		before := s.count(fetched)
		status, _ := s.Try("GET", page, nil)
		expectEqual(t, "the status of "+page, status, http.StatusOK)
		if rows := s.count(fetched) - before; rows > 5000 {
			t.Errorf("%s reads %d of 30,000 instances", page, rows)
		}
	}
}
