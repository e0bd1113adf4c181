package taskcmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/cmdline"
	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

var holdTable = remote.Table[rest.Hold]{
	Header: "KIND|DAG_ID|TASK_ID|DATE|ASKED_BY|NOTE",
	Row:    func(h rest.Hold) []any { return []any{h.Kind, h.DAGID, h.TaskID, h.Date, h.AskedBy, h.Note} },
}

func (f *family) holdCommands() []*cobra.Command {
	return []*cobra.Command{
		f.holdCommand(rest.KindHold, "DATE", "Keep a task from starting on a date, until it is released"),
		f.holdCommand(rest.KindSkip, "DATE", "Have a task skipped on a date"),
		f.holdCommand(rest.KindFreeze, "", "Keep a task from starting in any run, until it is released"),
		remote.Audited(remote.Command("release DAG_ID [TASK_ID] [DATE]", "Take back holds, skips and freezes", f.release)),
		remote.Command("holds", "List holds, skips and freezes", f.listHolds),
	}
}

func (f *family) holdCommand(kind rest.HoldKind, dateArgument, summary string) *cobra.Command {
	var note string
	use := string(kind) + " DAG_ID TASK_ID " + dateArgument
	cmd := remote.Command(use, summary, func(ctx context.Context, api *client.Client, args []string) error {
		made, err := api.Holds().Create(ctx, args[0], rest.HoldRequest{HoldSelection: holdSelection(args), Kind: kind, Note: note})
		if err != nil {
			return err
		}
		return f.printHolds("Set", made.Holds)
	})
	cmd.Long = summary + ". The TASK_ID '*' stands for every task."
	cmd.Flags().StringVar(&note, "note", "", "why, for whoever finds it waiting")
	return cmd
}

func (f *family) release(ctx context.Context, api *client.Client, args []string) error {
	released, err := api.Holds().Release(ctx, args[0], holdSelection(args))
	if err != nil {
		return err
	}
	return f.printHolds("Released", released.Holds)
}

func (f *family) listHolds(ctx context.Context, api *client.Client, _ []string) error {
	found, err := api.Holds().List(ctx)
	if err != nil {
		return err
	}
	return holdTable.List(f.out, found.Holds, "holds")
}

// holdSelection reads the arguments TASK_ID and DATE, which follow DAG_ID.
func holdSelection(args []string) rest.HoldSelection {
	selection := rest.HoldSelection{TaskID: cmdline.Optional(args, 1), Date: cmdline.Optional(args, 2)}
	if selection.TaskID == "*" {
		selection.TaskID = ""
	}
	return selection
}

func (f *family) printHolds(verb string, holds []rest.Hold) error {
	holdTable.Print(f.out, holds)
	return f.out.Report(remote.Data(console.OrEmpty(holds)), "%s %s.", verb, console.Plural(len(holds), "hold"))
}
