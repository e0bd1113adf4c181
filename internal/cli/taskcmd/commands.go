// Package taskcmd holds the commands that inspect and control task instances and streams, through the REST API.
package taskcmd

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

// family makes the package's commands.
type family struct{ out *console.Console }

// Commands gives the group streams, and a part of the group tasks.
func Commands(out *console.Console) []*cobra.Command {
	f := &family{out: out}
	return []*cobra.Command{
		cmdline.Group("tasks", "",
			f.listTasksCommand(), f.taskStatesCommand(), f.taskStateCommand(), f.showTaskCommand(), f.logsCommand(), f.failedDepsCommand(),
			f.clearCommand(), f.markCommand(), f.stopTaskCommand(), f.runTaskCommand()),
		cmdline.Group("tasks", "", f.holdCommands()...),
		cmdline.Group("streams", "Start and stop streaming tasks", f.streamCommands()...),
	}
}
