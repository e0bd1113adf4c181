//go:build long

package chaos

import (
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/medusa-scheduler/medusa/test/harness"
	"github.com/medusa-scheduler/medusa/test/servers"
)

// member is one of Medusa's processes, which is started again whenever it ends, as a supervisor would.
type member struct {
	cluster             *cluster
	role, name, address string
	args                []string
	// links holds, by server, the proxy through which it reaches it.
	links map[string]*servers.Proxy
	// vitals is the file in which each of its lives records its memory and goroutines.
	vitals string

	mu      sync.Mutex
	process *harness.Process
	// down is set from a kill until it may start again, and halted at the end.
	down, halted bool
	// exits are the last words of the lives that ended by themselves.
	exits []string
}

func (m *member) supervise() {
	m.revive()
	go func() {
		for m.revive() {
			time.Sleep(250 * time.Millisecond)
		}
	}()
}

// revive starts the process if it should run and does not, and reports whether the test goes on.
func (m *member) revive() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.halted || m.down || m.process != nil && !m.process.Ended() {
		return !m.halted
	}
	if m.process != nil {
		m.exits = append(m.exits, lastLine(m.process.Output()))
		if _, trace, crashed := strings.Cut(m.process.Output(), "panic:"); crashed {
			m.cluster.violate(allWorkFinishes, "%s panicked: %s", m.name, trace)
		}
	}
	m.process = harness.Start(m.cluster.t, m.args...)
	return true
}

func (m *member) current() *harness.Process {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.process
}

// end signals the process, and keeps it down until restart is called.
func (m *member) end(signal syscall.Signal) (restart func()) {
	m.mu.Lock()
	m.down = true
	process := m.process
	m.mu.Unlock()
	process.Signal(signal)
	return func() {
		process.Wait()
		m.mu.Lock()
		defer m.mu.Unlock()
		m.process, m.down = harness.Start(m.cluster.t, m.args...), false
	}
}

func (m *member) pause() (resume func()) {
	process := m.current()
	process.Signal(syscall.SIGSTOP)
	return func() { process.Signal(syscall.SIGCONT) }
}

func (m *member) halt() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.halted = true
	if m.process != nil {
		m.process.Stop()
	}
}
