package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
)

// shell runs commands as a user who has exported MEDUSA_URL and MEDUSA_TOKEN.
type shell struct {
	*harness.Standalone
	t *testing.T
}

func newShell(t *testing.T, dags string) shell {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", dags)
	s.Start().AwaitDAG("d")
	return shell{Standalone: s, t: t}
}

// line gives the arguments for some words, and then for more that hold spaces.
func (s shell) line(words string, more ...string) []string {
	return slices.Concat([]string{"MEDUSA_URL=" + s.URL, "MEDUSA_TOKEN=" + s.Token}, strings.Fields(words), more)
}

func (s shell) run(words string, more ...string) harness.Result {
	return harness.Run(s.t, s.line(words, more...)...)
}

func (s shell) ok(words string, more ...string) string {
	s.t.Helper()
	result := s.run(words, more...)
	if result.Status != 0 {
		s.t.Fatalf("medusa %s: %+v", words, result)
	}
	return strings.TrimSpace(result.Stdout)
}

func (s shell) json(words string, more ...string) (answer harness.JSON) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.ok(words, append(more, "-o", "json")...)), &answer.Value); err != nil {
		s.t.Fatalf("medusa %s: %v", words, err)
	}
	return answer
}

// refuses expects each command to fail with one line that holds its text.
func (s shell) refuses(commands map[string]string) {
	s.t.Helper()
	for words, want := range commands {
		result := s.run(words)
		if !failsWith(result, want) || result.Stdout != "" || strings.Count(result.Stderr, "\n") != 1 {
			s.t.Errorf("medusa %s gives %+v, want one line with %q", words, result, want)
		}
	}
}

func column(list harness.JSON, field string) string {
	var values []string
	for _, item := range list.List() {
		values = append(values, item.At(field).String())
	}
	slices.Sort(values)
	return strings.Join(values, " ")
}

func TestCommandsLogInAndNameWhatIsWrong(t *testing.T) {
	s := newShell(t, `with manual("d"): bash("t", "true")`)
	token := s.ok("MEDUSA_TOKEN=expired auth token")
	expectContains(t, s.ok("MEDUSA_ADMIN_PASSWORD= dags list --url "+s.URL+"/ --token "+token), "d.py")
	expectContains(t, s.ok("MEDUSA_TOKEN= dags list"), "d.py")

	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>") }))
	defer page.Close()
	moved := httptest.NewServer(http.RedirectHandler(s.URL, http.StatusFound))
	defer moved.Close()
	s.refuses(map[string]string{
		"MEDUSA_TOKEN= MEDUSA_PASSWORD=hunter2 dags list":  `refuses "admin" with the password in MEDUSA_PASSWORD`,
		"MEDUSA_TOKEN= MEDUSA_ADMIN_PASSWORD= dags list":   "set MEDUSA_PASSWORD",
		"dags list --token hunter2":                        "medusa auth token",
		"dags list --url http://127.0.0.1:1":               "cannot use Medusa at http://127.0.0.1:1",
		"dags list --url 127.0.0.1:1":                      "--url must look like",
		"dags list --url http://admin:hunter2@127.0.0.1:1": "no login",
		"dags list --url " + page.URL:                      "check --url",
		"dags pause d --url " + moved.URL:                  "redirects to",
		"dags state d":                                     "usage: medusa dags state DAG_ID",
		"dags trigger nope":                                `"nope"`,
		"dags trigger d --conf [1]":                        "--conf must be a JSON object",
		"dags state d 2024-03-01":                          "medusa dags list-runs d",
		"tasks list ..":                                    `".."`,
	})
	expectContains(t, s.run("dags state d", "").Stderr, "RUN_ID_OR_DATE is empty")
	expectContains(t, s.run("dags trigger nope -o json").Stdout, `"error"`)
}

