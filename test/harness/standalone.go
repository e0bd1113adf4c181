package harness

import (
	"slices"
	"testing"
)

// Standalone is a `medusa standalone` with a DAG folder and a home of its own.
type Standalone struct {
	*API
	Process *Process
	DAGs    Folder
	// Scratch is where tasks find $SCRATCH, to leave proof in or to wait for a file.
	Scratch Folder
	Home    string
	// Env holds further variables, as NAME=value.
	Env []string
	t   testing.TB
}

// NewStandalone makes the folders, and starts nothing yet.
func NewStandalone(t testing.TB) *Standalone {
	return &Standalone{API: &API{}, DAGs: NewFolder(t), Scratch: NewFolder(t), Home: NewFolder(t).Path, t: t}
}

// Start starts it, or starts it again, with further flags, and logs in.
func (s *Standalone) Start(flags ...string) *Standalone {
	s.t.Helper()
	*s.API = *Connect(s.t, s.Launch(flags...))
	return s
}

// Launch is Start without the wait.
func (s *Standalone) Launch(flags ...string) *Process {
	s.t.Helper()
	s.Process = Start(s.t, slices.Concat(s.Env, []string{
		"SCRATCH=" + s.Scratch.Path, "MEDUSA_DAGS_FOLDER=" + s.DAGs.Path,
		"standalone", "--home", s.Home, "--listen", "127.0.0.1:0", "--stop-timeout", "0",
	}, flags)...)
	return s.Process
}
