//go:build cluster

package cluster

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

const monitoring = "../../deploy/monitoring/"

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	home := cmp.Or(os.Getenv("MEDUSA_TEST_HOME"), filepath.Join(os.TempDir(), "medusa-test"))
	cmd := exec.Command(filepath.Join(home, "prometheus/usr/bin/promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, output)
	}
}

func TestAlertRulesFireWhenTheyShould(t *testing.T) {
	promtool(t, "", "check", "rules", monitoring+"alerts.yml")
	promtool(t, "", "test", "rules", monitoring+"alerts_test.yml")
}

func TestDemandScalesWorkersFromZeroAndEveryProcessIsMonitored(t *testing.T) {
	s := newSite(t, servers.MySQL)
	s.settings = append(s.settings, "MEDUSA_LOG_FORMAT=json")
	s.Says("pools", "set", "narrow", "2", "")
	s.writeDAG("d.py", `
from airflow.operators.empty import EmptyOperator
from airflow.sensors.time_delta import TimeDeltaSensor
with manual("d", default_args=ARGS):
    bash("free", until("go")) >> bash("later", "true")
    for n in range(5): bash(f"pooled{n}", until("go"), pool="narrow")
    bash("lost", "true", pool="missing")
    TimeDeltaSensor(task_id="clock", delta=timedelta(days=1))
with manual("calls", default_args=ARGS, on_success_callback=lambda context: None):
    EmptyOperator(task_id="empty")
`)
	web, leader := s.start("web", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"), s.scheduler()
	webPort, leaderPort := web.LoggedAddress("serving metrics"), leader.LoggedAddress("started")
	demand, of := webPort+"/demand/"+s.queue, `{queue="`+s.queue+`"} `
	s.AwaitDAG("d")
	standby := s.scheduler()
	harness.AwaitLines(t, demand, `{"attempts":0}`)

	run := s.Trigger("d", nil)
	harness.AwaitLines(t, demand, `{"attempts":3}`) // free, and as many as the pool takes
	s.Trigger("calls", nil).Await("success")
	harness.AwaitLines(t, webPort+"/metrics", "medusa_queue_demand"+of+"4")
	harness.AwaitLines(t, leaderPort+"/metrics", "medusa_leader 1", "medusa_queue_waiting"+of+"4", "medusa_queue_workers"+of+"0", `medusa_outbox_pending{kind="callback"} 1`)

	worker := s.processWorker("--slots", "2")
	workerPort := worker.LoggedAddress("working")
	scrapes := []string{
		harness.AwaitLines(t, leaderPort+"/metrics", `medusa_outbox_tries_total{kind="callback",outcome="success"} 1`, "medusa_queue_waiting"+of+"1", "medusa_queue_slots_used"+of+"2"),
		harness.AwaitLines(t, workerPort+"/metrics", "medusa_worker_slots 2", "medusa_worker_slots_used 2"),
		harness.AwaitLines(t, webPort+"/metrics", "medusa_queue_demand"+of+"3"),
	}
	if page := harness.AwaitLines(t, standby.LoggedAddress("started")+"/metrics", "medusa_leader 0"); strings.Contains(page, "medusa_queue_") {
		t.Errorf("a standby repeats the leader's gauges:\n%s", page)
	}
	for _, scrape := range scrapes {
		promtool(t, scrape, "check", "metrics")
	}
	checkExpressions(t, strings.Join(scrapes, ""))

	run.AwaitTask("free", "running", "state")
	worker.Kill() // what it held needs another
	harness.AwaitLines(t, leaderPort+"/metrics", "medusa_queue_workers"+of+"0", "medusa_queue_waiting"+of+"3")
	harness.AwaitLines(t, demand, `{"attempts":3}`)
	s.ledger.say("go")
	for _, process := range []*harness.Process{web, leader, standby, worker} {
		process.Stop()
		harness.ExpectJSONLogs(t, process.Output())
	}
}

func TestTheWatcherAndConfdLogJSON(t *testing.T) {
	s, _ := newWordySite(t)
	s.settings = append(s.settings, "MEDUSA_LOG_FORMAT=json", "MEDUSA_LOG_LEVEL=debug")
	confd, watcher := s.start("confd", "--dags-folder", filepath.Join(t.TempDir(), "dags")), s.start("watcher", "--poll-interval", "100ms", "--webhook-secret", webhookSecret)
	confd.Await("laid out a commit")
	s.git.Down()
	watcher.Await("still trying")
	for _, process := range []*harness.Process{confd, watcher} {
		process.Stop()
		harness.ExpectJSONLogs(t, process.Output())
	}
}

type rule struct {
	Record string `yaml:"record"`
	Expr   string `yaml:"expr"`
}

// checkExpressions holds the alert rules and the dashboard to PromQL, and to the metrics and labels of real scrapes.
func checkExpressions(t *testing.T, scrapes string) {
	var rules struct{ Groups []struct{ Rules []rule } }
	var dashboard struct{ Panels []struct{ Targets []rule } }
	for name, target := range map[string]any{"alerts.yml": &rules, "dashboard.json": &dashboard} {
		content, err := os.ReadFile(monitoring + name)
		if err != nil {
			t.Fatal(name, err)
		}
		if filepath.Ext(name) == ".json" {
			err = json.Unmarshal(content, target)
		} else {
			err = yaml.Unmarshal(content, target)
		}
		if err != nil {
			t.Fatal(name, err)
		}
	}
	all := rules.Groups[0].Rules
	for _, panel := range dashboard.Panels {
		all = append(all, panel.Targets...)
		if len(panel.Targets) == 0 {
			t.Error("a panel has no query")
		}
	}
	// These are strings, ranges, functions, keywords and the labels that Prometheus adds.
	notNames := regexp.MustCompile(`"[^"]*"|\[[^]]*]|\w+\(|\b(by|on|and|or|max|sum|namespace|job|instance)\b`)
	for i := range all {
		all[i] = rule{"checked" + strings.Repeat("_", i), strings.ReplaceAll(all[i].Expr, "$__rate_interval", "5m")}
		for _, name := range regexp.MustCompile(`[a-z_]\w+`).FindAllString(notNames.ReplaceAllString(all[i].Expr, " "), -1) {
			if !regexp.MustCompile(`(?m)^` + name + `[{ ]|[{,]` + name + `="`).MatchString(scrapes) {
				t.Errorf("Medusa exports no metric or label %s, as in %s", name, all[i].Expr)
			}
		}
	}
	content, err := yaml.Marshal(map[string]any{"groups": []any{map[string]any{"name": "all", "rules": all}}})
	if err != nil {
		t.Fatal(err)
	}
	folder := harness.NewFolder(t)
	folder.Write("all.yml", string(content))
	promtool(t, "", "check", "rules", filepath.Join(folder.Path, "all.yml"))
}
