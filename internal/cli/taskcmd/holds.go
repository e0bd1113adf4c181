package taskcmd

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

var holdFields = []string{"kind", "dag_id", "task_id", "date", "asked_by", "note"}

func (f *family) holdCommands() []*cobra.Command {
	return []*cobra.Command{
		f.holdCommand("hold", "DATE", "Keep a task from starting on a date, until it is released"),
		f.holdCommand("skip", "DATE", "Have a task skipped on a date"),
		f.holdCommand("freeze", "", "Keep a task from starting in any run, until it is released"),
		remote.Command("release DAG_ID [TASK_ID] [DATE]", "Take back holds, skips and freezes", func(ctx context.Context, api *remote.Client, args []string) error {
			return f.sendHolds(ctx, api, args, "/holds/release", remote.Object{}, "Released")
		}),
		remote.Command("holds", "List holds, skips and freezes", func(ctx context.Context, api *remote.Client, _ []string) error {
			answer, err := api.Get(ctx, remote.Medusa+"/holds")
			if err != nil {
				return err
			}
			return remote.PrintList(f.out, answer.List("holds"), "holds", holdFields...)
		}),
	}
}

func (f *family) holdCommand(kind, date, summary string) *cobra.Command {
	var note string
	cmd := remote.Command(kind+" DAG_ID TASK_ID "+date, summary, func(ctx context.Context, api *remote.Client, args []string) error {
		return f.sendHolds(ctx, api, args, "/holds", remote.Object{"kind": kind, "note": note}, "Set")
	})
	cmd.Long = summary + ". The TASK_ID '*' stands for every task."
	cmd.Flags().StringVar(&note, "note", "", "why, for whoever finds it waiting")
	return cmd
}

func (f *family) sendHolds(ctx context.Context, api *remote.Client, args []string, path string, body remote.Object, verb string) error {
	body["date"] = cmdline.Optional(args, 2)
	if cmdline.Optional(args, 1) != "*" {
		body["task_id"] = cmdline.Optional(args, 1)
	}
	answer, err := api.Call(ctx, http.MethodPost, remote.Medusa+remote.DAGPath(args[0])+path, body)
	if err != nil {
		return err
	}
	holds := answer.List("holds")
	if !f.out.WantsData() {
		remote.ObjectTable(f.out, holds, holdFields...)
	}
	return f.out.Report(holds, "%s %s.", verb, console.Plural(len(holds), "hold"))
}
