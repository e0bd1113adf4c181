//go:build cluster

package cluster

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/test/gitserver"
	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

const benchFiles = 1000

func benchDAG(dagID string) string {
	return harness.Prelude + fmt.Sprintf(`
with manual(%q):
    steps = [bash(f"t{n}", "true") for n in range(20)]
    for before, after in zip(steps, steps[1:]): before >> after
`, dagID)
}

func manyFiles() gitserver.Files {
	files := gitserver.Files{}
	for n := range benchFiles {
		files[fmt.Sprintf("team%d/dag%d.py", n%20, n)] = benchDAG(fmt.Sprint("dag", n))
	}
	return files
}

func report(b *testing.B, samples []time.Duration) {
	slices.Sort(samples)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(samples[len(samples)/2].Milliseconds()), "median-ms")
	b.ReportMetric(float64(samples[len(samples)-1].Milliseconds()), "worst-ms")
}

// BenchmarkWebhookToListed times a one-file merge among a thousand files, with a leader and a standby.
func BenchmarkWebhookToListed(b *testing.B) {
	s := newGitSite(b, manyFiles())
	s.defaultTiming()
	s.pod()
	s.pod()
	s.AwaitValue("/api/v2/dags?limit=1", fmt.Sprint(benchFiles), "total_entries")
	var samples []time.Duration
	for range 11 {
		dagID := fmt.Sprint("merged_", len(samples), "_")
		s.git.Commit("Add a DAG", gitserver.Files{"team0/" + dagID + ".py": benchDAG(dagID)})
		start := time.Now()
		s.git.Webhook(s.webhook, webhookSecret)
		s.AwaitValue("/api/v2/dags?dag_id_pattern="+dagID, dagID, "dags", 0, "dag_id")
		samples = append(samples, time.Since(start))
	}
	report(b, samples)
}

// BenchmarkHandover times from a signal to the leader until the next task starts, at the default settings and
// with a thousand DAGs. The task before it is let go only once the leader has ended.
func BenchmarkHandover(b *testing.B) {
	for name, signal := range map[string]syscall.Signal{"SIGTERM": syscall.SIGTERM, "SIGKILL": syscall.SIGKILL} {
		b.Run(name, func(b *testing.B) {
			s := newSite(b, servers.MySQL)
			s.defaultTiming()
			for name, content := range manyFiles() {
				s.dags.Write(name, content)
			}
			s.writeDAG("d.py", `
with manual("d", default_args=ARGS):
    bash("first", f"{note('first')}; {until('go-{{ dag_run.conf.n }}')}") >> bash("second", note("second"))
`)
			s.processWorker()
			leader := s.readyScheduler()
			var samples []time.Duration
			for range 3 {
				n := len(samples)
				s.awaitLeader(leader)
				standby := s.readyScheduler()
				s.Trigger("d", map[string]any{"n": n})
				s.ledger.await("first", n+1)
				start := time.Now()
				leader.Signal(signal)
				leader.Wait()
				s.ledger.say(fmt.Sprint("go-", n))
				s.ledger.await("second", n+1)
				samples, leader = append(samples, s.ledger.times("second")[n].Sub(start)), standby
			}
			report(b, samples)
		})
	}
}
