//go:build cluster

package cluster

import (
	"bufio"
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/harness"
)

// needsFullSize leaves a test that has no quick size to `make test-long`.
func needsFullSize(t *testing.T) {
	if !atSize(false, true) {
		t.Skip("it takes minutes, so only make test-long runs it")
	}
}

// atSize picks the size of a test whose name ends in AtSize. `make test-long` runs those at the full one.
func atSize[T any](quick, full T) T {
	if os.Getenv("MEDUSA_TEST_FULL_SIZE") != "" {
		return full
	}
	return quick
}

// newGate stands before the real API server, and gives a kubeconfig that leads through it. Each request goes to
// meddle, which passes it on by calling server.
func newGate(t testing.TB, meddle func(w http.ResponseWriter, r *http.Request, server http.Handler)) string {
	proxy := exec.Command("kubectl", "proxy", "--port", "0")
	output, err := proxy.StdoutPipe()
	err = cmp.Or(err, proxy.Start())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = proxy.Process.Kill(), proxy.Wait() })
	greeting, _ := bufio.NewReader(output).ReadString('\n')
	server := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: regexp.MustCompile(`127\S+`).FindString(greeting)})
	server.FlushInterval, server.ErrorHandler = -1, func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { meddle(w, r, server) }))
	t.Cleanup(func() { _ = gate.Config.Close() })
	files := harness.NewFolder(t)
	files.Write("kubeconfig", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "gate",
		"clusters": [{"name": "gate", "cluster": {"server": %q}}], "contexts": [{"name": "gate", "context": {"cluster": "gate"}}]}`, gate.URL))
	return filepath.Join(files.Path, "kubeconfig")
}

func podOf(t testing.TB, namespace string, run harness.DAGRun, taskID string, attempt int) (name string) {
	t.Helper()
	harness.Eventually(t, "the pod of "+taskID, func() bool {
		id := run.Task(taskID).At("attempts", attempt, "id").String()
		name = kubectl(t, "get", "pods", "-n", namespace, "-l", "medusa-scheduler.github.io/attempt="+id, "-o", "jsonpath={.items[*].metadata.name}")
		return name != ""
	})
	return name
}

// evict does what draining a node does.
func evict(t testing.TB, namespace, pod string) {
	t.Helper()
	files := harness.NewFolder(t)
	files.Write("eviction", fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod))
	kubectl(t, "create", "--raw", "/api/v1/namespaces/"+namespace+"/pods/"+pod+"/eviction", "-f", filepath.Join(files.Path, "eviction"))
}

func (s *site) exec(statement string) {
	s.t.Helper()
	if _, err := s.db.Exec(statement); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) awaitCount(query string, want int) {
	s.t.Helper()
	// It waits for as long as the count moves.
	for last := -1; last != want; {
		before := last
		harness.Eventually(s.t, fmt.Sprintf("%s to go from %d to %d", query, before, want), func() bool { last = s.count(query); return last != before })
		time.Sleep(100 * time.Millisecond)
	}
}
