// Package settingcmd holds the commands that look after pools, Variables and Connections, through the REST API.
package settingcmd

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/settings"
)

// family makes the package's commands.
type family struct{ out *console.Console }

// Commands gives the groups pools, variables and connections.
func Commands(out *console.Console) []*cobra.Command {
	f := &family{out: out}
	return []*cobra.Command{
		cmdline.Group("pools", "Look after pools", pools.commands(f, f.getCommand(pools), f.setPoolCommand(),
			f.importPoolsCommand(), f.exportCommand(settings.Pools))...),
		cmdline.Group("variables", "Look after Variables", variables.commands(f, f.getVariableCommand(), f.setVariableCommand(),
			f.importVariablesCommand(), f.exportCommand(settings.Variables))...),
		cmdline.Group("connections", "Look after Connections", connections.commands(f, f.getCommand(connections), f.addConnectionCommand(),
			f.importConnectionsCommand(), f.exportConnectionsCommand(),
			cmdline.Absent("test", "hooks live in the tasks' images, so call the hook's test_connection() in a task"),
			cmdline.Absent("create-default-connections", "add those that `medusa dags check` says your DAGs need"))...),
	}
}
