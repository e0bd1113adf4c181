// Package importcmd holds the command that copies a site's data from a live Airflow. The package airflow does the copying.
package importcmd

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

// family makes the package's commands.
type family struct{ out *console.Console }

// Commands gives the group import.
func Commands(out *console.Console) []*cobra.Command {
	f := &family{out: out}
	return []*cobra.Command{
		cmdline.Group("import", "Bring a site's data from another scheduler", f.importAirflowCommand()),
	}
}
