//go:build cluster

package cluster

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

func TestDeadlocksCostNoTaskAtSize(t *testing.T) {
	s, tasks := newSite(t, servers.MySQL), atSize(100, 1000)
	s.writeDAG("d.py", fmt.Sprintf(`
with manual("wide", default_args=ARGS, max_active_tasks=1000):
    for n in range(%d): bash(f"t{n}", until("go"), pool="wide")
with manual("cleared", default_args=ARGS): bash("a", "true") >> bash("b", "true")
`, tasks))
	s.Call("POST", "/api/v2/pools", map[string]any{"name": "wide", "slots": tasks})
	scheduler := s.scheduler("--worker-timeout", "1m")
	s.processWorker("--slots", strconv.Itoa(tasks/2+2))
	s.processWorker("--slots", strconv.Itoa(tasks/2+2))
	cleared, wide := s.Trigger("cleared", nil), s.Trigger("wide", nil)
	cleared.Await("success")
	s.awaitCount("SELECT COUNT(*) FROM attempts WHERE state = 'running'", tasks)

	// The server itself raises the errors. Its count of them is kept in a table that no rollback touches.
	s.exec("CREATE TABLE raised (code INT) ENGINE = MyISAM")
	for table, code := range map[string]int{"attempts": 1213, "runs": 1205} {
		s.exec(fmt.Sprintf(`CREATE TRIGGER fault_%[1]s BEFORE UPDATE ON %[1]s FOR EACH ROW
			IF (NEW.state <> 'settled' OR NEW.id %% 50 = 0) AND RAND() < 0.1 THEN INSERT INTO raised VALUES (%[2]d); SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = %[2]d; END IF`, table, code))
	}
	s.ledger.say("go")
	for s.count("SELECT COUNT(DISTINCT code) FROM raised") < 2 || s.count("SELECT COUNT(*) FROM attempts WHERE state = 'running' AND pool = 'wide'") > 0 {
		cleared.Clear("a")
		old := s.Trigger("cleared", nil)
		old.Await("success")
		s.Call("DELETE", "/api/v2"+old.Path(), nil)
	}
	wide.Await("success")
	cleared.Await("success")
	expectEqual(t, "attempts of the wide run", s.count("SELECT COUNT(*) FROM attempts WHERE pool = 'wide'"), tasks)
	expectEqual(t, "the scheduler has ended", scheduler.Ended(), false)
}

func TestTenThousandBlockedTasksStarveNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t, servers.MySQL)
	s.writeDAG("d.py", `
with manual("greedy", default_args=ARGS, max_active_tasks=1):
    for n in range(10_000): bash(f"t{n}", f"{note('greedy')}; {until('never')}", priority_weight=1000)
with manual("small", default_args=ARGS): bash("t", "true", priority_weight=-5)
with DAG("daily", schedule="@daily", start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 1), catchup=False, default_args=ARGS): bash("t", "true")
`)
	s.scheduler()
	s.processWorker("--slots", "2")
	s.Trigger("greedy", nil)
	s.ledger.await("greedy", 1)
	s.Call("POST", "/api/medusa/v1/backfills", map[string]any{"dag_id": "daily", "from_date": "2023-06-01", "to_date": "2023-06-05"})
	s.Trigger("small", nil).Await("success")
	s.awaitCount("SELECT COUNT(*) FROM runs WHERE backfill_id <> 0 AND state = 'success'", 5)
	expectEqual(t, "starts under the limit of one", s.ledger.count("greedy"), 1)
}

func TestALimitOfTwoHoldsThroughTriggersStopsClearsAndFailovers(t *testing.T) {
	t.Parallel()
	s, places := newSite(t, servers.MariaDB), t.TempDir()
	// The kernel frees a place only when the task's last process has gone.
	s.writeDAG("d.py", fmt.Sprintf(`
TAKE = "exec 8>%[1]s/a 9>%[1]s/b; flock -n 8 || flock -n 9 || " + note("over") + "; " + note("start") + "; sleep 0.2"
with manual("d", default_args=ARGS, max_active_runs=100): bash("t", TAKE, pool="two")
`, places))
	s.Call("POST", "/api/v2/pools", map[string]any{"name": "two", "slots": 2})
	s.processWorker("--slots", "8")
	leader := s.readyScheduler(quickElections...)
	runs := []harness.DAGRun{s.Trigger("d", nil)}
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 60 {
		switch recent := runs[max(0, len(runs)-1-random.IntN(4))]; {
		case step%20 == 10:
			leader.Kill()
			leader = s.readyScheduler(quickElections...)
			s.awaitLeader(leader)
		case step%3 == 0:
			runs = append(runs, s.Trigger("d", nil), s.Trigger("d", nil))
		case random.IntN(2) == 0:
			recent.Clear("t")
		default:
			recent.Mark("t", "failed")
		}
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
	}
	s.awaitCount("SELECT COUNT(*) FROM runs WHERE state IN ('queued', 'running')", 0)
	if s.ledger.count("over") > 0 || s.ledger.count("start") < 10 {
		t.Errorf("%d of %d starts found both places taken", s.ledger.count("over"), s.ledger.count("start"))
	}
	s.AwaitValue("/api/v2/pools/two", "2", "open_slots")
}

