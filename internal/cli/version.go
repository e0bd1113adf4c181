package cli

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/version"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Args:  arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			return a.report(map[string]string{"version": version.Version}, "%s", version.Version)
		},
	}
}
