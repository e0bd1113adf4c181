//go:build cluster

package cluster

import (
	"cmp"
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// history multiplies one finished task of a real run into a site's past, by SQL that both databases take.
type history struct {
	testing.TB
	db *sql.DB
}

func (h history) exec(statement string, args ...any) {
	h.Helper()
	if _, err := h.db.Exec(statement, args...); err != nil {
		h.Fatalf("%.300s: %v", statement, err)
	}
}

// copy inserts a table's first row once for each row of a query, with some columns replaced.
func (h history) copy(table, from string, replaced map[string]string) {
	rows, err := h.db.Query("SELECT * FROM " + table + " LIMIT 0")
	if err != nil {
		h.Fatal(err)
	}
	columns, _ := rows.Columns()
	_ = rows.Close()
	var values []string
	for _, column := range columns {
		values = append(values, cmp.Or(replaced[column], "first."+column))
	}
	h.exec(fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM (SELECT * FROM %[1]s ORDER BY id LIMIT 1) first, %[4]s",
		table, strings.Join(columns, ", "), strings.Join(values, ", "), from))
}

// add gives each DAG that matches a pattern a run for each of some past days, counted back from today. Of the runs
// one in 500 has failed, at its task t0005.
func (h history) add(pattern string, fromDay, days int) {
	// The ids keep clear of those that the scheduler gives its attempts.
	const far = "1000000000"
	h.exec("CREATE TABLE days (name VARCHAR(100), at DATETIME, later DATETIME)")
	defer h.exec("DROP TABLE days")
	for day := range days {
		at := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -fromDay-day)
		h.exec("INSERT INTO days VALUES (?, ?, ?)", flow.RunName(flow.RunScheduled, at), at, at.Add(7*time.Minute))
	}
	var before int
	if err := h.db.QueryRow("SELECT MAX(id) FROM runs").Scan(&before); err != nil {
		h.Fatal(err)
	}
	h.copy("runs", "days, dags d WHERE d.name LIKE '"+pattern+"' ORDER BY days.at, d.id", map[string]string{
		"id": "NULL", "dag_id": "d.id", "version_id": "d.version_id", "name": "days.name", "type": "'scheduled'", "triggered_by": "''", "ended_at": "days.later",
		"logical_date": "days.at", "interval_start": "days.at", "interval_end": "days.at", "run_after": "days.at", "queued_at": "days.at", "started_at": "days.at",
	})
	added := fmt.Sprint("r.id > ", before)
	h.exec(fmt.Sprintf("UPDATE runs SET state = 'failed' WHERE id > %d AND id %% 500 = 7", before))
	h.copy("instances", "runs r, version_tasks t WHERE t.version_id = r.version_id AND "+added+" ORDER BY r.id, t.task_id", map[string]string{
		"id": "NULL", "run_id": "r.id", "task_id": "t.task_id", "ended_at": "r.ended_at",
		"state": "CASE WHEN r.state = 'success' OR t.task_id < 't0005' THEN 'success' WHEN t.task_id = 't0005' THEN 'failed' ELSE 'upstream_failed' END",
	})
	h.exec(fmt.Sprintf("UPDATE instances SET attempt_id = CASE state WHEN 'upstream_failed' THEN 0 ELSE id + %s END WHERE run_id > %d", far, before))
	h.copy("attempts", "runs r, instances i WHERE i.run_id = r.id AND i.attempt_id > 0 AND "+added, map[string]string{
		"id": "i.attempt_id", "instance_id": "i.id", "run_id": "r.id", "outcome": "i.state", "log_bytes": "0",
		"queued_at": "r.queued_at", "started_at": "r.started_at", "ended_at": "r.ended_at",
	})
}

// fleet gives the code of some DAGs that are due each day from the day after tomorrow, and have so many tasks each.
func fleet(prefix string, dags, tasks int) string {
	return fmt.Sprintf(`
for n in range(%d):
    with DAG(f"%s_{n}", schedule="@daily", start_date=datetime.fromisoformat("%s"), tags=[f"tag{n}"], default_args={**ARGS, "owner": f"team{n}"}):
        steps = [bash(f"t{t:04}", "true") for t in range(%d)]
        for t, step in enumerate(steps):
            for later in ((1,) if len(steps) < 100 else (20, 43)): step >> steps[t + later:t + later + 1]
`, dags, prefix, time.Now().AddDate(0, 0, 2).Format(time.DateOnly), tasks)
}
