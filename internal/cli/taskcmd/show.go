package taskcmd

import (
	"context"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
	"github.com/medusa-scheduler/medusa/internal/client"
	"github.com/medusa-scheduler/medusa/internal/rest"
)

func (f *family) showTaskCommand() *cobra.Command {
	const summary = "Show which period a task instance is for, and what each of its attempts ran"
	return instanceCommand("show "+instanceArguments, summary, f.showTask)
}

func (f *family) showTask(ctx context.Context, api *client.Client, instance rest.Instance, _ []string) error {
	task, err := api.Instances().History(ctx, keyOf(instance))
	if err != nil {
		return err
	}
	if f.out.WantsData() {
		return f.out.PrintData(remote.Data(task))
	}
	ds := "-"
	if task.LogicalDate != nil {
		ds = task.LogicalDate.UTC().Format(time.DateOnly)
	}
	f.out.Printf("%s in %s: %s\n", titleOf(instance), task.RunID, remote.StateName(task.State))
	f.out.Printf("period: from %s until %s, %s; ds is %s\n", task.PeriodStart, task.PeriodEnd, task.Timezone, ds)
	f.out.Printf("file: %s, version %d\n", console.Cell(task.File), task.Version)
	for _, attempt := range task.Attempts {
		f.printAttempt(attempt)
	}
	return nil
}

func (f *family) printAttempt(attempt rest.Attempt) {
	f.out.Printf("\ntry %d: %s\n", attempt.TryNumber, remote.StateName(&attempt.State))
	printTime := func(name string, at *rest.Time) {
		if at != nil {
			f.out.Printf("  %s: %s\n", name, remote.Show(at))
		}
	}
	printText := func(name, text string) {
		if text != "" {
			f.out.Printf("  %s: %s\n", name, console.Cell(text))
		}
	}
	command := remote.Value(attempt.Command)
	printTime("start_date", attempt.StartedAt)
	printTime("end_date", attempt.EndedAt)
	printText("message", remote.Value(attempt.Message))
	printText("runtime", remote.RuntimeName(attempt.Runtime))
	printText("commit", remote.Value(attempt.Commit))
	printText("deploy", strconv.FormatInt(attempt.DeployID, 10))
	printText("image", command.Image)
	printText("image_digest", remote.Value(attempt.ImageDigest))
	printText("script", command.Script)
}