func TestCommandsListAndPauseDAGs(t *testing.T) {
	s := newShell(t, `
for name in ["d"] + [f"many_{i:03}" for i in range(120)]:
    with manual(name, is_paused_upon_creation=True) as globals()[name]: bash("a", "true") >> bash("b", "true")
`)
	expectEqual(t, "DAGs over two pages", fmt.Sprint(len(s.json("dags list").List())), "121")
	expectEqual(t, "tasks", column(s.json("tasks list d"), "task_id"), "a b")
	expectContains(t, s.ok("tasks list d"), "BashOperator")

	expectEqual(t, "unpause", s.ok("dags unpause d"), "DAG d is unpaused.")
	expectContains(t, s.run("dags unpause d").Stderr, "already unpaused")
	unasked := s.run("dags unpause many_11[89] --treat-dag-id-as-regex")
	expectContains(t, unasked.Stderr, "many_119", "Unpause 2 DAGs?", "--yes")
	expectEqual(t, "unpaused", column(s.json("dags unpause many_11[89] --treat-dag-id-as-regex -y"), "dag_id"), "many_118 many_119")
	expectEqual(t, "paused", column(s.json("dags pause . --treat-dag-id-as-regex -y"), "dag_id"), "d many_118 many_119")
	s.refuses(map[string]string{
		"dags pause zzz --treat-dag-id-as-regex": "matches no dag_id", "dags pause ( --treat-dag-id-as-regex": "not a regular expression",
	})

	expectEqual(t, "import errors", s.json("dags list-import-errors").String(), "[]")
	s.DAGs.Write("broken.py", "from airflow import DAG\n1 / 0\n")
	s.AwaitValue("/api/v2/importErrors", "1", "total_entries")
	broken := s.run("dags list-import-errors")
	expectContains(t, fmt.Sprint(broken.Status, " ", broken.Stdout), "1 broken.py:2: ZeroDivisionError")
}

func TestCommandsTriggerExplainAndClear(t *testing.T) {
	s := newShell(t, `
with manual("d", is_paused_upon_creation=True):
    bash("first", "echo {{ dag_run.conf['word'] }} {{ ds }}") >> bash("flaky", 'echo try $AIRFLOW_CTX_TRY_NUMBER; [ -e "$SCRATCH/mended" ] || exit 7') >> bash("last", "true")
`)
	expectContains(t, s.run("dags trigger d -r early -l 2024-03-01 -c", `{"word": "hello"}`).Stderr, "medusa dags unpause d")
	harness.Eventually(t, "the wait's reason", func() bool { return strings.Contains(s.ok("tasks states-for-dag-run d early"), "paused") })
	expectEqual(t, "an unstarted task", s.ok("tasks state d last early"), "none")
	s.ok("dags unpause d")
	failed := s.run("dags trigger d --logical-date 2024-03-02T08:00+08:00 --wait --conf", `{"word": "again"}`)
	expectContains(t, fmt.Sprint(failed.Status, " ", failed.Stdout), "1 Run manual__2024-03-02T00:00:00+00:00 ended as failed.")
	s.Run("d", "early").Await("failed")

	expectEqual(t, "by date", s.ok("dags state d 2024-03-02"), "failed")
	expectEqual(t, "by an id with a plus", s.ok("tasks state d last manual__2024-03-02T00:00:00+00:00"), "upstream_failed")
	expectEqual(t, "early runs", column(s.json("dags list-runs d --state FAILED -e 2024-03-01"), "dag_run_id"), "early")
	expectEqual(t, "the newest run", column(s.json("dags list-runs d --limit 1"), "conf"), `{"word":"again"}`)
	expectContains(t, s.ok("tasks logs d first early"), "hello 2024-03-01")
	expectContains(t, column(s.json("tasks states-for-dag-run d early"), "why"), "7", "all_success")

	s.Scratch.Write("mended", "")
	expectContains(t, s.run("tasks clear d --only-failed").Stderr, "flaky", "Clear 4 task instances?", "nothing was changed")
	expectEqual(t, "upstream", column(s.json("tasks clear d -t ^fl -u -s 2024-03-02 --dry-run"), "task_id"), "first flaky")
	expectEqual(t, "after previews", column(s.json("dags list-runs d"), "state"), "failed failed")
	expectContains(t, s.ok("tasks clear d -t ^fl -d --run-id early --yes"), "Cleared 2 task instances.")
	s.Run("d", "early").Await("success")
	expectContains(t, s.ok("tasks logs d flaky early --try-number 1"), "try 1")
	expectContains(t, s.json("tasks logs d flaky early").At("log").String(), "try 2")

	expectContains(t, s.ok("tasks mark d flaky 2024-03-02 success"), "Marked 1 task instance.")
	s.Run("d", "manual__2024-03-02T00:00:00+00:00").Await("success")
	expectEqual(t, "a good run", s.json("dags trigger d --wait -c", `{"word": "x"}`).At("state").String(), "success")
	s.refuses(map[string]string{
		"tasks clear d -t nope -y":                   "medusa tasks list d",
		"tasks clear d --task-regex= -y":             "--task-regex is empty",
		"tasks clear d -f -y":                        "nothing was cleared",
		"tasks clear d -f -r":                        "not both",
		"tasks clear d --run-id early -s 2024-01-01": "not both",
		"tasks clear d -s 2024-02-01 -e 2024-01-01":  "before --start-date",
		"tasks mark d flaky early done":              "success or failed",
		"tasks mark d flaky early success":           "already success",
		"tasks stop d flaky early":                   "not running",
		"tasks logs d flaky early --try-number 9":    "no try 9",
		"tasks state d nope early":                   `"nope"`,
		"dags stop d early":                          "already ended as success",
		"dags trigger d -r early":                    "early",
	})
}

