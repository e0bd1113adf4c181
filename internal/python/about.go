package python

import (
	"context"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// About describes an interpreter.
type About struct {
	Executable string
	// Missing are the libraries that the interpreter lacks for templates and time zones.
	Missing []string
	// Runtime takes the files that ask for no other.
	Runtime flow.Runtime
}

// About says what the interpreter has found.
func (in *Interpreter) About(ctx context.Context) (About, error) {
	server, err := in.running(ctx, runtimeNeed{builtin: in.loadsOnBuiltin})
	if err != nil {
		return About{}, err
	}
	return About{Executable: server.Executable, Missing: server.Missing, Runtime: server.Runtime}, nil
}

// InstalledVersion is 2 or 3 if the Python has such an Airflow, whether or not it is used, and else 0.
func (in *Interpreter) InstalledVersion() int { return in.installedVersion }
