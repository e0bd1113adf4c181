package python_test

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/python"
)

// wrapper writes a python3 that runs the script, in which $REAL is the interpreter of the tests.
func wrapper(t *testing.T, script string) string {
	t.Helper()
	actual, err := exec.Command(cmp.Or(options().Executable, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	must(t, err)
	path := filepath.Join(t.TempDir(), "python3")
	must(t, os.WriteFile(path, []byte("#!/bin/sh\nREAL='"+string(actual)+"'\n"+script), 0o755))
	return path
}

// barePython sees no installed library.
func barePython(t *testing.T) string { return wrapper(t, `exec "$REAL" -S "$@"`) }

func TestAnUnusablePythonIsOneLine(t *testing.T) {
	old := wrapper(t, `exec "$REAL" -c "import sys; sys.version_info = (3, 8, 1)
$2"`)
	for executable, cause := range map[string]string{"/no/such/python": "no such file", "no-such-python": "not found", old: "it is Python 3.8"} {
		_, err := python.Start(t.Context(), python.Options{Executable: executable, CacheDir: cacheDir})
		if err == nil || strings.Contains(err.Error(), "\n") {
			t.Fatalf("%s: got %v", executable, err)
		}
		contains(t, err.Error(), executable, cause, "--python")
	}
}

func TestABarePythonRunsWhatItCan(t *testing.T) {
	said := newLog()
	interpreter := start(t, python.Options{Executable: barePython(t), CacheDir: cacheDir, Logger: slog.New(slog.NewTextHandler(said, nil))})
	contains(t, said.String(), "pip install jinja2 pendulum")
	h := &host{}
	process, output := h.start(t, interpreter, oneTask(t, "return context['data_interval_end'].isoformat()"), "t")
	_, err := process.Wait()
	must(t, err)
	equal(t, output.String(), h.result(), `"2024-03-02T00:00:00+00:00"`)
}

func TestTheEnvironment(t *testing.T) {
	t.Setenv("MEDUSA_DATABASE", "credentials")
	t.Setenv("AIRFLOW_VAR_REGION", "eu")
	t.Setenv("PYTHONPATH", folder(t, "", "airflow/__init__.py", "raise ImportError('the installed one')"))
	root := folder(t, header+"\nassert not [name for name in os.environ if name.startswith('MEDUSA_')]\nVariable.get('region')")
	settings := &host{variables: map[string]string{"region": "us"}}
	loaded, err := start(t, options()).Load(t.Context(), python.LoadRequest{Folder: root, File: "dag.py", Settings: settings})
	must(t, err)
	equal(t, "error", loaded.Error, nil)
	equal(t, "variables", loaded.Inputs.Variables, map[string]*string{"region": new("eu")})
}

func TestTasksEndWithTheInterpreter(t *testing.T) {
	for _, killed := range []bool{true, false} {
		interpreter := start(t, options())
		released, lock, err := os.Pipe()
		must(t, err)
		output := newLog()
		root := oneTask(t, "print(os.getppid()); time.sleep(600)")
		process, err := interpreter.StartTask(t.Context(),
			python.TaskRequest{Folder: root, Context: taskContext("t"), Host: &host{}, Output: output, Lock: lock})
		must(t, err)
		must(t, lock.Close())
		output.await(t, "\n")
		if killed {
			server, err := strconv.Atoi(strings.TrimSpace(output.String()))
			must(t, err)
			must(t, syscall.Kill(server, syscall.SIGKILL))
		} else {
			must(t, interpreter.Close())
		}
		_, err = process.Wait()
		equal(t, "Wait fails", err != nil, true)
		_, err = io.ReadAll(released)
		must(t, cmp.Or(err, released.Close()))
		_, err = interpreter.Load(t.Context(), python.LoadRequest{Folder: root, File: "dag.py"})
		equal(t, "it starts again", err == nil, killed)
	}
}

func TestConcurrentRequestsKeepTheirOwnDescriptors(t *testing.T) {
	var requests sync.WaitGroup
	for n := range 40 {
		name := "d" + strconv.Itoa(n)
		root := folder(t, header+"\ndag = DAG('"+name+"')\nprint(dag.dag_id, end='')")
		requests.Go(func() {
			output := newLog()
			loaded, err := shared.Load(t.Context(), python.LoadRequest{Folder: root, File: "dag.py", Output: output})
			if err != nil || loaded.Lines[name] != 2 || output.String() != name {
				t.Errorf("%s: got %+v, %v and %q", name, loaded, err, output)
			}
		})
	}
	requests.Wait()
}
