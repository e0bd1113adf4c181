// Package servercmd holds the commands that run Medusa's servers, and wires each server's components together.
package servercmd

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

// family makes the package's commands.
type family struct{ out *console.Console }

// Commands gives standalone, and a command for each process of a cluster.
func Commands(out *console.Console) []*cobra.Command {
	f := &family{out: out}
	return []*cobra.Command{
		f.standaloneCommand(), f.schedulerCommand(), f.workerCommand(), f.webCommand(),
		f.watcherCommand(), f.confdCommand(), f.interpreterCommand(),
	}
}
