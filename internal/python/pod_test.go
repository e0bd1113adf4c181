package python_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/python"
)

// taskAPI serves the task t, and fails the first request for each path.
func taskAPI(t *testing.T, h *host) string {
	t.Helper()
	return taskAPIOf(t, shared, h)
}

func taskAPIOf(t *testing.T, interpreter *python.Interpreter, h *host) string {
	t.Helper()
	runtime, err := interpreter.Runtime(t.Context())
	must(t, err)
	var asked sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := strings.TrimPrefix(r.URL.Path, "/task/v1/")
		_, again := asked.LoadOrStore(path, true)
		switch {
		case r.Header.Get("Authorization") != "Bearer right":
			w.WriteHeader(http.StatusUnauthorized)
		case !again && path == "call/variable":
			panic(http.ErrAbortHandler)
		case !again:
			w.WriteHeader(http.StatusServiceUnavailable)
		case path == "runtime.zip":
			_, _ = w.Write(runtime)
		case path == "context":
			_ = json.NewEncoder(w).Encode(taskContext("t"))
		default:
			params, _ := io.ReadAll(r.Body)
			result, err := python.Call(r.Context(), h, strings.TrimPrefix(path, "call/"), params)
			if err != nil {
				w.WriteHeader(http.StatusBadRequest)
				result = map[string]string{"detail": err.Error()}
			}
			w.Header().Set("Medusa-Secrets", strconv.Itoa(len(h.masker.Own())))
			_ = json.NewEncoder(w).Encode(result)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func runPod(t *testing.T, url, token, folder string, env ...string) (int, string) {
	t.Helper()
	pod := exec.Command("/bin/sh", "-c", python.PodScript)
	pod.Env = []string{"PATH=" + filepath.Dir(barePython(t)), "TMPDIR=" + t.TempDir(), "MEDUSA_TASK_URL=" + url, "MEDUSA_TASK_TOKEN=" + token, "MEDUSA_TASK_FOLDER=" + folder}
	pod.Env = append(pod.Env, env...)
	output, _ := pod.CombinedOutput()
	return pod.ProcessState.ExitCode(), string(output)
}

func TestAPodNeedsOnlyPython(t *testing.T) {
	root := folder(t, header+`
import helper
with DAG("d", schedule=None):
    @task
    def t(day, logical_date):
        assert "MEDUSA_TASK_TOKEN" not in os.environ
        print(Variable.get("password", "missing"))
        return [day, logical_date.in_timezone("Asia/Tokyo").format("HH:mm dddd"), helper.VALUE]
    t("{{ macros.ds_add(ds, 1) }}")
`, "helper.py", "VALUE = 7")
	h := &host{variables: map[string]string{"password": "hunter2"}}
	status, output := runPod(t, taskAPI(t, h), "right", root)
	equal(t, output, status, 0)
	equal(t, "result", h.result(), `["2024-03-02","09:00 Friday",7]`)
	equal(t, "state", h.reports[0].State, flow.Success)
	contains(t, output, "\n***\n", "trying again")
}

// withCode stands before a task API, and serves a folder as the run's code.
func withCode(t *testing.T, api, folder string) string {
	t.Helper()
	address, err := url.Parse(api)
	must(t, err)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(address))
	mux.HandleFunc("/task/v1/code.zip", func(w http.ResponseWriter, _ *http.Request) {
		archive := zip.NewWriter(w)
		if err := errors.Join(archive.AddFS(os.DirFS(folder)), archive.Close()); err != nil {
			t.Error(err)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAPodHasItsCodeBeforeTheTasksPythonStarts(t *testing.T) {
	root := oneTask(t, `return [sys.greeting, sys.argv, [name for name in os.environ if name.upper().startswith("MEDUSA_")]]`)
	must(t, os.WriteFile(filepath.Join(root, "sitecustomize.py"), []byte("import sys; sys.greeting = 'hello'"), 0o600))
	h, top := &host{}, t.TempDir()
	copied := filepath.Join(top, "dags")
	usualPython := wrapper(t, `exec "$REAL" "$@"`)
	env := []string{"PATH=" + filepath.Dir(usualPython), "PYTHONPATH=" + copied, "MEDUSA_TASK_CODE=" + top}
	status, output := runPod(t, withCode(t, taskAPI(t, h), root), "right", copied, env...)
	equal(t, output, status, 0)
	equal(t, "result", h.result(), `["hello",["-c"],[]]`)
}

func TestAPodShowsItsTokenToNoProxyAndFollowsNoRedirect(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another server was asked for %s", r.URL)
	}))
	defer other.Close()
	root := oneTask(t, "return 1")
	status, output := runPod(t, taskAPI(t, &host{}), "right", root, "http_proxy="+other.URL)
	equal(t, output, status, 0)

	moved := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusFound))
	defer moved.Close()
	status, output = runPod(t, moved.URL, "right", root)
	equal(t, output, status, 1)
	contains(t, output, "302")
}

