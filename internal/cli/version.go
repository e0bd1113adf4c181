package cli

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/version"
)

func versionCommand(out *console.Console) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Args:  cmdline.Arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			return out.Report(map[string]string{"version": version.Version}, "%s", version.Version)
		},
	}
}
