package podlog

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// keeperRun is the keeper as a process of this machine, with an assembler on its output.
type keeperRun struct {
	t       *testing.T
	cmd     *exec.Cmd
	folder  string
	cues    string
	input   *os.File
	drained chan struct{}

	mu    sync.Mutex
	parts *assembler
	log   bytes.Buffer
	// printed counts all the bytes from the keeper.
	printed, pauses int
}

// keeperSetting is a shell, with or without the programs that the keeper prefers.
type keeperSetting struct {
	shell string
	path  string
	env   []string
}

func inEachShell(t *testing.T, test func(*testing.T, keeperSetting)) {
	t.Parallel()
	for _, shell := range []string{"sh", "bash", "bash sh", "busybox sh"} {
		words := strings.Fields(shell)
		program, err := exec.LookPath(words[0])
		if err != nil {
			continue // The cluster's tests have BusyBox in any case.
		}
		link := filepath.Join(t.TempDir(), words[len(words)-1])
		if err := os.Symlink(program, link); err != nil {
			t.Fatal(err)
		}
		t.Run(shell, func(t *testing.T) { t.Parallel(); test(t, keeperSetting{shell: link, path: os.Getenv("PATH")}) })
		if shell == "busybox sh" {
			continue // It finds its own programs whatever the PATH.
		}
		t.Run(shell+" alone", func(t *testing.T) { t.Parallel(); test(t, keeperSetting{shell: link, path: t.TempDir()}) })
	}
}

func (s keeperSetting) environment() []string {
	return append([]string{"PATH=" + s.path, "code=mine", "line=mine", "oldest=7"}, s.env...)
}

func (s keeperSetting) start(t *testing.T, keep, deadline int, script string) *keeperRun {
	r := &keeperRun{t: t, folder: t.TempDir(), cues: t.TempDir(), drained: make(chan struct{})}
	r.parts = newAssembler("uid", &r.log, markBreak(&r.log))
	r.put("pod", "uid")
	r.put("log", "")
	args := append(KeeperCommand(s.shell), "keeper", r.folder, r.cues, fmt.Sprint(keep), fmt.Sprint(deadline))
	r.cmd = exec.Command(args[0], append(args[1:], s.shell, "-c", script)...)
	r.cmd.Env = s.environment()
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, outputEnd, _ := os.Pipe()
	inputEnd, input, _ := os.Pipe()
	r.input = input
	r.cmd.Stdin = inputEnd
	r.cmd.Stdout = outputEnd
	if err := r.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_ = outputEnd.Close()
	_ = inputEnd.Close()
	t.Cleanup(r.killRest)
	go func() {
		defer close(r.drained)
		_, _ = output.WriteTo(r)
	}()
	return r
}

func (r *keeperRun) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.printed += len(text)
	n, err := r.parts.Write(text)
	if r.parts.paused {
		r.pauses++
		r.ask()
	}
	return n, err
}

func (r *keeperRun) ask() {
	r.put("log", fmt.Sprint(r.parts.wanted.part, r.parts.wanted.offset, r.printed))
}

func (r *keeperRun) put(name, text string) {
	// A node also replaces the file in one step.
	draft := filepath.Join(r.cues, "draft "+text)
	err := errors.Join(os.WriteFile(draft, []byte(text), 0o600), os.Rename(draft, filepath.Join(r.cues, name)))
	if err != nil {
		r.t.Error(err)
	}
}

// killRest does what a runtime does when a container's main process has ended.
func (r *keeperRun) killRest() {
	_ = syscall.Kill(-r.cmd.Process.Pid, syscall.SIGKILL)
	written, _ := os.ReadFile(filepath.Join(r.folder, "pid"))
	leader, err := strconv.Atoi(strings.TrimSpace(string(written)))
	if err == nil {
		_ = syscall.Kill(-leader, syscall.SIGKILL)
	}
	<-r.drained
}

func (r *keeperRun) await(what string, condition func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		r.mu.Lock()
		holds := condition()
		end := string(r.log.Bytes()[max(0, r.log.Len()-200):])
		r.mu.Unlock()
		if holds {
			return
		}
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s; the log ends %q", what, end)
		}
	}
}

