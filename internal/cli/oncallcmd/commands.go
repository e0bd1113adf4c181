// Package oncallcmd holds the commands that explain a delay and forecast a day, through the REST API.
package oncallcmd

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

// family makes the package's commands.
type family struct{ out *console.Console }

// Commands gives why and plan.
func Commands(out *console.Console) []*cobra.Command {
	f := &family{out: out}
	return []*cobra.Command{
		f.whyCommand(), f.planCommand(),
	}
}
