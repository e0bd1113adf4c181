// Package usercmd holds the commands that log in and that look after users and API tokens, through the REST API.
package usercmd

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

// family makes the package's commands.
type family struct{ out *console.Console }

// Commands gives the groups auth, users and tokens.
func Commands(out *console.Console) []*cobra.Command {
	f := &family{out: out}
	return []*cobra.Command{
		cmdline.Group("auth", "Log in to the REST API", f.tokenCommand()),
		cmdline.Group("users", "Look after users and their roles", f.userCommands()...),
		cmdline.Group("tokens", "Look after API tokens", f.tokenCommands()...),
	}
}