func TestAPodGetsZonesFromAPythonThatHasOnlyTheSystems(t *testing.T) {
	hider := folder(t, "", "sitecustomize.py", "import sys; sys.modules['tzdata'] = None")
	interpreter := start(t, python.Options{Executable: wrapper(t, `PYTHONPATH='`+hider+`' exec "$REAL" "$@"`), CacheDir: cacheDir})
	h := &host{}
	root := oneTask(t, `return context["logical_date"].in_timezone("America/Argentina/Salta").isoformat()`)
	status, output := runPod(t, taskAPIOf(t, interpreter, h), "right", root, "PYTHONTZPATH=")
	equal(t, output, status, 0)
	equal(t, "result", h.result(), `"2024-02-29T21:00:00-03:00"`)
}

func TestAPodWithTheSchedulersPythonGetsTheRuntimeCompiled(t *testing.T) {
	h := &host{}
	root := oneTask(t, `import gc; return [gc.isenabled(), *(os.path.exists(sys.modules[name].__cached__)
		for name in ("airflow", "pendulum", "medusa_runtime.serve.pod", "medusa_runtime.link.web"))]`)
	status, output := runPod(t, taskAPI(t, h), "right", root, "PYTHONDONTWRITEBYTECODE=1")
	equal(t, output, status, 0)
	equal(t, "result", h.result(), `[true,true,true,true,true]`)
}

func TestARefusalIsFinalInAPod(t *testing.T) {
	h := &host{failures: []error{flow.Invalidf("refused")}}
	url, root := taskAPI(t, h), oneTask(t, "return Variable.get('x', 'default')")
	status, output := runPod(t, url, "wrong", root)
	equal(t, "status", status, 1)
	contains(t, output, "401")

	status, output = runPod(t, url, "right", root)
	equal(t, output, status, 1)
	equal(t, "reports", len(h.reports), 1)
	equal(t, "state", h.reports[0].State, flow.Failed)
	equal(t, "message", h.reports[0].Message, "TaskAPIError: refused")
}

func TestRuntimeIsSmallAndReproducible(t *testing.T) {
	first, err := shared.Runtime(t.Context())
	must(t, err)
	elsewhere := options()
	elsewhere.CacheDir = t.TempDir()
	second, err := start(t, elsewhere).Runtime(t.Context())
	must(t, err)
	if !bytes.Equal(first, second) || len(first) > 8<<20 {
		t.Errorf("two builds have %d and %d bytes", len(first), len(second))
	}
}

func TestCallRefusesWhatIsMalformed(t *testing.T) {
	for method, params := range map[string]string{
		"unknown": `{}`, "variable": `{"key": 1}`, "push_xcom": `{"key": "k"}`, "report": `{"state": "running"}`, "pull_xcoms": ``,
	} {
		if _, err := python.Call(t.Context(), &host{}, method, []byte(params)); !errors.Is(err, flow.ErrInvalid) {
			t.Errorf("%s: got %v", method, err)
		}
	}
}