func TestCommandsFollowAndStop(t *testing.T) {
	s := newShell(t, `
with manual("d", is_paused_upon_creation=True):
    bash("watched", 'echo started; until [ -e "$SCRATCH/go" ]; do sleep 0.05; done; echo finished')
    bash("stuck", "echo started; sleep 600", retries=3)
    bash("other", "echo started; sleep 600") >> bash("never", "true")
`)
	s.ok("dags trigger d -r r")
	follower := harness.Start(t, s.line("tasks logs d watched r --follow")...)
	follower.Await("Waiting: .*paused")
	s.ok("dags unpause d")
	follower.Await("(?m)^started")
	s.Scratch.Write("go", "")
	follower.Await("(?m)^finished")
	expectEqual(t, "the follower's status", fmt.Sprint(follower.Wait()), "0")

	run := s.Run("d", "r")
	run.AwaitTask("watched", "success", "state")
	run.AwaitLog("stuck", "started")
	run.AwaitLog("other", "started")
	expectEqual(t, "running", column(s.json("tasks clear d --only-running --dry-run"), "task_id"), "other stuck")
	expectContains(t, s.ok("tasks stop d stuck r"), "failed", "Stopped 1 task instance.")
	expectContains(t, s.ok("dags stop d r"), "Stopped run r")
	expectEqual(t, "states", column(s.json("tasks states-for-dag-run d r"), "state"), "failed failed skipped success")
	expectContains(t, s.ok("tasks states-for-dag-run d r"), "marked failed by admin")
}

