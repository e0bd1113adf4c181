// Package localcmd holds the commands that load a DAG folder on this machine, to check it or to try it out. They need no server.
package localcmd

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

// family makes the package's commands.
type family struct{ out *console.Console }

// Commands gives the groups dags and tasks, to which dagcmd and taskcmd add the commands that need a server.
func Commands(out *console.Console) []*cobra.Command {
	f := &family{out: out}
	return []*cobra.Command{
		cmdline.Group("dags", "Check, try out and control DAGs", f.checkCommand(), f.nextExecutionCommand(), f.testDAGCommand()),
		cmdline.Group("tasks", "Try out, inspect and control tasks", f.renderCommand(), f.testTaskCommand()),
	}
}
