package e2e

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/mailserver"
)

func TestTheLeaderRemovesOldHistoryAndMakesNoneOfItAgain(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
from datetime import datetime
with DAG("d", schedule="@daily", start_date=datetime(2025, 1, 1), catchup=True, max_active_runs=1, is_paused_upon_creation=False):
    bash("work", "echo after {{ prev_data_interval_start_success }}")`)
	day := func(n int) harness.DAGRun {
		return s.Run("d", fmt.Sprintf("scheduled__2025-01-%02dT00:00:00+00:00", n))
	}
	s.Env = []string{"TEST_CLOCK=2025-01-05T12:00:00Z"}
	s.Start().AwaitValue("/api/v2"+day(4).Path(), "success", "state")

	clean := func(flags ...string) harness.Result {
		return harness.Run(t, append([]string{"db", "clean", "--home", s.Home, "--clean-before-timestamp", "2025-01-06"}, flags...)...)
	}
	expectContains(t, clean("--dry-run", "-o", "json").Stdout, `"runs": 3`, `"task_logs": 4`, `"runs_still_needed": 1`)
	expectContains(t, clean("--dry-run", "-o", "json", "--exclude-dag-ids", "d").Stdout, `"runs": 0`, `"task_logs": 0`)
	for flags, want := range map[string]string{
		"": "nothing was changed", "-y -t xcom": "add dag_run", "-y -t runs": "--tables takes dag_run", "-y --dag-ids=": "--dag-ids is empty",
		"-y --exclude-dag-ids=":     "--exclude-dag-ids is empty",
		"-y --exclude-dag-ids typo": `"typo"`, "-y --clean-before-timestamp 2999-01-01": "in the future",
		"-y --home " + t.TempDir(): "has no database",
	} {
		if result := clean(strings.Fields(flags)...); result.Status != 1 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s gave %+v, want %s", flags, result, want)
		}
	}
	expectContains(t, day(1).Log("work"), "after None")
	expectEqual(t, "the status", clean("--yes", "--skip-archive", "--tables", "task_log").Status, 0)
	expectContains(t, day(1).Log("work"), "has been removed")

	s.Process.Stop()
	s.Scratch.Write("medusa.yml", "standalone:\n  keep-runs: 1d\n")
	s.Env = []string{"TEST_CLOCK=2025-01-07T12:00:00Z", "MEDUSA_CONFIG=" + filepath.Join(s.Scratch.Path, "medusa.yml")}
	s.Start().Process.Await(`removed old history.* runs=[34] `) // the fourth is needed until the fifth has succeeded
	s.AwaitValue("/api/v2"+day(6).Path(), "success", "state")
	expectContains(t, day(5).Log("work"), "after 2025-01-04")
	for n := 1; n <= 3; n++ {
		status, _ := s.Try("GET", "/api/v2"+day(n).Path(), nil)
		expectEqual(t, "the status of a removed run", status, 404)
	}
}

func TestAnAgeNeedsItsUnit(t *testing.T) {
	t.Parallel()
	for _, age := range []string{"90", "6m", "0d", "-1d", "99999999999d"} {
		expectContains(t, harness.Run(t, "standalone", "--home", t.TempDir(), "--keep-runs="+age).Stderr, "it must be days or hours")
	}
}

func TestTheDoctorChecksALaptop(t *testing.T) {
	t.Parallel()
	s := harness.NewStandalone(t)
	server := mailserver.Start(t, 0)
	expect := func(want string, status int, args ...string) {
		t.Helper()
		result := harness.Run(t, append([]string{"MEDUSA_HOME=" + s.Home, "MEDUSA_DAGS_FOLDER=" + s.DAGs.Path, "MEDUSA_OUTPUT=json"}, args...)...)
		var report struct {
			OK     bool
			Checks []struct{ Check, Status, Fix string }
		}
		if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
			t.Fatalf("%v: %+v", err, result)
		}
		var got []string
		for _, check := range report.Checks {
			got = append(got, check.Check+"="+check.Status)
			if (check.Fix == "") != (check.Status == "ok") {
				t.Errorf("%+v", check)
			}
		}
		endsAsExpected := result.Status == status && report.OK == (status == 0)
		if !strings.Contains(strings.Join(got, " "), want) || !endsAsExpected || showsSecret(result) {
			t.Errorf("%v gave %+v, want %s", args, result, want)
		}
	}
	expect("home=ok dags-folder=warning python=ok", 0, "doctor")
	expect("secret-key=warning", 0, "doctor", "--secret-key", "hunter2")
	if made, err := os.ReadDir(s.Home); err != nil || len(made) > 0 {
		t.Errorf("it has made %v: %v", made, err)
	}
	s.DAGs.WriteDAG("d.py", `with manual("d"): bash("work", "true")`)
	expect("home=failed dags-folder=failed python=failed", 1, "doctor", "--home", s.DAGs.Path+"/d.py/home", "--dags-folder",
		s.Scratch.Path+"/none", "--python", s.Scratch.Path)

	s.Start().Says("connections", "add", "smtp_default", "--conn-uri", server.URI)
	expect("home=ok dags-folder=ok python=ok database=ok schema=ok secret-key=ok mail=ok url=ok", 0, "doctor", "--url", s.URL,
		"--parallelism", "2")
	wrongMail := strings.NewReplacer("p%40ss", "hunter2", "disable_tls=true", "").Replace(server.URI)
	expect("mail=failed url=failed", 1, "AIRFLOW_CONN_SMTP_DEFAULT="+wrongMail, "doctor", "--url", s.URL+"/elsewhere")
	expect("url=failed", 1, "doctor", "--url", strings.Replace(s.URL, "//", "//admin:hunter2@", 1))
	expectEqual(t, "the mails sent", len(server.Received()), 0)

	s.Scratch.Write("medusa.yml", "standalone:\n  secret-key: hunter2\n")
	expect("secret-key=failed", 1, "doctor", "--config", filepath.Join(s.Scratch.Path, "medusa.yml"))
	expect("settings=failed settings=failed settings=failed", 1, "doctor", "web", "--config", filepath.Join(s.Scratch.Path, "medusa.yml"))

	for _, refused := range []string{"--queue=,", "--advertise-ip=host", "--base-url=example.com", "--interpreter=none", "--poll-interval=0 --git=./none"} {
		expect("settings=failed home=ok", 1, append([]string{"doctor"}, strings.Fields(refused)...)...)
	}

	s.Process.Stop()
	db, err := sql.Open("sqlite", filepath.Join(s.Home, "medusa.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	_, err = db.Exec("INSERT INTO schema_versions (version_id, is_applied) VALUES (999, 1)")
	if err != nil {
		t.Fatal(err)
	}
	expect("database=ok schema=failed", 1, "doctor")
}

func TestAMissingDAGFolderIsAWarningUnlessGitIsAboutToBringIt(t *testing.T) {
	t.Parallel()
	const warning = "cannot read the DAG folder"
	mistyped := harness.NewStandalone(t)
	mistyped.Launch("--dags-folder", mistyped.DAGs.Path+"/none").Await(warning + ".*/none")

	git := gitserver.New(t)
	s := harness.NewStandalone(t)
	s.Start("--git", git.Bare, "--poll-interval", "50ms")
	git.Commit("First", gitserver.Files{"d.py": harness.Prelude + `with manual("d"): bash("t", "true")`})
	s.AwaitDAG("d")
	expectEqual(t, "the warnings", strings.Count(s.Process.Output(), warning), 0)
}
