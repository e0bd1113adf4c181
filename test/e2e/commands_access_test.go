package e2e

import (
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func TestUserAndTokenCommands(t *testing.T) {
	s := newShell(t, `d = manual("d")`)
	as := func(name, password string, args ...string) harness.Result {
		return harness.Run(t, append([]string{"MEDUSA_URL=" + s.URL, "MEDUSA_USERNAME=" + name, "MEDUSA_PASSWORD=" + password}, args...)...)
	}
	expectContains(t, s.run("users create -u mei -r Viewer -p long-enough --email mei@example.com --note", "for the 报表").Stderr,
		"--email has no effect")
	expectContains(t, s.Get("/api/v2/eventLogs?event=create_user").At("event_logs", -1, "extra").String(), `"note":"for the 报表"`)
	expectContains(t, as("mei", "long-enough", "dags", "trigger", "d").Stderr, "needs the role operator")
	expectEqual(t, "a new role", s.ok("users add-role -u mei -r Op -r admin:DW"), "mei is now viewer, operator, admin:dw.")
	expectEqual(t, "a role less", s.ok("users remove-role -u mei -r admin:dw"), "mei is now viewer, operator.")
	password := s.json("users reset-password -u mei --use-random-password").At("password").String()
	expectEqual(t, "her trigger", as("mei", password, "dags", "trigger", "d").Status, 0)

	// The caller's own name and password must not stand in for those that were left out.
	expectContains(t, as("admin", harness.Password, "users", "delete").Stderr, "--username")
	expectContains(t, as("admin", harness.Password, "users", "reset-password", "-u", "mei").Stderr, "standard input")
	expectContains(t, as("mei", password, "users", "delete", "-u", "admin").Stderr, "needs the role admin")
	s.refuses(map[string]string{
		"users create -u li -p long-enough": "--role", "users create -u li -r boss": "--role",
		"users create -u li -r viewer -p hunter2": "8 characters",
		"users remove-role -u mei -r admin":       "does not have", "tokens revoke 99": "99",
	})

	secret := s.ok("tokens create report --role viewer --expires-in-days 2")
	expectContains(t, s.run("dags trigger d --token", secret).Stderr, "needs the role operator")
	s.ok("tokens revoke", s.json("tokens list --all").At(0, "id").String())
	expectContains(t, s.run("dags list --token", secret).Stderr, "refuses the token")
	s.ok("users delete -u mei")
	expectEqual(t, "the users", column(s.json("users list"), "username"), "admin")
}

func TestInspectingDeletingAndCompleting(t *testing.T) {
	s := newShell(t, `from airflow.datasets import Dataset
with manual("d"):
    BashOperator(task_id="first", bash_command="true", outlets=[Dataset("s3://shop/orders")]) >> BashOperator(task_id="second", bash_command="true", pool="absent")
with DAG("reader", schedule=[Dataset("s3://shop/orders")], start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    BashOperator(task_id="read", bash_command="true")
`)
	s.AwaitDAG("reader")
	s.ok("dags unpause d")
	run := s.Run("d", s.json("assets materialize --uri s3://shop/orders").At("dag_run_id").String())
	s.AwaitValue("/api/v2/assets/events", "success", "asset_events", 0, "created_dagruns", 0, "state")
	s.AwaitSaying([]string{"tasks", "failed-deps", "d", "second", run.Name}, `"absent"`)
	expectContains(t, s.Says("assets", "list"), "s3://shop/orders s3://shop/orders d.first reader")
	expectContains(t, s.Says("dags", "details", "d"), "fileloc d.py")
	expectContains(t, s.ok("dags show d"), `"first" -> "second"`)
	expectContains(t, s.ok("jobs check --job-type SchedulerJob"), "SchedulerJob")
	expectEqual(t, "the runs", column(s.json("dags list-runs -d d --no-backfill"), "dag_run_id"), run.Name)

	for words, want := range map[string]string{
		"dags trigger r": "reader", "tasks logs d s": "second", "tasks state d first m": run.Name, "tasks mark d first r sk": "skipped",
		"pools get d": "default_pool", "backfill create --dag-id re": "reader", "dags list --output=": "table\njson\nyaml\nplain",
	} {
		expectEqual(t, words, s.ok("__complete "+words), want+"\n:4")
	}
	expectContains(t, s.ok("completion bash"), "__complete")

	// The scheduler must forget the unfinished run, and go on with the next.
	expectContains(t, s.run("dags delete d").Stderr, "nothing was changed")
	s.ok("dags delete d --yes")
	expectEqual(t, "the runs that are left", s.json("dags list-runs d").String(), "[]")
	s.ok("pools set absent 1")
	s.Trigger("d", nil).Await("success")
}
