// Package harness runs medusa as real processes for the end-to-end and cluster tests.
package harness

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/medusa-scheduler/medusa/internal/cli"
	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Password is admin's, in every process that the harness starts.
const Password = "the password of the tests"

// patience is how long a test waits for anything. It is no measure of speed.
const patience = 90 * time.Second

// Main is the TestMain of a package that uses the harness. The test binary doubles as medusa, so that Go's
// test cache and race detector both cover it.
func Main(m *testing.M) {
	if os.Args[0] == "medusa" {
		if now, err := time.Parse(time.RFC3339, os.Getenv("TEST_CLOCK")); err == nil {
			flow.SetClock(now)
		}
		if limit, err := strconv.ParseUint(os.Getenv("TEST_MAX_DESCRIPTORS"), 10, 64); err == nil {
			_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: limit})
		}
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// command gives medusa with these arguments. Leading ones of the form NAME=value go into its environment.
func command(ctx context.Context, t testing.TB, args []string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	settings := slices.IndexFunc(args, func(arg string) bool { return !strings.Contains(arg, "=") })
	cmd := exec.CommandContext(ctx, self, args[settings:]...)
	cmd.Args[0] = "medusa"
	cmd.Env = slices.Concat(os.Environ(), []string{"MEDUSA_ADMIN_PASSWORD=" + Password, "GORACE=halt_on_error=1"}, args[:settings])
	return cmd
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs medusa to its end. Leading arguments of the form NAME=value go into its environment.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := command(ctx, t, args)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("medusa %v: %v\n%s", args, err, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Process is a medusa that runs until the test ends.
type Process struct {
	t     testing.TB
	cmd   *exec.Cmd
	ended chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// Start starts medusa, with arguments as for Run. Its output is shown if the test fails.
func Start(t testing.TB, args ...string) *Process {
	t.Helper()
	return StartProgram(t, command(context.Background(), t, args))
}

// StartProgram is Start for a program other than the test binary.
func StartProgram(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, ended: make(chan struct{})}
	p.cmd.Stdout = p
	p.cmd.Stderr = p
	p.cmd.WaitDelay = time.Second
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.Signal(syscall.SIGCONT)
		p.Stop()
		if output := p.Output(); t.Failed() || strings.Contains(output, "DATA RACE") || strings.Contains(output, "panic:") {
			t.Errorf("the output of medusa %s:\n%s", strings.Join(p.cmd.Args[1:], " "), output)
		}
	})
	return p
}

func (p *Process) Write(output []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(output)
}

// Output is all that the process has printed so far.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Await waits for output that matches a pattern, and gives the match of its last group.
func (p *Process) Await(pattern string) string {
	p.t.Helper()
	var match []string
	Eventually(p.t, "output that matches "+pattern, func() bool {
		ended := p.Ended()
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.Output())
		if match == nil && ended {
			p.t.Fatalf("medusa ended without printing %s", pattern)
		}
		return match != nil
	})
	return match[len(match)-1]
}

// Ended reports whether the process has exited.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// PID is the id of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal signals the process, if it still runs.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Wait gives the exit status.
func (p *Process) Wait() int {
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.t.Errorf("medusa does not end")
		p.Signal(syscall.SIGQUIT)
		<-p.ended
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop ends the process with SIGTERM, and gives its exit status.
func (p *Process) Stop() int {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill ends the process with SIGKILL.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	p.Wait()
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(min(200*time.Millisecond, 2*time.Millisecond+time.Since(start)/50)) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
