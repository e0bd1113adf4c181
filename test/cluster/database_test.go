//go:build cluster

package cluster

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

// These share a server of their own, because they change its settings.
func TestOnMySQL9(t *testing.T) {
	t.Parallel()
	own := servers.StartOwn(t, "mysql9")
	server := "mysql://root@" + own.Address("mysql9")
	t.Run("turned read-only", func(t *testing.T) { readOnlyAndBack(t, server) })
	t.Run("over TLS", func(t *testing.T) { overTLS(t, server, own.DataFolder("mysql9")) })
}

func execute(t *testing.T, server string, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		if _, err := servers.Connect(t, server).Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
}

func readOnlyAndBack(t *testing.T, server string) {
	s := newSite(t, server)
	s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    bash("first", "true") >> bash("second", "true")
`)
	scheduler := s.scheduler()
	s.processWorker()
	s.Trigger("d", nil).Await("success")

	execute(t, server, "SET GLOBAL super_read_only = ON")
	status, answer := s.Try("POST", "/api/v2/dags/d/dagRuns", map[string]any{"logical_date": nil})
	expectEqual(t, "a trigger's status", status, http.StatusServiceUnavailable)
	expectContains(t, answer, "the database is read-only")
	status, answer = harness.Fetch(t, s.URL+"/readyz")
	expectEqual(t, "the status of /readyz", status, http.StatusServiceUnavailable)
	expectContains(t, answer, "the database is read-only")
	scheduler.Await("the database is read-only")
	lateWeb := harness.Connect(t, s.start("web", "--listen", "127.0.0.1:0"))
	expectEqual(t, "the runs that a new web shows", lateWeb.Get("/api/v2/dags/d/dagRuns").At("total_entries").String(), "1")

	execute(t, server, "SET GLOBAL read_only = OFF")
	status, _ = harness.Fetch(t, s.URL+"/readyz")
	expectEqual(t, "the status of /readyz afterwards", status, http.StatusOK)
	s.Trigger("d", nil).Await("success")
}

// overTLS uses the certificates that MySQL makes for itself, which name no host.
func overTLS(t *testing.T, server, data string) {
	database := servers.NewDatabase(t, server)
	execute(t, server, "CREATE USER certified REQUIRE X509", "GRANT ALL ON *.* TO certified")
	certified := strings.Replace(database, "root@", "certified@", 1)
	ca := "?ssl-ca=" + filepath.Join(data, "ca.pem")
	client := "&ssl-cert=" + filepath.Join(data, "client-cert.pem") + "&ssl_key=" + filepath.Join(data, "client-key.pem")
	for address, want := range map[string]string{
		database + ca:                    "",
		certified + ca + client:          "",
		database + "?ssl-mode=REQUIRED":  "",
		certified + ca:                   "ssl-cert",
		database + "?tls=true":           "ssl-mode=VERIFY_CA",
		database + ca + "&tls=true":      "ssl-mode=VERIFY_CA",
		database + "?ssl-mode=VERIFY_CA": "give ssl-ca=FILE",
		database + "?ssl-ca=" + filepath.Join(data, "client-cert.pem"): "unknown authority",
		database + "?ssl-ca=" + filepath.Join(data, "ca-key.pem"):      "holds no certificate",
		database + ca + "&ssl-mode=REQUIRED":                           "would not check ssl-ca",
	} {
		result := harness.Run(t, "db", "migrate", "--database", address)
		expectEqual(t, address+" works: "+result.Stderr, result.Status == 0, want == "")
		expectContains(t, result.Stderr, want)
	}
	said := harness.Run(t, "doctor", "web", "--database", database+"?tls=true", "--broker", servers.Broker, "--secret-key", "any").Stdout
	expectContains(t, said, "TLS has failed")
	expectEqual(t, "the doctor takes the server to be down", strings.Contains(said, "correct the host and port in --database"), false)
}