func TestAHundredSensorsLeaveTheirProducerASlot(t *testing.T) {
	t.Parallel()
	s := newSite(t, servers.MariaDB)
	s.writeDAG("d.py", `
from airflow.sensors.external_task import ExternalTaskSensor
from airflow.sensors.bash import BashSensor
ONCE = dict(schedule="@once", start_date=datetime(2024, 1, 1), default_args=ARGS, max_active_tasks=200)
with DAG("waiters", **ONCE):
    for n in range(100): ExternalTaskSensor(task_id=f"s{n}", external_dag_id="producer", external_task_id="make", priority_weight=100)
    for n in range(3): BashSensor(task_id=f"b{n}", bash_command=f"{note('poke')}; {until('made')}", priority_weight=100)
with DAG("producer", is_paused_upon_creation=True, **ONCE): bash("make", note("made"), priority_weight=-1)
`)
	s.scheduler()
	s.processWorker("--slots", "2")
	s.ledger.await("poke", 1)
	s.Call("PATCH", "/api/v2/dags/producer", map[string]any{"is_paused": false})
	s.ledger.await("made", 1)
	s.ledger.say("made")
	s.awaitCount("SELECT COUNT(*) FROM runs WHERE state = 'success'", 2)
}

func TestRunsTileTheDaysOfClockChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t, servers.MySQL)
	s.writeDAG("d.py", `
import pendulum
from airflow.operators.empty import EmptyOperator
from medusa import Upstream
CHANGES = {"America/New_York": [(3, 10), (11, 3)], "Europe/Brussels": [(3, 31), (10, 27)], "Australia/Lord_Howe": [(4, 7), (10, 6)]}
for zone, changes in CHANGES.items():
    for month, day in changes:
        name, midnight = f"{zone.split('/')[1]}_{month}", pendulum.datetime(2024, month, day, tz=zone)
        for n, cron in enumerate(["0 2 * * *", "30 1 * * *", "20 */4 * * *", "0 7-8 * * *"]):
            with DAG(f"{name}_{n}", schedule=cron, start_date=midnight.subtract(days=2), end_date=midnight.add(days=2)): EmptyOperator(task_id="t")
        if zone != "Australia/Lord_Howe":
            with DAG(f"{name}_hours", schedule="@hourly", start_date=midnight, end_date=midnight.add(days=1)): EmptyOperator(task_id="t")
            with DAG(f"{name}_day", schedule="@daily", start_date=midnight, end_date=midnight):
                Upstream(f"{name}_hours", "t", match="window") >> EmptyOperator(task_id="t")
`)
	s.scheduler()
	s.awaitCount("SELECT COUNT(*) FROM dags d WHERE last_interval_end IS NOT NULL AND next_run_after IS NULL "+
		"AND NOT EXISTS (SELECT 1 FROM runs WHERE dag_id = d.id AND state <> 'success')", 32)
	expectEqual(t, "intervals that are empty, overlap or leave a gap", s.count(`SELECT COUNT(*) FROM (
		SELECT interval_start, interval_end, LAG(interval_end) OVER (PARTITION BY dag_id ORDER BY id) AS last_end FROM runs) r
		WHERE interval_end <= interval_start OR interval_start <> last_end`), 0)
	for dag, want := range map[string]int{"New_York_3": 23, "New_York_11": 25, "Brussels_3": 23, "Brussels_10": 25} {
		expectEqual(t, "the hours of "+dag, s.count("SELECT COUNT(*) FROM edges WHERE parent_dag = '"+dag+"_hours'"), want)
	}
}
