package python_test

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/mask"
	"github.com/medusa-scheduler/medusa/internal/python"
)

var (
	cacheDir string
	shared   *python.Interpreter
)

func TestMain(m *testing.M) {
	var err error
	cacheDir, err = os.MkdirTemp("", "medusa-python-")
	if err != nil {
		panic(err)
	}
	shared, err = python.Start(context.Background(), options())
	if err != nil {
		panic(err)
	}
	status := m.Run()
	_ = shared.Close()
	_ = os.RemoveAll(cacheDir)
	os.Exit(status)
}

func options() python.Options {
	return python.Options{Executable: os.Getenv("MEDUSA_PYTHON"), CacheDir: cacheDir, Logger: slog.New(slog.DiscardHandler)}
}

func start(t *testing.T, options python.Options) *python.Interpreter {
	t.Helper()
	interpreter, err := python.Start(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, interpreter.Close()) })
	return interpreter
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// header is line 1 of most files, so that the line after it is 2.
const header = "from airflow import DAG; from airflow.decorators import task; from airflow.models import Variable; " +
	"from airflow.operators.bash import BashOperator; from airflow.operators.empty import EmptyOperator; " +
	"import datetime, os, signal, sys, time"

// folder writes dag.py and pairs of a name and a content.
func folder(t testing.TB, dag string, more ...string) string {
	t.Helper()
	root := t.TempDir()
	for pair := range slices.Chunk(append(more, "dag.py", dag), 2) {
		path := filepath.Join(root, pair[0])
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(pair[1]), 0o644))
	}
	return root
}

func load(t *testing.T, request python.LoadRequest) *python.Loaded {
	t.Helper()
	request.File = "dag.py"
	loaded, err := shared.Load(t.Context(), request)
	must(t, err)
	return loaded
}

func loadSound(t *testing.T, request python.LoadRequest) *python.Loaded {
	t.Helper()
	loaded := load(t, request)
	if loaded.Error != nil {
		t.Fatal(loaded.Error.Traceback)
	}
	return loaded
}

// taskContext is the scheduled run of DAG d for 1 March 2024.
func taskContext(taskID string) flow.TaskContext {
	day := func(n int) *time.Time { return new(time.Date(2024, 3, n, 0, 0, 0, 0, time.UTC)) }
	return flow.TaskContext{
		File: "dag.py", AirflowVersion: 2, DAGID: "d", TaskID: taskID, MapIndex: -1, TryNumber: 1,
		RunID: "scheduled__1", RunType: flow.RunScheduled, LogicalDate: day(1), IntervalStart: day(1), IntervalEnd: day(2),
		RunAfter: *day(2), RunStartedAt: new(day(2).Add(time.Nanosecond)), PreviousLogicalDate: day(0), NextLogicalDate: day(2),
	}
}

// log is a task's output, which a test can wait on.
type log struct {
	mu      sync.Mutex
	text    bytes.Buffer
	written chan struct{}
}

func newLog() *log { return &log{written: make(chan struct{}, 1)} }

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case l.written <- struct{}{}:
	default:
	}
	return l.text.Write(p)
}

func (l *log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (l *log) await(t *testing.T, text string) {
	t.Helper()
	for !strings.Contains(l.String(), text) {
		select {
		case <-l.written:
		case <-time.After(time.Minute):
			t.Fatalf("%q never came:\n%s", text, l)
		}
	}
}

// host is the task API of one run, in memory.
type host struct {
	python.Host
	variables, connections map[string]string
	// failures are returned, in turn, by the next calls of Variable.
	failures []error
	past     *flow.PastRun
	pastAsks int
	taskID   string
	xcoms    []flow.XCom
	reports  []flow.Report
	masker   mask.Masker
}

func (h *host) Masker() *mask.Masker { return &h.masker }

func (h *host) Variable(_ context.Context, key string) (string, bool, error) {
	if len(h.failures) > 0 {
		err := h.failures[0]
		h.failures = h.failures[1:]
		return "", false, err
	}
	value, found := h.variables[key]
	return value, found, nil
}

func (h *host) VariableSecrets(context.Context, string) ([]string, error) { return nil, nil }

func (h *host) Connection(_ context.Context, id string) (string, bool, error) {
	text, found := h.connections[id]
	return text, found, nil
}

func (h *host) SetVariable(_ context.Context, key, value, _ string) error {
	h.variables[key] = value
	return nil
}

func (h *host) DeleteVariable(_ context.Context, key string) error {
	delete(h.variables, key)
	return nil
}

func (h *host) PullXComs(_ context.Context, query flow.XComQuery) (found []flow.XCom, _ error) {
	for _, xcom := range slices.Backward(h.xcoms) {
		if xcom.Key == query.Key && (len(query.TaskIDs) == 0 || slices.Contains(query.TaskIDs, xcom.TaskID)) {
			found = append(found, xcom)
		}
	}
	return found, nil
}

func (h *host) PushXCom(_ context.Context, push flow.Push) error {
	h.xcoms = append(h.xcoms, flow.XCom{TaskID: h.taskID, MapIndex: -1, Key: push.Key, Value: push.Value})
	return nil
}

func (h *host) PreviousSuccess(context.Context) (*flow.PastRun, error) {
	h.pastAsks++
	return h.past, nil
}

func (h *host) DescribeAttempt(context.Context, flow.Description) error { return nil }

func (h *host) Report(_ context.Context, report flow.Report) error {
	h.reports = append(h.reports, report)
	return nil
}

// result is the latest XCom, as people see it.
func (h *host) result() string {
	if len(h.xcoms) == 0 {
		return ""
	}
	return string(python.PlainXCom(h.xcoms[len(h.xcoms)-1].Value))
}

func (h *host) start(t *testing.T, interpreter *python.Interpreter, root, taskID string) (*python.Process, *log) {
	t.Helper()
	h.taskID, h.reports = taskID, nil
	output := newLog()
	process, err := interpreter.StartTask(t.Context(), python.TaskRequest{Folder: root, Context: taskContext(taskID), Host: h, Output: output})
	must(t, err)
	return process, output
}

// run runs a task, and checks that its one report and its exit status agree with the state.
func (h *host) run(t *testing.T, root, taskID string, want flow.State) (flow.Report, string) {
	t.Helper()
	process, output := h.start(t, shared, root, taskID)
	exit, err := process.Wait()
	must(t, err)
	if len(h.reports) != 1 || h.reports[0].State != want || (exit.Code == 1) != (want == flow.Failed) || exit.Code > 1 {
		t.Fatalf("%s: want %s, got %+v and %+v\n%s", taskID, want, h.reports, exit, output)
	}
	return h.reports[0], h.masker.Text(output.String()) // The worker's log hides what the Host knows.
}
