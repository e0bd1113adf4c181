//go:build long && linux

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/harness"
)

func peakMiB(t *testing.T, process *harness.Process) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
	if err != nil {
		t.Fatal(err)
	}
	kib, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]))
	return kib >> 10
}

func TestLongTenThousandMappedInstances(t *testing.T) {
	s := harness.NewStandalone(t)
	s.DAGs.WriteDAG("d.py", `
with manual("d"):
    @task
    def numbers(): return list(range(10_000))
    @task
    def double(n): return 2 * n
    @task
    def total(values): return sum(values)
    total(double.expand(n=numbers()))
`)
	run := s.Start().Trigger("d", nil)
	began := time.Now()
	for done := 250; done < 10_000; done += 250 { // each wait has a time limit of its own
		s.AwaitValue(fmt.Sprintf("/api/v2%s/taskInstances/double/%d", run.Path(), done), "success", "state")
	}
	run.Await("success")
	expectEqual(t, "the total", run.XCom("total"), "99990000")
	peak := peakMiB(t, s.Process)
	t.Logf("%s, with a peak of %d MiB", time.Since(began).Round(time.Second), peak)
	if peak >= 300 {
		t.Error("that is too much memory")
	}
}
