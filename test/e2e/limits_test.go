//go:build long && linux

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/medusa-scheduler/medusa/kjob"
	"github.com/medusa-scheduler/medusa/test/harness"
)

// underCap starts a standalone, and fails the test if it ever takes more memory than it may.
func underCap(t *testing.T, capMiB int, files map[string]string) *harness.Standalone {
	s := harness.NewStandalone(t)
	for name, content := range files {
		s.DAGs.WriteDAG(name, content)
	}
	s.Start()
	t.Cleanup(func() {
		peak := peakMiB(t, s.Process)
		t.Logf("the peak was %d MiB", peak)
		if peak > capMiB {
			t.Errorf("that is over the cap of %d MiB", capMiB)
		}
	})
	return s
}

func awaitProblem(t *testing.T, s *harness.Standalone, says string) {
	t.Helper()
	harness.Eventually(t, "a problem that says "+says, func() bool { return strings.Contains(s.Get("/api/medusa/v1/problems").String(), says) })
}

func TestLongLimitsOnAFile(t *testing.T) {
	padded := func(id string, size int) string {
		code := fmt.Sprintf("with manual(%q): pass\n#", id)
		return code + strings.Repeat("x", size-len(code)-len(harness.Prelude))
	}
	s := underCap(t, 250, map[string]string{
		"at.py": padded("at", 8<<20), "past.py": padded("past", 8<<20+1),
		"slow.py": "time.sleep(40)", "patient.py": "time.sleep(20)\nwith manual('patient'): pass",
		"hog.py": "held = bytearray(1100 << 20)", "large.py": "held = bytearray(800 << 20)\nwith manual('large'): pass",
		"id.py": "with manual('x' * 250): pass", "longer.py": "with manual('x' * 251): pass",
	})
	for _, id := range []string{"at", "patient", "large", strings.Repeat("x", 250)} {
		s.AwaitDAG(id)
	}
	for _, says := range []string{"8 MiB", "still running after 30s", "MemoryError", "250"} {
		awaitProblem(t, s, says)
	}
	expectEqual(t, "DAGs", s.Get("/api/v2/dags").At("total_entries").String(), "4")
}

func TestLongLimitsOnAFolder(t *testing.T) {
	for name, c := range map[string]struct {
		files int
		size  int64
		says  string
	}{"files": {99_999, 0, "100000 files"}, "bytes": {127, 8 << 20, "1024 MiB"}} {
		t.Run(name, func(t *testing.T) {
			s := underCap(t, 400, nil)
			s.Process.Signal(syscall.SIGSTOP)
			for n := range c.files {
				sparseFile(t, filepath.Join(s.DAGs.Path, fmt.Sprint(n, ".bin")), c.size)
			}
			s.DAGs.WriteDAG("d.py", "with manual('d'): pass")
			s.Process.Signal(syscall.SIGCONT)
			s.AwaitDAG("d")
			sparseFile(t, filepath.Join(s.DAGs.Path, "one more"), c.size)
			s.Process.Await(c.says)
			s.Trigger("d", nil).Await("success")
		})
	}
}

func TestLongLimitsOnTasks(t *testing.T) {
	const wide = "from airflow.operators.empty import EmptyOperator\nwith manual('d%[1]d'):\n for n in range(%[1]d): EmptyOperator(task_id=f't{n}')"
	s := underCap(t, 700, map[string]string{"at.py": fmt.Sprintf(wide, 50_000), "past.py": fmt.Sprintf(wide, 50_001)})
	s.Trigger("d50000", nil).Await("success")
	awaitProblem(t, s, "the limit is 50000")
}

func TestLongLimitsOnMapping(t *testing.T) {
	s := underCap(t, 500, map[string]string{"d.py": `
with manual("d"):
    for n in (100_000, 100_001):
        task(lambda x: x, task_id=f"m{n}", pool="closed").expand(x=task(lambda n: [0] * n, task_id=f"list{n}")(n))
`})
	s.Call("POST", "/api/v2/pools", map[string]any{"name": "closed", "slots": 0})
	run := s.Trigger("d", nil)
	s.AwaitValue("/api/v2"+run.Path()+"/taskInstances/m100000/listMapped?limit=1", "100000", "total_entries")
	run.AwaitTask("m100001", "upstream_failed", "state")
	expectContains(t, run.Task("m100001").String(), "100000")
}

