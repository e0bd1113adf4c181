// Command kjob runs a script as a Kubernetes Job.
package main

import (
	"os"

	"github.com/medusa-scheduler/medusa/internal/cli/kjobcmd"
)

func main() {
	os.Exit(kjobcmd.Main())
}
