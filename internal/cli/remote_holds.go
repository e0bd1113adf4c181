package cli

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

var holdFields = []string{"kind", "dag_id", "task_id", "date", "asked_by", "note"}

func (a *app) holdCommands() []*cobra.Command {
	return []*cobra.Command{
		a.holdCommand("hold", "DATE", "Keep a task from starting on a date, until it is released"),
		a.holdCommand("skip", "DATE", "Have a task skipped on a date"),
		a.holdCommand("freeze", "", "Keep a task from starting in any run, until it is released"),
		a.remoteCommand("release DAG_ID [TASK_ID] [DATE]", "Take back holds, skips and freezes", func(ctx context.Context, api *remote.Client, args []string) error {
			return a.sendHolds(ctx, api, args, "/holds/release", remote.Object{}, "Released")
		}),
		a.remoteCommand("holds", "List holds, skips and freezes", func(ctx context.Context, api *remote.Client, _ []string) error {
			answer, err := api.Get(ctx, remote.Medusa+"/holds")
			if err != nil {
				return err
			}
			return a.printList(answer.List("holds"), "holds", holdFields...)
		}),
	}
}

func (a *app) holdCommand(kind, date, summary string) *cobra.Command {
	var note string
	cmd := a.remoteCommand(kind+" DAG_ID TASK_ID "+date, summary, func(ctx context.Context, api *remote.Client, args []string) error {
		return a.sendHolds(ctx, api, args, "/holds", remote.Object{"kind": kind, "note": note}, "Set")
	})
	cmd.Long = summary + ". The TASK_ID '*' stands for every task."
	cmd.Flags().StringVar(&note, "note", "", "why, for whoever finds it waiting")
	return cmd
}

func (a *app) sendHolds(ctx context.Context, api *remote.Client, args []string, path string, body remote.Object, verb string) error {
	body["date"] = optional(args, 2)
	if optional(args, 1) != "*" {
		body["task_id"] = optional(args, 1)
	}
	answer, err := api.Call(ctx, http.MethodPost, remote.Medusa+dagPath(args[0])+path, body)
	if err != nil {
		return err
	}
	holds := answer.List("holds")
	if !a.wantsData() {
		a.objectTable(holds, holdFields...)
	}
	return a.report(holds, "%s %s.", verb, plural(len(holds), "hold"))
}
