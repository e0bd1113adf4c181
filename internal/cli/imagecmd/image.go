package imagecmd

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/image"
)

const recipeName = "med.yml"

// imageReport is the result of both image commands.
type imageReport struct {
	Name   string   `json:"name"`
	Tags   []string `json:"tags"`
	Commit string   `json:"commit"`
	Dirty  bool     `json:"dirty"`
	Digest string   `json:"digest,omitempty"`
	Pushed bool     `json:"pushed"`
}

func newImageReport(c *image.Contents) imageReport {
	return imageReport{Name: c.Name.Name(), Tags: c.Tags(), Commit: c.Commit, Dirty: len(c.Changed) > 0}
}

func (f *family) imageBuildCommand() *cobra.Command {
	var push, allowDirty bool
	var tarball string
	jobs := setupJobs{out: f.out}
	builder := image.Builder{Tell: f.out.Tell}
	cmd := &cobra.Command{
		Use:   "build [FOLDER | FILE]",
		Short: "Build the image that a med.yml describes, and print its digest",
		Long: `Build the image that a med.yml describes, and print its digest. No Docker is needed: files are laid on the base
here, and set-up commands run in a Kubernetes Job. Registry logins are those of Docker or Podman.`,
		Example: "  medusa image build --push\n  medusa image build teams/shop --tarball shop.tar",
		Args:    cmdline.Arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			contents, err := f.gatherImage(ctx, args, allowDirty || !push)
			if err != nil {
				return err
			}
			builder.Scratch, err = os.MkdirTemp("", "medusa-image-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(builder.Scratch)
			if push {
				builder.Runner = jobs.run
			}
			if len(contents.Setup) == 0 {
				jobs.warnOfUnusedFlags()
			}
			built, err := builder.Build(ctx, contents)
			if err != nil {
				return err
			}
			if tarball != "" {
				if err := built.Save(tarball); err != nil {
					return err
				}
				f.out.Tell("Wrote %s.", tarball)
			}
			report := newImageReport(contents)
			report.Digest = built.Digest
			report.Pushed = push
			if push {
				if err := built.Push(ctx); err != nil {
					return err
				}
				f.out.Tell("Pushed %s as %s.", report.Name, strings.Join(report.Tags, " and "))
			} else {
				f.out.Tell("Nothing was pushed; --push publishes it.")
			}
			return f.out.Report(report, "%s@%s", report.Name, report.Digest)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&push, "push", false, "publish the image, tagged with the commit and latest")
	flags.BoolVar(&allowDirty, "allow-dirty", false, "push although files differ from the commit, tagged only COMMIT-dirty")
	flags.StringVar(&tarball, "tarball", "", "write the image to this file, which docker load reads")
	jobs.add(flags, &builder.NoCache)
	return cmd
}

func (f *family) imageExportCommand() *cobra.Command {
	var to string
	var allowDirty bool
	cmd := &cobra.Command{
		Use:     "export [FOLDER | FILE] --to FOLDER",
		Short:   "Write a med.yml as a Dockerfile with its files, and print the tags to give it",
		Example: "  medusa image export --to /tmp/context",
		Args:    cmdline.Arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := cmdline.Required("to", to, "a new folder for the Dockerfile and its files"); err != nil {
				return err
			}
			contents, err := f.gatherImage(cmd.Context(), args, allowDirty)
			if err != nil {
				return err
			}
			if err := image.Export(cmd.Context(), contents, to, f.out.Tell); err != nil {
				return err
			}
			report := newImageReport(contents)
			return f.out.Report(report, "%s:%s", report.Name, strings.Join(report.Tags, "\n"+report.Name+":"))
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "a new or empty folder, which becomes the builder's context")
	cmd.Flags().BoolVar(&allowDirty, "allow-dirty", false, "go on although files differ from the commit, with only the tag COMMIT-dirty")
	return cmd
}

func (f *family) gatherImage(ctx context.Context, args []string, allowDirty bool) (*image.Contents, error) {
	file := recipeName
	if len(args) > 0 {
		file = args[0]
		if info, err := os.Stat(file); err == nil && info.IsDir() {
			file = filepath.Join(file, recipeName)
		}
	}
	recipe, err := image.ReadRecipe(file)
	if err != nil {
		return nil, err
	}
	contents, err := image.Gather(ctx, recipe)
	if err != nil || len(contents.Changed) == 0 {
		return contents, err
	}
	files := console.Plural(len(contents.Changed), "file")
	problem := fmt.Sprintf("the checkout differs from its commit in %s, such as %q", files, contents.Changed[0])
	if !allowDirty {
		return nil, fmt.Errorf("%s: commit or ignore them, or give --allow-dirty", problem)
	}
	f.out.Tell("warning: %s, so the image is tagged only %s", problem, contents.Tags()[0])
	return contents, nil
}