func (r *keeperRun) awaitText(text string) {
	r.t.Helper()
	r.await(text, func() bool { return bytes.Contains(r.log.Bytes(), []byte(text)) })
}

func (r *keeperRun) expectEnd(status int, log string) {
	r.t.Helper()
	r.await("the end mark", func() bool { return r.parts.ended })
	r.put("log", cueDone)
	_ = r.cmd.Wait()
	r.killRest()
	if got := r.log.String(); r.cmd.ProcessState.ExitCode() != status || got != log {
		r.t.Errorf("%v with %d bytes, %.600q; want status %d with %d bytes, %.600q", r.cmd.ProcessState, len(got), got, status, len(log), log)
	}
}

// rejoin replaces the assembler with that of a new follower, which asks for the log from its start.
func (r *keeperRun) rejoin(cue string) {
	r.mu.Lock()
	r.log.Reset()
	r.parts = newAssembler("uid", &r.log, markBreak(&r.log))
	r.mu.Unlock()
	r.put("log", cue)
}

func TestKeeperLeavesTheCommandAsItIs(t *testing.T) {
	inEachShell(t, func(t *testing.T, s keeperSetting) {
		for script, want := range map[string]struct {
			status int
			log    string
		}{
			`echo out; echo err >&2; echo again >/dev/stderr; printf ' no\\end'; exit 3`: {3, "out\nerr\nagain\n no\\end"},
			`echo $code $line`: {0, "mine mine\n"},
			`kill -KILL $$`:    {137, ""},
			`trap 'echo caught' INT; kill -INT $$; exit 4`:          {4, "caught\n"},
			`trap '' TERM; kill 0; echo after`:                      {0, "after\n"},
			`exec 3<&0; { read -r never <&3; } & echo left; exit 5`: {5, "left\n"},
		} {
			s.start(t, 1<<20, 0, script).expectEnd(want.status, want.log)
		}
	})
}

func TestCommandHasTheEnvironmentThatItWouldHaveWithNoKeeper(t *testing.T) {
	const script = `/usr/bin/env | /usr/bin/sort | /bin/grep -v ^_=; /bin/grep SigIgn /proc/self/status; echo "$-$IFS"; false; echo reached`
	inEachShell(t, func(t *testing.T, s keeperSetting) {
		startup := filepath.Join(t.TempDir(), "startup")
		if err := os.WriteFile(startup, []byte("echo starting; export STARTS=x$STARTS"), 0o600); err != nil {
			t.Fatal(err)
		}
		for _, s.env = range [][]string{
			nil,
			{"POSIXLY_CORRECT=1"},
			{"SHELLOPTS=errexit:nounset:pipefail", "SHLVL=4"},
			{"SHELLOPTS=allexport:noclobber:noglob", "BASHOPTS=failglob:nullglob"},
			{"BASH_ENV=" + startup, "ENV=" + startup, "IFS=1", "CDPATH=/usr", "TMOUT=9", "now=mine", "weight=mine"},
			{"BASH_FUNC_run%%=() { echo mine; }", "BASH_FUNC_cat%%=() { :; }", "BASH_FUNC_read%%=() { :; }"},
		} {
			bare := exec.Command(s.shell, "-c", script)
			bare.Env = s.environment()
			want, _ := bare.CombinedOutput()
			s.start(t, 1<<20, 0, script).expectEnd(bare.ProcessState.ExitCode(), string(want))
		}
	})
}

func TestCommandLeadsItsProcessGroup(t *testing.T) {
	inEachShell(t, func(t *testing.T, s keeperSetting) {
		isBash := exec.Command(s.shell, "-c", `[ -n "$BASH_VERSION" ]`).Run() == nil
		if !isBash && s.path != os.Getenv("PATH") {
			t.Skip("this shell cannot make a process group by itself")
		}
		s.start(t, 1<<20, 0, `set -e; trap 'trap : TERM; kill -TERM -$$' EXIT; /bin/sleep 100 & echo ok`).expectEnd(0, "ok\n")
	})
}