func TestCommandsSetWhatTasksRead(t *testing.T) {
	s := newShell(t, `
with manual("d", is_paused_upon_creation=False):
    bash("t", """echo '{{ var.value.api_token }} {{ conn.shop.password }} {{ conn.shop.extra_dejson.ssl }}' > "$SCRATCH/read" """)
`)
	expectEqual(t, "a new pool", s.ok("pools set etl 3", "for loads"), "Created pool etl.")
	expectEqual(t, "a changed pool", s.ok("pools set etl -1"), "Changed pool etl.")
	expectContains(t, s.ok("pools get etl"), "-1", "for loads")
	expectEqual(t, "delete", s.ok("pools delete etl"), "Deleted pool etl.")
	expectEqual(t, "pools", column(s.json("pools list"), "name"), "default_pool")

	for key, value := range map[string]string{"a/b c?é#%": "two\nlines <&>", "..": "dots", "empty": ""} {
		s.ok("variables set --description kept", key, "old")
		s.ok("variables set", key, value)
		expectEqual(t, key, s.ok("variables get", key), value)
		expectEqual(t, key, s.json("variables get", key).At("description").String(), "kept")
		s.ok("variables delete", key)
	}
	expectEqual(t, "a default", s.ok("variables get empty -d none"), "none")
	s.ok("variables set --json quoted word")
	expectEqual(t, "JSON", s.ok("variables get quoted")+s.ok("variables get quoted --json"), `"word"word`)

	printed := s.ok("variables set api_token hunter2 -o json") +
		s.ok("connections add shop --conn-uri postgresql://etl:hunter2%2F@db:5432/orders?ssl=on") +
		s.ok("variables list") + s.ok("variables get api_token") + s.ok("connections list -o json")
	if strings.Contains(printed, "hunter2") {
		t.Errorf("a secret was printed:\n%s", printed)
	}
	expectContains(t, strings.Join(strings.Fields(s.ok("connections get shop")), " "), "shop postgres db 5432 orders etl")
	s.ok("dags trigger d --wait")
	expectEqual(t, "what the task read", s.Scratch.Read("read"), "hunter2 hunter2/ on\n")

	for i, c := range []struct{ flags, field, want string }{
		{"--conn-uri spark://k8s://cluster:443", "host", "k8s://cluster"},
		{"--conn-uri mysql://%2Fvar%2FMy.sock/db", "host", "/var/My.sock"},
		{"--conn-uri redis://:p@ss@[::1]:6379/0", "host", "::1"},
		{"--conn-uri google-cloud-platform://?__extra__=%7B%22n%22%3A1%7D", "extra", `{"n":1}`},
		{`--conn-json {"conn_type":"http","port":"81","extra":{"n":1}}`, "port", "81"},
		{"--conn-type ftp --conn-host files --conn-port 21", "port", "21"},
	} {
		expectEqual(t, c.flags, s.json(fmt.Sprintf("connections add c%d %s", i, c.flags)).At(c.field).String(), c.want)
	}
	s.ok("connections delete c0")
	s.refuses(map[string]string{
		"connections get c0":                                       `no Connection "c0"`,
		"connections add shop --conn-type ftp":                     "medusa connections delete",
		"connections add x --conn-host h":                          "--conn-type",
		"connections add x --conn-uri mysql://me:hunter2/x@db":     "percent-encoded",
		`connections add x --conn-json {"password":hunter2}`:       "--conn-json must be",
		"connections add x --conn-type ftp --conn-port twenty-one": "port must be",
		"variables delete empty":                                   `"empty"`,
		"pools delete etl":                                         `"etl"`,
		"pools set etl many":                                       "whole number",
		"pools set etl":                                            "usage:",
	})
}

func TestCommandsRollBackAndResume(t *testing.T) {
	s := newShell(t, `with manual("d"): bash("old", "true")`)
	first := s.json("cluster status").At("deploy", "id").String()
	s.DAGs.WriteDAG("d.py", `with manual("d"): bash("new", "true")`)
	awaitTask := func(want string) { s.AwaitValue("/api/v2/dags/d/tasks", want, "tasks", 0, "task_id") }
	awaitTask("new")
	s.AwaitValue("/api/medusa/v1/workers", "1", "total_entries")
	expectContains(t, s.ok("cluster status"), "term 1", "Workers: 1", "(all)")

	expectContains(t, s.ok("deploys rollback"), "Deploy "+first+" is pinned, by admin")
	awaitTask("old")
	expectContains(t, s.ok("deploys list"), "live, rollback", "medusa deploys resume")
	expectContains(t, s.ok("cluster status"), "by a rollback", "is pinned")
	s.ok("deploys resume")
	s.refuses(map[string]string{"deploys resume": "nothing to resume"})
	awaitTask("new")
	newest := s.json("deploys list --limit 1")
	expectEqual(t, "the newest deploy and the pin", column(newest.At("deploys"), "live")+newest.At("pinned").String(), "true")
	expectEqual(t, "by id", s.json("deploys rollback "+first).At("deploy_id").String(), first)
	s.refuses(map[string]string{"deploys rollback abcdef12": "abcdef12"})
}

func TestWhyTakesAnyRunsIDInPlaceOfADate(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `with manual("d"): bash("t", "true")`)
	s.Start()
	s.AwaitDAG("d")
	s.Says("dags", "trigger", "d", "--run-id", "month-end")
	expectContains(t, s.Says("why", "d", "month-end"), "paused")
}
