//go:build cluster

package cluster

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// chainsDAG has a chain of @task functions, and one of shell tasks, on a queue.
const chainsDAG = `
@task
def step(n): return n + 1
with manual("python-%[1]s", default_args={"queue": %[2]q}):
    n = 0
    for _ in range(%[3]d): n = step(n)
with manual("shell-%[1]s", default_args={"queue": %[2]q}):
    steps = [bash(f"t{n}", "true") for n in range(%[3]d)]
    for a, b in zip(steps, steps[1:]): a >> b
`

// BenchmarkWarmPods times chains in a warm pod and as Jobs, in turn, and gives the median time for each task.
func BenchmarkWarmPods(b *testing.B) {
	for _, runtime := range []struct{ name, python, image string }{
		{"builtin", "", pythonImage},
		// This image has the scheduler's version of Python, so its pods get the runtime compiled.
		{"same-python", "", providersImage},
		{"airflow-3", "airflow-3", airflowImage(3)},
		{"airflow-2", "airflow-2", airflowImage(2)},
	} {
		b.Run(runtime.name, func(b *testing.B) {
			const rounds = 3
			lengths := map[string]int{"warm": 20, "job": 5}
			s, namespace := newBenchSite(b), newNamespace(b)
			for place, length := range lengths {
				s.writeDAG(place+".py", fmt.Sprintf(chainsDAG, place, s.queue+place, length))
			}
			if runtime.python == "" {
				s.scheduler()
			} else {
				s.start("AIRFLOW_HOME="+b.TempDir(), "scheduler", "--dags-folder", s.dags.Path, "--python", testPython(runtime.python))
			}
			s.podWorker(s.queue+"warm", namespace, runtime.image, "--warm-pods", "1")
			s.podWorker(s.queue+"job", namespace, runtime.image)
			b.ReportMetric(s.timeRun(b, "python-warm"), "cold-s/run")
			s.timeRun(b, "shell-warm")
			times := map[string][]float64{}
			for range rounds {
				for _, place := range []string{"warm", "job"} {
					for _, kind := range []string{"python", "shell"} {
						dag := kind + "-" + place
						times[dag] = append(times[dag], s.timeRun(b, dag)/float64(lengths[place]))
					}
				}
				time.Sleep(5 * time.Second) // The node is still clearing the last pod away.
			}
			for dag, seconds := range times {
				slices.Sort(seconds)
				b.ReportMetric(1000*seconds[rounds/2], dag+"-ms/task")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}
