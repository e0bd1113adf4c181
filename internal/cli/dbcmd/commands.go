// Package dbcmd holds the commands that look after the database. They open it themselves, and need no web.
package dbcmd

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

// family makes the package's commands.
type family struct{ out *console.Console }

// Commands gives the group db.
func Commands(out *console.Console) []*cobra.Command {
	f := &family{out: out}
	return []*cobra.Command{
		cmdline.Group("db", "Look after the database", f.migrateCommand(), f.backupCommand(), f.restoreCommand(), f.cleanCommand()),
	}
}
