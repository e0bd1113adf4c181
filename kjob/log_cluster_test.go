//go:build cluster

package kjob

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// scripts/test-images makes it. It has no program but a shell, and its user is not root.
var shellOnlyImage = path.Dir(shellImage) + "/shell-only:1"

// numbered gives a script of built-in commands that prints numbered lines, and what it prints.
func numbered(count int) (script, output string) {
	var text strings.Builder
	for n := range count {
		fmt.Fprintln(&text, n+1)
	}
	return fmt.Sprintf(`n=1; while [ $n -le %d ]; do echo $n; n=$((n+1)); done; `, count), text.String()
}

// untilCued waits for the follower's first cue, which comes only after a rotation.
const untilCued = `until [ -s /.kjob-cues/log ]; do sleep 0.2; done; `

func expectLog(t *testing.T, f *following, want string) {
	t.Helper()
	got := f.log.String()
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	if got != want || f.outcome.LogGap != "" {
		t.Errorf("got %d bytes of %d, which differ from byte %d: %.200q; gap: %q", len(got), len(want), same, got[same:], f.outcome.LogGap)
	}
}

// awaitRotation waits until the node no longer serves the start of the only pod's log.
func (l *lab) awaitRotation() {
	l.t.Helper()
	l.until("the node has rotated the log", func() bool {
		pods := l.pods()
		if len(pods) == 0 || pods[0].Status.Phase != corev1.PodRunning {
			return false
		}
		start, err := l.typed.Pods(l.namespace).GetLogs(pods[0].Name, &corev1.PodLogOptions{LimitBytes: new(int64(100))}).DoRaw(l.ctx)
		return err == nil && !strings.Contains(string(start), "part 0")
	})
}

func TestBurstAtExitIsWhole(t *testing.T) {
	script, want := numbered(60000)
	for name, spec := range map[string]Spec{
		"a script":       {Script: "seq 60000; printf error >&2; exit 3"},
		"a shell's args": {PodTemplate: []byte(`spec: {containers: [{command: [sh, -c], args: ["seq 60000; printf error; exit 3"]}]}`)},
		"only a shell":   {Image: shellOnlyImage, Script: "all=$(" + script + `); echo "$all"; printf error; exit 3`},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			f := l.follow(l.start(spec), FollowOptions{})
			expect(t, "exit code", *f.ends(Exited, true).ExitCode, 3)
			expectLog(t, f, want+"error")
		})
	}
}

func TestLogIsWholeThroughRotation(t *testing.T) {
	for name, width := range map[string]int{"short lines": 200, "long lines": 40000} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			count := 12 << 20 / width
			// The lines keep coming, in bursts, until after the rotation.
			script := fmt.Sprintf(`pad=$(printf %%0%dd 0); n=0; more() { n=$((n+1)); echo $n $pad; }
				while [ $n -lt %d ]; do more; done
				until [ -s /.kjob-cues/log ] && [ -e /.kjob-log/live ] && [ ! -s /.kjob-log/live ]; do more; more; sleep 0.01; done
				more; echo $n lines`, width, count)
			f := l.follow(l.start(Spec{Script: script}), FollowOptions{})
			f.ends("", true)
			var want strings.Builder
			lines := strings.Count(f.log.String(), "\n") - 1
			for n := range lines {
				fmt.Fprintf(&want, "%d %0*d\n", n+1, width, 0)
			}
			expectLog(t, f, fmt.Sprintf("%s%d lines\n", &want, lines))
		})
	}
}

func TestLateFollowerGetsWhatWasRotatedAway(t *testing.T) {
	// Few long lines fill the node's file at the least cost, but a shell by itself copies short ones faster.
	const wide = `awk 'BEGIN { for (n = 1; n <= 11000; n++) printf "%01000d\n", n }'; `
	var wideLog strings.Builder
	for n := range 11000 {
		fmt.Fprintf(&wideLog, "%01000d\n", n+1)
	}
	narrow, narrowLog := numbered(240000)
	for name, spec := range map[string]Spec{
		"while it runs":        {Script: wide + untilCued + "exit 3"},
		"after it has ended":   {Script: wide + "exit 3"},
		"only a shell":         {Image: shellOnlyImage, Script: narrow + "exit 3"},
		"after its time is up": {Script: wide + "exit 3", Timeout: time.Second},
	} {
		want := wideLog.String()
		if spec.Image == shellOnlyImage {
			want = narrowLog
		}
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			ref := l.start(spec)
			l.awaitRotation()
			if spec.Timeout > 0 {
				l.until("the timeout has passed", func() bool { return time.Since(l.pods()[0].CreationTimestamp.Time) > 15*time.Second })
			}
			f := l.follow(ref, FollowOptions{})
			expect(t, "exit code", *f.ends(Exited, true).ExitCode, 3)
			if spec.Timeout == 0 || f.outcome.LogGap == "" { // A pod that is being ended has one try, which a rotation can spoil.
				expectLog(t, f, want)
			}
		})
	}
}

