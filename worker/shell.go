package worker

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/medusa-scheduler/medusa/internal/python"
)

// maxArgumentBytes is below Linux's limit on one argument. A longer script goes in a file.
const maxArgumentBytes = 100 << 10

var bashPath = sync.OnceValue(func() string {
	if path, err := exec.LookPath("bash"); err == nil {
		return path
	}
	return "/bin/sh"
})

// shellLauncher prepares a shell or container task to run locally.
func (p *Process) shellLauncher(attempt *Attempt, moved relocation) (launcher, error) {
	command := attempt.spec.Command
	env := attempt.shellEnv()
	words := []string{bashPath(), "-c", command.Script}
	dir := command.Cwd
	container, err := containerOf(attempt)
	var leftOut []string
	if command.Pod != nil {
		container, leftOut, err = localPod(command)
	}
	switch {
	case err != nil:
		return nil, err
	case container != nil && !p.IgnoreImages:
		return nil, fmt.Errorf("this task runs in the image %s, and the process runner has no containers; "+
			"use --runner kubernetes, or --ignore-images to run its command on this machine", container.Image)
	case container != nil && container.Script == "" && len(container.Command) == 0:
		return nil, fmt.Errorf("only the image %s knows what this task runs; give the task a command, or use --runner kubernetes", container.Image)
	case container != nil:
		attempt.log.Notef("Running on this machine and not in the image %s, because of --ignore-images.", container.Image)
		if len(leftOut) > 0 {
			attempt.log.Notef("This leaves out %s.", strings.Join(leftOut, ", "))
		}
		words = []string{"/bin/sh", "-c", container.Script}
		dir = ""
		if len(container.Command) > 0 {
			words = container.Command
		}
		maps.Copy(env, container.Env)
		maps.Copy(env, container.SecretEnv)
	case command.Image != "":
		attempt.log.Notef("The process runner does not use the image %s.", command.Image)
	}
	moved.applyToAll(words)
	moved.applyToValues(env)
	dir = moved.apply(dir)
	return func(lock *os.File) (child, error) {
		if script := words[len(words)-1]; len(script) > maxArgumentBytes && len(words) == 3 && words[1] == "-c" {
			words = []string{words[0], p.path(attempt, "sh")}
			if err := os.WriteFile(words[1], []byte(script), 0o600); err != nil {
				return nil, err
			}
		}
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Env = environ(env, !command.ReplaceEnv)
		cmd.ExtraFiles = []*os.File{lock}
		cmd.Dir = dir
		if dir == "" {
			cmd.Dir = p.path(attempt, "work")
			if err := os.MkdirAll(cmd.Dir, 0o700); err != nil {
				return nil, err
			}
		} else if _, err := os.Stat(dir); err != nil {
			return nil, fmt.Errorf("the task's cwd cannot be used: %w", err)
		}
		return startShell(cmd, attempt.log)
	}, nil
}

// environ never passes on Medusa's own settings, which hold its credentials.
func environ(own map[string]string, inherit bool) []string {
	var env []string
	if inherit {
		env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "MEDUSA_") })
	}
	for name, value := range own {
		env = append(env, name+"="+value)
	}
	return env
}

// shell is a child that Go has started itself.
type shell struct {
	cmd    *exec.Cmd
	output *os.File
	log    io.Writer
}

func startShell(cmd *exec.Cmd, log io.Writer) (*shell, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Stdout = input
	cmd.Stderr = input
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	err = cmd.Start()
	_ = input.Close()
	if err != nil {
		return nil, errors.Join(err, output.Close())
	}
	return &shell{cmd, output, log}, nil
}

func (s *shell) PID() int { return s.cmd.Process.Pid }

func (s *shell) Signal(signal syscall.Signal) {
	_ = syscall.Kill(-s.PID(), signal) // the group may be gone already
	if signal == syscall.SIGKILL {
		// A process that has left the group must not keep the task alive by holding its output.
		_ = s.output.SetReadDeadline(time.Now().Add(time.Second))
	}
}

// Wait, like Airflow, also waits for background commands that still write to the log.
func (s *shell) Wait() (python.Exit, error) {
	_, _ = io.Copy(s.log, s.output) // only the deadline can cut it short
	_ = s.output.Close()
	if err := s.cmd.Wait(); s.cmd.ProcessState == nil {
		return python.Exit{}, err
	}
	status := s.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return python.Exit{Code: 128 + int(status.Signal()), Signaled: true}, nil
	}
	return python.Exit{Code: status.ExitStatus()}, nil
}
