package plan

import (
	"fmt"
	"testing"

	"github.com/medusa-scheduler/medusa/internal/flow/flowtest"
)

// BenchmarkWideRun shows whether the cost of a task depends on the width of its run.
func BenchmarkWideRun(b *testing.B) {
	for _, width := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(width), func(b *testing.B) {
			version := flowtest.DAG("wide", "first > "+names("t", width)+" > last").Version()
			for b.Loop() {
				s := newScene(b, 16)
				s.addVersion(version)
				s.trigger("wide", nil)
				s.finishAll()
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*width), "µs/task")
		})
	}
}
