package clustercmd

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

func shortCommit(commit string) string { return commit[:min(len(commit), 12)] }

func deployName(id int64, commit string) string {
	if commit == "" {
		return strconv.FormatInt(id, 10)
	}
	return fmt.Sprintf("%d (commit %s)", id, console.Cell(shortCommit(commit)))
}

func describeDeploy(deploy *rest.Deploy) string {
	if deploy == nil {
		return "none yet"
	}
	text := deployName(deploy.ID, deploy.Commit) + ", made at " + remote.Show(deploy.CreatedAt)
	if deploy.Rollback {
		text += " by a rollback"
	}
	if deploy.Subject != "" {
		text += ": " + console.Cell(deploy.Subject)
	}
	return text
}

func describePin(pin rest.Pin) string {
	name := deployName(pin.DeployID, pin.Commit)
	return fmt.Sprintf("Deploy %s is pinned, by %s. New code waits for `medusa deploys resume`.", name, console.Cell(pin.By))
}

func (f *family) printPin(pin *rest.Pin) {
	if pin != nil {
		f.out.Printf("%s\n", describePin(*pin))
	}
}

var deployTable = remote.Table[rest.Deploy]{
	Header: "ID|COMMIT|CREATED_AT|NOTE|AUTHOR|SUBJECT",
	Row: func(d rest.Deploy) []any {
		var notes []string
		if d.Live {
			notes = append(notes, "live")
		}
		if d.Rollback {
			notes = append(notes, "rollback")
		}
		return []any{d.ID, console.TwoWays(shortCommit(d.Commit), d.Commit), d.CreatedAt, notes, d.Author, d.Subject}
	},
}

func (f *family) listDeploysCommand() *cobra.Command {
	limit := cmdline.Count(20)
	cmd := remote.Command("list", "List the deploys, newest first", func(ctx context.Context, api *client.Client, _ []string) error {
		found, err := api.Deploys().List(ctx, int(limit))
		if err != nil {
			return err
		}
		if f.out.WantsData() {
			return f.out.PrintData(remote.Data(found))
		}
		if err := deployTable.List(f.out, found.Deploys, "deploys"); err != nil {
			return err
		}
		if found.Total > len(found.Deploys) {
			f.out.Tell("These are %d of %d; --limit shows more.", len(found.Deploys), found.Total)
		}
		f.printPin(found.Pinned)
		return nil
	})
	cmd.Flags().Var(&limit, "limit", "how many to list")
	return cmd
}

func (f *family) rollbackCommand() *cobra.Command {
	const summary = "Go back to an earlier deploy, by default the previous one, and stay there until resume"
	cmd := remote.Command("rollback [COMMIT_OR_ID]", summary, func(ctx context.Context, api *client.Client, args []string) error {
		pin, err := api.Deploys().RollBack(ctx, cmdline.Optional(args, 0))
		if err != nil {
			return err
		}
		return f.out.Report(remote.Data(pin), "%s", describePin(pin))
	})
	return remote.Audited(cmd)
}

func (f *family) resumeCommand() *cobra.Command {
	const summary = "End a rollback, so that the newest code goes live"
	cmd := remote.Command("resume", summary, func(ctx context.Context, api *client.Client, _ []string) error {
		if err := api.Deploys().Resume(ctx); err != nil {
			return err
		}
		return f.out.Report(rest.Resumed{}, "No deploy is pinned now, so the newest code goes live.")
	})
	return remote.Audited(cmd)
}
