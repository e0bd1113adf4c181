//go:build long

package chaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"time"
)

// vitalsVariable names the file to which a process of the cluster appends its samples.
const vitalsVariable = "CHAOS_VITALS"

const sampleInterval = 5 * time.Second

// sample is taken by a process of itself. Heap is what its last collection left, and Resident the kernel's figure.
type sample struct {
	PID                               int
	Goroutines, Heap, Resident, Files int
}

func recordVitals(path string) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		panic(err)
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for range time.Tick(sampleInterval) {
		metrics.Read(live)
		var size, resident int
		statm, _ := os.ReadFile("/proc/self/statm")
		_, _ = fmt.Sscan(string(statm), &size, &resident)
		files, _ := os.ReadDir("/proc/self/fd")
		_ = json.NewEncoder(file).Encode(sample{os.Getpid(), runtime.NumGoroutine(), int(live[0].Value.Uint64()) >> 10, resident * os.Getpagesize() >> 10, len(files)})
	}
}

// longestLife gives the samples of the member's process that lived longest.
func (m *member) longestLife() (longest []sample) {
	content, _ := os.ReadFile(m.vitals)
	lives := map[int][]sample{}
	for line := range bytes.Lines(content) {
		var s sample
		if json.Unmarshal(line, &s) == nil {
			lives[s.PID] = append(lives[s.PID], s)
			if len(lives[s.PID]) > len(longest) {
				longest = lives[s.PID]
			}
		}
	}
	return longest
}

// gauges have grown if their last quarter, and their last sample, pass their second quarter by a fifth and by the
// slack. The first quarter is warm-up.
var gauges = []struct {
	name  string
	of    func(sample) int
	unit  float64
	slack int
}{
	{"goroutines", func(s sample) int { return s.Goroutines }, 1, 15},
	{"heap, MiB", func(s sample) int { return s.Heap }, 1024, 2 << 10},
	{"resident, MiB", func(s sample) int { return s.Resident }, 1024, 8 << 10},
	{"open files", func(s sample) int { return s.Files }, 1, 15},
}

// shortestJudged is the life below which warm-up would pass for growth.
const shortestJudged = 10 * time.Minute

// reportVitals shows the floor of each quarter of a life, its lower quartile, which load does not lift and a leak does.
func (c *cluster) reportVitals(table io.Writer) {
	_, _ = fmt.Fprint(table, "process\tlongest life")
	for _, gauge := range gauges {
		_, _ = fmt.Fprint(table, "\t", gauge.name)
	}
	_, _ = fmt.Fprintln(table, "\tverdict")
	for _, m := range c.members {
		samples := m.longestLife()
		life, verdict := time.Duration(len(samples))*sampleInterval, "steady"
		if len(samples) < 4 {
			continue
		} else if life < shortestJudged {
			verdict = "too short to tell"
		}
		_, _ = fmt.Fprint(table, m.name, "\t", life)
		for _, gauge := range gauges {
			var floors [4]int
			_, _ = fmt.Fprint(table, "\t")
			for quarter := range floors {
				var values []int
				for _, s := range samples[len(samples)*quarter/4 : len(samples)*(quarter+1)/4] {
					values = append(values, gauge.of(s))
				}
				slices.Sort(values)
				floors[quarter] = values[len(values)/4]
				_, _ = fmt.Fprintf(table, "%.3g ", float64(floors[quarter])/gauge.unit)
			}
			if life >= shortestJudged && min(floors[3], gauge.of(samples[len(samples)-1])) > floors[1]+max(floors[1]/5, gauge.slack) {
				verdict = "GROWS"
				c.violate(noGrowth, "%s: %s", m.name, gauge.name)
			}
		}
		_, _ = fmt.Fprintln(table, "\t"+verdict)
	}
}
