package taskcmd

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/medusa-scheduler/medusa/internal/cli/console"
	"github.com/medusa-scheduler/medusa/internal/cli/remote"
)

func (f *family) showTaskCommand() *cobra.Command {
	const summary = "Show which period a task instance is for, and what each of its attempts ran"
	return f.instanceCommand("show "+instanceArguments, summary, func(ctx context.Context, api *remote.Client, instance remote.Object, _ []string) error {
		task, err := api.Get(ctx, remote.Medusa+instancePath(instance))
		if err != nil {
			return err
		}
		if f.out.WantsData() {
			return f.out.PrintData(task)
		}
		ds, _, _ := strings.Cut(task.Text("logical_date"), "T")
		f.out.Printf("%s in %s: %s\n", remote.InstanceTitle(task), task.Text("dag_run_id"), remote.StateName(task))
		f.out.Printf("period: from %s until %s, %s; ds is %s\n", task.Text("period_start"), task.Text("period_end"), task.Text("timezone"), console.Cell(ds))
		f.out.Printf("file: %s, version %s\n", remote.Shown(task, "file"), task.Text("version_number"))
		for _, attempt := range task.List("attempts") {
			f.out.Printf("\ntry %s: %s\n", attempt.Text("try_number"), remote.StateName(attempt))
			attempt["image"], attempt["script"] = attempt.Child("command")["image"], attempt.Child("command")["script"]
			attempt["runtime"] = remote.RuntimeName(attempt)
			for _, field := range []string{"start_date", "end_date", "message", "runtime", "commit", "deploy", "image", "image_digest", "script"} {
				if attempt.Text(field) != "" {
					f.out.Printf("  %s: %s\n", field, remote.Shown(attempt, field))
				}
			}
		}
		return nil
	})
}
