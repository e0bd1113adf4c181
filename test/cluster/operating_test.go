//go:build cluster

package cluster

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

func TestAWorkerKeepsLogsInABucketForTheWebUntilTheSchedulerRemovesThem(t *testing.T) {
	bucket, s := servers.NewBucket(t), newSite(t, servers.MariaDB)
	without := s.API
	s.settings = slices.Concat(s.settings, servers.S3Login, []string{"MEDUSA_LOG_BUCKET=" + bucket.URL("logs", servers.S3)})
	s.API = harness.Connect(t, s.start("web", "--listen", "127.0.0.1:0"))
	s.writeDAG("d.py", `with manual("d", default_args=ARGS): bash("work", "seq 400000")`)
	scheduler := s.scheduler()
	s.processWorker()
	run := s.Trigger("d", nil)
	run.Await("success")
	expectEqual(t, "the objects", len(bucket.Keys()), 3)
	expectEqual(t, "the pieces in the database", s.count("SELECT COUNT(*) FROM log_chunks WHERE LENGTH(content) > 0"), 0)
	log := "/api/medusa/v1" + run.Path() + "/taskInstances/work/log"
	expectContains(t, s.Get(log+"/window").At("text"), "\n400000\n")
	offset := s.Get(log + "/search?q=234567&from=0").At("offset").String()
	expectContains(t, s.Get(log+"/window?from="+offset).At("text"), "234567\n234568\n")
	expectContains(t, without.Run("d", run.Name).Log("work"), "s3://"+bucket.Name+"/logs", "--log-bucket")

	scheduler.Stop()
	s.start("TEST_CLOCK=2200-01-01T00:00:00Z", "scheduler", "--dags-folder", s.dags.Path, "--keep-logs", "30d").Await("logs=1 .* bucket_objects=3")
	expectEqual(t, "the objects", len(bucket.Keys()), 0)
	expectContains(t, run.Log("work"), "has been removed")
}

// diagnose gives each check's status and detail on a line.
func diagnose(t *testing.T, status int, args ...string) string {
	t.Helper()
	result := harness.Run(t, append(args, "-o", "json")...)
	var report struct {
		Checks []struct{ Check, Status, Detail, Fix string }
	}
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil || result.Status != status || strings.Contains(result.Stdout+result.Stderr, "hunter2") {
		t.Fatalf("%v: %+v", err, result)
	}
	var lines strings.Builder
	for _, check := range report.Checks {
		lines.WriteString(check.Check + " " + check.Status + ": " + check.Detail + " " + check.Fix + "\n")
	}
	return lines.String()
}

func TestTheDoctorChecksRealServers(t *testing.T) {
	s := newSite(t, servers.MariaDB)
	bucket := servers.NewBucket(t)
	git := gitserver.New(t)
	commit := git.Commit("first", gitserver.Files{"d.py": ""})
	doctor := func(status int, flags ...string) string {
		return diagnose(t, status, slices.Concat(s.settings, servers.S3Login, []string{
			"doctor", "--etcd", servers.Etcd, "--etcd-prefix", "/" + s.queue, "--git", git.URL, "--git-token", git.Token,
			"--log-bucket", bucket.URL("", servers.S3), "--url", s.URL,
		}, flags)...)
	}
	expectContains(t, doctor(0), "database ok", "MariaDB", "schema ok", "broker ok", "zookeeper ok: it grants sessions of 30s", "etcd ok", "git ok", commit[:10], "log-bucket ok", "url ok")

	empty := servers.NewDatabase(t, servers.MySQL)
	expectContains(t, doctor(1, "--database", empty, "--leader-timeout", "2m", "--branch", "absent", "--log-bucket", strings.Replace(bucket.URL("", servers.S3), "test-", "none-", 1)),
		"schema failed", "medusa db migrate", "zookeeper warning", "maxSessionTimeout=120000", "git failed", "log-bucket failed")
	var tables int
	if err := servers.Connect(t, empty).QueryRow("SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE()").Scan(&tables); err != nil || tables > 0 {
		t.Errorf("it has made %d tables: %v", tables, err)
	}
	expectContains(t, doctor(1, "--secret-key", "hunter2", "--git-token", "hunter2", "--broker", strings.Replace(servers.Broker, ":guest@", ":hunter2@", 1)),
		"secret-key failed: it is not this database's key", "git failed", "broker failed", "refuses the login")

	down := servers.NewProxy(t, servers.S3)
	down.Cut()
	at := "user:hunter2@" + down.Address
	said := doctor(1, "--database", "mysql://"+at+"/name", "--broker", "amqp://"+at, "--zookeeper", down.Address, "--zookeeper-auth", "user:hunter2",
		"--etcd", "http://"+at, "--git", "http://"+down.Address+"/repository", "--log-bucket", bucket.URL("", down.Address), "--url", "http://"+down.Address)
	expectContains(t, said, "database failed", "start the server", "broker failed", "zookeeper failed", "etcd failed", "git failed", "log-bucket failed", "url failed")
}

func TestTheDoctorHoldsAWorkerToTheDocumentedRole(t *testing.T) {
	namespace, files := newNamespace(t), harness.NewFolder(t)
	page, err := os.ReadFile("../../docs/kjob.md")
	if err != nil {
		t.Fatal(err)
	}
	files.Write("role.yml", regexp.MustCompile("apiVersion: rbac[^`]*").FindString(string(page)))
	kubectl(t, "apply", "-n", namespace, "-f", filepath.Join(files.Path, "role.yml"))
	kubectl(t, "create", "rolebinding", "kjob", "-n", namespace, "--role", "kjob", "--user", namespace)
	config := filepath.Join(files.Path, "kubeconfig")
	files.Write("kubeconfig", kubectl(t, "config", "view", "--minify", "--flatten"))
	kubectl(t, "--kubeconfig", config, "config", "set", "users."+kubectl(t, "config", "view", "--minify", "-o", "jsonpath={.users[0].name}")+".act-as", namespace)
	args := []string{"doctor", "--home", files.Path, "--kubeconfig", config, "--namespace", namespace, "--default-image", shellImage}
	harness.Eventually(t, "the Role to count", func() bool { return harness.Run(t, args...).Status == 0 })
	expectContains(t, diagnose(t, 1, append(args, "--allow-namespace", "default")...),
		"kubernetes ok: it has all 14 permissions in the namespace "+namespace, "job ok", "kubernetes failed: in the namespace default it may not create jobs, get jobs", "get pods/log")
	expectContains(t, diagnose(t, 1, "doctor", "--kubeconfig", config+".missing"), "kubernetes failed")
}