func TestLongLimitsOnWhatATaskGives(t *testing.T) {
	s := underCap(t, 250, map[string]string{"d.py": `
with manual("d"):
    for name, extra in (("at", 0), ("past", 1)):
        task(lambda size: "x" * size, task_id="xcom_" + name)((4 << 20) - 2 + extra)
        bash("line_" + name, f"head -c {(512 << 10) + extra} /dev/zero | tr '\\0' x")
        bash("log_" + name, f"yes {'x' * 99} | head -c {(2 << 30) - 1000 + 2000 * extra}", do_xcom_push=False)
    bash("script", "true " + "x" * (4 << 20))
`})
	run := s.Trigger("d", nil)
	for _, taskID := range []string{"xcom_at", "line_at", "line_past", "log_at", "log_past", "script"} {
		run.AwaitTask(taskID, "success", "state")
	}
	run.Await("failed")
	expectEqual(t, "the largest XCom", len(run.XCom("xcom_at")), 4<<20-2)
	expectContains(t, run.Log("xcom_past"), "the limit is 4194304")
	expectEqual(t, "the longest last line", len(run.XCom("line_at")), 512<<10)
	expectContains(t, run.Log("line_past"), "longer than 512 KiB")
	for taskID, cut := range map[string]bool{"log_at": false, "log_past": true} {
		end := s.Get("/api/medusa/v1" + run.Path() + "/taskInstances/" + taskID + "/log/window").At("text").String()
		expectEqual(t, taskID+" says that it was cut", strings.Contains(end, "GiB"), cut)
	}
}

func TestLongLimitsOnAJobsScript(t *testing.T) {
	for size, fits := range map[int]bool{1_000_000: true, 1_000_001: false} {
		_, _, err := kjob.Render(kjob.Spec{Name: "job", Image: "image", Script: strings.Repeat("x", size)})
		expectEqual(t, fmt.Sprint("a script of ", size, " bytes is taken"), err == nil, fits)
	}
}

func TestLongLimitsOnARequest(t *testing.T) {
	s := underCap(t, 200, map[string]string{"d.py": "with manual('d'): pass"})
	s.AwaitDAG("d")
	text := func(size int) string { return strings.Repeat("x", size) }
	const runs, variables = "/api/v2/dags/d/dagRuns", "/api/v2/variables"
	for _, c := range []struct {
		what           string
		limit, refusal int
		request        func(size int) (method, path string, body any)
	}{
		{"conf", 1 << 20, 400, func(n int) (string, string, any) {
			return "POST", runs, map[string]any{"logical_date": nil, "conf": map[string]string{"k": text(n - len(`{"k":""}`))}}
		}},
		{"nesting", 100, 400, func(n int) (string, string, any) {
			return "POST", runs, map[string]any{"logical_date": nil,
				"conf": json.RawMessage(strings.Repeat(`{"k":`, n) + "1" + strings.Repeat("}", n))}
		}},
		{"note", 4000, 400, func(n int) (string, string, any) {
			return "POST", runs, map[string]any{"logical_date": nil, "note": text(n)}
		}},
		{"Variable", 1 << 20, 400, func(n int) (string, string, any) {
			return "POST", variables, map[string]any{"key": fmt.Sprint(n), "value": text(n)}
		}},
		{"name", 250, 400, func(n int) (string, string, any) {
			return "POST", variables, map[string]any{"key": text(n), "value": ""}
		}},
		{"body", 4 << 20, 413, func(n int) (string, string, any) {
			return "POST", variables, map[string]any{"value": text(n - len(`{"value":""}`))}
		}},
		{"query value", 1000, 422, func(n int) (string, string, any) { return "GET", "/api/v2/dags?tags=" + text(n), nil }},
		{"query values", 100, 422, func(n int) (string, string, any) { return "GET", "/api/v2/dags?" + strings.Repeat("tags=a&", n), nil }},
	} {
		if status, answer := s.Try(c.request(c.limit)); status == c.refusal {
			t.Errorf("%s at its limit: %d %.300s", c.what, status, answer)
		}
		if status, answer := s.Try(c.request(c.limit + 1)); status != c.refusal {
			t.Errorf("%s past its limit: %d %.300s", c.what, status, answer)
		}
	}
}