func TestKeeperPassesSignalsOn(t *testing.T) {
	inEachShell(t, func(t *testing.T, s keeperSetting) {
		for script, status := range map[string]int{`trap 'exit 7' TERM;`: 7, "": 143} {
			r := s.start(t, 1<<20, 0, script+`exec 3<&0; echo up; read -r never <&3 & wait`)
			r.awaitText("up\n")
			_ = r.cmd.Process.Signal(syscall.SIGTERM)
			r.expectEnd(status, "up\n")
		}
	})
}

// flood gives a script that prints more than one part, and what it prints. A part has 4 MiB at most, or 1,024 lines
// where the shell copies by itself.
func (s keeperSetting) flood() (script, output string) {
	padding := strings.Repeat("x", 2000)
	if s.path != os.Getenv("PATH") {
		padding = "x"
	}
	var text strings.Builder
	for n := range 2200 {
		fmt.Fprintln(&text, n+1, padding)
	}
	return `n=0; while [ $n -lt 2200 ]; do n=$((n+1)); echo $n ` + padding + `; done; `, text.String()
}

func TestKeeperPrintsItsPartsAgain(t *testing.T) {
	inEachShell(t, func(t *testing.T, s keeperSetting) {
		script, output := s.flood()
		r := s.start(t, 1<<30, 0, script+`read -r go; echo last`)
		r.awaitText("\n2200 ")
		r.rejoin("0 0 first")
		_ = r.input.Close()
		r.awaitText("last\n")
		r.rejoin("0 0 second")
		r.expectEnd(0, output+"last\n")
	})
}

func TestAnswerBeginsNearTheWantedByteAndWaitsToBeRead(t *testing.T) {
	inEachShell(t, func(t *testing.T, s keeperSetting) {
		if s.path != os.Getenv("PATH") {
			t.Skip("a shell by itself prints small parts, and slowly")
		}
		var text strings.Builder
		for n := range 400000 {
			fmt.Fprintf(&text, "%d\r\n", n+1)
		}
		output := text.String()
		file := filepath.Join(t.TempDir(), "output")
		if err := os.WriteFile(file, []byte(output), 0o600); err != nil {
			t.Fatal(err)
		}
		r := s.start(t, 1<<30, 0, `cat `+file+`; read -r go`)
		r.await("the output", func() bool { return r.log.Len() == len(output) })

		had := strings.Index(output, "90000\r")
		r.mu.Lock()
		r.log.Truncate(had)
		r.parts = newAssembler("uid", &r.log, markBreak(&r.log))
		r.parts.wanted.offset = counted(r.log.Bytes())
		r.printed = 0
		r.ask()
		r.mu.Unlock()
		r.await("the answer", func() bool { return r.log.Len() >= len(output) })
		_ = r.input.Close()
		r.expectEnd(1, output)
		if most := len(output) - had + (r.pauses+2)*pieceLimit; r.pauses < 2 || r.printed > most {
			t.Errorf("printed %d bytes with %d pauses, want at most %d with several", r.printed, r.pauses, most)
		}
	})
}

func TestPartsThatAreNoLongerKeptLeaveAMarkedGap(t *testing.T) {
	inEachShell(t, func(t *testing.T, s keeperSetting) {
		script, _ := s.flood()
		r := s.start(t, 1, 0, script+`echo up; read -r go; echo last`)
		r.awaitText("up\n")
		r.rejoin("0 0 first")
		_, _ = r.input.WriteString("go\n")
		r.await("the gap", func() bool { return strings.HasPrefix(r.log.String(), "BREAK\n") })
	})
}

func TestKeeperEndsTheContainerAtItsDeadline(t *testing.T) {
	t.Parallel()
	r := keeperSetting{shell: "/bin/sh", path: os.Getenv("PATH")}.start(t, 1<<20, 1, `trap '' TERM; echo up; read -r never`)
	_ = r.cmd.Wait()
	<-r.drained // This comes only when no process is left.
	if r.cmd.ProcessState.Success() || !r.parts.hasDeadline.Load() {
		t.Errorf("%v, and the deadline was promised: %v", r.cmd.ProcessState, r.parts.hasDeadline.Load())
	}
}
