package backfillcmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

func (f *family) backfillCommands() []*cobra.Command {
	return []*cobra.Command{
		f.createCommand(),
		remote.Command("list", "List backfills with their progress", f.list),
		remote.Command("show ID", "Show each task instance of a backfill", f.show),
		f.changeCommand("pause", "Start no more of a backfill's tasks", "Paused", client.Backfills.Pause),
		f.changeCommand("unpause", "Let a backfill go on", "Unpaused", client.Backfills.Unpause),
		f.changeCommand("cancel", "Stop a backfill, with its running tasks", "Cancelled", client.Backfills.Cancel),
		f.changeCommand("retry", "Run again what has failed in a backfill, or was cancelled", "Retrying", client.Backfills.Retry),
	}
}

func progressOf(backfill rest.Backfill) string {
	failed := backfill.Runs[flow.Failed]
	done := backfill.Runs[flow.Success] + failed
	total := done + backfill.Runs[flow.Queued] + backfill.Runs[flow.Running]
	text := fmt.Sprintf("%d of %s done", done, console.Plural(total, "run"))
	if failed > 0 {
		text += fmt.Sprintf(", %d failed", failed)
	}
	return text
}

// listedBackfill adds the table's own columns to a backfill, so that the data has them too.
type listedBackfill struct {
	rest.Backfill
	From     string `json:"from"`
	To       string `json:"to"`
	Progress string `json:"progress"`
}

var backfillTable = remote.Table[listedBackfill]{
	Header: "ID|DAG_ID|FROM|TO|ISOLATED|STATE|PROGRESS|CREATED_BY",
	Row: func(b listedBackfill) []any {
		return []any{b.ID, b.DAGID, b.From, b.To, b.Isolated, b.State, b.Progress, b.CreatedBy}
	},
}

func (f *family) list(ctx context.Context, api *client.Client, _ []string) error {
	found, err := api.Backfills().List(ctx)
	if err != nil {
		return err
	}
	var listed []listedBackfill
	for _, backfill := range found.Backfills {
		listed = append(listed, listedBackfill{Backfill: backfill, From: backfill.FromDate, To: backfill.ToDate, Progress: progressOf(backfill)})
	}
	return backfillTable.List(f.out, listed, "backfills")
}

var instanceTable = remote.Table[rest.DatedInstance]{
	Header: "DAG|DATE|TASK|STATE|WHY",
	Row: func(i rest.DatedInstance) []any {
		title := console.TaskTitle(i.TaskID, i.MapIndex)
		if !i.Selected {
			return []any{i.DAGID, i.Date, title, "not selected", ""}
		}
		return []any{i.DAGID, i.Date, title, remote.StateName(i.State), remote.Value(i.Reason).Text}
	},
}

func (f *family) show(ctx context.Context, api *client.Client, args []string) error {
	id, err := remote.ParseID(args[0])
	if err != nil {
		return err
	}
	details, err := api.Backfills().Get(ctx, id)
	if err != nil {
		return err
	}
	instanceTable.Print(f.out, details.Instances)
	return f.out.Report(remote.Data(details), "Backfill %d: %s, %s.", id, details.State, progressOf(details.Backfill))
}

// change is a method of the client that changes a backfill, and gives the task instances that it affects.
type change func(client.Backfills, context.Context, int64) (rest.DatedInstanceList, error)

func (f *family) changeCommand(name, summary, verb string, apply change) *cobra.Command {
	return remote.Audited(remote.Command(name+" ID", summary, func(ctx context.Context, api *client.Client, args []string) error {
		id, err := remote.ParseID(args[0])
		if err != nil {
			return err
		}
		affected, err := apply(api.Backfills(), ctx, id)
		if err != nil {
			return err
		}
		remote.DatedInstances.Print(f.out, affected.Instances)
		return f.out.Report(remote.Data(affected), "%s backfill %d.", verb, id)
	}))
}
