// Package clustercmd holds the commands that inspect a cluster's processes and control its deploys, through the REST API.
package clustercmd

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

// family makes the package's commands.
type family struct{ out *console.Console }

// Commands gives the groups cluster, jobs and deploys.
func Commands(out *console.Console) []*cobra.Command {
	f := &family{out: out}
	return []*cobra.Command{
		cmdline.Group("cluster", "Inspect the cluster", f.clusterStatusCommand()),
		cmdline.Group("jobs", "Check on the scheduler and the workers", f.checkJobsCommand()),
		cmdline.Group("deploys", "List deploys, and roll back", f.listDeploysCommand(), f.rollbackCommand(), f.resumeCommand()),
	}
}
