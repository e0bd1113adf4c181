// Package imagecmd holds the commands that make a task image from a repository's med.yml.
package imagecmd

import (
	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
)

// family makes the package's commands.
type family struct{ out *console.Console }

// Commands gives the group image.
func Commands(out *console.Console) []*cobra.Command {
	f := &family{out: out}
	return []*cobra.Command{
		cmdline.Group("image", "Make a task image from a repository's med.yml", f.imageBuildCommand(), f.imageExportCommand()),
	}
}
