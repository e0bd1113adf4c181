package kjobcmd

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

const manual = "../../../docs/kjob.md"

type result struct {
	status         int
	stdout, stderr string
}

func (r result) expect(t *testing.T, status int, inStderr string) result {
	t.Helper()
	if r.status != status || !strings.Contains(r.stderr, inStderr) {
		t.Fatalf("got %+v, want status %d and %q on stderr", r, status, inStderr)
	}
	return r
}

func execute(t *testing.T, env map[string]string, stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	lookupEnv := func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	}
	status := process{strings.NewReader(stdin), &stdout, &stderr, lookupEnv}.execute(t.Context(), args)
	return result{status, stdout.String(), stderr.String()}
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func readManual(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestDryRunNeedsNoCluster(t *testing.T) {
	got := execute(t, map[string]string{"MEDUSA_IMAGE": "etl/load:1", "MEDUSA_MEMORY": "1Gi", "TOKEN": "hunter2"}, "\ufeffecho $$",
		"--dry-run", "--kubeconfig", "absent", "-f", "-", "--memory", "2Gi", "--secret-env", "TOKEN",
		"--env-file", writeFile(t, "\ufeff# comment\r\n\r\nDAY=monday\r\n"),
		"--pod-template", writeFile(t, "metadata: {namespace: etl}\r\nspec: {priorityClassName: low}\r\n"),
	).expect(t, 0, "left out")
	for _, want := range []string{
		"kind: Job\n", "name: load-", "namespace: etl\n", "image: etl/load:1\n", "- echo $$$$\n", "memory: 2Gi\n", "value: monday\n",
		"priorityClassName: low\n",
	} {
		if !strings.Contains(got.stdout, want) {
			t.Errorf("no %q in:\n%s", want, got.stdout)
		}
	}
	for _, unwanted := range []string{"hunter2", "aHVudGVy", "suspend", "status"} {
		if strings.Contains(got.stdout, unwanted) {
			t.Errorf("%q in:\n%s", unwanted, got.stdout)
		}
	}
}

func TestMistakesGetOneLineAnd125(t *testing.T) {
	kubeconfigFor := func(server *httptest.Server) string {
		return writeFile(t, fmt.Sprintf(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
			"clusters": [{"name": "c", "cluster": {"server": %q}}]}`, server.URL))
	}
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer refusing.Close()
	closed := httptest.NewServer(nil)
	closed.Close()

	valid := func(more ...string) []string { return append([]string{"-i", "i:1", "-s", "true"}, more...) }
	for want, args := range map[string][]string{
		"--image is required":                      {},
		"unknown flag: --imag; see kjob --help":    {"--imag", "x"},
		"give the name of one Job":                 {"attach"},
		"not both":                                 valid("-f", "-"),
		"open absent.sh":                           {"-i", "i:1", "-f", "absent.sh"},
		"passes the limit":                         {"-i", "i:1", "-f", writeFile(t, strings.Repeat("x", 3<<20))},
		"file:2: write each line":                  valid("--env-file", writeFile(t, "A=1\nexport B=2\n")),
		"file: the pod template is not valid":      valid("--pod-template", writeFile(t, "spec: [")),
		"absent.yaml":                              valid("--kubeconfig", "absent.yaml"),
		`"other" does not exist`:                   valid("--kubeconfig", kubeconfigFor(closed), "--context", "other"),
		"cannot reach Kubernetes at " + closed.URL: {"attach", "job", "--kubeconfig", kubeconfigFor(closed)},
		"does not accept the credentials":          valid("--kubeconfig", kubeconfigFor(refusing)),
	} {
		if got := execute(t, nil, "", args...).expect(t, 125, want); got.stdout != "" || strings.Count(got.stderr, "\n") != 1 {
			t.Errorf("%s: got %+v", want, got)
		}
	}
	execute(t, map[string]string{"MEDUSA_TIMEOUT": "soon"}, "", valid("--dry-run")...).expect(t, 125, "MEDUSA_TIMEOUT")
}

func TestHelpAndVersion(t *testing.T) {
	for flag, want := range map[string]string{"--help": "kjob attach", "--version": "kjob version dev\n"} {
		if got := execute(t, nil, "", flag).expect(t, 0, ""); !strings.Contains(got.stdout, want) {
			t.Errorf("%s printed %q", flag, got.stdout)
		}
	}
}

func TestManualNamesEveryFlag(t *testing.T) {
	text := readManual(t)
	newRootCommand(process{}).Flags().VisitAll(func(flag *pflag.Flag) {
		if !strings.Contains(text, "`--"+flag.Name) {
			t.Errorf("%s does not name --%s", manual, flag.Name)
		}
	})
}