// awaitRotations waits until the node has rotated a log of numbered lines so many times. It gives the number of a line
// that the node still serves.
func (l *lab) awaitRotations(count int) (line int) {
	l.t.Helper()
	l.until("the node has rotated the log", func() bool {
		start, _ := l.typed.Pods(l.namespace).GetLogs(l.pods()[0].Name, &corev1.PodLogOptions{LimitBytes: new(int64(4000))}).DoRaw(l.ctx)
		if found := numberedLine.FindSubmatch(start); found != nil {
			first, _ := strconv.Atoi(string(found[1]))
			if first > max(line, 1) {
				line = first
				count--
			}
		}
		return count == 0
	})
	return line
}

var numberedLine = regexp.MustCompile(`line (\d+) `)

// The follower's destination takes nothing until a whole file of the node's has come and gone.
func TestStalledFollowerGetsWhatWasRotatedAwayOrAMark(t *testing.T) {
	const program = `BEGIN { while (++n) { printf "line %d %01000d\n", n, 0; if (n % 300 == 0) { fflush(); system("sleep 0.2") } } }`
	for name, spec := range map[string]Spec{
		"a script":        {Script: "awk '" + program + "'"},
		"another program": {Command: []string{"awk", program}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			ref := l.start(spec)
			f := l.follow(ref, FollowOptions{}).sees("line 1 ")
			f.log.mu.Lock()
			resume := sync.OnceFunc(f.log.mu.Unlock)
			defer resume()
			served := l.awaitRotations(2)
			resume()
			f.sees(fmt.Sprintf("line %d ", served))
			last, marked := 0, false
			for line := range strings.Lines(f.log.String()) {
				var number int
				if _, err := fmt.Sscanf(line, "line %d ", &number); err != nil {
					marked = marked || spec.Script == "" && strings.HasPrefix(line, "[kjob] Lines may be missing")
					continue
				}
				if number <= last || number != last+1 && !marked {
					t.Fatalf("line %d follows line %d", number, last)
				}
				if number == served {
					break
				}
				last = number
				marked = false
			}
			l.check(l.Stop(l.ctx, ref))
			f.ends(Stopped, true)
		})
	}
}

func TestGapIsMarkedWhereTheCommandCannotBeWrapped(t *testing.T) {
	l := newLab(t)
	const program = `BEGIN { for (n = 1; n <= 60000; n++) printf "%0200d\n", n; while (1) { printf "%0200d\n", n++; fflush(); system("sleep 0.1") } }`
	ref := l.start(Spec{Command: []string{"awk", program}})
	f := l.follow(ref, FollowOptions{})
	f.sees("[kjob] Lines may be missing here: the node rotated the log")
	l.check(l.Stop(l.ctx, ref))
	expectIn(t, "gap", f.ends(Stopped, true).LogGap, "rotated")
	last, told := 0, false
	for line := range strings.Lines(f.log.String()) {
		var number int
		if _, err := fmt.Sscanf(strings.TrimLeft(line, "0"), "%d", &number); err == nil {
			if number <= last || number != last+1 && !told {
				t.Fatalf("line %d follows line %d", number, last)
			}
			last = number
		}
		told = strings.HasPrefix(line, "[kjob]")
	}
}

func TestBurstAtExitIsReportedWhereTheCommandCannotBeWrapped(t *testing.T) {
	l := newLab(t)
	outcome := l.follow(l.start(Spec{Command: []string{"seq", "60000"}}), FollowOptions{}).ends("", true)
	expectIn(t, "gap", outcome.LogGap, "burst")
}
