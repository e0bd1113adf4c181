// Package settingcmd holds the commands that look after pools, Variables and Connections, through the REST API.
package settingcmd

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/cli/settings"
	"github.com/medusa-scheduler/medusa/internal/client"
)

// family makes the package's commands.
type family struct{ out *console.Console }

// Commands gives the groups pools, variables and connections.
func Commands(out *console.Console) []*cobra.Command {
	f := &family{out: out}
	return []*cobra.Command{
		cmdline.Group("pools", "Look after pools", f.poolCommands()...),
		cmdline.Group("variables", "Look after Variables", f.variableCommands()...),
		cmdline.Group("connections", "Look after Connections", f.connectionCommands()...),
	}
}

// printOne prints a setting as data, or else as a table of one row.
func printOne[T any](out *console.Console, table remote.Table[T], setting T) error {
	if out.WantsData() {
		return out.PrintData(remote.Data(setting))
	}
	table.Print(out, []T{setting})
	return nil
}

// changeOrCreate changes a setting, or makes it if there is none, and prints which it did.
func changeOrCreate[T any](out *console.Console, kind settings.Kind[T], change, create func() (T, error)) error {
	verb := "Changed"
	setting, err := change()
	if client.Refused(err, http.StatusNotFound) {
		verb = "Created"
		setting, err = create()
	}
	if err != nil {
		return err
	}
	return out.Report(remote.Data(setting), "%s %s %s.", verb, kind.Noun, console.Cell(kind.Name(setting)))
}
