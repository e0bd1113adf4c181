package python

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// bootstrap must parse in any Python, so that an old one can say that it is.
const bootstrap = `import sys
if sys.version_info < (3, 9): sys.exit("it is Python %d.%d" % sys.version_info[:2])
sys.path[:] = [sys.argv.pop()] + [p for p in sys.path if p]
sys.dont_write_bytecode = False
from medusa.runtime.server import main
main()`

const (
	startTimeout = time.Minute
	stopTimeout  = 5 * time.Second
)

// command is a message to the server.
type command struct {
	Op          string `json:"op"`
	ID          int    `json:"id"`
	Descriptors int    `json:"descriptors,omitempty"`
	Signal      int    `json:"signal,omitempty"`
}

// event is a message from the server.
type event struct {
	Event    string   `json:"event"`
	ID       int      `json:"id"`
	PID      int      `json:"pid"`
	Code     int      `json:"code"`
	Signaled bool     `json:"signaled"`
	Error    string   `json:"error"`
	Missing  []string `json:"missing"`
}

// forked is the server's record of one child. Its fields are set before the matching channel closes.
type forked struct {
	id      int
	pid     int
	started chan struct{}
	exit    Exit
	err     error
	ended   chan struct{}
}

// server is one life of the warm interpreter.
type server struct {
	process *exec.Cmd
	stderr  lastLine
	socket  *net.UnixConn
	missing []string

	sendMu sync.Mutex

	mu       sync.Mutex
	lastID   int
	children map[int]*forked
	lost     error

	done chan struct{}
}

func startServer(ctx context.Context, executable, library string) (*server, error) {
	socket, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	s := &server{socket: socket, children: map[int]*forked{}, done: make(chan struct{})}
	s.process = exec.Command(executable, "-c", bootstrap, library)
	s.process.Env = environment()
	s.process.Stderr = &s.stderr
	s.process.ExtraFiles = []*os.File{theirs}
	s.process.WaitDelay = time.Second
	// A terminal's Ctrl-C is for Medusa, which then ends its tasks in order.
	s.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	err = s.process.Start()
	_ = theirs.Close()
	if err != nil {
		_ = socket.Close()
		return nil, unusable(executable, errors.Unwrap(err))
	}

	bounded, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	keep := context.AfterFunc(bounded, func() { _ = socket.Close() })
	events := json.NewDecoder(socket)
	var ready event
	err = events.Decode(&ready)
	if !keep() || err != nil {
		cause := s.reap()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, unusable(executable, cause)
	}
	s.missing = ready.Missing
	go s.listen(events)
	return s, nil
}

func unusable(executable string, cause error) error {
	return fmt.Errorf("cannot use %s: %w; name a CPython 3.9 or later with --python", executable, cause)
}

// environment is ours without Medusa's settings, which hold credentials.
func environment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "MEDUSA_") })
	return append(inherited,
		// A file that loops over a set must give the same definition in every process.
		"PYTHONHASHSEED=0",
		// Without this, macOS aborts a forked child that first uses a system framework.
		"OBJC_DISABLE_INITIALIZE_FORK_SAFETY=YES")
}

// socketPair gives our end of a new connection, and the end to hand over.
func socketPair() (*net.UnixConn, *os.File, error) {
	// macOS has no SOCK_CLOEXEC, so keep other goroutines from forking until the flag is set.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "python"), os.NewFile(uintptr(pair[1]), "medusa")
	defer func() { _ = ours.Close() }()
	conn, err := net.FileConn(ours)
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

// listen follows the server's events until it ends, then fails the children that it left.
func (s *server) listen(events *json.Decoder) {
	defer close(s.done)
	for {
		var e event
		if events.Decode(&e) != nil {
			break
		}
		s.record(e)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lost = fmt.Errorf("the Python interpreter was lost: %w", s.reap())
	for _, child := range s.children {
		// A server that was killed could not end its children.
		if child.pid > 0 && !s.process.ProcessState.Success() {
			_ = syscall.Kill(-child.pid, syscall.SIGKILL)
		}
		child.err = s.lost
		close(child.ended)
	}
}

func (s *server) record(e event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	child := s.children[e.ID]
	switch {
	case child == nil:
		return
	case e.Event == "forked":
		child.pid = e.PID
		close(child.started)
		return
	case e.Event == "exited":
		child.exit = Exit{Code: e.Code, Signaled: e.Signaled}
	default:
		child.err = fmt.Errorf("the Python interpreter cannot fork: %s", e.Error)
	}
	delete(s.children, e.ID)
	close(child.ended)
}

// reap waits for the process, whose socket has closed, and says why it ended.
func (s *server) reap() error {
	_ = s.socket.Close()
	overdue := time.AfterFunc(stopTimeout, func() { _ = s.process.Process.Kill() })
	defer overdue.Stop()
	_ = s.process.Wait()
	if said := s.stderr.String(); said != "" && s.process.ProcessState.Exited() {
		return errors.New(said)
	}
	return errors.New(s.process.ProcessState.String())
}

func (s *server) alive() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lost == nil
}

func (s *server) stop() {
	_ = s.socket.Close()
	<-s.done
}

// fork starts a child that owns copies of the files.
func (s *server) fork(ctx context.Context, files []*os.File) (*forked, error) {
	s.mu.Lock()
	if s.lost != nil {
		s.mu.Unlock()
		return nil, s.lost
	}
	s.lastID++
	child := &forked{id: s.lastID, started: make(chan struct{}), ended: make(chan struct{})}
	s.children[child.id] = child
	s.mu.Unlock()

	descriptors := make([]int, len(files))
	for i, file := range files {
		descriptors[i] = int(file.Fd())
	}
	s.send(command{Op: "fork", ID: child.id, Descriptors: len(files)}, syscall.UnixRights(descriptors...))
	select {
	case <-child.started:
		return child, nil
	case <-child.ended:
		return child, child.err
	case <-ctx.Done():
		s.signal(child, syscall.SIGKILL)
		return nil, ctx.Err()
	}
}

func (s *server) signal(child *forked, signal syscall.Signal) {
	s.send(command{Op: "signal", ID: child.id, Signal: int(signal)}, nil)
}

// send gives the server up when a message cannot be written; listen then tells everyone.
func (s *server) send(c command, rights []byte) {
	line, _ := json.Marshal(c) // Numbers and a constant always encode.
	line = append(line, '\n')
	s.sendMu.Lock()
	defer s.sendMu.Unlock()
	_ = s.socket.SetWriteDeadline(time.Now().Add(startTimeout))
	written, _, err := s.socket.WriteMsgUnix(line, rights, nil)
	if err == nil && written < len(line) {
		_, err = s.socket.Write(line[written:])
	}
	if err != nil {
		_ = s.socket.Close()
	}
}

// lastLine remembers the end of what the server wrote, which says why it failed.
type lastLine struct{ tail []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	const kept = 1024
	l.tail = append(l.tail, p...)
	l.tail = l.tail[max(0, len(l.tail)-kept):]
	return len(p), nil
}

func (l *lastLine) String() string {
	text := bytes.TrimSpace(l.tail)
	return string(text[bytes.LastIndexByte(text, '\n')+1:])
}
