package python_test

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/python"
)

// elsewhere gives the options of an interpreter that is served on a socket, and a function that stops serving.
func elsewhere(t *testing.T, executable string) (python.Options, func()) {
	served := options()
	served.Executable = executable
	dir, err := os.MkdirTemp("", "socket") // a test's own folder has too long a path
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	client := options()
	client.Executable, client.Socket = "/no/python/here", filepath.Join(dir, "python")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: client.Socket})
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	interpreter, done := start(t, served), make(chan error)
	go func() { done <- interpreter.Serve(ctx, listener) }()
	t.Cleanup(func() { must(t, <-done) })
	return client, stop
}

func TestAnInterpreterElsewhereHasItsOwnEnvironmentAndAsksForVariables(t *testing.T) {
	client, _ := elsewhere(t, wrapper(t, `PLACE=there exec "$REAL" "$@"`))
	root := folder(t, header+"\ndag = DAG(os.environ['PLACE'] + Variable.get('suffix'))")
	for _, interpreter := range []*python.Interpreter{start(t, client), start(t, client)} {
		loaded, err := interpreter.Load(t.Context(), python.LoadRequest{Folder: root, File: "dag.py", Settings: &host{variables: map[string]string{"suffix": "_1"}}})
		must(t, err)
		equal(t, "DAGs", loaded.Lines, map[string]int{"there_1": 2})
	}
}

func TestNothingOutlivesAServerElsewhere(t *testing.T) {
	for _, end := range []string{"killed", "client left", "serving stopped"} {
		client, stopServing := elsewhere(t, options().Executable)
		interpreter := start(t, client)
		output := newLog()
		root := oneTask(t, "print(os.getppid()); time.sleep(600)")
		released, lock, err := os.Pipe()
		must(t, err)
		process, err := interpreter.StartTask(t.Context(), python.TaskRequest{Folder: root, Context: taskContext("t"), Host: &host{}, Output: output, Lock: lock})
		must(t, err)
		must(t, lock.Close())
		output.await(t, "\n")
		switch end {
		case "killed":
			server, err := strconv.Atoi(strings.TrimSpace(output.String()))
			must(t, err)
			must(t, syscall.Kill(server, syscall.SIGKILL))
		case "client left":
			must(t, interpreter.Close())
		default:
			stopServing()
		}
		_, err = process.Wait()
		equal(t, end+": Wait fails", err != nil, true)
		_, err = io.ReadAll(released)
		must(t, err)
		must(t, released.Close())
		if end == "killed" {
			_, err = interpreter.Load(t.Context(), python.LoadRequest{Folder: root, File: "dag.py"})
			must(t, err)
		}
	}
}

func TestAnInterpreterElsewhereSaysWhyItIsOfNoUse(t *testing.T) {
	for script, cause := range map[string]string{
		`echo "a library is broken" >&2; exit 1`:                              "a library is broken",
		`cp -R "$3" "$0.library" && exec "$REAL" "$1" "$2" "$0.library" "$4"`: "another version of Medusa",
	} {
		client, _ := elsewhere(t, wrapper(t, `mkdir "$0.once" 2>/dev/null && exec "$REAL" "$@"`+"\n"+script))
		_, err := python.Start(t.Context(), client)
		if err == nil {
			t.Fatalf("%s: it started", script)
		}
		contains(t, err.Error(), client.Socket, cause)
	}
}
