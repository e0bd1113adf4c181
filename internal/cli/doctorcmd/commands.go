// Package doctorcmd holds the command doctor, which checks the settings and the servers that Medusa would use.
// A check changes nothing. Each finding that is not a pass says how to fix the problem.
package doctorcmd

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

var serverNames = []string{"standalone", "scheduler", "worker", "web", "watcher", "confd"}

// Commands gives doctor. It accepts every flag of the servers' commands, so that any of their command lines can be pasted.
func Commands(out *console.Console, servers []*cobra.Command) []*cobra.Command {
	byName := map[string]*cobra.Command{}
	for _, server := range servers {
		byName[server.Name()] = server
	}
	d := &doctor{}
	cmd := &cobra.Command{
		Use:   "doctor [" + strings.Join(serverNames, "|") + "]",
		Short: "Check the settings, servers, folders and interpreter, and say how to mend what fails",
		Long: `Check the settings, servers, folders and interpreter, and say how to mend what fails. It changes nothing.

It takes the flags, environment and --config of the commands that run Medusa. Given the name of one, it checks what
that needs; otherwise, all that is set. It exits with 1 if a check fails, and with 0 if there are only warnings.`,
		Example:   "  medusa doctor\n  medusa doctor worker --config /etc/medusa/medusa.yml",
		Args:      cobra.MatchAll(cmdline.Arguments(0, 1), cobra.OnlyValidArgs),
		ValidArgs: serverNames,
		RunE: func(cmd *cobra.Command, args []string) error {
			d.server = byName[cmdline.Optional(args, 0)]
			return printFindings(out, d.examine(cmd.Context()))
		},
	}
	cmdline.BorrowSections(cmd)
	d.addFlags(cmd.Flags())
	for _, name := range serverNames {
		copyMissingFlags(byName[name].Flags(), cmd.Flags())
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	return []*cobra.Command{cmd}
}

// copyMissingFlags copies each flag, so that hiding the copy leaves the original in its command's help.
func copyMissingFlags(from, to *pflag.FlagSet) {
	from.VisitAll(func(flag *pflag.Flag) {
		if to.Lookup(flag.Name) == nil {
			copied := *flag
			to.AddFlag(&copied)
		}
	})
}
