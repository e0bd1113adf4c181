// Package alertcmd holds the commands that check and try out a file of alert routes.
package alertcmd

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

// family makes the package's commands.
type family struct{ out *console.Console }

// Commands gives the group alerts.
func Commands(out *console.Console) []*cobra.Command {
	f := &family{out: out}
	return []*cobra.Command{
		cmdline.Group("alerts", "Check and try out the routes of alerts", f.checkAlertsCommand(), f.testAlertsCommand()),
	}
}
